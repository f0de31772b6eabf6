"""What a site can answer with, other than plain JSON: each is told as it is, and holds
no worker.
"""

import gzip
import itertools
import zlib

import pytest

from mcp_wsgi import Server
from mcp_wsgi.bridge import responses
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.support.apis import Site, document, json_body, one_tool

SIGN_IN = b'<!doctype html><form><input type="password"></form>'


def call(reply, method="get", status=200, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return one_tool({}, Site(reply, status, named), method).call_tool("it")


def test_a_number_keeps_the_digits_that_the_api_wrote():
    written = '{"sum":1234567890123456.78,"price":[1.10,1e3,-0.0,0.1],"name":"1.10"}'
    result = call(written.encode())
    assert result.text == written and result.structured["price"] == [1.1, 1000, 0, 0.1]


def test_null_is_an_answer_to_a_read():
    assert (call(None).text, call(None, "post").text) == ("null", "Done.")


@pytest.mark.parametrize("header", ["X_Sendfile", "X_Accel_Redirect"])
def test_a_download_that_is_left_to_the_proxy_is_an_error(header):
    result = call(b"", **{header: "/protected/a.pdf"})
    assert result.is_error and "web server" in result.text and "protected" not in result.text


def test_see_other_is_a_success_unless_it_leads_to_a_sign_in():
    done = call(b"<p>Redirecting", "post", 303, Location="/orders/7")
    assert not done.is_error and done.text == "Done. Location: /orders/7"
    assert call(b"", "post", 303, Location="/login?next=/x").is_error
    assert call(b"", "get", 303, Location="/orders/7").is_error


@pytest.mark.parametrize("method", ["get", "post"])
def test_a_sign_in_page_is_no_success(method):
    assert "view did not run" in call(SIGN_IN, method, Content_Type="text/html").text
    assert call(b"ok", method, Content_Type="text/html").text == "ok"


def test_a_problem_is_told_by_its_detail():
    problem = {
        "type": "about:blank",
        "title": "Bad Request",
        "status": 400,
        "detail": "It is sold.",
    }
    kind = {"Content_Type": "application/problem+json"}
    assert call(problem, "post", 400, **kind).text == "It is sold."
    assert "size: too big" in call(problem | {"size": "too big"}, "post", 400, **kind).text


@pytest.mark.parametrize(
    ("coding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)]
)
def test_a_compressed_reply_is_decoded_within_the_limit(coding, compress):
    assert call(compress(b'{"a":1}'), Content_Encoding=coding).structured == {"a": 1}
    bomb = compress(b" " * (responses.MAX_BYTES + 2), 1)
    assert "too much to show" in call(bomb, Content_Encoding=coding).text
    assert call(compress(b"[1]")[:-5], Content_Encoding=coding).is_error
    assert "'br'" in call(b"x", Content_Encoding="br").text


def test_no_compression_is_asked_for():
    one_tool({}, site := Site({})).call_tool("it")
    assert site.environ["HTTP_ACCEPT_ENCODING"] == "identity"


@pytest.mark.parametrize("style", ["returns", "yields", "writes"])
@pytest.mark.parametrize(
    ("kind", "piece", "told"),
    [
        ("text/event-stream", b"data: 1\n\n", "stream of events"),
        ("text/plain", b"", "did not end"),
        ("text/plain", b"x" * 1_000_000, "bytes"),
    ],
    ids=["events", "slow", "long"],
)
def test_a_stream_that_does_not_end_is_dropped(monkeypatch, style, kind, piece, told):
    def returns(environ, start_response):
        start_response("200 OK", [("Content-Type", kind)])
        return itertools.repeat(piece)

    def yields(environ, start_response):
        yield from returns(environ, start_response)

    def writes(environ, start_response):
        write = start_response("200 OK", [("Content-Type", kind)])
        while True:
            write(piece)

    if not piece:
        monkeypatch.setattr(responses, "MAX_SECONDS", 0.01)
    result = one_tool({}, locals()[style]).call_tool("it")
    assert result.is_error and told in result.text


def test_a_tag_is_shown_where_a_write_needs_it():
    guards = [{"name": "If-Match", "in": "header"}, {"name": "Idempotency-Key", "in": "header"}]
    paths = {
        "/a/{id}": {"get": {}, "put": {"parameters": guards, **json_body({})}},
        "/b": {"get": {}},
    }
    server, site = Server("api", "1"), Site({}, headers={"ETag": '"v1"'})
    include_openapi(server, document(paths), "* /*", app=site)
    client = Client(server)
    assert 'ETag: "v1"' in client.call_tool("get_a_by_id", id=1).text
    assert "ETag" not in client.call_tool("get_b").text
    client.call_tool(
        "put_a_by_id", {"id": 1, "body": {}, "If-Match": '"v1"', "Idempotency-Key": "k"}
    )
    assert (site.environ["HTTP_IF_MATCH"], site.environ["HTTP_IDEMPOTENCY_KEY"]) == ('"v1"', "k")
