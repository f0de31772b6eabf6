"""Which scopes the site's tools ask for, and so which ones a user is offered.

Any user may tick any scope that is offered. So a scope that a tool names is offered only if the
site has listed it itself. That goes for `read` and `write` too: where a tool has
`scopes=["write"]` and the site has not listed `write`, the site is keeping it back.
"""

from collections.abc import Collection, Iterable

from .... import Identity, Server
from ....access import READ, STANDARD_SCOPES, WRITE
from ....engine import Target
from ....features.tools.tool import tools_of
from ....registry import Registry
from ..integration import installed_servers
from ..routes import endpoints


class StandardWords(str):
    """Describes a standard scope that we have added, and that the site has not listed itself."""


STANDARD_WORDS = {
    READ: StandardWords("See your data, and change nothing"),
    WRITE: StandardWords("See and change your data"),
}


def servers() -> list[Server]:
    """Those in the URLconf. If it has none, they may be mounted beside Django."""
    routed = [app.server for app in endpoints()]
    return routed or installed_servers()


def targets_of(server: Server) -> list[Target]:
    server.engine.feature(tools_of).load()
    return server.engine.feature(Registry).targets


def standard_scopes_needed_by(targets: Iterable[Target]) -> set[str]:
    needed = set()
    for target in targets:
        if target.standard_scope is not None and not target.scopes:
            needed.add(target.standard_scope)
    return needed


def needed_standard_scopes() -> set[str]:
    known = servers()
    if not known:  # Another process serves the tools.
        return set(STANDARD_SCOPES)
    return standard_scopes_needed_by(each for server in known for each in targets_of(server))


def kept_back(listed: Collection[str]) -> set[str]:
    """The standard scopes that would open a tool which names a scope that is not `listed`."""
    found = set()
    for server in servers():
        hierarchy = server.engine.settings.hierarchy
        guarding = _named_by(server) - set(listed)
        for name in STANDARD_SCOPES:
            holder = Identity("", scopes=[name])
            if hierarchy is not None:
                holder = hierarchy.expand(holder)
            if holder.scopes & guarding:
                found.add(name)
    return found


def with_standard_scopes(own: dict[str, str], candidates: Collection[str]) -> dict[str, str]:
    """Of the `candidates`, those that a tool needs and that are safe to offer. Then `own`."""
    usable = needed_standard_scopes() - kept_back(own)
    added = {}
    for name, words in STANDARD_WORDS.items():
        if name in candidates and name in usable:
            added[name] = words
    return {**added, **own}


def scopes_that_servers_name() -> set[str]:
    named: set[str] = set()
    for server in servers():
        named |= _named_by(server)
        if server.engine.settings.hierarchy is not None:
            named |= server.engine.settings.hierarchy.names()
    return named


def _named_by(server: Server) -> set[str]:
    return {name for target in server.engine.feature(Registry).targets for name in target.scopes}
