"""What OpenAPI documents say, and the requests that follow from it."""

import base64
import datetime
import io
import json
import re

import flask
import jsonschema
import pytest
from werkzeug.wrappers import Request

from mcp_wsgi import ConfigurationError, Identity, Server, WSGIApp
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.real_apps import recording
from tests.support.apis import Site, document, json_body, one_tool

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
NUMBERS, OBJECT = {"type": "array", "items": NUMBER}, {"type": "object"}


def fields(client):
    schema = client.list_tools()[0]["inputSchema"]
    jsonschema.Draft202012Validator.check_schema(schema)
    assert not set(recording.keywords(schema)) & {*recording.FOREIGN, "x-own", "x-read-only"}
    return {
        k: v for k, v in schema["properties"].items() if k not in ("return_fields", "skip_rows")
    }


@pytest.mark.parametrize(
    ("parameter", "value", "url"),
    [
        ({"schema": NUMBERS}, [1, 2], "/x?p=1&p=2"),
        ({"schema": NUMBERS, "explode": False}, [1, 2], "/x?p=1%2C2"),
        ({"schema": NUMBERS, "style": "pipeDelimited"}, [1, 2], "/x?p=1%7C2"),
        ({"schema": NUMBERS, "style": "spaceDelimited"}, [1, 2], "/x?p=1%202"),
        (
            {"schema": OBJECT, "style": "deepObject"},
            {"a": [{"b": True}]},
            "/x?p%5Ba%5D%5B0%5D%5Bb%5D=true",
        ),
        ({"schema": OBJECT}, {"a": 1, "b": "c d"}, "/x?a=1&b=c%20d"),
        ({"schema": OBJECT, "explode": False}, {"a": 1}, "/x?p=a%2C1"),
        ({"content": {"application/json": {"schema": OBJECT}}}, {"a": 1}, "/x?p=%7B%22a%22%3A1%7D"),
        ({"schema": NUMBER | {"nullable": True}}, None, "/x"),
        ({"schema": NUMBER}, 3.0, "/x?p=3"),
        (NUMBERS, [1, 2], "/x?p=1%2C2"),
        (NUMBERS | {"collectionFormat": "multi"}, [1, 2], "/x?p=1&p=2"),
        (NUMBERS | {"collectionFormat": "tsv"}, [1, 2], "/x?p=1%092"),
        ({"in": "path", "schema": NUMBERS}, [1, 2], "/x/1,2"),
        ({"in": "path", "schema": NUMBERS, "style": "label", "explode": True}, [1, 2], "/x/.1.2"),
        (
            {"in": "path", "schema": NUMBERS, "style": "matrix", "explode": True},
            [1, 2],
            "/x/;p=1;p=2",
        ),
        ({"in": "path", "schema": OBJECT, "explode": True}, {"a": 1, "b": 2}, "/x/a=1,b=2"),
        ({"in": "path", "schema": TEXT}, "a?b#c%2F", "/x/a?b#c%2F"),
    ],
)
def test_a_parameter_is_written_as_the_document_says(parameter, value, url):
    site, version = Site(), "2.0" if "type" in parameter else "3.0.3"
    path = "/x/{p}" if "in" in parameter else "/x"
    operation = {"parameters": [{"name": "p", "in": "query", **parameter}]}
    assert (
        not one_tool(operation, site, path=path, version=version).call_tool("it", p=value).is_error
    )
    assert site.url == url


def test_a_body_has_all_its_writable_fields():
    state = {"type": "string", "enum": ["in", "out"], "nullable": True, "example": "in", "x-own": 1}
    pages = {"type": "integer", "minimum": 0, "exclusiveMinimum": True, "xml": {}}
    base = {
        "properties": {"id": NUMBER | {"readOnly": True}, "state": state},
        "required": ["state"],
    }
    more = {"properties": {"body": TEXT, "pages": pages}, "required": ["id", "body"]}
    operation = json_body({"allOf": [{"$ref": "#/components/schemas/a~1b"}, more]})
    client = one_tool(operation, site := Site(), "post", components={"schemas": {"a/b": base}})
    assert [*fields(client)] == ["state", "body", "pages"]
    told = client.call_tool("it", pages=0, id=1).text
    assert all(f"- {name}: " in told for name in ("id", "state", "body", "pages"))
    client.call_tool("it", state=None, body="b")
    assert json.loads(site.body) == {"state": None, "body": "b"}


NODE = {"$ref": "#/components/schemas/Node"}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (NODE, {"next": {"next": {"next": {"size": 1}}}}, {"size": "big"}),
        ({"$ref": "#/nowhere"}, [1], None),
        ({"$ref": "https://127.0.0.1:9/never.json"}, "a", None),
        ({"oneOf": [NUMBER, {"type": "number"}], "discriminator": {}}, 1, "a"),
        ({"allOf": [NODE], "nullable": True}, None, 5),
        ({"type": ["string", "null"], "pattern": r"^\p{L}+$", "maxLength": 2}, "é", "abc"),
        ({"type": "string", "enum": [datetime.date(2027, 1, 2), 1]}, "2027-01-02", "2"),
        ({"properties": {404: NUMBER}, "required": [404]}, {"404": 1}, {}),
        ({"const": "a"}, "a", "b"),
        ({"type": "array", "prefixItems": [TEXT], "items": NUMBER}, ["a", 1], 1),
        (
            {
                "type": "object",
                "properties": {"a": TEXT},
                "anyOf": [{"required": ["a"]}, {"required": ["b"]}],
            },
            {"b": 1},
            {},
        ),
    ],
)
def test_a_schema_is_finite_and_admits_what_the_api_admits(schema, good, bad):
    node = {"type": "object", "properties": {"next": NODE, "size": NUMBER}}
    operation, site = json_body({"properties": {"v": schema}}), Site()
    client = one_tool(operation, site, "post", components={"schemas": {"Node": node}})
    jsonschema.validate(good, fields(client)["v"])
    assert not client.call_tool("it", v=good).is_error and json.loads(site.body) == {"v": good}
    assert bad is None or client.call_tool("it", v=bad).is_error


def test_references_that_fan_out_give_a_small_schema():
    def level(n):
        return {"properties": {f"p{i}": {"$ref": f"#/definitions/{n + 1}"} for i in range(9)}}

    operation = {"parameters": [{"in": "body", "name": "b", "schema": level(0)}]}
    client = one_tool(
        operation, Site(), "put", version="2.0", definitions={n: level(n) for n in range(30)}
    )
    assert len(json.dumps(fields(client), separators=",:")) <= 20_000
    assert not client.call_tool("it", p0={"p1": {"p2": {"p3": {"p4": {"p5": {}}}}}}).is_error


FILE, BYTES = {"type": "string", "format": "binary"}, b"\x89PNG\r\n\x1a\n\0\xff"
ENCODED = base64.b64encode(BYTES).decode()


def sent(kind, schema, encoding=None, **arguments):
    body = {"requestBody": {"content": {kind: {"schema": schema, "encoding": encoding}}}}
    result = one_tool(body, site := Site(), "post").call_tool("it", arguments)
    assert not result.is_error, result.text
    return Request(site.environ | {"wsgi.input": io.BytesIO(site.body)})


def test_a_body_that_is_no_json():
    schema = {"properties": {"tags": NUMBERS, "meta": OBJECT, "scan": FILE}}
    kind, deep = "application/x-www-form-urlencoded", {"meta": {"style": "deepObject"}}
    form = sent(kind, schema, deep, tags=[1, 2], meta={"a": "&"}).form
    assert form.to_dict(flat=False) == {"tags": ["1", "2"], "meta[a]": ["&"]}
    parts = sent("multipart/form-data", schema, tags=[1], meta={"a": 1}, scan=ENCODED)
    assert (parts.form["meta"], parts.files["scan"].read()) == ('{"a":1}', BYTES)
    assert (parts.files["scan"].filename, parts.files["scan"].mimetype) == ("scan.png", "image/png")
    assert sent("application/octet-stream", FILE, body=ENCODED).data == BYTES
    assert sent("text/plain", TEXT, body="é").data == "é".encode()
    assert sent("application/json", NUMBERS, body=[1]).json == [1]
    assert sent("*/*", OBJECT, body={"a": 1}).json == {"a": 1}
    free = {"properties": {"a": TEXT}, "additionalProperties": NUMBER}
    assert sent("application/merge-patch+json", free, a="b", other_fields={"c": 1}).json == {
        "a": "b",
        "c": 1,
    }


def test_swaggers_form_and_base_path():
    listed = [
        {"name": "scan", "in": "formData", "type": "file"},
        {"name": "n", "in": "formData", **NUMBER},
    ]
    client = one_tool(
        {"parameters": listed}, site := Site(), "post", version="2.0", basePath="/v1/"
    )
    assert "expected a file" in client.call_tool("it", scan="?").text
    client.call_tool("it", scan=ENCODED, n=1)
    assert site.url == "/v1/x" and BYTES in site.body and b'name="n"\r\n\r\n1' in site.body


def test_servers_give_the_path_and_a_script_prefix_is_not_doubled():
    servers = [
        {
            "url": "https://{host}/shop/{v}",
            "variables": {"host": {"default": "a"}, "v": {"default": "v2"}},
        }
    ]
    server, site = Server("api", "1"), Site()
    include_openapi(server, document({"/x": {"get": {}}}, servers=servers), "GET /x/", app=site)
    Client(server).call_tool("get_x")
    assert site.url == "/shop/v2/x"
    app = WSGIApp(server)
    Client(lambda environ, start: app(environ | {"SCRIPT_NAME": "/shop"}, start)).call_tool("get_x")
    assert (site.environ["SCRIPT_NAME"], site.url) == ("/shop", "/v2/x")


def test_names_are_distinct_stable_and_short():
    ids = ["books/list", "books.list", "books_list", "x" * 90, "x" * 91, None, "twice", "twice"]
    paths = {
        f"/{n}/{{id}}": {"get": {"operationId": each}, "head": {}} for n, each in enumerate(ids)
    }

    def names(*patterns):
        server = Server("api", "1")
        include_openapi(server, document(paths), *patterns, app=Site(), prefix="my_")
        return {each["name"] for each in server.describe_tools()}

    every = names("* /*")
    assert len(every) == 8 and all(re.fullmatch(r"my_\w{1,61}", each) for each in every)
    assert {"my_books_list", "my_get_5_by_id"} <= every and names("GET /0/{any}") < every


def test_a_long_argument_name_and_one_of_ours_are_mapped():
    listed = [{"name": name, "in": "query", "schema": TEXT} for name in ("p" * 90, "return_fields")]
    client = one_tool({"parameters": listed}, site := Site())
    assert all(len(name) <= 64 for name in fields(client))
    client.call_tool("it", dict.fromkeys(fields(client), "v"))
    assert site.url == f"/x?{'p' * 90}=v&return_fields=v"


@pytest.mark.parametrize("key", ["all", "a/b", ".", "..", "", "a\0", "7.csv"])
def test_no_value_reaches_another_path(key):
    paths = {each: {"delete": {}} for each in ("/books/{id}", "/books/all", "/books/{id}.csv")}
    server, site = Server("api", "1"), Site()
    include_openapi(server, document(paths), "DELETE /books/{id}", app=site, name="it")
    assert Client(server).call_tool("it", id=key).is_error and site.environ is None
    assert not Client(server).call_tool("it", id="all.of it").is_error


def test_no_argument_sets_a_credential_and_no_cookie_passes():
    headers = ["Authorization", "X-Key", "X-Forwarded-For", "X-Remote-User", "If-Match", "X-Team"]
    listed = [{"name": each, "in": "header", "required": True, "schema": TEXT} for each in headers]
    listed += [{"name": each, "in": "query", "schema": OBJECT} for each in ("key", "where")]
    schemes = {
        place: {"type": "apiKey", "in": place, "name": name}
        for place, name in (("header", "X-Key"), ("query", "key"))
    }
    given = document(
        {"/x": {"get": {"parameters": listed}}}, components={"securitySchemes": schemes}
    )
    server, site = Server("api", "1"), Site()
    include_openapi(server, given, "* /*", app=site)
    own = {"Cookie": "session=a", "X-Team": "red", "X-HTTP-Method-Override": "DELETE"}
    client = Client(WSGIApp(server, authenticator=Identity), token="ann", headers=own)
    assert [*fields(client)] == ["If-Match", "X-Team", "where"]
    good = {"If-Match": "1", "X-Team": "red"}
    for wrong in {"X-Team": "blue"}, {"If-Match": "a\r\nX-Key: b"}, {"where": {"key": "b"}}:
        assert client.call_tool("get_x", good | wrong).is_error and site.environ is None
    client.call_tool("get_x", good)
    seen = site.environ
    assert (seen["HTTP_AUTHORIZATION"], seen["mcp_wsgi.identity"].id) == ("Bearer ann", "ann")
    assert "session" not in seen["HTTP_COOKIE"] and "HTTP_X_HTTP_METHOD_OVERRIDE" not in seen


BROKEN = document({"/bad": {"get": {"parameters": [{"$ref": "#/nowhere"}]}}, "/good": {"get": {}}})


def test_a_broken_operation_is_named_and_hides_no_other():
    include_openapi(server := Server("api", "1"), BROKEN, "GET /*", app=Site())
    with pytest.warns(UserWarning, match="GET /bad cannot be a tool: its .ref '#/nowhere'"):
        assert len(server.describe_tools()) == 1
    assert [each["name"] for each in Client(server).list_tools()] == ["get_good"]


@pytest.mark.parametrize(
    ("given", "patterns", "options", "told"),
    [
        (BROKEN, [], {}, "Say which operations"),
        (BROKEN, ["GET /bad"], {}, "leads nowhere"),
        (BROKEN, ["POST /good"], {}, "matches nothing"),
        (BROKEN, ["GET /good"], {"exclude": "GET /good"}, "leaves nothing"),
        (BROKEN, ["GET /good"], {"scope": ["a"]}, "no option 'scope'"),
        (BROKEN, ["GET /good"], {"trust_caller": True}, "include_api"),
        (BROKEN, ["GET /good"], {"output_schema": {}}, "cannot be given"),
        (BROKEN, ["GET /good"], {"app": None}, "needs app="),
        (BROKEN, ["GET /good"], {"prefix": "a b"}, "prefix must be"),
        ("openapi.json", ["GET /*"], {}, "Load a file first"),
        ({"paths": {}}, ["GET /*"], {}, "Swagger 2.0"),
    ],
)
def test_a_mistake_is_told(given, patterns, options, told):
    with pytest.raises(ConfigurationError, match=told):
        include_openapi(server := Server("api", "1"), given, *patterns, **{"app": Site()} | options)
        server.describe_tools()


def test_two_calls_may_not_match_one_operation():
    server, site = Server("api", "1"), Site()
    include_openapi(server, BROKEN, "GET /*", app=site)
    with pytest.raises(ConfigurationError, match='Two calls match "GET /good"'):
        include_openapi(server, BROKEN, "GET /good", app=site, prefix="again_")


def test_a_function_is_called_late_once_and_again_after_a_failure(caplog):
    answers = [BROKEN, OSError("Not yet.")]

    def late():
        if isinstance(answer := answers.pop(), Exception):
            raise answer
        return answer

    include_openapi(server := Server("api", "1"), late, "GET /good", app=Site())
    client = Client(WSGIApp(server))
    assert len(answers) == 2
    assert [len(client.list_tools()) for _ in range(3)] == [0, 1, 1] and "Not yet." in caplog.text


def test_the_reader_of_published_documents_agrees():
    listed = [
        {"name": "id", "in": "path", "schema": TEXT},
        {"name": "n", "in": "query", "schema": NUMBERS},
    ]
    paths = {
        "/a/{id}": {"parameters": listed, "get": {}, "put": json_body({"properties": {"id": TEXT}})}
    }
    assert recording.check(document(paths, servers=[{"url": "/v1"}])) == ([2, 2, 2], [])


def one_of(*names):
    return [{"properties": {name: NUMBER}} for name in names]


@pytest.mark.parametrize(
    "schema",
    [
        {"allOf": [{"oneOf": one_of("a", "b")}, {"oneOf": one_of("c")}]},
        {"allOf": [{"oneOf": one_of("a", "b")}, {"oneOf": one_of("c", "a")}]},
        {"oneOf": one_of("a", "b"), "anyOf": one_of("b", "c")},
        {"properties": {"a": NUMBER}, "if": {}, "then": one_of("b")[0], "else": one_of("c")[0]},
    ],
)
def test_a_composed_body_loses_no_field(schema):
    assert sorted(fields(one_tool(json_body(schema), Site(), "post"))) == ["a", "b", "c"]


def test_only_a_credential_is_kept_from_the_arguments():
    names = "X-Author", "X-Shipping-Method", "Content-Range", "X-Auth-Token", "X-HTTP-Method"
    listed = [{"name": each, "in": "header", "required": True, "schema": TEXT} for each in names]
    assert [*fields(one_tool({"parameters": listed}, Site()))] == list(names[:3])

    server, site = Server("test", "1"), Site()
    operation = {
        "operationId": "it",
        "parameters": [{"name": "f", "in": "query", "schema": OBJECT}],
    }
    keys = {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "appid"}}}
    described = {"openapi": "3.0.3", "paths": {"/x": {"get": operation}}, "components": keys}
    include_openapi(server, described, "GET /x", app=site)
    refused = [
        name
        for name in ("author", "keyword", "appid", "apiKey", "private_token", "_method")
        if Client(server).call_tool("it", f={name: "x"}).is_error
    ]
    assert refused == ["appid", "apiKey", "private_token", "_method"]


def test_a_value_cannot_reach_a_sibling_that_has_a_parameter_too():
    app = flask.Flask("site")
    app.add_url_rule("/u/<int:number>", "private", lambda number: {"private": number})
    app.add_url_rule("/u/<name>", "public", lambda name: {"public": name})
    client = one_tool({}, app, path="/u/{name}")
    assert client.call_tool("it", name="ann").structured == {"public": "ann"}
    assert client.call_tool("it", name="7").is_error


def test_a_member_that_is_both_required_and_forbidden_is_neither():
    inner = {"properties": {"a": NUMBER}, "required": ["b"], "additionalProperties": False}
    client = one_tool(json_body({"properties": {"inner": inner}}), Site(), "post")
    assert not client.call_tool("it", inner={"a": 1}).is_error


def test_swaggers_form_fields_are_a_form_and_with_a_file_multipart():
    name, scan = (
        {"name": k, "in": "formData", "type": v} for k, v in [("a", "string"), ("f", "file")]
    )
    one_tool({"parameters": [name]}, site := Site(), "post", version="2.0").call_tool("it", a="b c")
    assert site.body == b"a=b%20c"
    client = one_tool({"parameters": [name, scan]}, site, "post", version="2.0")
    client.call_tool("it", a="b", f=base64.b64encode(b"%PDF").decode())
    sent = Request(site.environ | {"wsgi.input": io.BytesIO(site.body)})
    assert (sent.form["a"], sent.files["f"].read()) == ("b", b"%PDF")


@pytest.mark.parametrize(
    ("parameter", "told"),
    [
        ({"name": "cart", "in": "cookie", "required": True}, "needs the cookie"),
        ({"name": "a", "in": "nowhere"}, "is not known"),
        ({"$ref": "#/paths/~1x/get/parameters/0"}, "back to itself"),
        ({"$ref": "#/paths/~1x/get/parameters/7"}, "leads nowhere"),
        (7, "expected an object"),
    ],
)
def test_a_parameter_that_cannot_be_sent_is_named(parameter, told):
    described = document({"/x": {"get": {"parameters": [parameter]}}})
    with pytest.raises(ConfigurationError, match=told):
        include_openapi(Server("api", "1"), described, "GET /x", app=Site())
