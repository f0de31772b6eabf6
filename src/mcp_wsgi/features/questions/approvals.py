"""Confirmations that the user gives on the application's own site, and not in the client.

The call fails with a link. The user opens it, sees what is asked, and decides. The assistant then
repeats the call, and this time `ctx.confirm` finds the decision.

The repeated call carries no state, so the approval is found by what it is *for*: its key is a
signature of the caller, the tool, the arguments and the question. Any other call has another key.
The first call that reads a decision also spends it, in one atomic step that no rollback may undo.
If the store is inside the call's transaction, as Django's is on SQLite, the handler is stopped,
the decision is spent, and the handler runs again.

An approval goes `pending`, then `approved` or `declined`, then `spent`. A spent one remembers the
decision and how the call ended. If the same call comes again, both the assistant and the page say
so. Its question may have changed by then, as in "Refunded so far: 10". So a call that has run also
leaves a note under its arguments alone.

A handler may ask twice. The first decision is then given back, because the repeated call needs it
again, and is marked as waiting for the second. Until that is decided, it lets nothing through.
"""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from ...access import digest
from ...encoding import Encoder
from ...engine import AwaitingUser, Call, Paused, RunAgain, Settings, Target
from ...foreign import inherits, is_model
from ...jsonschema import Budget
from ...logs import log_failure
from ...protocol import ConfigurationError, JSONObject, Unsendable, without_none
from ...stores.records import Documents, TaskStore
from ..quota import Quota

_A_DAY = 86_400
_DECIDED = ("approved", "declined")
_HOW_IT_ENDED = {
    "done": "and it succeeded",
    "failed": "and it then failed",
    None: "and may have done its work",
}


def approvals_in(store: TaskStore) -> Documents:
    return Documents(store, "approval", _seconds_to_keep)


def _seconds_to_keep(approval: JSONObject) -> float:
    """It outlasts its use, so that an old link can still say what was decided."""
    was_decided = approval["state"] != "pending" or approval.get("earlier")
    return float(max(0, approval["expires"] - time.time()) + (_A_DAY if was_decided else 1800))


def is_live(approval: JSONObject) -> bool:
    return bool(approval) and approval["expires"] > time.time() and approval["state"] != "spent"


def user_key(user: Any) -> str | None:
    """Names a Django or Flask-Login user, so that a browser's can be compared with a token's."""
    key = user.get_id() if hasattr(user, "get_id") else getattr(user, "pk", None)
    # A proxy model has the same rows as the model behind it.
    kind = getattr(getattr(user, "_meta", None), "concrete_model", user.__class__)
    return None if key is None else f"{kind.__name__}:{key}"


class Approvals:
    """The approvals that one call asks for."""

    def __init__(self, call: Call, settings: Settings) -> None:
        if settings.approval_url is None or settings.signer is None:
            raise ConfigurationError("The approval page needs Server(approval_url=, secret=).")
        self._call, self._signer, self._ttl = call, settings.signer, settings.question_ttl
        self._url, self._store, self._encoder = (
            settings.approval_url,
            settings.store(),
            settings.encoder,
        )
        self._documents = approvals_in(self._store)
        self._runs = Documents(self._store, "approved run", _A_DAY)
        self._awaited: str | None = None
        self._quota = Quota(self._store, settings.name, call.channel.counted_as)
        # By key: the approvals that this call has spent, as they were before.
        self._spent: dict[str, JSONObject] = {}
        # What has to wait until the transaction has ended.
        self._afterwards: Callable[[], object] | None = None

    def decision(self, question_key: str, message: str) -> bool:
        """What the user decided. Raises `AwaitingUser`, with the link, until they have."""
        call = self._call
        keys = self._keys("approval", call.arguments, question_key)
        key, found = next(((k, a) for k in keys if (a := self._documents.read(k))), (keys[0], {}))
        if is_live(found) and (other := found.get("waits_for")):
            following = self._documents.read(other)
            if is_live(following) and following["state"] == "pending":
                raise AwaitingUser(self._invitation(other, following["earlier"]))
        if key not in self._spent and is_live(found) and found["state"] in _DECIDED:
            if getattr(self._store, "is_in_transaction", bool)():
                self._afterwards = partial(self._spend, key)
                raise RunAgain
            found = self._spend(key)
        if key in self._spent:
            return bool(self._spent[key]["state"] == "approved")
        earlier, self._awaited = found.get("earlier"), key
        if not earlier or earlier["state"] != "approved":
            earlier = next(filter(None, map(self._runs.read, self._keys_of_the_run())), earlier)
        if not is_live(found):
            self._afterwards = partial(self._open, key, message, earlier)
        raise AwaitingUser(self._invitation(key, earlier))

    def _keys(self, purpose: str, *about: Any) -> list[str]:
        """One for each of the server's secrets."""
        subject = digest(
            [self._call.channel.caller_key, self._call.method, self._call.name, *about]
        )
        return [each[:40] for each in self._signer.signatures(purpose, subject)]

    def _keys_of_the_run(self) -> list[str]:
        """The same for two calls that differ only in how they spell their arguments."""
        arguments = self._call.target.arguments
        named = arguments.schema.get("properties", {}).items()
        defaults = {k: v["default"] for k, v in named if type(v) is dict and "default" in v}
        given = defaults | arguments.repaired(self._call.arguments, Budget())
        return self._keys("approved run", without_none(**given))

    def _invitation(self, key: str, earlier: JSONObject | None) -> str:
        call = self._call
        tenant = (call.identity and call.identity.tenant) or ""
        link = f"{self._url.replace('{tenant}', quote(tenant, safe='')).rstrip('/')}/{key}"
        opening = "Nothing was done yet: the user must approve this first. Ask them to open"
        if earlier and earlier["state"] == "approved":
            opening = (
                "This same call was already approved and run, "
                f"{_HOW_IT_ENDED[earlier['outcome']]}. It was not run again. Only if the user "
                "wants it done a second time, ask them to open"
            )
        return (
            f"{opening} {link} When they say that they have decided, call {call.name} again with "
            "exactly the same arguments."
        )

    def finish(self, failure: Exception | None, is_kept: bool) -> None:
        """`is_kept` says that the call goes on later, and has its decisions among its answers."""
        afterwards, self._afterwards = self._afterwards, None
        if isinstance(failure, (Paused, AwaitingUser)) and not is_kept:
            for key, approval in self._spent.items():  # The repeated call will need them again.
                self._documents.change(
                    key, partial(_become, approval | {"waits_for": self._awaited})
                )
        elif not is_kept and not isinstance(failure, RunAgain):
            self._record("done" if failure is None else "failed")
        if afterwards is not None:
            afterwards()

    def _spend(self, key: str) -> JSONObject:
        """Returns the approval as it is now."""

        def spend(approval: JSONObject) -> tuple[JSONObject | None, JSONObject]:
            if not is_live(approval) or approval["state"] not in _DECIDED:
                return None, approval
            before, earlier = dict(approval), {"state": approval["state"], "outcome": None}
            approval.update(state="spent", earlier=earlier, expires=time.time() + self._ttl)
            approval.update(arguments={})
            return before, approval

        before, approval = self._documents.change(key, spend)
        if before is not None:
            self._spent[key] = before
            self._quota.release(key)
        return approval

    def _record(self, outcome: str) -> None:
        def record(approval: JSONObject) -> None:
            if approval.get("earlier"):
                approval["earlier"] = approval["earlier"] | {"outcome": outcome}

        # After a no, the handler has not done what an earlier yes was for.
        declined = [key for key, each in self._spent.items() if each["state"] == "declined"]
        try:
            for key in declined or self._spent:
                self._documents.change(key, record)
            if self._spent and not declined:
                run = {"state": "approved", "outcome": outcome}
                self._runs.change(self._keys_of_the_run()[0], partial(_become, run))
        except Exception as error:  # The work stands, and must not seem to have failed.
            log_failure("the store", error, with_traceback=False)

    def _open(self, key: str, message: str, earlier: JSONObject | None) -> None:
        call, identity = self._call, self._call.identity
        approval = {
            "state": "pending",
            "expires": time.time() + self._ttl,
            "nonce": os.urandom(16).hex(),
            "owner": digest(call.channel.caller_key),
            "user": user_key(identity and identity.user),
            "tenant": call.channel.tenant,
            "tool": call.name,
            "message": message,
            **_titles(call.target),
            "arguments": as_given(call.target, call.arguments, self._encoder),
            "earlier": earlier,
        }
        self._quota.wait_for_user(key, self._ttl, approval)
        self._documents.change(key, lambda old: None if is_live(old) else _become(approval, old))


def _titles(target: Target) -> JSONObject:
    """What people call the tool and its arguments."""
    fields = target.arguments.schema.get("properties", {})
    labels = {k: v["title"] for k, v in fields.items() if type(v) is dict and "title" in v}
    return {"title": getattr(target, "described", {}).get("title"), "labels": labels}


def _become(new: JSONObject, approval: JSONObject) -> None:
    approval.clear()
    approval.update(new)


def as_given(target: Target, arguments: JSONObject, encoder: Encoder) -> JSONObject:
    """What the handler will be given, which is what the user approves.

    It differs from what was sent. Mistakes are repaired, some keys are dropped, and defaults are
    filled in.
    """
    given = target.arguments.load(arguments)
    named = {each.name: given.get(each.name, each.default) for each in target.handler.parameters}
    return {name: _shown(value, encoder) for name, value in (named | given).items()}


def _shown(value: Any, encoder: Encoder) -> Any:
    """As JSON if it has such a form, and otherwise as text, since it is for a person."""
    kind = type(value)
    # Django's forms, REST framework's serializers, and pydantic's models with every field.
    if hasattr(value, "cleaned_data"):
        labels = {name: field.label for name, field in value.fields.items() if field.label}
        given = value.cleaned_data.items()
        value = {f"{labels[k]} ({k})" if k in labels else k: item for k, item in given}
    value = getattr(value, "validated_data", value)
    if is_model(kind) or (is_dataclass(kind) and not encoder.registered_for(kind)):
        value = (
            dict(value)
            if is_model(kind)
            else {f.name: getattr(value, f.name) for f in fields(value)}
        )
    if isinstance(value, Mapping):
        return {str(key): _shown(item, encoder) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset) or inherits(kind, ("django",), "QuerySet"):
        return [_shown(item, encoder) for item in value]
    try:
        return encoder.plain(value)
    except Unsendable:
        return value.decode(errors="replace") if kind is bytes else str(value)
