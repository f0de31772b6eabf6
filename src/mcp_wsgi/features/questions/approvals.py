"""Confirmations that the user gives on the application's own site, and not in the client.

The call fails with a link. The user opens it, sees what is asked, and decides. The assistant then
repeats the call, and this time `ctx.confirm` finds the decision.

The repeated call carries no state, so the approval is found by what it is *for*: its key is a
signature of the caller, the tool, the arguments and the question. Any other call has another key.
The first call that reads a decision also spends it, in one atomic step that no rollback may undo.
If the store is inside the call's transaction, as Django's is on SQLite, the handler is stopped,
the decision is spent, and the handler runs again.

A spent approval remembers the decision and how the call ended. If the same call comes again, both
the assistant and the page say so. Its question may have changed by then, as in "Refunded so far:
10". So a call that has run also leaves a note under its arguments alone.

A handler may ask twice. The first decision is then given back, because the repeated call needs it
again, and is marked as waiting for the second. Until that is decided, it lets nothing through.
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
from ...jsonschema import Budget
from ...logs import log_failure
from ...protocol import ConfigurationError, without_none
from ...stores.once import Once
from ...stores.records import Documents, traits_of
from ..quota import Quota
from .approval import A_DAY, Approval, Earlier, approvals_in, user_key
from .shown_arguments import as_given, labels_of

_HOW_IT_ENDED = {
    "done": "and it succeeded",
    "failed": "and it then failed",
    None: "and may have done its work",
}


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
        self._url = settings.site.approval_url
        self._signer = settings.site.signer
        self._ttl = settings.question_ttl
        self._encoder = settings.encoder
        self._store = settings.stores.records()
        self._approvals = approvals_in(self._store)
        self._runs = Documents(self._store, "approved run", A_DAY)
        self._quota = Quota(self._store, settings.name, call.channel.counted_as)
        self._spent: dict[str, _Spent] = {}
        # The key of the approval that the call has stopped at.
        self._awaited: str | None = None
        # What has to wait until the transaction has ended.
        self._afterwards: Callable[[], object] | None = None

    def decision(self, question_key: str, message: str) -> bool:
        """What the user decided. Raises `AwaitingUser`, with the link, until they have."""
        key, approval = self._find(question_key)
        if approval is not None and approval.is_live and approval.waits_for:
            following = self._approvals.read(approval.waits_for)
            if following is not None and following.is_live and following.state == "pending":
                raise AwaitingUser(self._invitation(approval.waits_for, following.earlier))
        if key not in self._spent and approval is not None and approval.can_become("spent"):
            if traits_of(self._store).is_in_transaction:
                self._afterwards = partial(self._spend, key)
                raise RunAgain
            approval = self._spend(key)
        if key in self._spent:
            return self._spent[key].approval.state == "approved"
        self._awaited = key
        earlier = self._last_time(approval)
        if approval is None or not approval.is_live:
            self._afterwards = partial(self._open, key, message, earlier)
        raise AwaitingUser(self._invitation(key, earlier))

    def finish(self, failure: Exception | None, is_kept: bool) -> None:
        """`is_kept` says that the call goes on later, and has its decisions among its answers."""
        afterwards = self._afterwards
        self._afterwards = None
        if is_kept or isinstance(failure, RunAgain):
            pass
        elif isinstance(failure, (Paused, AwaitingUser)):
            self._give_back()
        elif failure is None:
            self._record("done")
        else:
            self._record("failed")
        if afterwards is not None:
            afterwards()

    def _find(self, question_key: str) -> tuple[str, Approval | None]:
        """The approval for this question with its key, or else the key that a new one gets."""
        keys = self._keys("approval", self._call.arguments, question_key)
        for key in keys:
            approval = self._approvals.read(key)
            if approval is not None:
                return key, approval
        return keys[0], None

    def _last_time(self, approval: Approval | None) -> Earlier | None:
        """What came of this same call before. A yes counts even if it was to other words."""
        earlier = approval.earlier if approval else None
        if earlier is not None and earlier["state"] == "approved":
            return earlier
        for key in self._keys_of_the_run():
            run = self._runs.read(key)
            if run:
                return {"state": run["state"], "outcome": run["outcome"]}
        return earlier

    def _keys(self, purpose: str, *about: object) -> list[str]:
        """One for each of the server's secrets."""
        call = self._call
        subject = digest([call.channel.caller_key, call.method, call.name, *about])
        return [each[:40] for each in self._signer.signatures(purpose, subject)]

    def _keys_of_the_run(self) -> list[str]:
        """The same for two calls that differ only in how they spell their arguments."""
        arguments = self._call.target.arguments
        given = {}
        for name, schema in arguments.schema.get("properties", {}).items():
            if type(schema) is dict and "default" in schema:
                given[name] = schema["default"]
        given |= arguments.repaired(self._call.arguments, Budget())
        return self._keys("approved run", without_none(**given))

    def _invitation(self, key: str, earlier: Earlier | None) -> str:
        caller = self._call.identity
        tenant = caller.tenant if caller else None
        page = self._url.replace("{tenant}", quote(tenant or "", safe=""))
        link = f"{page.rstrip('/')}/{key}"
        opening = "Nothing was done yet: the user must approve this first. Ask them to open"
        if earlier is not None and earlier["state"] == "approved":
            opening = (
                "This same call was already approved and run, "
                f"{_HOW_IT_ENDED[earlier['outcome']]}. It was not run again. Only if the user "
                "wants it done a second time, ask them to open"
            )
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

    def _give_back(self) -> None:
        """The call has stopped at another question. Its repeat will need these again."""
        for key, spent in self._spent.items():
            self._approvals.put(key, replace(spent.approval, waits_for=self._awaited))

    def _record(self, outcome: str) -> None:
        def add_outcome(approval: Approval) -> None:
            if approval.earlier is not None:
                approval.earlier = {"state": approval.earlier["state"], "outcome": outcome}

        every = list(self._spent.values())
        # After a no, the handler has not done what an earlier yes was for.
        declined = [spent for spent in every if spent.approval.state == "declined"]
        for spent in declined or every:
            spent.once.record(add_outcome)
        if every and not declined:
            self._note_the_run(outcome)

    def _note_the_run(self, outcome: str) -> None:
        try:
            key = self._keys_of_the_run()[0]
            self._runs.change(key, lambda run: run.update(state="approved", outcome=outcome))
        except Exception as error:  # The work stands, and must not seem to have failed.
            log_failure("the store", error, with_traceback=False)

    def _open(self, key: str, message: str, earlier: Earlier | None) -> None:
        call = self._call
        approval = Approval(
            state="pending",
            expires=time.time() + self._ttl,
            nonce=os.urandom(16).hex(),
            owner=digest(call.channel.caller_key),
            user=user_key(call.identity.user if call.identity else None),
            tenant=call.channel.tenant,
            tool=call.name,
            message=message,
            arguments=as_given(call.target, call.arguments, self._encoder),
            title=call.target.title,
            labels=labels_of(call.target),
            earlier=earlier,
        )
        self._quota.wait_for_user(key, self._ttl, vars(approval))
        self._approvals.put(key, approval, unless=lambda another: another.is_live)
