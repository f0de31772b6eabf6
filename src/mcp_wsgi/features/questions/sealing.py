"""State that travels through the client and comes back unchanged, on any worker.

Format 1 is `1.<payload>.<signature>`: base64url of JSON, then HMAC-SHA256 in hex over the binding
and all that stands before it. It is signed, not encrypted. The binding (the caller, the target and
the arguments) is not sent, so state that is moved to another call simply fails to verify.
"""

import base64
import json
import time
from typing import Any, NamedTuple

from ...access import Signer, digest
from ...protocol import INVALID_PARAMS, JSONObject, ProtocolError, encode

FORMAT = "1"


class Sealer(NamedTuple):
    """Seals state that lasts for `ttl` seconds."""

    signer: Signer
    ttl: float

    def seal(self, state: JSONObject, binding: Any) -> str:
        payload = encode({**state, "expires": time.time() + self.ttl})
        body = f"{FORMAT}.{base64.urlsafe_b64encode(payload).decode()}"
        return f"{body}.{self.signer.sign('state', f'{digest(binding)}.{body}')}"

    def open(self, sealed: Any, binding: Any) -> JSONObject:
        if type(sealed) is not str or not sealed.isascii() or not sealed.startswith(f"{FORMAT}."):
            raise _refusal("is not in a format that this server knows")
        body, _, signature = sealed.rpartition(".")
        if not self.signer.verifies("state", f"{digest(binding)}.{body}", signature):
            raise _refusal("was altered, or belongs to another request")
        state: JSONObject = json.loads(base64.urlsafe_b64decode(body.partition(".")[2]))
        if state["expires"] <= time.time():
            raise _refusal("has expired")
        return state


def _refusal(reason: str) -> ProtocolError:
    return ProtocolError(INVALID_PARAMS, f"The requestState {reason}. Start the call again.")
