"""`Server`: registration, and `handle`."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack, overload

from .core.audit import AuditRecord
from .core.calls import Calls
from .core.catalogue import ListingPolicy
from .core.counters import CounterStore
from .core.dispatcher import Dispatcher
from .core.failures import Failures, Translator
from .core.hosting import Hosting
from .core.identity import Identity, ScopeHierarchy
from .core.parts import Parts
from .core.request import Channel, Notify
from .core.sealing import Sealer, Secrets
from .features.completion import Completions
from .features.lifecycle import Lifecycle
from .features.options import (
    PromptOptions,
    ResourceOptions,
    ToolOptions,
    check_options,
    marked_tools,
)
from .features.prompts import Prompts
from .features.resources import Resources
from .features.tools import Tools
from .protocol.content import describe_icons
from .protocol.envelope import encoded_id, error_text
from .protocol.errors import ConfigurationError, ProtocolError
from .protocol.revisions import DEFAULT_VERSIONS, Negotiator
from .protocol.wire import present, reread
from .schema.encoding import Encoder

if TYPE_CHECKING:
    from .features.tasks.methods import TaskMethods
    from .features.tasks.settings import Tasks

F = TypeVar("F", bound=Callable[..., Any])
A = TypeVar("A", bound=Callable[..., AbstractContextManager[Any]])
E = TypeVar("E", bound=Translator)
R = TypeVar("R", bound=Callable[[AuditRecord], object])


class Server:
    """An MCP server: its tools, resources and prompts, and no transport.

    Args:
        title, instructions, icons: What clients show, and what they tell the model.
        versions: The protocol revisions to serve.
        page_size: Entries in one page of a listing.
        cache_ttl, cache_scope: How many seconds a listing may be cached, and by whom. One that
            depends on the caller is always private.
        strict_arguments: Refuse `"12"` for an integer instead of repairing it.
        ignore_arguments: Names to drop from a call when the tool does not declare them.
        step_up: List what a caller lacks the scopes for, and answer a call with a challenge.
        implied_scopes: The narrower scopes that each broad one holds.
        secret, question_ttl: Signs the state of questions, which lasts this many seconds.
            Of several secrets the first signs and all verify.
        counters: Where rate limits and single-use confirmations are counted.
        tasks: Where tasks are kept and run.
        log_tracebacks: If false, a crash is logged by class, file and line only.
        json_encoder: A faster function from plain values to JSON bytes, such as `orjson.dumps`.
    """

    name: str
    version: str

    def __init__(
        self,
        name: str,
        version: str,
        *,
        title: str | None = None,
        instructions: str | None = None,
        icons: Iterable[str | Mapping[str, Any]] | None = None,
        versions: Iterable[str] = DEFAULT_VERSIONS,
        page_size: int = 50,
        cache_ttl: float = 60,
        cache_scope: Literal["public", "private"] | None = None,
        strict_arguments: bool = False,
        ignore_arguments: Iterable[str] = (),
        step_up: bool = False,
        implied_scopes: Mapping[str, Iterable[str]] | None = None,
        secret: Secrets | None = None,
        question_ttl: float = 600,
        counters: CounterStore | None = None,
        tasks: "Tasks | None" = None,
        log_tracebacks: bool = True,
        json_encoder: Callable[[Any], bytes] | None = None,
    ) -> None:
        if not (isinstance(name, str) and name and isinstance(version, str) and version):
            raise ConfigurationError('A server needs a name and a version: Server("shop", "1.0").')
        if isinstance(ignore_arguments, str):
            raise ConfigurationError("ignore_arguments must be a list of names.")
        self.name = name
        self.version = version
        info = present(name=name, version=version, title=title and str(title))
        info |= present(icons=describe_icons(icons))
        encoder = Encoder(json_encoder)
        hierarchy = ScopeHierarchy(implied_scopes) if implied_scopes else None
        sealer = None if secret is None else Sealer(secret, question_ttl, name)
        self._parts = parts = Parts(
            name=name,
            dispatcher=Dispatcher(Negotiator(versions), info, hierarchy, log_tracebacks),
            calls=Calls(Failures(encoder, log_tracebacks), sealer, counters),
            encoder=encoder,
            listing=ListingPolicy.checked(page_size, cache_ttl, cache_scope, step_up),
            repairs_quoted_arguments=not strict_arguments,
            ignored_arguments=frozenset(ignore_arguments),
            hosting=Hosting(),
            finders={},
        )
        Lifecycle(parts, info, str(instructions) if instructions else None)
        completions = Completions(parts)
        self._tools = Tools(parts)
        self._resources = Resources(parts, completions)
        self._prompts = Prompts(parts, completions)
        self._task_settings = tasks

    def handle(
        self,
        message: Any,
        identity: Identity | None = None,
        *,
        protocol_version: str | None = None,
        request: Any = None,
        notify: Notify | None = None,
    ) -> dict[str, Any] | None:
        """Answer one decoded JSON-RPC message; `None` answers a notification. Never raises.

        `protocol_version` is what the transport knows, `request` becomes `Context.request`, and
        `notify` receives progress notifications.
        """
        channel = Channel()
        channel.identity, channel.version = identity, protocol_version
        channel.native, channel.notify = request, notify
        try:
            reply = self._parts.dispatcher.answer(reread(message), channel)
            text = reply.text if reply else None
        except ProtocolError as error:
            text = error_text(encoded_id(message), error)
        return json.loads(text) if text else None

    def missing_scopes(self, message: Any, identity: Identity | None) -> list[str]:
        """The scopes that this caller lacks for a message. None are told for a `private` target."""
        return sorted(self._parts.scopes_for(message, identity)[1])

    @overload
    def tool(self, function: F, /, **options: Unpack[ToolOptions]) -> F: ...
    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[F], F]: ...
    def tool(self, function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
        """Register a callable as a tool, and return it unchanged.

        Args:
            name, title, description, icons: By default from the function and its docstring.
            input_schema, output_schema: Hand-written, in place of those from the annotations.
            scopes: All are needed. With `private`, it stays hidden even under `step_up`.
            read_only, destructive, idempotent, open_world: Hints for the client, never enforced.
            rate_limit: A limit for each caller of this tool.
            task: `True` runs it as a task where the client can, `"required"` refuses other
                clients, and `"deferred"` starts in the request, until `ctx.detach()`.
        """
        check_options(options, ToolOptions)
        mode = options.get("task", False)
        if mode not in (False, True, "required", "deferred"):
            raise ConfigurationError('task must be True, False, "required" or "deferred".')

        def register(function: F) -> F:
            tool = self._tools.add(function, options)
            if mode:
                tool.work = self._tasks.work_for(mode)
            return function

        return register if function is None else register(function)

    def include(self, holder: object) -> None:
        """Register everything in an object or a module that is marked with `@tool`."""
        marked = list(marked_tools(holder))
        if not marked:
            raise ConfigurationError(f"Nothing in {holder!r} is marked with @tool.")
        for function, options in marked:
            self.tool(function, **options)

    def resource(self, uri: str, /, **options: Unpack[ResourceOptions]) -> Callable[[F], F]:
        """Register a function as the resource at a URI, or at a template such as `shop://{id}`.

        Takes a tool's `name`, `title`, `description`, `icons`, `scopes` and `private`, a prompt's
        `complete`, a `mime_type`, and `cache_ttl` in seconds.
        """
        if not isinstance(uri, str):
            raise ConfigurationError('A resource needs its URI: @server.resource("shop://about").')
        check_options(options, ResourceOptions)

        def register(function: F) -> F:
            self._resources.add(uri, function, options)
            return function

        return register

    @overload
    def prompt(self, function: F, /, **options: Unpack[PromptOptions]) -> F: ...
    @overload
    def prompt(self, /, **options: Unpack[PromptOptions]) -> Callable[[F], F]: ...
    def prompt(self, function: Any = None, /, **options: Unpack[PromptOptions]) -> Any:
        """Register a function that returns a prompt's messages.

        Takes a tool's `name`, `title`, `description`, `icons`, `scopes` and `private`. `complete`
        maps an argument's name to a function that suggests values for what has been typed.
        """
        check_options(options, PromptOptions)

        def register(function: F) -> F:
            self._prompts.add(function, options)
            return function

        return register if function is None else register(function)

    def around(self, factory: A) -> A:
        """Enclose each call in `factory()`, a context manager that sees every failure.

        A factory with a required parameter receives the `Context`. The first added is outermost.
        """
        _check_hook(factory, "around")
        if inspect.isgeneratorfunction(factory):
            raise ConfigurationError("around needs @contextlib.contextmanager on a generator.")
        self._parts.calls.arounds.append(
            factory if _needs_argument(factory) else lambda _: factory()
        )
        return factory

    def audit(self, callback: R) -> R:
        """Give an `AuditRecord` to `callback` after each call, refused ones included."""
        _check_hook(callback, "audit")
        self._parts.calls.auditors.append(callback)
        return callback

    def on_error(self, exception_class: type[Exception]) -> Callable[[E], E]:
        """Register a function from this exception to a message for the model.

        It returns a string or a `ToolError`, or `None` to leave the exception unhandled.
        """
        if not (isinstance(exception_class, type) and issubclass(exception_class, Exception)):
            raise ConfigurationError("on_error needs a class: @server.on_error(KeyError).")

        def register(translate: E) -> E:
            _check_hook(translate, "on_error")
            self._parts.calls.failures.translators[exception_class] = translate
            return translate

        return register

    def encoder(self, kind: type) -> Callable[[F], F]:
        """Register a function that turns this type into something that can be sent as JSON."""
        if not isinstance(kind, type):
            raise ConfigurationError("encoder needs a class: @server.encoder(Money).")

        def register(convert: F) -> F:
            self._parts.encoder.teach(kind, convert)
            return convert

        return register

    def run_task(self, task_id: str) -> None:
        """Run a stored task on this thread. A queue calls this; a second call does nothing."""
        self._tasks.run(task_id)

    @cached_property
    def _tasks(self) -> "TaskMethods":
        from .features.tasks.methods import TaskMethods
        from .features.tasks.settings import Tasks

        return TaskMethods(self._parts, self._tools.catalogue, self._task_settings or Tasks())


def _check_hook(hook: Any, method: str) -> None:
    function = inspect.unwrap(hook)
    if (
        not callable(hook)
        or inspect.iscoroutinefunction(hook)
        or inspect.isasyncgenfunction(function)
    ):
        raise ConfigurationError(f"{method} takes a function that is not async, got {hook!r}.")


def _needs_argument(factory: Callable[..., Any]) -> bool:
    try:
        inspect.signature(factory).bind()
    except TypeError:
        return True
    except ValueError:  # A built-in, such as `threading.Lock`, may have no signature.
        pass
    return False
