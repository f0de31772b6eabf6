"""Our own parsers as functions of bytes. Each raises if a rule of that parser is broken."""

import contextlib
import json
import re
import tempfile
from urllib.parse import parse_qsl

from mcp_wsgi import ConfigurationError, Context, Identity, ProtocolError, Server, WSGIApp
from mcp_wsgi.access import Signer, caller_key
from mcp_wsgi.features.questions.sealing import Sealer
from mcp_wsgi.features.resources.uri_templates import UriTemplate, normalised
from mcp_wsgi.features.sessions.ids import read_session_id
from mcp_wsgi.http.mirroring import compare, header_value
from mcp_wsgi.jsonschema import Validator
from mcp_wsgi.pages import approval_page
from mcp_wsgi.protocol.wire import MAX_DEPTH, decode
from mcp_wsgi.subscriptions import Subscriptions
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.hostile.target import make_server, valid_messages
from tests.support.messages import MODERN, OLDER, SECRET, call, request
from tests.support.older import OlderClient, last_event
from tests.support.web import headers_for, post, send

FOLDER = tempfile.TemporaryDirectory()
SERVER = make_server(FOLDER.name)
APP = WSGIApp(SERVER, origins=["http://localhost:*"])
SEALER = Sealer(Signer(SECRET, "target"), 10**6)
SEALED = SEALER.seal({"asked": []}, "binding")

DRAFT_7 = "http://json-schema.org/draft-07/schema#"


class Waiting:
    """A server at which a question, an approval and two listeners of Ann's are waiting."""

    def __init__(self):
        server = self.server = Server(
            "waiting",
            "1",
            secret=SECRET,
            question_ttl=10**6,
            tasks=Tasks(SQLiteTaskStore(f"{FOLDER.name}/waiting.sqlite3")),
            subscriptions=Subscriptions(),
            approval_url="https://a.example/approve",
        )

        @server.tool
        def ask(ctx: Context) -> bool:
            return ctx.confirm("Sure?")

        self.app = WSGIApp(server, authenticator=Identity)
        self.ann, self.bob = OlderClient(self.app, "ann"), OlderClient(self.app, "bob")
        self.session = self.ann.headers["Mcp-Session-Id"]
        listen = request("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        listening = send(self.app, "POST", json.dumps(listen).encode(), headers_for(listen, "ann"))
        self.events = [
            self.ann.ask("ask").id,
            *(last_event(r).id for r in (self.ann.get(), listening)),
        ]
        self.bobs_key = last_event(self.bob.get()).id.split(".")[1]
        self.key = re.search(r"approve/(\w+)", Client(server, ANN).call_tool("ask").text)[1]
        self.token = approval_page.show(server, self.key, ANN, None).context["token"]


ANN = Identity("ann")
WAITING = Waiting()


def depth(value):
    inner = value.values() if type(value) is dict else value if type(value) is list else None
    return 0 if inner is None else 1 + max(map(depth, inner), default=0)


def body(data):
    with contextlib.suppress(ProtocolError):
        value = decode(data)
        assert value == json.loads(data.decode("utf-8-sig")) and depth(value) <= MAX_DEPTH
        assert "(incident " not in str(SERVER.handle(value))
    reply = post(APP, data, version=OLDER[0])
    assert reply.status < 500 and (reply.status == 202 or reply.json)
    assert b"(incident " not in reply.body


def headers(data):
    message = call("open_order", {"lines": [], "region": "eu"})
    names = [
        "Mcp-Param-R",
        "Mcp-Name",
        "Mcp-Method",
        "MCP-Protocol-Version",
        "Content-Type",
        "Origin",
    ]
    given = dict(zip([*names, "Content-Length"], data.decode("latin-1").split("\n"), strict=False))
    reply = post(APP, json.dumps(message).encode(), headers_for(message) | given, validate=False)
    assert reply.status < 500 and all(value.isprintable() for value in reply.headers.values())
    text = data.decode(errors="replace")
    compare("Mcp-Name", header_value(text), text)


def cursor(data):
    reply = SERVER.handle(request("tools/list", {"cursor": data.decode(errors="surrogateescape")}))
    assert "result" in reply or reply["error"]["code"] == -32602


def state(data):
    text = data.decode(errors="surrogateescape")
    with contextlib.suppress(ProtocolError):
        SEALER.open(text, "binding")
        assert text == SEALED


def template(data):
    text, _, uri = data.decode(errors="replace").partition("\n")
    with contextlib.suppress(ConfigurationError):
        parsed = UriTemplate(text)
        for name, found in ((parsed.names and parsed.match(normalised(uri))) or {}).items():
            assert (type(found) is list) == parsed.in_query.get(name, False)
            for value in found if type(found) is list else [found]:
                assert ".." not in value.split("/") and not value.startswith("/")
                assert "/" not in value or f"{{+{name}}}" in text or name in parsed.in_query


def session_id(data):
    text, signer = data.decode("latin-1"), WAITING.server.engine.settings.site.signer
    assert read_session_id(signer, caller_key(ANN), text) is None or text == WAITING.session
    assert read_session_id(signer, caller_key(Identity("bob")), text) is None
    headers = headers_for({}, "ann", OLDER[0]) | {"Mcp-Session-Id": text}
    assert post(WAITING.app, request("ping", {}, None), headers, validate=False).status == 200


def event_id(data):
    given = {"Last-Event-ID": data.decode("latin-1")}
    ann, bob = (
        send(WAITING.app, "GET", b"", client.headers | given, validate=False)
        for client in (WAITING.ann, WAITING.bob)
    )
    assert {ann.status, bob.status} <= {200, 404}
    assert bob.status == 404 or WAITING.bobs_key in last_event(bob).id  # Only ever his own stream.
    assert ann.status == 404 or last_event(ann).message is None or b"Sure?" in ann.body


def approval_form(data):
    """The right token is never offered here, so nothing may be decided."""
    key, _, encoded = data.decode(errors="surrogateescape").partition("\n")
    form = dict(parse_qsl(encoded, errors="surrogateescape"))
    if form.get("token") != WAITING.token:
        status, context, _ = approval_page.show(WAITING.server, key, ANN, form)
        assert (status, context["state"]) in ((403, "pending"), (404, "missing"))
        assert key.startswith(WAITING.key) if status == 403 else key != WAITING.key


def schema(data):
    try:
        document, value = decode(data)
    except (ProtocolError, TypeError, ValueError):
        return
    with contextlib.suppress(ConfigurationError):
        validator = Validator(document)
        is_valid = validator.accepts(value)
        assert is_valid == (validator.problems(value) == [])
        assert validator.repaired(value, True) == value or not is_valid


def draft_7(data):
    with contextlib.suppress(ProtocolError):
        match decode(data):
            case [dict(document), value]:
                schema(json.dumps([document | {"$schema": DRAFT_7}, value]).encode())


def pattern(data):
    schema(json.dumps([{"pattern": data.decode(errors="replace")}, "ab"]).encode())


SCHEMAS = [
    [{"$defs": {"a": {"$anchor": "b", "$id": "c"}}, "items": {"$ref": "#/$defs/a"}}, [1, "2"]],
    [{"oneOf": [{"type": ["object"], "required": ["a"]}, {"multipleOf": 0.5}]}, {"a": None}],
    [{"if": {"contains": {"const": 1}}, "else": False, "unevaluatedItems": {"enum": [1]}}, [1]],
    [{"patternProperties": {"^a": {"maxLength": 1}}, "propertyNames": {"not": {}}}, {"a": "bc"}],
]
DRAFT_7_SCHEMAS = [
    [{"definitions": {"a": {"$id": "#b"}}, "items": [{"$ref": "#b", "type": "null"}]}, [1]],
    [{"items": [{}], "additionalItems": {"$ref": "#/items/0"}}, [1, 2]],
    [{"dependencies": {"a": ["b"], "c": {"$ref": "#/dependencies/d"}, "d": False}}, {"a": 1}],
]
# Each target, and valid inputs to start from.
TARGETS = {
    body: [json.dumps(m) for version in (MODERN, OLDER[0]) for m in valid_messages(version)],
    headers: [
        f"=?base64?ZXU=?=\nopen_order\ntools/call\n{MODERN}\napplication/json\nhttp://localhost:1\n9"
    ],
    cursor: [SERVER.handle(request("tools/list"))["result"]["nextCursor"]],
    state: [SEALED],
    template: [
        "a://{x}/{+y}/v/{z}.txt\na://1/2%2F3/v/%2e.txt",
        "a://é/{x}{?q,tag*}\na://é/1?q=a+b&tag=1&tag=%2F",
    ],
    session_id: [WAITING.session],
    event_id: [*WAITING.events, f"n1.{WAITING.bobs_key}.0.IQ=="],
    approval_form: [f"{WAITING.key}\ndecision=approve&token={WAITING.token}0"],
    draft_7: list(map(json.dumps, DRAFT_7_SCHEMAS)),
    schema: list(map(json.dumps, SCHEMAS)),
    pattern: [r"^(?<n>[^\w-.\u{41}]|\cJ\ud83d\ude00){1,2}?(?!\B)$"],
}
