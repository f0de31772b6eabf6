"""Uploads and downloads of an OpenAPI document."""

import io

import pytest
from werkzeug.wrappers import Request

from mcp_wsgi import File, Server, WSGIApp
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.stores.records import MemoryRecords
from mcp_wsgi.testing import Client
from tests.support.apis import Site, document

STOCK = File('my "stock".csv', "é,1\r\n".encode() * 20_000)
BINARY = {"type": "string", "format": "binary"}
FORM = "multipart/form-data"
PNG = b"\x89PNG\r\n\x1a\n\xff"


def tool(operation, site, method="post"):
    server = Server("api", "1", store=MemoryRecords())
    include_openapi(server, document({"/x": {method: operation}}), "* /*", app=site, name="it")
    client = Client(WSGIApp(server))
    return lambda **arguments: client.call_tool("it", arguments)


def received(site):
    return Request(site.environ | {"wsgi.input": io.BytesIO(site.body)})


def body(*kinds, encoding=None, **members):
    media = {"schema": {"properties": members}, "encoding": encoding}
    return {"requestBody": {"content": dict.fromkeys(kinds, media)}}


@pytest.mark.parametrize(
    "operation",
    [
        body(FORM, scan=BINARY),
        body(FORM, scan={"type": "string", "contentMediaType": "image/png"}),
        body(FORM, scan={"type": "string"}, encoding={"scan": {"contentType": "image/png"}}),
        body(FORM, scan={"type": "string", "format": "text/csv"}),
        body("application/json", FORM, scan=BINARY | {"nullable": True}),
    ],
)
def test_a_file_arrives_whole_with_its_name_and_type(operation):
    tool(operation, site := Site())(scan=STOCK)
    scan = received(site).files["scan"]
    assert File(scan.filename, scan.read(), scan.mimetype) == STOCK


def test_several_files_a_whole_body_and_a_member_of_json():
    tool(body(FORM, scans={"type": "array", "items": BINARY}), site := Site())(scans=[STOCK] * 2)
    assert [each.read() for each in received(site).files.getlist("scans")] == [STOCK.data] * 2
    tool({"requestBody": {"content": {"*/*": {"schema": BINARY}}}}, site)(body=STOCK)
    assert (site.body, received(site).mimetype) == (STOCK.data, "text/csv")
    tool(body("application/json", scan=BINARY), site)(scan=File("a", b"hi"))
    assert received(site).json == {"scan": "aGk="}


def test_json_stays_json_without_a_file_and_a_form_may_reset_nothing():
    operation = body("application/json", FORM, scan=BINARY, active={"type": "boolean"})
    replace = tool(operation, site := Site(), "put")
    assert not replace(active=True).is_error and received(site).json == {"active": True}
    assert "active: with a file the request is a form" in replace(scan=File("a", b"")).text


def download(data, media_type, disposition=None):
    headers = {"Content-Type": media_type} | (
        {"Content-Disposition": disposition} if disposition else {}
    )
    return tool({}, Site(data, headers=headers), "get")


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        ('inline; filename="invoice-17.pdf"', "invoice-17.pdf"),
        ("attachment; filename=a.pdf; filename*=utf-8''f%C3%BCr.pdf", "für.pdf"),
        ('attachment; filename="für.pdf"'.encode().decode("latin-1"), "für.pdf"),
        ('attachment; filename="../../a.pdf"', "a.pdf"),
        (None, "it.pdf"),
    ],
)
def test_a_pdf_is_a_link_under_its_own_name(disposition, name):
    pdf = b"%PDF\xff" * 50_000
    result = download(pdf, "application/pdf", disposition)()
    assert len(str(result)) < 2000 and result.files == [File(name, pdf)]


def test_an_image_block_has_the_type_of_its_bytes():
    assert download(PNG, "image/jpeg")()["content"][-1]["mimeType"] == "image/png"
    assert "image" not in [each["type"] for each in download(b"II*\0", "image/tiff")()["content"]]


def test_an_export_is_a_file_and_can_still_be_read():
    small = download(b"a,b", "text/csv", "attachment; filename=a.csv")()
    assert small["content"][0]["text"] == "a,b" and small.files == [File("a.csv", b"a,b")]
    large = download(STOCK.data, "text/csv", "attachment; filename=a.csv")
    assert len(large().text) < 1000 and large().files[0].data == STOCK.data
    assert large(skip_rows="0").text.startswith("é,1")


def test_a_download_is_no_way_around_what_is_withheld():
    result = download(b'{"api_key": "hush"}', "application/json", "attachment")()
    assert result.files == [] and "hush" not in str(result)
    assert download(b'{"a": 1}', "application/json", "attachment")().files[0].data == b'{"a": 1}'
