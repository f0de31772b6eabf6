"""The shared parts of one server, as its features and adapters see them."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..protocol.wire import JSONObject
from ..schema.encoding import Encoder
from .calls import Calls
from .catalogue import ListingPolicy
from .dispatcher import Dispatcher
from .hosting import Hosting
from .identity import NO_SCOPES, Identity, missing_scopes
from .target import Target


class Parts(NamedTuple):
    name: str
    dispatcher: Dispatcher
    calls: Calls
    encoder: Encoder
    listing: ListingPolicy
    repairs_quoted_arguments: bool
    ignored_arguments: frozenset[str]
    hosting: Hosting
    # By method: the targets that its params could mean, the likeliest first.
    finders: dict[str, Callable[[JSONObject], Iterable[Target]]]

    def expanded(self, identity: Identity) -> Identity:
        hierarchy = self.dispatcher.hierarchy
        return identity if hierarchy is None else hierarchy.expand(identity)

    def scopes_for(self, message: Any, identity: Identity | None) -> tuple[frozenset[str], ...]:
        """The scopes that a message needs, and those that are missing. Private ones stay untold."""
        identity = identity and self.expanded(identity)
        if type(message) is dict and type(message.get("params")) is dict:
            find = self.finders.get(str(message.get("method")))
            for target in find(message["params"]) if find else ():
                missing = missing_scopes(target.scopes, identity)
                if not (missing and target.private):
                    return target.scopes, missing
        return NO_SCOPES, NO_SCOPES
