"""The session ids of HTTP, which any worker can read because none keeps them.

A client before 2026-07-28 says what it can do only once, in `initialize`. So the reply's
`Mcp-Session-Id` is a signed record of that, and the client sends it back with every request. Format
1 is `1.<payload>.<signature>`: base64url of JSON, then HMAC-SHA256 in hex over the caller and all
that stands before it. To another caller the id is worthless.
"""

import base64
import json
import os
from typing import Any, NamedTuple

from ...access import Signer, digest
from ...protocol import UI_EXTENSION, JSONObject, clip, encode

FORMAT = "1"
MAX_ID_LENGTH = 2048

# The capabilities that we act on, and their parts. The rest would only make the header long.
_KEPT: dict[str, tuple[str, ...]] = {
    "elicitation": ("form", "url"),
    "sampling": ("tools",),
    "roots": (),
    "extensions": (UI_EXTENSION,),
}


class Greeting(NamedTuple):
    """What a session remembers of `initialize`. `handshake` has the form of its params."""

    nonce: str
    version: str
    handshake: JSONObject


def new_greeting(version: str, params: JSONObject) -> Greeting:
    declared, client = _object(params.get("capabilities")), _object(params.get("clientInfo"))
    handshake = {
        "capabilities": {
            name: {part: {} for part in parts if part in declared[name]}
            for name, parts in _KEPT.items()
            if type(declared.get(name)) is dict
        },
        "clientInfo": {k: clip(str(client[k]), 64) for k in ("name", "version") if k in client},
    }
    return Greeting(os.urandom(16).hex(), version, handshake)


def write_session_id(signer: Signer, caller: str, greeting: Greeting) -> str:
    body = f"{FORMAT}.{base64.urlsafe_b64encode(encode(greeting)).decode()}"
    return f"{body}.{signer.sign('session', f'{digest(caller)}.{body}')}"


def read_session_id(signer: Signer, caller: str, given: str) -> Greeting | None:
    body, _, signature = given.rpartition(".")
    if len(given) > MAX_ID_LENGTH or not body.startswith(f"{FORMAT}."):
        return None
    if not signer.verifies("session", f"{digest(caller)}.{body}", signature):
        return None
    return Greeting(*json.loads(base64.urlsafe_b64decode(body.partition(".")[2])))


def _object(value: Any) -> JSONObject:
    return value if type(value) is dict else {}
