"""Everything that one server has registered, kept as it was made so that another can include it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..engine import Context, Engine, Settings, Target
from ..signatures import Handler
from .options import check_options


class Registered(Target):
    """A target that a decorator makes. A feature subclasses this, and says how it is served."""

    @classmethod
    def with_prefix(cls, options: Any, function: Callable[..., Any], prefix: str) -> dict[str, Any]:
        """A copy of its options, for a server that includes it under this prefix."""
        return prefixed(options, function, prefix)

    def join(self, engine: Engine) -> None:
        """Enter the server's listings and its method table."""
        raise NotImplementedError


class Registration(NamedTuple):
    """One use of a decorator. `key` is a resource's URI or a method's name, and otherwise empty."""

    make: type[Registered]
    key: str
    function: Callable[..., Any]
    options: Any
    settings: Settings


def prefixed(options: Any, function: Callable[..., Any], prefix: str) -> dict[str, Any]:
    """A copy of the options that puts the prefix before the name."""
    if not prefix:
        return dict(options)
    return {**options, "name": f"{prefix}{options.get('name') or Handler(function, Context).name}"}


class Registry:
    """One server's registrations."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.registrations: list[Registration] = []
        # What they have made. A source of the bridge adds its tools once it has found them.
        self.targets: list[Target] = []
        # Each raises for a mistake that shows only once the framework's routes are all there.
        self.url_checks: list[Callable[[], object]] = []
        # Whether finding all the tools runs code of the site's, which a system check must not do.
        self.has_late_documents = False

    def decorator(self, make: type[Registered], key: str, options: Any) -> Callable[[Any], Any]:
        """Checks the options now, and registers whatever function it is then given."""
        check_options(make.kind, options)

        def register(function: Any) -> Any:
            self.add(Registration(make, key, function, options, self._engine.settings))
            return function

        return register

    def take_over(self, other: "Registry", prefix: str) -> None:
        """Register all that the other has. Its rules stay, and ours go around them."""
        ours = self._engine.settings
        self._engine.integration.add_part(other._engine.integration)
        merged: dict[int, Settings] = {}
        for each in list(other.registrations):
            if id(each.settings) not in merged:
                merged[id(each.settings)] = ours.around(each.settings)
            options = each.make.with_prefix(each.options, each.function, prefix)
            if options.get("scopes") and ours.step_up and not each.settings.step_up:
                options["private"] = True  # It was hidden there, and stays so.
            self.add(each._replace(options=options, settings=merged[id(each.settings)]))

    def add(self, registration: Registration) -> None:
        make, key, function, options, settings = registration
        handler = Handler(function, Context)
        with handler.explaining():
            target = make(key, handler, options, settings)
        target.join(self._engine)
        if handler.context_names:  # Only then can anything call `ctx.log`.
            self._engine.offer({"logging": {}}, {})
        self.registrations.append(registration)
        self.targets.append(target)
