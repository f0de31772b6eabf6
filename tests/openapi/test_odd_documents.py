"""Documents as generators and YAML really make them."""

import json

import pytest
import yaml

from mcp_wsgi import ConfigurationError, ProtocolError, Server
from mcp_wsgi.features.tools.tool import tools_of
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.support.apis import Site, document, json_body, one_tool


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def posting(body, schemas, site=None):
    return one_tool(json_body(body), site or Site({}), "post", components={"schemas": schemas})


def arguments_of(client):
    return client.list_tools()[0]["inputSchema"]["properties"]


def test_schemas_that_name_each_other_are_read_in_bounded_work():
    every = [ref(n) for n in range(9)]
    circle = {str(n): {"oneOf": [{"properties": {f"f{n}": {}}}, *every]} for n in range(9)}
    assert arguments_of(posting(ref(0), circle))
    doubled = {str(n): {"allOf": [ref(n + 1)] * 2} for n in range(20)}
    assert "leaf" in arguments_of(posting(ref(0), doubled | {"20": {"properties": {"leaf": {}}}}))
    aliased = {"properties": {"leaf": {}}}
    for _ in range(30):
        aliased = {"allOf": [aliased, aliased]}
    assert "one" in arguments_of(posting({"properties": {"one": aliased}}, {}))


@pytest.mark.parametrize("value", ["NO", "12:30", "1.10"])
def test_a_value_that_yaml_has_changed_reaches_the_api(value):
    schema = yaml.safe_load(f"{{type: string, enum: [DK, {value}, SE], default: {value}}}")
    client = one_tool(
        {"parameters": [{"name": "c", "in": "query", "schema": schema}]}, site := Site({})
    )
    assert not client.call_tool("it", c=value).is_error
    assert site.url == f"/x?c={value.replace(':', '%3A')}"
    assert arguments_of(client)["c"].keys() == {"type", "description"}


@pytest.mark.parametrize(
    "operation",
    [
        "parameters: [{name: on, in: query}]",
        "requestBody: {content: {application/json: {schema: {properties: {no: {}}}}}}",
    ],
)
def test_a_name_that_yaml_has_changed_is_refused(operation):
    described = document({"/x": {"post": yaml.safe_load(operation)}})
    with pytest.raises(ConfigurationError, match="in quotes"):
        include_openapi(Server("a", "1"), described, "POST /x", app=Site())


def test_what_3_2_adds_works_or_is_named_as_skipped():
    media = {"mediaTypes": {"book": {"schema": {"properties": {"title": {}}}}}}
    body = {"content": {"application/json": {"$ref": "#/components/mediaTypes/book"}}}
    item = {"post": {"requestBody": body}, "query": {}, "additionalOperations": {"COPY": {}}}
    server = Server("a", "1")
    include_openapi(server, document({"/x": item}, "3.2.0", components=media), "* /*", app=Site())
    with pytest.warns(UserWarning):
        [tool] = server.describe_tools()
    [skipped] = server.engine.feature(tools_of).skipped
    assert "title" in tool["inputSchema"]["properties"]
    assert sorted(each.split()[0] for each in skipped) == ["COPY", "QUERY"]


@pytest.mark.parametrize(
    ("declared", "accepted"),
    [
        (["application/json"], "application/json"),
        (["text/html", "application/vnd.api+json"], "application/vnd.api+json"),
        (["text/csv", "application/json"], "application/json, text/csv;q=0.8"),
    ],
)
def test_only_what_an_operation_declares_is_accepted(declared, accepted):
    replies = {"responses": {"200": {"content": {kind: {} for kind in declared}}}}
    one_tool(replies, site := Site({})).call_tool("it")
    assert site.environ["HTTP_ACCEPT"] == accepted


PETS = {
    "Pet": {
        "discriminator": {"propertyName": "kind"},
        "required": ["kind"],
        "properties": {"kind": {"type": "string"}},
    },
    "Cat": {
        "allOf": [ref("Pet"), {"properties": {"purrs": {"type": "boolean"}, "friend": ref("Pet")}}]
    },
    "Dog": {
        "allOf": [ref("Pet"), {"required": ["barks"], "properties": {"barks": {"type": "boolean"}}}]
    },
    "Puppy": {"allOf": [ref("Dog"), {"properties": {"weeks": {"type": "integer"}}}]},
}


@pytest.mark.parametrize("body", [ref("Pet"), {"allOf": [ref("Pet")], "description": "A pet."}])
def test_the_fields_of_a_discriminators_children_are_arguments(body):
    client = posting(body, PETS, site := Site({}))
    assert {"kind", "purrs", "barks", "weeks"} < arguments_of(client).keys()
    assert "Cat, Dog, Puppy" in arguments_of(client)["kind"]["description"]
    client.call_tool("it", kind="Cat", purrs=True)
    assert json.loads(site.body) == {"kind": "Cat", "purrs": True}


def test_they_are_shown_wherever_the_parent_stands_and_a_child_has_only_its_own():
    nested = {"properties": {"pets": {"type": "array", "items": ref("Pet")}}}
    assert "barks" in json.dumps(arguments_of(posting(nested, PETS)))
    assert "barks" not in arguments_of(posting(ref("Cat"), PETS))


@pytest.mark.parametrize("coded", [{"contentEncoding": "base64"}, {"format": "byte"}])
def test_the_assistant_is_told_of_base64(coded):
    client = posting({"properties": {"logo": {"type": "string", **coded}}}, {})
    assert "base64" in arguments_of(client)["logo"]["description"]


@pytest.mark.parametrize("late", [(True, True), (True, False), (False, True)])
def test_an_operation_that_two_documents_match_is_served_by_neither(late):
    server, site = Server("a", "1"), Site({})
    first = document({"/x/{id}": {"delete": {}, "get": {}}}, servers=[{"url": "/api"}])
    second = document({"/api/x/{pk}/": {"delete": {}}})
    given = [
        (lambda each=each: each) if is_late else each
        for each, is_late in zip((first, second), late, strict=True)
    ]
    include_openapi(server, given[0], "* /*", app=site)
    include_openapi(server, given[1], "DELETE /*", app=site, confirm=True, name="guarded")
    assert [each["name"] for each in Client(server).list_tools()] == ["get_x_by_id"]
    with pytest.raises(ProtocolError):
        Client(server).call_tool("delete_x_by_id", id=1)
    with pytest.raises(ConfigurationError, match="Two calls match"):
        server.describe_tools()


def test_two_applications_may_have_the_same_path():
    server = Server("a", "1")
    for prefix in "a_", "b_":
        include_openapi(server, document({"/x": {"get": {}}}), "* /*", app=Site(), prefix=prefix)
    assert len(server.describe_tools()) == 2
