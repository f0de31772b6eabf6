"""Confirmations that the user gives on the application's own site, and not in the client.

The call fails with a link. The user opens it, sees what is asked, and decides. The model then
repeats the call, and this time `ctx.confirm` finds the decision.

The repeated call carries no state, so the approval is found by what it is *for*: its key is a
signature of the caller, the tool, the arguments and the question. Any other call has another key.
The first call that reads a decision also spends it, in one atomic step.

An approval goes `pending`, then `approved` or `declined`, then `spent`.
"""

import os
import time
from functools import partial
from operator import methodcaller
from typing import Any
from urllib.parse import quote

from ...access import digest
from ...engine import AwaitingUser, Call, Settings
from ...protocol import ConfigurationError, JSONObject
from ...stores.records import Documents, TaskStore
from ..quota import Quota


def approvals_in(store: TaskStore) -> Documents:
    return Documents(store, "approval", lambda approval: max(1, approval["expires"] - time.time()))


def is_live(approval: JSONObject) -> bool:
    return bool(approval) and approval["expires"] > time.time() and approval["state"] != "spent"


def user_key(user: Any) -> str | None:
    """Names a Django or Flask-Login user, so that a browser's can be compared with a token's."""
    key = user.get_id() if hasattr(user, "get_id") else getattr(user, "pk", None)
    return None if key is None else f"{user.__class__.__name__}:{key}"


class Approvals:
    """The approvals that one run of a handler asks for."""

    def __init__(self, call: Call, settings: Settings) -> None:
        if settings.approval_url is None or settings.signer is None:
            raise ConfigurationError("The approval page needs Server(approval_url=, secret=).")
        self._call, self._settings, self._signer = call, settings, settings.signer
        self._url, store = settings.approval_url, settings.store()
        self._documents = approvals_in(store)
        self._quota = Quota(store, settings.name, call.channel.counted_as)
        self._spent: dict[str, JSONObject] = {}
        self._to_open: tuple[str, str] | None = None

    def decision(self, question_key: str, message: str) -> bool:
        """What the user decided. Raises `AwaitingUser`, with the link, until they have."""
        call = self._call
        subject = digest(
            [call.channel.caller_key, call.method, call.name, call.arguments, question_key]
        )
        key = self._signer.sign("approval", subject)[:40]
        found = self._documents.change(key, _spend_if_decided)
        if found.get("state") in ("approved", "declined"):
            self._spent[key] = found
            self._quota.release(key)
            return bool(found["state"] == "approved")
        if not found:
            self._to_open = key, message
        tenant = (call.identity and call.identity.tenant) or ""
        link = f"{self._url.replace('{tenant}', quote(tenant, safe='')).rstrip('/')}/{key}"
        raise AwaitingUser(
            f"Nothing was done yet: the user must approve this first. Ask them to open {link} "
            f"When they say that they have decided, call {call.name} again with exactly the same "
            "arguments."
        )

    def give_back(self) -> None:
        """The handler stopped at a later question, and will need these decisions again."""
        while self._spent:
            key, approval = self._spent.popitem()
            self._documents.change(key, methodcaller("update", approval))

    def after_rollback(self) -> None:
        for key, approval in self._spent.items():
            self._documents.change(key, partial(_spend_again, approval["nonce"]))
        if self._to_open is not None:
            self._open(*self._to_open)

    def _open(self, key: str, message: str) -> None:
        call, identity = self._call, self._call.identity
        approval = {
            "state": "pending",
            "expires": time.time() + self._settings.question_ttl,
            "nonce": os.urandom(16).hex(),
            "owner": digest(call.channel.caller_key),
            "user": user_key(identity and identity.user),
            "tenant": call.channel.tenant,
            "tool": call.name,
            "message": message,
            "arguments": call.arguments,
        }
        self._quota.wait_for_user(key, self._settings.question_ttl, approval)
        self._documents.change(key, lambda old: is_live(old) or old.update(approval))


def _spend_if_decided(approval: JSONObject) -> JSONObject:
    """Returns the approval as it was, or nothing if it is over."""
    before = dict(approval) if is_live(approval) else {}
    if before and before["state"] != "pending":
        approval.update(state="spent", arguments={}, message="")
    return before


def _spend_again(nonce: str, approval: JSONObject) -> None:
    if approval.get("nonce") == nonce:
        _spend_if_decided(approval)
