import pytest

from mcp_wsgi import ResourceLink, Server
from tests.support.messages import (
    CAPABILITIES_KEY,
    MODERN,
    OLDER,
    OLDEST,
    SERVER_KEY,
    VERSION_KEY,
    VERSIONS,
    answer,
    error,
    request,
    result,
)

ICON = "https://shop.example/icon.png"


def initialize(server, version, header=None):
    params = {"protocolVersion": version, "capabilities": {}}
    return answer(server, request("initialize", params, None), version=header)


@pytest.mark.parametrize(
    ("asked", "given"),
    [*((v, v) for v in (*OLDER, OLDEST)), *((v, OLDER[0]) for v in ("2099-01-01", MODERN, 1))],
)
def test_initialize_echoes_or_offers(server, asked, given):
    assert initialize(server, asked)["result"]["protocolVersion"] == given


def test_initialize_is_negotiated_whatever_the_header_names(server):
    assert initialize(server, "2099-01-01", "2099-01-01")["result"]["protocolVersion"] == OLDER[0]


def test_a_modern_result_names_its_type_and_server(server):
    found = result(server, "server/discover")
    assert found["resultType"] == "complete"
    assert found["_meta"] == {SERVER_KEY: {"name": "test", "version": "1.0"}}


@pytest.mark.parametrize("method", ["initialize", "ping"])
def test_the_modern_revision_has_no_handshake(server, method):
    assert error(server, method)["code"] == -32601


@pytest.mark.parametrize("version", OLDER)
def test_an_older_revision_has_ping_and_no_newer_member(server, version):
    server.tool(lambda: None, name="nothing")
    assert result(server, "ping", version=version) == {}
    assert result(server, "tools/list", version=version).keys() == {"tools"}


@pytest.mark.parametrize(
    ("meta", "header"),
    [
        ({VERSION_KEY: 2026}, None),
        ({VERSION_KEY: MODERN}, MODERN),
        ({VERSION_KEY: MODERN, CAPABILITIES_KEY: []}, None),
        ({CAPABILITIES_KEY: {}}, MODERN),
    ],
)
def test_missing_metadata(server, meta, header):
    refusal = answer(server, request("tools/list", None, None, meta=meta), version=header)["error"]
    assert refusal["code"] == -32602
    assert VERSION_KEY in refusal["message"]


@pytest.mark.parametrize("version", ["2099-01-01", "2024-11-05"])
def test_an_unserved_version_gets_the_list(server, version):
    in_body = request("server/discover", meta={VERSION_KEY: version})
    in_header = request("server/discover", version=None)
    for reply in answer(server, in_body), answer(server, in_header, version=version):
        assert reply["error"]["code"] == -32022
        assert reply["error"]["data"] == {"supported": [*VERSIONS, OLDEST], "requested": version}


def test_header_and_body_must_agree(server):
    assert answer(server, request("server/discover"), version=OLDER[0])["error"]["code"] == -32020


def test_versions_can_be_narrowed():
    server = Server("test", "1", versions=[MODERN])
    assert initialize(server, OLDER[0])["error"]["data"]["supported"] == [MODERN]
    assert error(server, "ping", version=OLDER[0])["code"] == -32022


def test_the_oldest_revision_is_opt_in_and_covers_a_request_with_no_version():
    server = Server("test", "1", title="Test", versions=[*VERSIONS, OLDEST])

    @server.tool
    def count() -> int:
        return 1

    server.tool(lambda: ResourceLink("shop://a", "A"), name="link")
    assert initialize(server, OLDEST)["result"]["serverInfo"] == {"name": "test", "version": "1"}
    listed = result(server, "tools/list", version=None)["tools"][0]
    assert listed.keys() == {"name", "inputSchema", "annotations"}
    assert listed["annotations"]["title"] == "Count"
    assert "structuredContent" not in result(server, "tools/call", {"name": "count"}, None)
    link = result(server, "tools/call", {"name": "link"}, OLDEST)
    assert link["content"] == [{"type": "text", "text": "A: shop://a"}]


@pytest.mark.parametrize("version", VERSIONS)
def test_discover_answers_in_every_revision(version):
    server = Server("shop", "2", title="Shop", instructions="Ask first.", icons=[ICON])
    found = result(server, "server/discover", version=version)
    info = found["_meta"][SERVER_KEY] if version == MODERN else found["serverInfo"]
    icons = {} if version == "2025-06-18" else {"icons": [{"src": ICON}]}
    assert info == {"name": "shop", "version": "2", "title": "Shop", **icons}
    assert found["supportedVersions"] == [*VERSIONS, OLDEST]
    assert found["instructions"] == "Ask first."


def test_only_what_exists_is_advertised(server):
    def capabilities():
        return set(result(server, "server/discover")["capabilities"])

    def choose(flavour: str):
        return flavour

    assert capabilities() == set()
    assert error(server, "tools/list")["code"] == -32601
    server.tool(choose)
    assert capabilities() == {"tools"}
    server.resource("shop://{flavour}")(choose)
    assert capabilities() == {"tools", "resources"}
    server.prompt(choose, complete={"flavour": lambda typed: []})
    assert capabilities() == {"tools", "resources", "prompts", "completions"}
    for method in ("subscriptions/listen", "logging/setLevel", "tasks/get"):
        assert error(server, method)["code"] == -32601
