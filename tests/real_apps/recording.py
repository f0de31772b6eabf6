"""Calls every operation of a published document, and reads the request back as its server would.

The reading here is written from the OpenAPI specification, and shares no code with the library.
"""

import base64
import io
import json
import random
import re
import warnings
from urllib.parse import parse_qsl

import jsonschema
from werkzeug.wrappers import Request

from mcp_wsgi import Server
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client

FOREIGN = {"$ref", "nullable", "example", "xml", "discriminator", "oneOf", "readOnly"}


class Recorder:
    """A WSGI application that keeps the last request."""

    def __call__(self, environ, start_response):
        self.body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        self.request = Request(environ | {"wsgi.input": io.BytesIO(self.body)})
        start_response("200 OK", [("Content-Type", "application/json")])
        return [b"{}"]


def example(schema, generator, depth=0):
    """A value for a published schema. It may miss a pattern, so the caller checks that it fits."""
    if "anyOf" in schema:
        branches = [
            e for e in schema["anyOf"] if e.get("type") != "null" and e.get("maxLength") != 0
        ]
        return example(generator.choice(branches or schema["anyOf"]), generator, depth)
    if "enum" in schema:
        return generator.choice(schema["enum"])
    if "upload" in schema.get("properties", ()) and "base64" in schema["properties"]:
        return {"name": "a.bin", "base64": base64.b64encode(b"\0\xffbytes").decode()}
    match schema.get("type"):
        case "object":
            needed, members = schema.get("required", ()), schema.get("properties", {})
            some = [k for k in members if depth < 3 and generator.random() < 0.4] or [*members][:1]
            found = {k: example(members.get(k, {}), generator, depth + 1) for k in [*needed, *some]}
            others = schema.get("additionalProperties")
            is_free = not found and others is not False
            return (
                {"k": example(others if type(others) is dict else {}, generator, depth + 1)}
                if is_free
                else found
            )
        case "array":
            count = min(max(schema.get("minItems", 2), 1), schema.get("maxItems", 9))
            return [example(schema["items"], generator, depth + 1) for _ in range(count)]
        case "integer" | "number":
            return int(
                min(
                    max(schema.get("minimum", 0), 0) + generator.randrange(1, 90),
                    schema.get("maximum", 1e9),
                )
            )
        case "boolean":
            return generator.random() < 0.5
        case "null":
            return None
    if schema.get("contentEncoding") == "base64" or "as base64" in schema.get("description", ""):
        return base64.b64encode(b"\0\xffbytes").decode()
    if such := re.search(r'choices, such as ("[^"]*")', schema.get("description", "")):
        return json.loads(such[1])
    if "pattern" in schema:
        texts = ["abc", "ABC", "123", "a" * 40, "a" * 6, "sha256:" + "a" * 64, "a/b", "a.b", "1.2"]
        texts += ["1.2.3", "refs/heads/a", "https://a.example", "ssh-rsa a", "pkg:a"]
        return next((e for e in texts if jsonschema.Draft202012Validator(schema).is_valid(e)), "a")
    text = f"é&=%+{generator.randrange(10**6)}".ljust(schema.get("minLength", 0), "x")
    return text[: schema.get("maxLength")]


def keywords(schema):
    yield from schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in [*inner, schema.get("items"), schema.get("additionalProperties")]:
        yield from keywords(each) if type(each) is dict else ()


def as_text(value):
    return value if type(value) is str else json.dumps(value)


def brackets(key, value):
    if type(value) not in (dict, list) or not value:
        return [(key, "" if value in ({}, [], None) else as_text(value))]
    members = value.items() if type(value) is dict else enumerate(value)
    return [pair for name, inner in members for pair in brackets(f"{key}[{name}]", inner)]


def pairs(key, value, how):
    style = how.get("style", "form")
    if style == "deepObject":
        return brackets(key, value)
    if type(value) is dict:
        return [(k, as_text(e)) for k, v in value.items() for e in (v if type(v) is list else [v])]
    if type(value) is list and not how.get("explode", style == "form"):
        return [(key, ",".join(map(as_text, value)))]
    return [(key, as_text(each)) for each in (value if type(value) is list else [value])]


def expect(document, method, key, schema, given, seen):
    """Asserts that `seen` is the request that the document describes for these arguments."""

    def followed(part):
        for step in part.get("$ref", "#").split("/")[1:]:
            part = (document if "$ref" in part else part)[step.replace("~1", "/")]
        return part

    def wire_name(name, place):
        told = re.search(
            r"It is (\S+) in the request's (\w+)\.$", schema[name].get("description", "")
        )
        return (told[1] if told[2] == place else None) if told else name

    def take(parameter):
        names = [n for n in rest if wire_name(n, parameter["in"]) == parameter["name"]]
        return [rest.pop(max(names, key=len))] if names else []

    item, rest, query = document["paths"][key], dict(given), []
    operation = item[method.lower()]
    base = re.sub(r"^\w+://[^/]*", "", (operation.get("servers") or document["servers"])[0]["url"])
    path = base.rstrip("/") + key.partition("#")[0]
    for parameter in map(followed, [*item.get("parameters", ()), *operation.get("parameters", ())]):
        for value in take(parameter):
            if parameter["in"] == "path":
                texts = map(as_text, value if type(value) is list else [value])
                path = path.replace(f"{{{parameter['name']}}}", ",".join(texts))
            elif parameter["in"] == "query":
                query += pairs(parameter["name"], value, parameter)
            else:
                assert seen.request.headers[parameter["name"]] == as_text(value)
    assert (seen.request.method, seen.request.path) == (method, path)
    assert sorted(parse_qsl(seen.request.query_string.decode(), True)) == sorted(query)
    if not rest:
        assert seen.body in (b"", b"{}") or "multipart" in seen.request.mimetype
        return
    content, kind = followed(operation["requestBody"])["content"], seen.request.mimetype
    assert kind in content or "*/*" in content
    others = rest.pop("other_fields", {})
    fields = {wire_name(name, "body"): value for name, value in rest.items()} | others
    if "json" in kind:
        sent = json.loads(seen.body)
        assert sent == fields or ([*fields] == ["body"] and sent == fields["body"])
    elif kind == "application/x-www-form-urlencoded":
        how = content[kind].get("encoding", {})
        wanted = [pair for k, v in fields.items() for pair in pairs(k, v, how.get(k, {}))]
        assert sorted(parse_qsl(seen.body.decode(), True)) == sorted(wanted)
    elif kind == "multipart/form-data":
        assert all(each.read() == b"\0\xffbytes" for each in seen.request.files.values())
        assert {k.partition("[")[0] for k in [*seen.request.form, *seen.request.files]} >= set(
            fields
        ) - {"body"}
    else:
        is_a_file = type(fields["body"]) is dict
        assert seen.body == (b"\0\xffbytes" if is_a_file else fields["body"].encode())


def check(document):
    """Returns the counts of operations, of tools and of right requests, and what went wrong."""
    server, seen, generator, wrong = Server("api", "1"), Recorder(), random.Random(1), []
    include_openapi(server, document, "* /*", app=seen)
    with warnings.catch_warnings(record=True) as skipped:
        warnings.simplefilter("always")
        tools, client = server.describe_tools(), Client(server)
    for tool in tools:
        schema = tool["inputSchema"]
        method, key = re.search(r"\(([A-Z]+) (/\S*)\)$", tool["description"]).groups()
        try:
            jsonschema.Draft202012Validator.check_schema(schema)
            assert not [k for k in keywords(schema) if k in FOREIGN or k.startswith("x-")]
            assert all(
                re.fullmatch(r"[\w.-]{1,64}", n, re.A)
                for n in [tool["name"], *schema["properties"]]
            )
            assert len(json.dumps(schema, separators=",:", ensure_ascii=False)) < 44_000
            fits = jsonschema.Draft202012Validator(schema).is_valid
            given = next(filter(fits, (example(schema, generator) for _ in range(60))))
            given = {k: v for k, v in given.items() if k not in ("return_fields", "skip_rows")}
            result = client.call_tool(tool["name"], given)
            assert not result.is_error, result.text
            expect(document, method, key, schema["properties"], given, seen)
        except (AssertionError, StopIteration, jsonschema.SchemaError) as error:
            line = error.__traceback__.tb_next or error.__traceback__
            wrong.append(f"{method} {key}: line {line.tb_lineno}: {error!r:.300}")
    methods = ("get", "post", "put", "patch", "delete")
    count = sum(each in item for item in document["paths"].values() for each in methods)
    return [count, len(tools), len(tools) - len(wrong)], [
        *(str(e.message) for e in skipped),
        *wrong,
    ]
