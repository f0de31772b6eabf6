"""`Context`: a handler's view of its call, and its way to talk to the user.

A context has no state of its own. It reads and writes the `Call`, and shows the handler only the
part that we promise to keep.

In the official SDK and fastmcp its methods are coroutines. Here each does its work at once, and
returns a `Done` that may be awaited. So the same line works in `async def` and in a plain function.
"""

import json
import math
from collections.abc import Callable, Generator, Mapping
from types import GenericAlias, SimpleNamespace
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar, cast, get_args, overload

from ..access import Identity
from ..encoding import Encoder
from ..protocol import (
    INVALID_PARAMS,
    LOG_LEVEL_KEY,
    ConfigurationError,
    Fault,
    JSONObject,
    Pause,
    ProtocolError,
    Result,
    without_none,
)
from .call import Call, Questions
from .threads import on_request_thread

T = TypeVar("T")
if TYPE_CHECKING:  # A default needs Python 3.13, and only type checkers have any use for it.
    import typing_extensions

    R = typing_extensions.TypeVar("R", default=Any)
else:
    R = TypeVar("R")
LogLevel = Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]
LOG_LEVELS: tuple[str, ...] = get_args(LogLevel)


def unknown_log_level() -> ProtocolError:
    return ProtocolError(INVALID_PARAMS, f"The log levels are {', '.join(LOG_LEVELS)}.")


class Paused(Exception):
    """The handler needs the user's answer. `result` holds the question, for the client."""

    def __init__(self, result: Result, pause: Pause | None) -> None:
        self.result = result
        self.pause = pause

    def as_result_of(self, call: Call) -> Result:
        """End the call with this question."""
        call.outcome = "asked"
        call.pause = self.pause
        return self.result


class Detached(Exception):
    """The handler asked to go on as a task."""


class Done(Generic[T]):
    """The outcome of work that is already done. Awaiting it is allowed, and not needed."""

    def __init__(self, value: T) -> None:
        self._value = value

    def __await__(self) -> Generator[Any, None, T]:
        yield from ()
        return self._value

    def __getattr__(self, name: str) -> Any:
        """Code that does not await it can still read `.action` and `.data`."""
        return getattr(vars(self).get("_value"), name)

    def __bool__(self) -> bool:
        return bool(self._value)


class _Log(Protocol):
    """`ctx.info` and its like, for type checkers."""

    def __call__(
        self,
        message: Any = None,
        logger_name: str | None = None,
        extra: Any = None,
        *,
        data: Any = None,
    ) -> Done[None]: ...


def _log_at(level: LogLevel) -> _Log:
    def log(
        self: Any,
        message: Any = None,
        logger_name: Any = None,
        extra: Any = None,
        *,
        data: Any = None,
    ) -> Any:
        text = data if message is None else message
        logged = text if extra is None else {"msg": text, "extra": extra}
        return self.log(level, logged, logger_name=logger_name)

    log.__doc__ = (
        f"`log` at the level `{level}`. `data` is the SDK's name for `message`. With `extra`,\n"
        'what is sent is `{"msg": ..., "extra": ...}`.'
    )
    return cast(_Log, log)


class Context(Generic[R]):
    """The call that a handler is serving. Annotate any parameter with `Context` to receive it.

    `Context[HttpRequest]` tells a type checker what `request` is.
    """

    if not TYPE_CHECKING:  # Ported code may give any number of type arguments.
        __class_getitem__ = classmethod(GenericAlias)

        def __getattr__(self, name: str) -> Any:  # Checkers would take it that any name exists.
            from ..porting import REPLACEMENTS, NotHere

            if name in REPLACEMENTS:
                raise NotHere(f"mcp-wsgi has no ctx.{name}. {REPLACEMENTS[name]}.")
            raise AttributeError(f"A Context has no attribute {name!r}.")

    def __init__(self, call: Call, questions: Callable[[], Questions], encoder: Encoder) -> None:
        self._call = call
        self._questions = questions
        self._encoder = encoder

    @property
    def identity(self) -> Identity | None:
        """The caller, or `None` if the caller is anonymous."""
        return self._call.identity

    @property
    def protocol_version(self) -> str:
        """The revision of the protocol that this request uses, such as `2026-07-28`."""
        return self._call.revision.version

    @property
    def client(self) -> JSONObject | None:
        """The `name` and `version` that the client claims. `None` if that is not known."""
        return self._call.client

    @property
    def request_id(self) -> str:
        """The id that the client gave to this request, as text."""
        return str(json.loads(self._call.request_id))

    @property
    def lifespan(self) -> Any:
        """What the server's `lifespan` yielded, or `None` if it has none."""
        return self._call.lifespan

    @property
    def meta(self) -> JSONObject:
        """The `_meta` object that the client sent with the request."""
        return self._call.meta

    @property
    def request(self) -> R:
        """Django's or Flask's request, or the WSGI environ. `None` in a task and over stdio."""
        request: R = self._call.channel.request
        return request

    @property
    def method(self) -> str:
        """The protocol's method, such as `tools/call`."""
        return self._call.method

    @property
    def name(self) -> str:
        """The name of the tool or prompt, or the URI of the resource."""
        return self._call.name

    @property
    def handler(self) -> Callable[..., Any]:
        """The function that serves the call, for an `around` hook that treats some differently."""
        function: Callable[..., Any] = self._call.target.handler.function
        return function

    def add_meta(self, meta: Mapping[str, Any]) -> Done[None]:
        """Add these keys to the result's `_meta`, which only the client program reads."""
        self._call.result_meta = (self._call.result_meta or {}) | self._encoder.plain(dict(meta))
        return Done(None)

    def progress(
        self, done: float, total: float | None = None, message: str | None = None
    ) -> Done[None]:
        """Report progress, if the client asked for it. Stops the handler if it was cancelled."""
        if not math.isfinite(done) or not math.isfinite(total or 0):
            raise ValueError("Progress must be a finite number.")
        call = self._call
        if done > call.progress:  # The protocol wants it to rise each time.
            call.progress = done
            text = None if message is None else str(message)
            report = without_none(
                progress=_number(done), total=total and _number(total), message=text
            )
            self._send(lambda: call.channel.report_progress(call.meta.get("progressToken"), report))
        return self.check_cancelled()

    def log(
        self,
        level: LogLevel,
        message: Any = None,
        *,
        logger_name: str | None = None,
        data: Any = None,
    ) -> Done[None]:
        """Send the client a log message. The assistant does not see it.

        A client of 2026-07-28 gets the levels that it has asked for. An older one gets `info` and
        above until it chooses.

        `message` is text or any other JSON, and the SDK calls it `data`. `logger_name` says where
        it comes from. Nothing is written to your own log.
        """
        if level not in LOG_LEVELS:
            raise ConfigurationError(
                f"ctx.log takes a level first: one of {', '.join(LOG_LEVELS)}."
            )
        call, data = self._call, self._encoder.plain(data if message is None else message)

        def send() -> None:
            wanted = call.meta.get(LOG_LEVEL_KEY)
            if call.revision.has_handshake:  # Until such a client chooses, the server may.
                session = call.channel.session
                wanted = (session and session.log_level(call.channel)) or "info"
            if wanted in LOG_LEVELS[: LOG_LEVELS.index(level) + 1]:
                call.channel.report_log(
                    {**without_none(level=level, logger=logger_name), "data": data}
                )

        self._send(send)
        return Done(None)

    def _send(self, send: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                send()
            except Exception as error:  # A bug in the transport, which the handler must not hide.
                self._call.halt(error)

        on_request_thread(guarded)
        if self._call.halted is not None:
            raise self._call.halt(self._call.halted)

    def check_cancelled(self) -> Done[None]:
        """Stop the handler here if the client has cancelled the call or its task."""
        call, self._call.is_interruptible = self._call, True

        def look() -> None:
            if call.channel.is_cancelled(call.request_id):
                call.halt(Fault.CANCELLED.error("The request was cancelled."))

        self._send(look)  # It may read a store, which is not for the event loop's thread to do.
        return Done(None)

    def can_ask(
        self, kind: Literal["form", "url", "sampling", "sampling_tools", "roots"] = "form"
    ) -> bool:
        """Whether the client can answer this kind of question."""
        return self._questions().can_ask(kind)

    def confirm(self, message: str, *, in_browser: bool = False) -> bool:
        """Ask the user to approve exactly this message, and return whether they did.

        An approval counts once: to repeat the call, it is asked for again.
        With `in_browser`, the user must approve on your site's own page, even if the client could
        ask. That needs `Server(approval_url=...)`.
        """
        return self._questions().confirm(str(message), in_browser)

    @overload
    def ask(self, key: str, message: str, form: type[T]) -> T | None: ...
    @overload
    def ask(self, key: str, message: str, form: Mapping[str, Any]) -> JSONObject | None: ...
    def ask(self, key: str, message: str, form: Any) -> Any:
        """Have the user fill in a form, and return it. Returns `None` if they decline.

        `form` is a flat dataclass or a JSON Schema. `key` tells this question from the handler's
        others.
        """
        return self._questions().ask(key, message, form)

    def ask_url(self, key: str, message: str, url: str) -> bool:
        """Ask the user to open a page. `True` means that they agreed, not that they finished."""
        return self._questions().ask_url(key, message, url)

    def ask_all(self, requests: Mapping[str, Mapping[str, Any]]) -> dict[str, JSONObject]:
        """Send several requests in the protocol's own form, and return the responses by key.

        The methods are `elicitation/create`, `sampling/createMessage` and `roots/list`.
        """
        return self._questions().ask_all(requests)

    def elicit(
        self,
        message: str,
        schema: Any = None,
        *,
        response_type: Any = None,
        response_title: str | None = None,
        response_description: str | None = None,
    ) -> Done[Any]:
        """`ask`, as the official SDK and fastmcp spell it. Await it for `.action` and `.data`.

        It counts as true only if the user accepted.
        `schema` or `response_type` is a model, a dataclass, a scalar type or a list of choices.
        `response_title` and `response_description` label the field of a single value.
        """
        from ..porting import elicited

        labels = without_none(title=response_title, description=response_description)
        return Done(elicited(*self._questions().elicit(message, schema or response_type, labels)))

    def detach(self) -> None:
        """In a `task="deferred"` tool, end the request here and run the handler again as a task."""
        if self._call.can_become_task:
            raise self._call.halt(Detached())

    # The rest are other names for the above, which code from the SDK or fastmcp uses.
    debug, info = _log_at("debug"), _log_at("info")
    warning, error = _log_at("warning"), _log_at("error")

    def report_progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> Done[None]:
        """`progress`, under the name that the official SDK and fastmcp use."""
        return self.progress(progress, total, message)

    @property
    def client_id(self) -> str | None:
        """The `client_id` in the request's `_meta`, if the client sent one. It proves nothing."""
        claimed = self.meta.get("client_id")
        return claimed if type(claimed) is str else None

    @property
    def lifespan_context(self) -> Any:
        """`lifespan`, under fastmcp's name."""
        return self.lifespan

    @property
    def request_context(self) -> Any:
        """Holds `lifespan_context`, `request`, `request_id` and `meta`, as in the official SDK."""
        return SimpleNamespace(
            lifespan_context=self.lifespan,
            request=self.request,
            request_id=self.request_id,
            meta=self.meta,
        )


def _number(value: float) -> float:
    """A `Decimal` or a numpy number, as one that JSON knows."""
    return value if type(value) is int else float(value)
