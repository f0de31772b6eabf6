"""What an API's request takes from the client's own: the host, the address and the other headers.

A task has no request. So these are stored with it, in the `_meta` of its call, where whatever the
client wrote under that key is overwritten. Format 1 is `{"format": 1, "environ": {...}}`. It never
holds a credential.
"""

import re
from collections.abc import Mapping
from typing import Any

from ..auth.authenticator import command_token, environ_key
from ..engine import Call
from ..protocol import ToolError
from .door import Door, Environ

_KEY = "mcp-wsgi/origin"
# A header's name, with hyphens or as WSGI spells it.
CREDENTIAL = re.compile(
    "auth(?!or(?!i[sz]))|token|api.?key|access.?key|secret|cookie|session|passw|signature|jwt|"
    "assertion|credential|csrf|xsrf|cert",
    re.IGNORECASE,
)
_STEERS = re.compile(
    "CONTENT_(TYPE|LENGTH|ENCODING)$|^HTTP_(ACCEPT|HOST|X_REAL_IP|(X_)?(HTTP_)?METHOD)$|"
    "METHOD_OVERRIDE|FORWARDED|ORIGINAL_UR|REWRITE|REMOTE_|_USER(NAME)?$|SUDO"
)
_PLACE = re.compile(
    r"SERVER_(NAME|PORT)|SCRIPT_NAME|REMOTE_ADDR|wsgi\.url_scheme|HTTP_(HOST|FORWARDED|X_REAL_IP|"
    r"X_FORWARDED_(FOR|HOST|PORT|PROTO|PREFIX)|ACCEPT_LANGUAGE|USER_AGENT)"
)


def is_reserved(header: str) -> bool:
    """Whether no argument may set this header, as it says who calls or where the request goes."""
    key = environ_key(header)
    return bool(_STEERS.search(key) or CREDENTIAL.search(key))


def of(call: Call, door: Door) -> Environ:
    found = _stored(call) if call.channel.is_a_tasks else door.origin_of(call.channel.request)
    found = found or door.usual_origin(call.channel.tenant)
    token = command_token.get()
    return {"HTTP_AUTHORIZATION": f"Bearer {token}", **found} if token else found


def _stored(call: Call) -> Environ:
    stored = call.meta.get(_KEY, {"format": 1, "environ": {}})
    if stored["format"] != 1:
        raise ToolError("A newer release stored this task. Start it again.")
    return dict(stored["environ"])


def remember(call: Call, door: Door) -> None:
    if not call.channel.is_a_tasks:
        kept = _without_credentials(door.origin_of(call.channel.request))
        call.meta = call.meta | {_KEY: {"format": 1, "environ": kept}}


def _without_credentials(environ: Mapping[str, Any]) -> Environ:
    """A header may choose the tenant. But with no `Authorization`, any might be what signed in."""
    keeps_headers = "HTTP_AUTHORIZATION" in environ
    return {
        key: value
        for key, value in environ.items()
        if _PLACE.fullmatch(key)
        or (keeps_headers and key.startswith("HTTP_") and not CREDENTIAL.search(key))
    }
