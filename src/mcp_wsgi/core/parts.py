"""The shared parts of one server, as its features and adapters see them."""

from dataclasses import dataclass, field

from ..schema.encoding import Encoder
from .calls import Calls
from .catalogue import ListingPolicy
from .dispatcher import Dispatcher
from .hosting import Hosting


@dataclass(frozen=True)
class Parts:
    name: str
    dispatcher: Dispatcher
    calls: Calls
    encoder: Encoder
    listing: ListingPolicy
    repairs_quoted_arguments: bool
    ignored_arguments: frozenset[str]
    hosting: Hosting = field(default_factory=Hosting)
