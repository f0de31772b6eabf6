"""A file of 25 MiB through its links: the memory that it takes, and how it delays the store."""

import json
import re
import tempfile
import threading
import time
import tracemalloc

from mcp_wsgi import BearerTokens, File, Identity, Server, WSGIApp
from mcp_wsgi.protocol import UPLOADS_KEY
from mcp_wsgi.tasks import SQLiteTaskStore

from . import drivers, workloads

MIB = 2**20
SIZE = 25 * MIB
TOKEN = "for-this-benchmark-only"


def endpoint(store):
    server = Server("benchmark", "1", store=store)

    @server.tool
    def take(file: File) -> int:
        """Take a file."""
        return len(file.data)

    @server.tool
    def give() -> File:
        """Give a file."""
        return File("a.bin", b"\xff" * SIZE)

    return WSGIApp(server, authenticator=BearerTokens({TOKEN: Identity("ann")}))


def call(app, tool, **arguments):
    work = workloads.request("tools/call", {"name": tool, "arguments": arguments}, None)
    work.headers["Authorization"] = f"Bearer {TOKEN}"
    return json.loads(drivers.wsgi(app)(work, 1))["result"]


def upload(app, data):
    [wanted] = call(app, "take", file={"name": "a.bin"})["_meta"][UPLOADS_KEY]
    put = drivers.wsgi(with_query_of(app, wanted["link"]), method="PUT")
    put(workloads.Work({"Host": "127.0.0.1:8000"}, data, None), 1)
    assert str(SIZE) in str(call(app, "take", file={"upload": wanted["link"]}))


def download(app, _):
    link = re.search(r"http[^\s'\"]+file=[\w.-]+", str(call(app, "give")))[0]
    environ = drivers.environ_for(workloads.Work({"Host": "127.0.0.1:8000"}, b"", None), "/", "GET")
    assert sum(map(len, with_query_of(app, link)(environ, drivers.ignore))) == SIZE


def with_query_of(app, link):
    return lambda environ, start: app(environ | {"QUERY_STRING": link.partition("?")[2]}, start)


def longest_write_during(store, work):
    """Of another thread, which writes a small record every few milliseconds."""
    waits, has_ended = [], threading.Event()

    def write():
        while not has_ended.wait(0.005):
            started = time.perf_counter()
            store.put(f"other{started}", "a", None, 1)
            waits.append(time.perf_counter() - started)

    other = threading.Thread(target=write)
    other.start()
    started = time.perf_counter()
    work()
    spent = time.perf_counter() - started
    has_ended.set()
    other.join()
    return spent, max(waits)


def both_ways():
    data = b"\xff" * SIZE
    yield ["", "Peak memory", "Of the file", "It takes", "Another's longest wait for the store"]
    for name, work in ("Upload, and the call", upload), ("The call, and download", download):
        with tempfile.TemporaryDirectory() as folder:
            store = SQLiteTaskStore(f"{folder}/store")
            app = endpoint(store)
            tracemalloc.start()
            work(app, data)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            spent, wait = longest_write_during(store, lambda app=app, work=work: work(app, data))
        sizes = f"{peak / MIB:.0f} MiB", f"{peak / SIZE:.2f}x"
        yield [name, *sizes, f"{spent * 1000:,.0f} ms", f"{wait / spent:.2f}x of that"]
