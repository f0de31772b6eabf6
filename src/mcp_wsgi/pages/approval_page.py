"""The approval page, apart from any framework: who may see it, what it shows, and the decision.

Django's and Flask's views only say who is signed in, and send what `show` returns.

The form carries a token that is signed for this one approval, and that appears nowhere but on its
user's page. So another site cannot forge the POST, and a page that was left open cannot approve a
later request. Everybody else gets a 404, and learns nothing of what was asked.

A link outlives its question. Whenever it is opened, it says what was decided and what came of it,
because "try again" after a success would have the work done twice.
"""

import math
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..access import Identity, caller_key, digest, in_tenant
from ..features.questions.approvals import approvals_in, is_live, user_key
from ..protocol import ConfigurationError, JSONObject
from ..server import Server
from .visible_text import laid_out, shown, visible

TEMPLATE_NAME = "mcp_wsgi/approval.html"
TEMPLATE_FOLDER = Path(__file__).parent / "templates"
# A file of its own, because a site's policy may forbid styles in the page.
STYLESHEET = TEMPLATE_FOLDER / "mcp_wsgi" / "page.css"
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

POLICY_HEADER = "Content-Security-Policy"

_POLICY = "frame-ancestors 'none'; base-uri 'none'"
# A link that was cut out of a sentence may have brought its punctuation along.
_KEY = re.compile(r"""([0-9a-f]{40})[\s./)\]>,;:!'"*`。\u201d\u2019\uff09]*""")
_DECISIONS = {"approve": "approved", "decline": "declined"}


class Shown(NamedTuple):
    """The status to send, and the template's context. A 303 leads to the page, with `query`."""

    status: int
    context: dict[str, Any]
    query: str = ""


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


def signed_out(server: Server) -> Shown:
    """For a POST. A site's `form-action` would stop a redirect to a sign-in on another origin."""
    return Shown(401, {"state": "missing", "reason": "signed_out", "server": server.name})


def show(server: Server, link: str, visitor: Any, form: Mapping[str, Any] | None) -> Shown:
    """`visitor` is the browser's user, or an `Identity` for it. `form` is the data of a POST."""
    signer, approvals = server.engine.settings.signer, approvals_in(server.store)
    key = found[1] if (found := _KEY.fullmatch(link)) else ""
    approval = approvals.read(key) if key else {}
    context = {"state": "missing", "server": server.name, "account": visible(_name_of(visitor))}
    if signer is None or not approval:
        return Shown(404, context | {"reason": "unknown" if key else "damaged"})
    if not _is_for(approval, visitor, server.integration.current_tenant()):
        return Shown(404, context | {"reason": "other_account"})
    signed = f"{key}.{approval['nonce']}"
    context |= _about(approval) | {"token": signer.sign("approval form", signed)}
    if form is None:
        return Shown(404 if context["state"] == "missing" else 200, context)
    decision, nonce = _DECISIONS.get(str(form.get("decision"))), approval["nonce"]
    if not decision or not signer.verifies("approval form", signed, str(form.get("token"))):
        return Shown(403, context | {"is_stale": True})
    ttl = server.engine.settings.question_ttl
    counted = approvals.change(key, lambda stored: _decide(stored, nonce, decision, ttl))
    return Shown(303, context, "" if counted else "?late")


def _name_of(visitor: Any) -> str:
    if hasattr(visitor, "get_username"):
        return str(visitor.get_username())
    names = (getattr(visitor, each, None) for each in ("label", "username", "email", "name", "id"))
    return str(next(filter(None, names), None) or visitor.get_id())


def _is_for(approval: JSONObject, visitor: Any, tenant: str | None) -> bool:
    if isinstance(visitor, Identity):
        caller = in_tenant(visitor, tenant)
        return caller is not None and digest(caller_key(caller)) == approval["owner"]
    is_same_user = approval["user"] is not None and user_key(visitor) == approval["user"]
    return is_same_user and tenant == approval["tenant"]


def _decide(approval: JSONObject, nonce: str, decision: str, ttl: float) -> bool:
    """Whether the decision now stands. Until the call has been made, a no may replace a yes."""
    if approval.get("nonce") != nonce:
        return False
    if is_live(approval) and approval["state"] in ("pending", "approved"):
        if approval["state"] != decision:  # The assistant gets the whole time to come back.
            approval.update(state=decision, expires=time.time() + ttl)
        return True
    return bool(_decision_of(approval) == decision)


def _decision_of(approval: JSONObject) -> Any:
    return (
        (approval.get("earlier") or {}).get("state")
        if approval["state"] == "spent"
        else approval["state"]
    )


def _about(approval: JSONObject) -> dict[str, Any]:
    earlier, labels = approval.get("earlier") or {}, approval.get("labels") or {}
    is_spent, state = approval["state"] == "spent", _decision_of(approval) or "approved"
    message = visible(approval["message"])
    heading, _, details = message.partition("\n\n")
    arguments = [(visible(labels.get(k, k)), shown(v)) for k, v in approval["arguments"].items()]
    has_lapsed = not is_spent and not is_live(approval) and state != "declined"
    return {
        "state": "missing" if has_lapsed else state,
        "reason": has_lapsed and ("unused" if state == "approved" else "expired"),
        "outcome": is_spent and (earlier.get("outcome") or "unknown"),
        "earlier": not is_spent and earlier,
        "is_repeat": not is_spent and earlier.get("state") == "approved",
        "tool": approval["tool"],
        "title": visible(approval.get("title") or approval["tool"]),
        "message": message,
        "arguments": arguments,
        "heading": laid_out(heading),
        "details": details and laid_out(details),
        "rows": [(name, laid_out(value)) for name, value in arguments],
        "minutes_left": math.ceil((approval["expires"] - time.time()) / 60),
    }
