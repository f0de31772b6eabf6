"""The approval page, apart from any framework: who may see it, what it shows, and the decision.

Django's and Flask's views only say who is signed in, and render the template.

The form carries a token that is signed for this one approval and this one user, and that appears
nowhere but on the page. So another site cannot forge the POST, and a page that was left open cannot
approve a later request. Everybody else gets the same 404 as for an approval that does not exist.
"""

import json
import math
import re
import time
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..access import Identity, caller_key, digest, in_tenant
from ..features.questions.approvals import approvals_in, is_live, user_key
from ..protocol import ConfigurationError, JSONObject
from ..server import Server

TEMPLATE_NAME = "mcp_wsgi/approval.html"
TEMPLATE_FOLDER = Path(__file__).parent / "templates"
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

POLICY_HEADER = "Content-Security-Policy"

_POLICY = "frame-ancestors 'none'; base-uri 'none'"
_KEY = re.compile(r"[0-9a-f]{40}")
_DECISIONS = {"approve": "approved", "decline": "declined"}


class Shown(NamedTuple):
    """The status to send, and the template's context."""

    status: int
    context: dict[str, Any]


def page_path(server: Server) -> str:
    """The path under which a framework must serve the page."""
    if server.engine.settings.approval_url is None:
        raise ConfigurationError('The approval page needs Server(approval_url="https://...").')
    return urlsplit(server.engine.settings.approval_url).path.strip("/")


def with_our_policy(headers: Any) -> str:
    """A browser enforces each of several policies that are joined by commas."""
    theirs = str(headers.get(POLICY_HEADER, ""))
    return theirs if _POLICY in theirs else ", ".join(filter(None, [theirs, _POLICY]))


def has_token(environ: Mapping[str, Any]) -> bool:
    """A browser sends none. A request that has one may be the assistant, approving for itself."""
    scheme = environ.get("HTTP_AUTHORIZATION", "").strip().partition(" ")[0].lower()
    return scheme not in ("", "basic", "digest", "negotiate", "ntlm")


def show(server: Server, key: str, visitor: Any, form: Mapping[str, Any] | None) -> Shown:
    """`visitor` is the browser's user, or an `Identity` for it. `form` is the data of a POST."""
    signer, approvals = server.engine.settings.signer, approvals_in(server.store)
    approval = approvals.read(key) if _KEY.fullmatch(key) else {}
    tenant = server.integration.current_tenant()
    if signer is None or not is_live(approval) or not _is_for(approval, visitor, tenant):
        return Shown(404, {"state": "missing", "server": server.name})
    signed, status = f"{key}.{approval['nonce']}", 200
    if form is not None:
        decision = _DECISIONS.get(str(form.get("decision")))
        if decision and signer.verifies("approval form", signed, str(form.get("token"))):
            seen = approval["nonce"]
            approval = approvals.change(key, lambda stored: _decide(stored, seen, decision))
        else:
            status = 403
    if not is_live(approval):
        return Shown(404, {"state": "missing", "server": server.name})
    context = {
        "state": approval["state"],
        "server": server.name,
        "tool": approval["tool"],
        "message": _visible(approval["message"]),
        "arguments": [(_visible(k), _shown(v)) for k, v in approval["arguments"].items()],
        "is_repeat": (approval.get("earlier") or {}).get("state") == "approved",
        "minutes_left": math.ceil((approval["expires"] - time.time()) / 60),
        "token": signer.sign("approval form", signed),
    }
    return Shown(status, context)


def _is_for(approval: JSONObject, visitor: Any, tenant: str | None) -> bool:
    if isinstance(visitor, Identity):
        caller = in_tenant(visitor, tenant)
        return caller is not None and digest(caller_key(caller)) == approval["owner"]
    is_same_user = approval["user"] is not None and user_key(visitor) == approval["user"]
    return is_same_user and tenant == approval["tenant"]


def _decide(approval: JSONObject, nonce: str, decision: str) -> JSONObject:
    if is_live(approval) and (approval["state"], approval["nonce"]) == ("pending", nonce):
        approval["state"] = decision
    return approval


def _shown(value: Any) -> str:
    return _visible(
        value if type(value) is str else json.dumps(value, indent=2, ensure_ascii=False)
    )


def _visible(text: str) -> str:
    """A model wrote this. An invisible character could reorder or hide what is being approved."""
    return "".join(
        f"\\u{ord(each):04x}"
        if each not in "\n\t" and unicodedata.category(each) in ("Cc", "Cf", "Cs")
        else each
        for each in text
    )
