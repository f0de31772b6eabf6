"""A client before 2026-07-28, taken one HTTP request at a time."""

import json
import re
from typing import NamedTuple

from .messages import OLDER, call, request
from .web import headers_for, send

CAN_ASK = {"elicitation": {}, "sampling": {}, "roots": {}}
ACCEPT = {"action": "accept", "content": {}}


class Event(NamedTuple):
    id: str
    message: dict | None

    @property
    def text(self):
        return self.message["result"]["content"][0]["text"]


def last_event(reply):
    assert reply.status == 200 and reply.headers["Content-Type"] == "text/event-stream", reply
    *_, event_id = re.findall(rb"^id: (.*)$", reply.body, re.M)
    *_, data = re.findall(rb"^data: ?(.*)$", reply.body, re.M)
    return Event(event_id.decode(), json.loads(data) if data else None)


class OlderClient:
    def __init__(
        self, target, token=None, version=OLDER[0], capabilities=CAN_ASK, headers=(), name="old"
    ):
        self.target, self.headers = target, headers_for({}, token, version) | dict(headers)
        about = {"capabilities": capabilities, "clientInfo": {"name": name, "version": "1"}}
        self.hello = self.post(request("initialize", {"protocolVersion": version, **about}, None))
        self.headers["Mcp-Session-Id"] = self.hello.headers["Mcp-Session-Id"]

    def post(self, message):
        return send(self.target, "POST", json.dumps(message).encode(), self.headers)

    def request(self, method, **params):
        return self.post(request(method, params, None))

    def call(self, name, /, **arguments):
        return self.post(call(name, arguments, None))

    def ask(self, name, /, **arguments):
        return last_event(self.call(name, **arguments))

    def answer(self, question, result=ACCEPT):
        return self.post({"jsonrpc": "2.0", "id": question.message["id"], "result": result})

    def get(self, event_id=None):
        return send(self.target, "GET", b"", self.headers | {"Last-Event-ID": event_id})

    def resume(self, event):
        return last_event(self.get(event.id))
