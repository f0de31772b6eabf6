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
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..access import Identity, caller_key, digest, in_tenant
from ..features.questions.approval import Approval, State, approvals_in, has_run, user_key
from ..logs import log_failure
from ..protocol import ConfigurationError
from ..server import Server
from .directions import laid_out, laid_out_value
from .visible_text import shown, visible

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
_KEY = re.compile(r"([0-9a-f]{40})[\W_]*")
_DECISIONS: dict[str, State] = {"approve": "approved", "decline": "declined"}


class Shown(NamedTuple):
    """The status to send, and the template's context. A 303 leads to the page, with `query`."""

    status: int
    context: dict[str, Any]
    query: str = ""


def page_path(server: Server) -> str:
    """The path under which a framework must serve the page."""
    if server.engine.settings.site.approval_url is None:
        raise ConfigurationError('The approval page needs Server(approval_url="https://...").')
    return urlsplit(server.engine.settings.site.approval_url).path.strip("/")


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


def not_verified(server: Server, visitor: Any) -> Shown:
    """For a session that has given only its password, where its user has a second factor."""
    context = {"state": "missing", "reason": "not_verified", "server": server.name}
    return Shown(403, context | {"account": visible(_name_of(visitor))})


def show(server: Server, link: str, visitor: Any, form: Mapping[str, Any] | None) -> Shown:
    """`visitor` is the browser's user, or an `Identity` for it. `form` is the data of a POST."""
    context = {"state": "missing", "server": server.name, "account": visible(_name_of(visitor))}
    try:
        return _show(server, link, visitor, form, dict(context))
    except ConfigurationError:
        raise
    except Exception as error:  # No traceback: a store's message may hold its password.
        incident = log_failure("the approval page", error, with_traceback=False)
        return Shown(503, context | {"reason": "unavailable", "incident": incident})


def _show(
    server: Server, link: str, visitor: Any, form: Mapping[str, Any] | None, context: dict[str, Any]
) -> Shown:
    signer = server.engine.settings.site.signer
    approvals = approvals_in(server.store)
    found = _KEY.fullmatch(link)
    if found is None:
        return Shown(404, context | {"reason": "damaged"})
    key = found[1]
    approval = approvals.read(key)
    if signer is None or approval is None:
        return Shown(404, context | {"reason": "unknown"})
    if not _is_for(approval, visitor, server.integration.current_tenant()):
        return Shown(404, context | {"reason": "other_account"})
    signed = f"{key}.{approval.nonce}"
    context |= _about(approval)
    context["token"] = signer.sign("approval form", signed)
    if form is None:
        return Shown(404 if context["state"] == "missing" else 200, context)
    decision = _DECISIONS.get(str(form.get("decision")))
    if decision is None or not signer.verifies("approval form", signed, str(form.get("token"))):
        return Shown(403, context | {"is_stale": True})
    ttl = server.engine.settings.question_ttl
    if approval.can_become(decision):
        for earlier in approval.follows:
            approvals.change(earlier, partial(_prolong, key, ttl))
    if approvals.change(key, partial(_decide, approval.nonce, decision, ttl)):
        return Shown(303, context)
    return Shown(303, context, "?late")


def _name_of(visitor: Any) -> str:
    if hasattr(visitor, "get_username"):
        return str(visitor.get_username())
    names = (getattr(visitor, each, None) for each in ("label", "username", "email", "name", "id"))
    return str(next(filter(None, names), None) or visitor.get_id())


def _is_for(approval: Approval, visitor: Any, tenant: str | None) -> bool:
    if isinstance(visitor, Identity):
        caller = in_tenant(visitor, tenant)
        return caller is not None and digest(caller_key(caller)) == approval.owner
    is_same_user = approval.user is not None and user_key(visitor) == approval.user
    return is_same_user and tenant == approval.tenant


def _decide(nonce: str, decision: State, ttl: float, approval: Approval) -> bool:
    """Whether the decision now stands. Until the call has been made, a no may replace a yes."""
    if approval.nonce != nonce:
        return False
    if approval.can_become(decision):
        approval.move(decision, ttl)  # The assistant gets the whole time to come back.
    return approval.decision == decision


def _prolong(key: str, ttl: float, earlier: Approval) -> None:
    """The call will need its earlier answers too, when it comes back for the one under `key`."""
    if earlier.waits_for == key and earlier.state in ("approved", "declined"):
        earlier.expires = time.time() + ttl


def _about(approval: Approval) -> dict[str, Any]:
    message = visible(approval.message)
    heading, _, details = message.partition("\n")
    labelled = [(visible(approval.labels.get(k, k)), v) for k, v in approval.arguments.items()]
    return _state_of(approval) | {
        "tool": approval.tool,
        "title": visible(approval.title or approval.tool),
        "message": message,
        "arguments": [(name, shown(value)) for name, value in labelled],
        "heading": laid_out(heading),
        "details": [laid_out(line) for line in details.strip("\n").splitlines()],
        "rows": [(name, laid_out_value(value)) for name, value in labelled],
        "minutes_left": math.ceil((approval.expires - time.time()) / 60),
    }


def _state_of(approval: Approval) -> dict[str, Any]:
    """The part of the context that says how things stand."""
    earlier = approval.earlier
    context: dict[str, Any] = dict.fromkeys(("reason", "outcome", "earlier"), False)
    context["state"] = approval.decision
    if approval.state == "spent":
        context["outcome"] = (earlier and earlier["outcome"]) or "unknown"
        is_a_refused_repeat = approval.decision == "declined" and approval.repeats is not None
        earlier = approval.repeats if is_a_refused_repeat else None
    elif not approval.is_live and approval.state != "declined":
        context["state"] = "missing"
        context["reason"] = _why_it_lapsed(approval)
    context["earlier"] = earlier or False
    context["is_repeat"] = has_run(earlier)
    return context


def _why_it_lapsed(approval: Approval) -> str:
    if approval.state == "withdrawn":
        return "withdrawn"
    if approval.state == "pending":
        return "expired"
    return "unfinished" if approval.waits_for else "unused"
