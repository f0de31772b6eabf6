"""`Server`: where an application registers what it offers, and the one door for messages.

This file does little itself. It checks options, builds the engine, and names the feature that
serves each decorator. A feature is imported only there, when it is first used.
"""

import inspect
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack, overload

from .access import Identity, ScopeHierarchy, Secrets, Signer
from .encoding import Encoder
from .engine import (
    DEFAULT_QUESTION_TTL,
    AuditRecord,
    Call,
    Channel,
    Engine,
    Hooks,
    Integration,
    Integrations,
    Notify,
    Questions,
    Settings,
    SiteSettings,
    Translator,
)
from .features.discovery import Discovery
from .features.tools.kinds import kind_of_tool
from .features.tools.tool import tools_of
from .frameworks import guard_django_writes, has_django_access_app, load_django_urlconf
from .protocol import (
    DEFAULT_VERSIONS,
    SERVER_KEY,
    ConfigurationError,
    Negotiator,
    ProtocolError,
    Reply,
    ResultWriter,
    describe_icons,
    encoded_id,
    reread,
    without_none,
)
from .registry import (
    MethodOptions,
    PageOptions,
    PromptOptions,
    Registry,
    ResourceOptions,
    SkillOptions,
    ToolOptions,
    check_server_options,
    marked_in,
    prefixed,
)
from .stores.counters import CounterStore
from .stores.records import TaskStore
from .stores.resolver import Stores

if TYPE_CHECKING:
    from .features.tasks.runners import Tasks
    from .subscriptions import Subscriptions

F = TypeVar("F", bound=Callable[..., Any])
A = TypeVar("A", bound=Callable[..., AbstractContextManager[Any]])
E = TypeVar("E", bound=Translator)
R = TypeVar("R", bound=Callable[[AuditRecord], object])


class Server:
    """An MCP server: your tools, resources and prompts. It knows nothing of HTTP.

    Args:
        name, version: Your server's own, which clients show.
        title, icons: A longer name, and the URLs of icons, for clients to show.
        instructions: What the assistant should know about the server as a whole.
        versions: The revisions of the protocol to serve.
        page_size: How many entries one page of a listing holds.
        cache_ttl: How many seconds a client may cache a listing.
        cache_scope: `"public"` or `"private"`: whether callers may share such a cache. By default
            it is private behind an authenticator. A listing that depends on the caller always is.
        strict_arguments: Refuse `"12"` for an integer, instead of repairing it.
        ignore_arguments: Names to drop from a call when the tool does not declare them.
        step_up: List the tools that a caller lacks the scopes for, and answer a call to one with
            a 403 that names those scopes.
        implied_scopes: For each broad scope, the narrower scopes that it includes.
        secret: Signs the user's answers to questions, and session ids. Give a list to rotate it:
            the first secret signs, and all of them verify.
        question_ttl: How many seconds the user has to answer a question.
        counters: Where rate limits and used confirmations are counted, if not in `store`.
        store: What the workers share: tasks, sessions, open questions and approvals. By default it
            is the file `mcp-tasks.sqlite3` in the working directory, made when it is first needed.
        tasks: How tasks are run, and for how long they are kept.
        log_tracebacks: If false, a crash is logged by its class, file and line only.
        json_encoder: A faster function from plain values to JSON bytes, such as `orjson.dumps`.
        approval_url: The public URL of your approval page, to which `ctx.confirm` sends the users
            of clients that cannot ask. `{tenant}` in it stands for the caller's tenant.
        description, website_url: What the server is and where to read more, for clients to show.
        meta: Sent in the `_meta` of every result.
        capabilities: The `experimental` and `extensions` capabilities of your own to advertise.
        subscriptions: Lets clients listen for the changes that you `announce`.
    """

    name: str
    version: str
    versions: tuple[str, ...]
    """The revisions that it serves, the newest first."""
    counters: CounterStore | None
    log_tracebacks: bool
    integration: Integration
    """All that was given to `integrate`, acting as one."""

    def __init__(
        self,
        name: str,
        version: str,
        *,
        title: str | None = None,
        instructions: str | None = None,
        icons: Iterable[str | Mapping[str, Any]] | None = None,
        versions: Iterable[str] = DEFAULT_VERSIONS,
        page_size: int = 1000,
        cache_ttl: float = 60,
        cache_scope: Literal["public", "private"] | None = None,
        strict_arguments: bool = False,
        ignore_arguments: Iterable[str] = (),
        step_up: bool = False,
        implied_scopes: Mapping[str, Iterable[str]] | None = None,
        secret: Secrets | None = None,
        question_ttl: float = DEFAULT_QUESTION_TTL,
        counters: CounterStore | None = None,
        store: TaskStore | None = None,
        tasks: "Tasks | None" = None,
        log_tracebacks: bool = True,
        json_encoder: Callable[[Any], bytes] | None = None,
        approval_url: str | None = None,
        description: str | None = None,
        website_url: str | None = None,
        meta: Mapping[str, Any] | None = None,
        capabilities: Mapping[str, Mapping[str, Any]] | None = None,
        subscriptions: "Subscriptions | None" = None,
    ) -> None:
        check_server_options(locals())
        settings = Settings(
            name=name,
            page_size=page_size,
            cache_ttl_ms=int(cache_ttl * 1000),
            cache_scope=cache_scope,
            repairs_quoted_arguments=not strict_arguments,
            ignored_arguments=frozenset(ignore_arguments),
            step_up=step_up,
            hierarchy=ScopeHierarchy(implied_scopes) if implied_scopes else None,
            site=SiteSettings(None if secret is None else Signer(secret, name), approval_url),
            question_ttl=question_ttl,
            counters=counters,
            stores=Stores(store, tasks.store if tasks else None),
            log_tracebacks=log_tracebacks,
            encoder=Encoder(json_encoder),
            tasks=tasks,
            subscriptions=subscriptions,
            start_questions=_start_questions,
            hooks=(Hooks(),),
            integration=Integrations(),
        )
        brief = without_none(name=name, version=version, title=title and str(title))
        about = without_none(description=description and str(description), websiteUrl=website_url)
        info = brief | about | without_none(icons=describe_icons(icons))
        # Icons can be whole images, which every result should not have to carry.
        writer = ResultWriter(settings.encoder.plain(dict(meta or {})), {SERVER_KEY: brief})
        # The library's own transports reach the engine through this. It is no part of the API.
        self.engine = Engine(settings, Negotiator(versions), writer)
        settings.encoder.parameter_type = self.engine.integration.parameter_type
        self.engine.offer(settings.encoder.plain(capabilities or {}), {})
        Discovery(self.engine, info, str(instructions) if instructions else None)
        if subscriptions is not None:
            from .features.sessions.listeners import Listeners

            self.engine.feature(Listeners)
        self.name, self.version, self.versions = name, version, (*self.engine.negotiator.served,)
        self.counters, self.log_tracebacks = counters, log_tracebacks
        self.integration = self.engine.integration
        self._registry, self._hooks = self.engine.feature(Registry), settings.hooks[0]
        self.engine.pending_checks.append(guard_django_writes)
        self.engine.load_site = load_django_urlconf
        if has_django_access_app():  # `assistant_urls` may still give it a secret.
            self.engine.pending_checks.append(partial(_check_secret, settings))
        else:
            _check_secret(settings)
        self._included_in: list[Server] = []
        given = without_none(tasks=tasks, implied_scopes=implied_scopes, approval_url=approval_url)
        given |= without_none(subscriptions=subscriptions, secret=secret, store=store)
        self._whole_server_options = set(given)

    @property
    def store(self) -> TaskStore:
        """What the workers share: tasks, sessions, open questions and approvals."""
        self.engine.settle()
        return self.engine.settings.stores.records()

    def handle(
        self,
        message: Any,
        identity: Identity | None = None,
        *,
        protocol_version: str | None = None,
        request: Any = None,
        notify: Notify | None = None,
    ) -> dict[str, Any] | None:
        """Answer one JSON-RPC message, given as a dict. It never raises.

        Returns the response as a dict, or `None` for a notification. `identity`,
        `protocol_version`, `request` and `notify` are as for `Channel`.
        """
        channel = Channel(
            identity, protocol_version=protocol_version, request=request, notify=notify
        )
        try:
            copy, size = reread(message)
            channel.set_size(size)
            reply = self.exchange(copy, channel)
        except ProtocolError as error:
            reply = Reply.failure(error, encoded_id(message))
        return json.loads(reply.body) if reply else None

    def exchange(self, message: Any, channel: Channel) -> Reply | None:
        """Answer one message for a transport. Every message passes through here. It never raises.

        Unlike `handle`, it returns the encoded response with the kind of any fault, and it trusts
        that `message` is freshly decoded JSON, with finite numbers and at most 64 levels.
        """
        return self.engine.exchange(message, channel)

    def missing_scopes(self, message: Any, identity: Identity | None) -> list[str]:
        """The scopes that this caller lacks for a message.

        Returns an empty list for a `private` tool, so that its existence is not revealed.
        """
        return sorted(self.engine.scopes_for(message, identity)[1])

    def check(self) -> None:
        """Raise for a mistake that shows only once all is registered, such as a missing page.

        `WSGIApp` and the command call this. Without it, the first message would fail.
        """
        self.engine.check()

    def describe_tools(self) -> list[dict[str, Any]]:
        """Every tool as `tools/list` shows it, whoever may see it.

        Each also has its `scopes`, its `function`, and any `when`, `rate_limit` and
        `defer_loading`. It raises for a mistake in what was included from an API.
        """
        tools = self.engine.feature(tools_of)
        tools.load(strictly=True)
        if tools.mistakes:
            raise tools.mistakes[0]
        return list(filter(None, (t.describe_in_full() for _, t in sorted(tools.entries.items()))))

    @overload
    def tool(self, function: F, /, **options: Unpack[ToolOptions]) -> F: ...
    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[F], F]: ...
    def tool(self, function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
        """Register a function that the assistant can call. The function is returned unchanged.

        Args:
            name, title, description: By default they come from the function and its docstring.
            icons: The URLs of icons, for clients to show.
            scopes: The caller needs all of these. For any other caller the tool does not exist.
            private: Keep the tool hidden from those callers even under `Server(step_up=True)`.
            when: A function from the `Identity` to a bool. If it is false, or the caller is
                anonymous, the tool does not exist for that caller.
            meta: Published as the tool's `_meta`, which clients read and the assistant does not.
            rate_limit: How often each caller may call this tool.
            input_schema, output_schema: A JSON Schema to use in place of the annotations.
            read_only, destructive, idempotent, open_world: Hints for the client. None is enforced.
            task: `True` runs it in the background where the client supports that. `"required"`
                refuses other clients. `"deferred"` runs in the request until `ctx.detach()`.
            ui: The URI of a page from `Server.ui`, in which a client may show the result.
            ui_only: Only a page may call it, and the assistant is not told of it. The client
                enforces that, so it is no substitute for `scopes`.
            defer_loading: Leave it out of the listing. The assistant finds it with `search_tools`.
            deduplicate: If a call took 2 seconds or more, and the same caller sends it again within
                10 minutes, tell its outcome and do not run it again. Use it for a write that adds.
        """
        register = self._registry.decorator(kind_of_tool(options), "", options)
        return register if function is None else register(function)

    def include(self, holder: object, prefix: str = "") -> None:
        """Register what another `Server` has, or what is marked in a module or an object.

        The marks are `@tool`, `@resource` and `@prompt`. Another server's tools keep their scopes,
        limits and hooks. `prefix` goes before each name as it is, so end it with an underscore.
        A name or a URI that is already taken is refused. Options for a whole server, such as
        `store` and `secret`, are this one's. If the other has `tasks`, this one needs the same.
        """
        if not isinstance(prefix, str) or holder is self:
            raise ConfigurationError("include takes something else to include, and text as prefix.")
        if isinstance(holder, Server):
            ours, theirs = self.engine.settings.tasks, holder.engine.settings.tasks
            has_tasks = any(each.options.get("task") for each in holder._registry.registrations)
            if has_tasks and theirs is not None and theirs != ours:
                raise ConfigurationError(
                    f"The tasks of {holder.name} would leave its own queue and store. Give "
                    f"{self.name} the same object as tasks=, and have the queue call its run_task."
                )
            self._registry.take_over(holder._registry, prefix)
            holder._included_in.append(self)
            for option in sorted(holder._whole_server_options - self._whole_server_options):
                message = f"{holder.name} has {option}=, which does not apply inside {self.name}."
                warnings.warn(f"{message} Give that server the option too.", stacklevel=2)
            return
        marked = list(marked_in(holder))
        if not marked:
            raise ConfigurationError(f"Nothing in {holder!r} is marked with @tool or its like.")
        for function, (kind, uri, options) in marked:
            decorator = getattr(self, kind)
            decorator(*filter(None, [uri]), **prefixed(options, function, prefix))(function)

    def resource(self, uri: str, **options: Unpack[ResourceOptions]) -> Callable[[F], F]:
        """Register a function as the data at a URI, or at a template such as `shop://items/{id}`.

        Args:
            name, title, description, icons, scopes, private, when, meta: As for a tool.
            complete: As for a prompt, for the variables of a template.
            mime_type: By default it follows from what the function returns.
            cache_ttl: How many seconds a client may cache what it has read. By default none.
            annotations: Hints for the client, such as `{"audience": ["user"], "priority": 0.8}`.
            size: The bytes that a fixed resource has.
            list: For a template, a function that returns or yields the `ResourceLink`s to list,
                always in the same order. It may take the `Context`.
        """
        if not isinstance(uri, str):
            raise ConfigurationError('A resource needs its URI: @server.resource("shop://about").')
        from .features.resources.methods import Resource

        return self._registry.decorator(Resource, uri, options)

    def ui(self, uri: str, /, **options: Unpack[PageOptions]) -> Callable[[F], F]:
        """Register a function that returns the HTML of an MCP Apps page, such as `ui://shop/chart`.

        Args:
            name, title, description, icons, scopes, private, when, meta, cache_ttl: As for a
                resource.
            csp: The origins that the page may use, in lists under `connectDomains`,
                `resourceDomains`, `frameDomains` and `baseUriDomains`. By default it may use none.
            permissions: Any of `camera`, `microphone`, `geolocation` and `clipboardWrite`.
            domain: An origin of its own for the page, in the form that the client prescribes.
            prefers_border: Whether the client should draw a border around the page.
        """
        if not isinstance(uri, str):
            raise ConfigurationError('A page needs its URI: @server.ui("ui://shop/chart").')
        from .features.apps import Page

        return self._registry.decorator(Page, uri, options)

    @overload
    def prompt(self, function: F, /, **options: Unpack[PromptOptions]) -> F: ...
    @overload
    def prompt(self, /, **options: Unpack[PromptOptions]) -> Callable[[F], F]: ...
    def prompt(self, function: Any = None, /, **options: Unpack[PromptOptions]) -> Any:
        """Register a function that returns the messages of a prompt, which the user can pick.

        Args:
            name, title, description, icons, scopes, private, when, meta: As for a tool.
            complete: For each argument, a function from what has been typed to suggestions.
        """
        from .features.prompts import Prompt

        register = self._registry.decorator(Prompt, "", options)
        return register if function is None else register(function)

    def method(self, name: str, /, **options: Unpack[MethodOptions]) -> Callable[[F], F]:
        """Register a function as a JSON-RPC method of your own, such as `com.example/reindex`.

        The request's params are its arguments, and the dict or dataclass that it returns is the
        result. Hooks and the audit apply as they do to a tool.

        Args:
            extension: The extension to advertise it under. By default it is the method's name, if
                that starts with a domain.
            scopes, private, when, rate_limit: As for a tool.
        """
        from .features.custom_methods import CustomMethod

        return self._registry.decorator(CustomMethod, name, options)

    def skills(self, folder: str | os.PathLike[str], **options: Unpack[SkillOptions]) -> None:
        """Serve the Agent Skills in a folder, which are instructions for the assistant.

        Each skill is a folder that has a `SKILL.md`. The files are read now, and not again.

        Args:
            scopes, private, when: As for a tool.
            cache_ttl: As for a resource.
        """
        from .features.skills.methods import register

        register(self.engine, folder, options)

    def integrate(self, integration: Integration) -> None:
        """Plug a web framework in: its transaction, its errors and its context for tasks."""
        if not isinstance(integration, Integration):
            raise ConfigurationError("integrate needs an instance of a subclass of Integration.")
        self.engine.settings.integration.add(integration)

    def around(self, factory: A) -> A:
        """Add middleware: enclose each call in the context manager that `factory()` returns.

        It sees every failure as an exception. If `factory` has a required parameter, it receives
        the `Context`. The first hook that is added is the outermost.
        """
        _check_hook(factory, "around")
        if inspect.isgeneratorfunction(factory):
            raise ConfigurationError("around needs @contextlib.contextmanager on a generator.")
        hook = factory if _needs_argument(factory) else lambda _: factory()
        self._hooks.arounds.append(hook)
        return factory

    def lifespan(self, factory: F) -> F:
        """Register a context manager, async or not, to enter once in each process.

        It is entered before the process's first call, and left when the process exits. Handlers
        get what it yields as `ctx.lifespan`. If `factory` has a parameter, it receives the server.
        """
        from .features.lifespan import Lifespan

        if inspect.isgeneratorfunction(factory) or inspect.isasyncgenfunction(factory):
            raise ConfigurationError("lifespan needs @contextmanager or @asynccontextmanager.")
        if self._hooks.lifespan is not None:
            raise ConfigurationError("A server has one lifespan. Nest the others inside it.")
        bound = partial(factory, self) if _needs_argument(factory) else factory
        self._hooks.lifespan = Lifespan(bound, self.integration)
        return factory

    def audit(self, callback: R) -> R:
        """Call `callback` with an `AuditRecord` after each call, refused ones included."""
        _check_hook(callback, "audit")
        self._hooks.auditors.append(callback)
        return callback

    def on_error(self, exception_class: type[Exception]) -> Callable[[E], E]:
        """Register a function that turns this exception into a message for the assistant.

        The function returns a string or a `ToolError`. If it returns `None`, the exception stays
        a crash.
        """
        if not (isinstance(exception_class, type) and issubclass(exception_class, Exception)):
            raise ConfigurationError("on_error needs a class: @server.on_error(KeyError).")

        def register(translate: E) -> E:
            _check_hook(translate, "on_error")
            self._hooks.translators[exception_class] = translate
            return translate

        return register

    def encoder(self, kind: type) -> Callable[[F], F]:
        """Register a function that turns this type into something that can be sent as JSON."""
        if not isinstance(kind, type):
            raise ConfigurationError("encoder needs a class: @server.encoder(Money).")

        def register(convert: F) -> F:
            self.engine.settings.encoder.register(kind, convert)
            return convert

        return register

    def announce(self, *changed: str, tenant: str | None = None) -> None:
        """Tell listeners what has changed: URIs, or the list `tools`, `prompts` or `resources`.

        Call it from any process. Inside a transaction it waits for the commit. With a `tenant`,
        which by default is the caller's or the request's, only that tenant's callers are told.
        """
        from .features.sessions.listeners import Listeners

        listening = [s.engine for s in self._with_includers() if s.engine.settings.subscriptions]
        if not listening:
            raise ConfigurationError("announce needs Server(subscriptions=Subscriptions()).")
        for engine in listening:
            engine.settle()
            engine.feature(Listeners).announce(changed, tenant)

    def _with_includers(self) -> list["Server"]:
        found = [self]
        for server in found:
            found += [each for each in server._included_in if each not in found]
        return found

    def run_task(self, task_id: str) -> None:
        """Run a stored task on this thread. Your queue calls this. A second call does nothing."""
        from .features.tasks.methods import TaskMethods

        self.engine.feature(TaskMethods).run(task_id)


def _start_questions(call: Call, settings: Settings) -> Questions:
    from .features.questions.answers import Asker

    return Asker(call, settings)


def _check_secret(settings: Settings) -> None:
    options = {"approval_url": settings.site.approval_url, "subscriptions": settings.subscriptions}
    for name, value in options.items():
        if value is not None and settings.site.signer is None:
            raise ConfigurationError(f"{name} needs a secret: give Server(secret=...) too.")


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
