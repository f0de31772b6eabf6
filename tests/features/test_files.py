"""Files, in and out: the argument, the links and their limits."""

import base64
import json
import re
import sqlite3
from dataclasses import dataclass
from random import Random

import pytest

from mcp_wsgi import (
    ConfigurationError,
    Context,
    File,
    Identity,
    ProtocolError,
    Server,
    ToolResult,
    WSGIApp,
)
from mcp_wsgi.features.files import space
from mcp_wsgi.stores.records import MemoryRecords
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.messages import SECRET, call
from tests.support.web import headers_for, send

PHOTO = Random(1).randbytes(700_000)
PNG = b"\x89PNG\r\n\x1a\n" + PHOTO
MIB = 1024 * 1024


@dataclass
class Claim:
    receipts: list[File]


def shop(store):
    tasks = Tasks(runner=lambda id: server.run_task(id))
    options = {"secret": SECRET, "approval_url": "https://a.example/ok", "tasks": tasks}
    server = Server("shop", "1", store=store, **options)

    @server.tool
    def echo(file: File, count: int = 1) -> list[File]:
        """Send a file back.

        Args:
            file: Any file.
        """
        server.got.append(file)
        return [file] * count

    @server.tool(task=True)
    def later(claim: Claim, scan: File | None = None) -> File:
        return claim.receipts[-1]

    @server.tool
    def make(name: str, size: int) -> File:
        return File(name, (PNG if "png" in name else b"\0" * size)[:size])

    server.got = []
    return server


@pytest.fixture
def server():
    return shop(MemoryRecords())


@pytest.fixture
def app(server):
    return WSGIApp(server, authenticator=Identity)


@pytest.fixture
def ann(app):
    return Client(app, token="ann")


def link_in(result):
    return re.search(r"https?://\S+\?file=\w+", result.text)[0]


def visit(app, link, verb="GET", body=b"", headers=None, **environ):
    return send(
        app, verb, body, headers, environ={"QUERY_STRING": link.partition("?")[2], **environ}
    )


def form(name, data):
    head = f'--b\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Origin": "null"}
    return head.encode() + data + b"\r\n--b--\r\n", headers


def test_a_file_goes_there_and_back_with_any_host_store_and_worker(host, store):
    one, other = (WSGIApp(shop(store), authenticator=Identity) for _ in range(2))
    link = link_in(Client(host(one), token="ann").call_tool("echo", file={"name": "guess.bin"}))
    assert one.server.got == [] and b"guess.bin" in visit(host(other), link).body
    assert visit(host(other), link, "POST", *form("Füße 1.jpg", PHOTO)).status == 303
    for _ in range(2):
        result = Client(host(one), token="ann").call_tool("echo", file={"upload": link})
    assert one.server.got == [File("Füße 1.jpg", PHOTO, "image/jpeg")] * 2
    assert len(json.dumps(result)) < 2000 and result["content"][1]["type"] == "resource_link"
    download = visit(host(other), link_in(result))
    assert download.body == PHOTO
    assert download.headers["Content-Disposition"] == (
        "attachment; filename=\"F__e 1.jpg\"; filename*=UTF-8''F%C3%BC%C3%9Fe%201.jpg"
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"name": "a.csv", "text": "é,b"}, File("a.csv", "é,b".encode(), "text/csv")),
        ({"name": "a.txt", "text": ""}, File("a.txt", b"")),
        ({"name": "a", "text": "", "base64": "AP\n8=", "upload": None}, File("a", b"\0\xff")),
        ('{"name": "a", "text": "b"}', File("a", b"b")),
        ("data:text/csv;name=my%20stock.csv;base64,YSxi", File("my stock.csv", b"a,b")),
        ("data:text/csv,a%2Cb", File("file.csv", b"a,b")),
        ({"name": "..\\x/../a\r\n\u202e.pdf", "text": "b"}, File("a.pdf", b"b")),
        ({"name": "é" * 300 + ".pdf", "text": "b"}, File("é" * 125 + ".pdf", b"b")),
    ],
)
def test_each_way_to_give_a_small_file(server, ann, given, expected):
    assert ann.call_tool("echo", file=given).files == server.got == [expected]


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ("/etc/passwd", "no path or address"),
        ("https://a.example/a.pdf", "no path or address"),
        ({"name": "a", "path": "/etc/passwd"}, "unknown key"),
        ({"text": "a"}, "a name too"),
        ({"name": "a", "text": "a", "base64": "YQ=="}, "exactly one"),
        ({"name": "a", "base64": "?"}, "file.base64: this is not valid"),
        ({"upload": "https://a.example/?file=u1" + "0" * 48}, "no upload link of yours"),
    ],
)
def test_a_mistake_is_named(server, ann, given, told):
    assert told in ann.call_tool("echo", file=given).text and server.got == []


def test_other_mistakes_come_before_any_link(ann):
    assert "?file=" not in ann.call_tool("echo", file={}, count="many").text
    assert ann.list_tools()[0]["inputSchema"]["properties"]["file"]["description"] == "Any file."


def test_an_upload_link_is_one_callers_for_one_file_and_never_serves_it(app, ann, skip_time):
    link = link_in(ann.call_tool("echo", file={"name": "a.txt"}))
    assert "not received" in ann.call_tool("echo", file={"upload": link}).text
    assert [visit(app, link, "PUT", each).status for each in (b"secret", b"other")] == [201, 409]
    assert b"secret" not in visit(app, link).body
    assert "no upload link of yours" in Client(app, token="bo").call_tool("echo", file=link).text
    skip_time(3500)
    result = ann.call_tool("echo", file=link)
    assert result.files == [File("a.txt", b"secret")]
    assert "no upload link" in ann.call_tool("echo", file={"upload": link_in(result)}).text
    skip_time(101)
    assert "expired" in ann.call_tool("echo", file=link).text


def test_links_expire_and_their_bytes_are_deleted(tmp_path, skip_time):
    app = WSGIApp(shop(SQLiteTaskStore(tmp_path / "db")), authenticator=Identity)
    ann = Client(app, token="ann")
    links = (
        link_in(ann.call_tool("echo", file={})),
        link_in(ann.call_tool("make", name="a", size=MIB)),
    )
    skip_time(601)
    assert [visit(app, link).status for link in links] == [404, 404]
    ann.call_tool("echo", file={})
    database = sqlite3.connect(tmp_path / "db")
    assert database.execute("SELECT sum(length(record)) FROM mcp_wsgi_tasks").fetchone()[0] < 2000
    database.close()


def test_a_download_is_never_a_page_of_the_site(app, ann):
    result = ann.call_tool("echo", file={"name": "a.html", "text": "<script>"})
    headers = visit(app, link_in(result)).headers
    assert headers["Content-Type"] == "application/octet-stream"
    assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")
    assert headers["Content-Disposition"].startswith("attachment")


def test_a_link_carries_no_message_and_no_text_as_html(server, app, ann):
    link = link_in(ann.call_tool("echo", file={"name": "<img src=x>"}))
    assert b"<img" not in visit(app, link).body
    message = call("echo", {"file": {"name": "a", "text": "b"}})
    for query in link.partition("?")[2], "file=", "a=1&file=x":
        sent = json.dumps(message).encode(), headers_for(message, "ann")
        assert visit(app, f"?{query}", "POST", *sent).status in (404, 415)
    assert server.got == []


def test_an_endpoint_for_its_own_machine_keeps_its_links_there(server):
    app = WSGIApp(server)
    link = link_in(Client(app).call_tool("make", name="a", size=1))
    assert [visit(app, link, REMOTE_ADDR=e).status for e in ("127.0.0.1", "10.0.0.9")] == [200, 403]


class NeverRead:
    read = readline = readlines = __iter__ = lambda *_: pytest.fail("It was read.")


def test_too_much_is_refused_before_it_is_read(app, ann, monkeypatch):
    def announce(client, size):
        link = link_in(client.call_tool("echo", file={}))
        return visit(app, link, "PUT", CONTENT_LENGTH=str(size), **{"wsgi.input": NeverRead()})

    assert announce(ann, 25 * MIB + 1).status == 413
    monkeypatch.setattr(space, "MOST_FOR_A_CALLER", 2 * MIB)
    monkeypatch.setattr(space, "MOST_IN_ALL", 3 * MIB)
    assert link_in(ann.call_tool("make", name="a", size=3 * MIB // 2))
    assert b"Your files" in announce(ann, MIB).body
    assert b"this server" in announce(Client(app, token="bo"), 7 * MIB // 4).body
    full = ann.call_tool("make", name="a", size=MIB)
    assert not full.is_error and "has no link" in full.text


@pytest.mark.parametrize("body", [form("a", b"x")[0][:-9], form("", b"")[0], b"junk"])
def test_a_broken_upload_leaves_the_link_usable(app, ann, body):
    link = link_in(ann.call_tool("echo", file={}))
    assert visit(app, link, "POST", body, form("", b"")[1]).status == 400
    assert visit(app, link, "POST", *form("a", b"\r\n--c\r\n")).status == 303
    assert ann.call_tool("echo", file=link).files == [File("a", b"\r\n--c\r\n")]


def test_a_store_that_is_down_fails_no_result(server, ann):
    server.store.put = lambda *_: 1 / 0
    result = ann.call_tool("make", name="a", size=MIB)
    assert not result.is_error and "could not be stored" in result.text


@pytest.mark.parametrize(
    ("name", "size", "has_links", "kinds"),
    [
        ("a", 32 * 1024, True, "text resource_link resource"),
        ("a", 32 * 1024 + 1, True, "text resource_link"),
        ("png.tiff", 500_000, True, "text resource_link image"),
        ("a", MIB, False, "text resource"),
        ("a", MIB + 1, False, "text"),
        ("a", 25 * MIB + 1, True, "text"),
    ],
)
def test_only_a_small_file_comes_inline(server, name, size, has_links, kinds):
    result = Client(WSGIApp(server, file_links=has_links)).call_tool("make", name=name, size=size)
    assert [block["type"] for block in result["content"]] == kinds.split()
    assert all(each["mimeType"] == "image/png" for each in result["content"] if "data" in each)


def test_without_links_the_content_is_asked_for(server):
    for client in Client(server), Client(WSGIApp(server, file_links=False)):
        assert "no upload links" in client.call_tool("echo", file={"name": "a"}).text


def test_where_a_link_leads(server):
    def address(headers=None, **options):
        client = Client(WSGIApp(server, public=True, **options), headers=headers)
        return link_in(client.call_tool("echo", file={})).partition("?")[0]

    assert (
        address({"Host": "a.example:8443", "X-Forwarded-Proto": "https"})
        == "https://a.example:8443/mcp"
    )
    assert address(file_links="https://b.example/x") == "https://b.example/x"
    with pytest.raises(ConfigurationError, match="whole URL"):
        address(file_links="/mcp")


@pytest.mark.parametrize("version", ["2026-07-28", "2025-03-26"])
def test_the_test_client_gives_and_takes_large_files(app, version):
    photo = File("a.jpg", PHOTO)
    client = Client(app, token="ann", protocol_version=version)
    assert client.call_tool("echo", file=photo, count=2).files == [photo, photo]


def test_a_task_takes_nested_files_and_its_link_lasts_an_hour(app, skip_time):
    claim = {"receipts": [File("a", b"a"), File("b", PHOTO), File("c", PNG[1:])]}
    result = Client(app, token="ann", tasks=True).call_tool("later", claim=claim)
    skip_time(3500)
    assert result.files == [File("c", PNG[1:])]


def test_records_hold_a_files_name_and_size_alone(server, ann):
    records, questions = [], []
    server.audit(records.append)

    @server.tool
    def file_it(scan: File, ctx: Context) -> None:
        ctx.confirm(f"File {scan}?", in_browser=True)

    ann.call_tool("echo", file=File("a.jpg", PHOTO))
    ann.call_tool("echo", file={"name": "b", "base64": base64.b64encode(b"hush").decode()})
    with pytest.raises(ProtocolError):
        ann.call_tool("mistyped", file={"name": "b", "base64": "aHVzaA=="})
    assert [each.arguments["file"] for each in records] == [
        {"name": "a.jpg"},
        {"name": "a.jpg", "size": len(PHOTO)},
        {"name": "b", "size": 4},
        {"name": "b"},
    ]
    server.store.put = lambda *given, put=server.store.put: questions.append(given) or put(*given)
    ann.call_tool("file_it", scan={"name": "c", "text": "hush"})
    assert "c (4 bytes)" in str(questions) and "hush" not in str(questions)


def test_a_file_inside_data_is_told_to_the_author(server, ann, caplog):
    server.tool(lambda: {"report": File("a", b"b")}, name="wrong")
    server.tool(lambda: ToolResult.structured({"rows": 1}, File("a", b"b")), name="right")
    assert ann.call_tool("wrong").is_error and "ToolResult.structured(data, file)" in caplog.text
    result = ann.call_tool("right")
    assert result.text.startswith('{"rows":1}') and result.files == [File("a", b"b")]
