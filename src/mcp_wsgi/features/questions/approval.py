"""One approval: its stored form, and its states.

    state       it means                                 it can become
    pending     the link waits for the user              approved, declined, withdrawn
    approved    the user said yes                        declined (taken back), spent, withdrawn
    declined    the user said no                         spent, withdrawn
    spent       a call has read the decision             approved or declined (it is given back)
    withdrawn   its call has ended without reading it

A decision is given back when its call stops at a second question, because the repeated call will
need it again. That second question is withdrawn if the call then ends another way, so that no
answer is left over for a later call. An approval that is spent, withdrawn or expired is replaced by
a new pending one when the same call comes again.
"""

import time
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from ...protocol import JSONObject, clip, encode
from ...stores.records import Table, TaskStore

State = Literal["pending", "approved", "declined", "spent", "withdrawn"]

A_DAY = 86_400
_HALF_AN_HOUR = 1800
_NEXT_STATES: dict[State, tuple[State, ...]] = {
    "pending": ("approved", "declined", "withdrawn"),
    "approved": ("declined", "spent", "withdrawn"),
    "declined": ("spent", "withdrawn"),
    "spent": ("approved", "declined"),
    "withdrawn": (),
}
_LONGEST_KEPT_VALUE = 200


class Earlier(TypedDict):
    """A decision that a call has read, and how that call ended.

    `outcome` is `done`, `failed`, `stopped` (the user declined another of the call's questions), or
    `None` while it is not known.
    """

    state: State
    outcome: str | None


def has_run(earlier: Earlier | None) -> bool:
    return (
        earlier is not None and earlier["state"] == "approved" and earlier["outcome"] != "stopped"
    )


@dataclass
class Approval:
    """`owner` is a digest of the caller, and `user` is the `user_key` of the caller's user."""

    state: State
    expires: float
    # Tells this request from a later one under the same key. The page's form is signed for it.
    nonce: str
    owner: str
    user: str | None
    tenant: str | None
    tool: str
    message: str
    arguments: JSONObject
    # What people call the tool, and each of its arguments.
    title: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    # Once it is spent, its own decision. Until then, that of the last time that this was asked.
    earlier: Earlier | None = None
    # The key of the same call's next approval, until which this one lets nothing through.
    waits_for: str | None = None
    # The keys of the same call's earlier approvals, which last as long as this one does.
    follows: list[str] = field(default_factory=list)
    # The run that this would repeat. Unlike `earlier`, it stays when this is declined and spent.
    repeats: Earlier | None = None
    # Whether the record had changed after a first yes. The answer to this one stands.
    is_asked_again: bool = False

    @property
    def is_live(self) -> bool:
        return self.state not in ("spent", "withdrawn") and self.expires > time.time()

    @property
    def decision(self) -> State:
        """What the user chose, or `pending`."""
        if self.state != "spent":
            return self.state
        if self.earlier is None:  # The first releases spent only a yes, and kept no trace of it.
            return "approved"
        return self.earlier["state"]

    def can_become(self, state: State) -> bool:
        return self.is_live and state in _NEXT_STATES[self.state]

    def move(self, state: State, ttl: float) -> None:
        if state not in _NEXT_STATES[self.state]:
            raise RuntimeError(f"An approval that is {self.state} cannot become {state}.")
        self.state = state
        self.expires = time.time() + ttl

    def spend(self, ttl: float) -> bool:
        """Returns whether there was a decision to spend."""
        if not self.can_become("spent"):
            return False
        self.earlier = {"state": self.state, "outcome": None}
        self.move("spent", ttl)
        self.arguments = _in_brief(self.arguments)
        return True

    def withdraw(self) -> str | None:
        """Returns the key of the approval that this one waited for."""
        if not self.can_become("withdrawn"):
            return None
        self.move("withdrawn", 0)
        self.arguments = _in_brief(self.arguments)
        return self.waits_for


def _in_brief(arguments: JSONObject) -> JSONObject:
    """A used link is kept for a day, outside any quota. It need only say which request it was."""
    brief = {}
    for name, value in list(arguments.items())[:20]:
        text = value if type(value) is str else encode(value).decode()
        is_short = len(text) <= _LONGEST_KEPT_VALUE
        brief[name] = value if is_short else clip(text, _LONGEST_KEPT_VALUE)
    return brief


def approvals_in(store: TaskStore) -> Table[Approval]:
    return Table(store, "approval", Approval, _seconds_to_keep)


def _seconds_to_keep(approval: Approval) -> float:
    """It outlasts its use, so that an old link can still say what was decided."""
    seconds_left = max(0, approval.expires - time.time())
    if approval.state == "pending" and approval.earlier is None:
        return seconds_left + _HALF_AN_HOUR
    return seconds_left + A_DAY


def user_key(user: Any) -> str | None:
    """Names a Django or Flask-Login user, so that a browser's can be compared with a token's."""
    if hasattr(user, "get_id"):
        key = user.get_id()
    else:
        key = getattr(user, "pk", None)
    if key is None:
        return None
    # A proxy model has the same rows as the model behind it.
    kind = getattr(getattr(user, "_meta", None), "concrete_model", user.__class__)
    return f"{kind.__name__}:{key}"
