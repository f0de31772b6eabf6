"""Confirmations that the user gives on the application's own site, and not in the client.

The call fails with a link. The user opens it, sees what is asked, and decides. The assistant then
repeats the call, and this time `ctx.confirm` finds the decision.

The repeated call carries no state, so the approval is found by what it is *for*: its key is a
signature of the caller, the tool, the arguments and the question. Any other call has another key.
The first call that reads a decision also spends it, in one atomic step that no rollback may undo.
If the store is inside the call's transaction, as Django's is on SQLite, the handler is stopped,
the decision is spent, and the handler runs again.

A spent approval remembers the decision and how the call ended. If the same call comes again, both
the assistant and the page say so. `runs.py` does that where the question has changed meanwhile.

A handler may ask twice. The first decision is then given back, because the repeated call needs it
again, and is marked as waiting for the second. Until that is decided, a yes lets nothing through.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from ...access import digest
from ...engine import AwaitingUser, Call, Paused, RunAgain, Settings
from ...protocol import ConfigurationError
from ...stores.once import Once
from ...stores.records import traits_of
from ..quota import Quota
from . import runs
from .approval import Approval, Earlier, approvals_in, has_run, user_key
from .kinds import Confirmation
from .shown_arguments import as_given, labels_of


class _Spent(NamedTuple):
    """An approval that this call has spent, as it was before that."""

    approval: Approval
    once: Once[Approval]


class Approvals:
    """The approvals that one call asks for."""

    def __init__(self, call: Call, settings: Settings) -> None:
        if settings.site.approval_url is None or settings.site.signer is None:
            raise ConfigurationError("The approval page needs Server(approval_url=, secret=).")
        self._call = call
        self._settings = settings
        self._url = settings.site.approval_url
        self._ttl = settings.question_ttl
        self._store = settings.stores.records()
        self._approvals = approvals_in(self._store)
        self._quota = Quota(self._store, settings.name, call.channel.counted_as)
        self._spent: dict[str, _Spent] = {}
        # The key of the approval that the call has stopped at.
        self._awaited: str | None = None
        # What has to wait until the transaction has ended.
        self._afterwards: Callable[[], object] | None = None

    def decision(self, question_key: str, asked: Confirmation) -> bool:
        """What the user decided. Raises `AwaitingUser`, with the link, until they have."""
        key, approval = self._find(question_key)
        if key not in self._spent and approval is not None and approval.can_become("spent"):
            if approval.state == "approved":
                self._wait_for_the_next(approval)
                self._ask_again_if_changed(key, approval, asked)
            if traits_of(self._store).is_in_transaction:
                self._afterwards = partial(self._spend, key)
                raise RunAgain
            approval = self._spend(key)
        if key in self._spent:
            return self._spent[key].approval.state == "approved"
        self._awaited = key
        earlier = self._last_time(approval)
        if approval is None or not approval.is_live:
            self._afterwards = partial(self._open, key, asked, earlier)
        raise AwaitingUser(self._invitation(key, _opening_after(earlier)))

    def _wait_for_the_next(self, approval: Approval) -> None:
        if approval.waits_for is None:
            return
        following = self._approvals.read(approval.waits_for)
        if following is None or not following.is_live or following.state != "pending":
            return
        if not any(map(self._is_declined, following.follows)):
            opening = _opening_after(following.earlier)
            raise AwaitingUser(self._invitation(approval.waits_for, opening))

    def _is_declined(self, key: str) -> bool:
        approval = self._approvals.read(key)
        return approval is not None and approval.decision == "declined"

    def _ask_again_if_changed(self, key: str, approval: Approval, asked: Confirmation) -> None:
        if not asked.may_differ or approval.is_asked_again or approval.message == asked.message:
            return
        self._awaited = key
        self._afterwards = partial(self._open, key, asked.again(), approval.earlier, approval)
        opening = (
            "Nothing was done yet. The record has changed since the user approved this, so they "
            "must look once more. Ask them to open"
        )
        raise AwaitingUser(self._invitation(key, opening))

    def finish(self, failure: Exception | None, is_kept: bool) -> None:
        """`is_kept` says that the call goes on later, and has its decisions among its answers."""
        afterwards = self._afterwards
        self._afterwards = None
        if not is_kept and not isinstance(failure, RunAgain):
            self._withdraw_what_was_not_read()
            if isinstance(failure, (Paused, AwaitingUser)):
                self._give_back()
            elif failure is None:
                self._record("done")
            else:
                self._record("failed")
        if afterwards is not None:
            afterwards()

    def _find(self, question_key: str) -> tuple[str, Approval | None]:
        """The approval for this question with its key, or else the key that a new one gets."""
        call = self._call
        keys = runs.keys_of(call, self._settings, "approval", call.arguments, question_key)
        for key in keys:
            approval = self._approvals.read(key)
            if approval is not None:
                return key, approval
        return keys[0], None

    def _last_time(self, approval: Approval | None) -> Earlier | None:
        """What came of this same call before. A run counts even if it was asked in other words."""
        if approval is not None and has_run(approval.earlier):
            return approval.earlier
        run = runs.Runs(self._call, self._settings).last()
        if run is not None or approval is None:
            return run
        if approval.state == "declined":  # It has expired before any call read it.
            return {"state": "declined", "outcome": None}
        if approval.earlier is not None and approval.earlier["state"] == "declined":
            return approval.earlier
        return None

    def _invitation(self, key: str, opening: str) -> str:
        caller = self._call.identity
        tenant = caller.tenant if caller else None
        page = self._url.replace("{tenant}", quote(tenant or "", safe=""))
        link = f"{page.rstrip('/')}/{key}"
        return (
            f"{opening} {link} When they say that they have decided, call {self._call.name} again "
            "with exactly the same arguments."
        )

    def _spend(self, key: str) -> Approval | None:
        """Returns the approval as it is now, whichever call has spent it."""
        once = Once(self._approvals, key)
        claimed = once.claim(lambda approval: approval.spend(self._ttl))
        if claimed is not None:
            self._spent[key] = _Spent(claimed, once)
            self._quota.release(key)
        return once.replay()

    def _withdraw_what_was_not_read(self) -> None:
        """An earlier run asked these, and this one has gone another way."""
        for spent in self._spent.values():
            key = spent.approval.waits_for
            while key is not None and key not in self._spent and key != self._awaited:
                self._quota.release(key)
                key = self._approvals.change(key, Approval.withdraw)

    def _give_back(self) -> None:
        """The call has stopped at another question. Its repeat will need these again."""
        expires = time.time() + self._ttl
        for key, spent in self._spent.items():
            given_back = replace(spent.approval, waits_for=self._awaited, expires=expires)
            self._approvals.put(key, given_back)

    def _record(self, outcome: str) -> None:
        every = list(self._spent.values())
        has_a_no = any(spent.approval.state == "declined" for spent in every)
        for spent in every:
            # After a no, the handler has not done what an earlier yes was for.
            is_stopped = has_a_no and spent.approval.state == "approved"
            spent.once.record(partial(_add_outcome, "stopped" if is_stopped else outcome))
        if every and not has_a_no:
            runs.Runs(self._call, self._settings).note(outcome)

    def _open(
        self,
        key: str,
        asked: Confirmation,
        earlier: Earlier | None,
        outdated: Approval | None = None,
    ) -> None:
        """`outdated` is a yes to other words, which this replaces."""
        call = self._call
        approval = Approval(
            state="pending",
            expires=time.time() + self._ttl,
            nonce=os.urandom(16).hex(),
            owner=digest(call.channel.caller_key),
            user=user_key(call.identity.user if call.identity else None),
            tenant=call.channel.tenant,
            tool=call.name,
            message=asked.message,
            arguments={} if asked.is_complete else as_given(call, self._settings.encoder),
            title=call.target.title,
            labels=labels_of(call.target),
            earlier=earlier,
            follows=list(self._spent),
            repeats=earlier if has_run(earlier) else None,
            is_asked_again=outdated is not None,
        )
        self._quota.wait_for_user(key, self._ttl, vars(approval))
        self._approvals.put(key, approval, unless=lambda other: other.is_live and other != outdated)


def _add_outcome(outcome: str, approval: Approval) -> None:
    if approval.earlier is not None:
        approval.earlier = {"state": approval.earlier["state"], "outcome": outcome}


def _opening_after(earlier: Earlier | None) -> str:
    if earlier is None:
        return "Nothing was done yet: the user must approve this first. Ask them to open"
    if has_run(earlier):
        return (
            f"{runs.in_words(earlier)} It was not run again. Only if the user wants it done a "
            "second time, ask them to open"
        )
    return (
        "Nothing was done: the user has declined this once. Only if they now want it, ask them to "
        "open"
    )
