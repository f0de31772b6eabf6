"""What 50 listeners cost an ordinary page of a site that has two sync workers."""

import asyncio
import contextlib
import io
import statistics
import sys
import tempfile
import time

from tests.support.messages import SECRET
from tests.support.places import ROOT
from tests.support.processes import eventually, gunicorn, python, running
from tests.support.web import send

LISTENERS, SECONDS, MUGS = 50, 10, "stock://mugs"


def site():
    """The subscriptions example, in front of a Flask page that renders a table."""
    import flask

    from examples.resources.subscriptions import app
    from mcp_wsgi import mount

    pages = flask.Flask("site")
    table = "{% for n in range(1000) %}<tr><td>{{ n }}<td>{{ 'Mug %d' % n }}{% endfor %}"
    pages.add_url_rule("/", "home", lambda: flask.render_template_string(table))
    return mount(app, "/mcp", pages)


async def listen(url):
    """Official clients, half of them in each era. Each prints when it listens and when it hears."""
    import mcp

    async def current():
        async with mcp.Client(url) as client, client.listen(resource_subscriptions=[MUGS]) as news:
            print("listening", flush=True)
            async for _ in news:
                print("heard", time.time(), flush=True)

    async def older():
        async def hear(message):
            print("heard", time.time(), flush=True)

        async with mcp.Client(url, mode="legacy", message_handler=hear) as client:
            await client.subscribe_resource(MUGS)
            print("listening", flush=True)
            await asyncio.Future()

    async with asyncio.timeout(120):
        await asyncio.gather(*(kind() for kind in [current, older] * (LISTENERS // 2)))


def page_times(url):
    """The mean, the median and the 99th percentile."""
    times, until = [], time.monotonic() + SECONDS
    while (started := time.monotonic()) < until:
        assert send(url, "GET", path="/").status == 200
        times.append(time.monotonic() - started)
        time.sleep(0.01)
    return statistics.mean(times), statistics.median(times), statistics.quantiles(times, n=100)[-1]


def beside_a_page():
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        options = {"cwd": folder, "env": {"MCP_SECRET": SECRET, "PYTHONPATH": ROOT}}
        with gunicorn(f"{__name__}:site()", 2, **options) as url:
            alone = page_times(url)
            with running(sys.executable, "-m", __name__, url) as clients:
                eventually(lambda: clients.output().count("listening") == LISTENERS)
                crowded = page_times(url)
                announcing = "import time, examples.resources.subscriptions as a; a.set_mugs(1)"
                told = float(python("-c", f"{announcing}; print(time.time())", **options).stdout)
                eventually(lambda: clients.output().count("heard") == LISTENERS)
                delay = float(clients.output().split()[-1]) - told
    yield ["", "Mean", "Median", "p99", "The last listener heard after"]
    yield ["The page alone", *(f"{each * 1000:.1f} ms" for each in alone), ""]
    ratios = [f"{after / before:.2f}x" for before, after in zip(alone, crowded, strict=True)]
    yield [f"With {LISTENERS} listeners", *ratios, f"{delay:.1f} s"]


if __name__ == "__main__":
    asyncio.run(listen(sys.argv[1]))
