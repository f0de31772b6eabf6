"""`Context`: what a handler knows about its call, and how it talks to the user."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, NoReturn, TypeVar, overload

from ..protocol.errors import ConfigurationError, Fault, ToolError
from ..protocol.revisions import CLIENT_KEY
from ..protocol.wire import JSONObject, present
from . import questions
from .answers import Answers
from .digests import digest
from .identity import Identity
from .request import Request

T = TypeVar("T")


class Halt(BaseException):
    """Unwinds a handler past its own `except Exception`. The context holds the reason."""


class Detached(Exception):
    """The handler asked to go on as a task."""

    def __init__(self, answers: JSONObject) -> None:
        self.answers = answers


class Context:
    """One call. A handler receives it through any parameter annotated `Context`."""

    _halted: Exception | None = None
    _answers: Answers | None = None
    _progress = -math.inf
    _confirmations: tuple[str, ...] = ()

    def __init__(
        self,
        request: Request,
        name: str,
        handler: Callable[..., Any],
        find_answers: Callable[[], Answers],
        can_count: bool,
    ) -> None:
        self._request = request
        self._name = name
        self._handler = handler
        self._find_answers = find_answers
        self._can_count = can_count

    @property
    def identity(self) -> Identity | None:
        """The caller, or `None` if anonymous."""
        return self._request.identity

    @property
    def protocol_version(self) -> str:
        """The revision that this request uses."""
        return self._request.revision.version

    @property
    def client(self) -> JSONObject | None:
        """The name and version that the client claims. Older clients send them only once."""
        claimed = self._request.meta.get(CLIENT_KEY)
        return claimed if type(claimed) is dict else None

    @property
    def meta(self) -> JSONObject:
        """The request's `_meta`."""
        return self._request.meta

    @property
    def request(self) -> Any:
        """The WSGI environ or the framework's request; `None` in a task and over stdio."""
        return self._request.channel.native

    @property
    def method(self) -> str:
        """The protocol's method, such as `tools/call`."""
        return self._request.method

    @property
    def name(self) -> str:
        """The name of the tool or prompt, or the URI of the resource."""
        return self._name

    @property
    def handler(self) -> Callable[..., Any]:
        """The function that serves the call, for an `around` that treats some differently."""
        return self._handler

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Report progress, if the client asked for it. Stops the handler if it was cancelled."""
        if not math.isfinite(done) or not math.isfinite(total or 0):
            raise ValueError("Progress must be a finite number.")
        channel = self._request.channel
        if done > self._progress:  # The protocol wants it to rise each time.
            self._progress = done
            report = present(progress=_number(done), total=total and _number(total))
            if message is not None:
                report["message"] = str(message)
            channel.progress(self.meta.get("progressToken"), report)
        if channel.cancelled:
            self.check_cancelled()

    def check_cancelled(self) -> None:
        """Stop the handler here if the client has cancelled the call or its task."""
        if self._request.channel.is_cancelled():
            self._halt(Fault.CANCELLED.error("The request was cancelled."))

    def can_ask(
        self, kind: Literal["form", "url", "sampling", "sampling_tools", "roots"] = "form"
    ) -> bool:
        """Whether the client can answer this kind of question."""
        return questions.supports(self._request.capabilities, kind)

    def confirm(self, message: str, *, once: bool = False) -> bool:
        """Ask the user to approve exactly this message.

        With `once`, the approval cannot be replayed. That needs `Server(counters=...)`.
        """
        if once and not self._can_count:
            self._halt(ConfigurationError("confirm(once=True) needs Server(counters=...)."))
        message = str(message)
        # The key ties the answer to these words, and to this turn if they are asked twice.
        key = "confirm-" + digest([message, self._confirmations.count(message)])[:32]
        self._confirmations += (message,)
        approved: bool = self._ask({key: questions.confirmation(message)}, once)[key]
        return approved

    @overload
    def ask(self, key: str, message: str, form: type[T]) -> T | None: ...
    @overload
    def ask(self, key: str, message: str, form: Mapping[str, Any]) -> JSONObject | None: ...
    def ask(self, key: str, message: str, form: Any) -> Any:
        """Have the user fill in a flat dataclass, or a schema. `None` if they decline."""
        return self._ask({key: questions.form(message, form)})[key]

    def ask_url(self, key: str, message: str, url: str) -> bool:
        """Ask the user to open a page. `True` means that they agreed, not that they finished."""
        agreed: bool = self._ask({key: questions.visit(message, url)})[key]
        return agreed

    def ask_all(self, requests: Mapping[str, Mapping[str, Any]]) -> dict[str, JSONObject]:
        """Send several of the protocol's input requests at once, and return their responses."""
        return self._ask({key: questions.general(request) for key, request in requests.items()})

    def detach(self) -> None:
        """In a `task="deferred"` tool, leave the request here and run again as a task."""
        if self._request.detachable:
            self._halt(Detached(self._known_answers().used))

    def _ask(self, asked: Mapping[str, questions.Question], once: bool = False) -> dict[str, Any]:
        if self.method == "completion/complete":
            self._halt(ConfigurationError("The protocol allows no question during a completion."))
        if not self._request.revision.modern:
            self._halt(
                ToolError(
                    f"{self.name} has to ask the user a question, which this client cannot do: "
                    f"it uses MCP {self.protocol_version}, and questions need 2026-07-28."
                )
            )
        capabilities = self._request.capabilities
        lacking = {q.kind for q in asked.values() if not questions.supports(capabilities, q.kind)}
        if lacking:
            required = questions.required_capabilities(lacking)
            message = f"This call needs the client capability {' and '.join(required)}."
            self._halt(Fault.MISSING_CAPABILITY.error(message, {"requiredCapabilities": required}))
        try:
            values = self._known_answers().take(asked)
            if once and all(values.values()):
                self._known_answers().spend()
        except Exception as reason:
            self._halt(reason)
        return values

    def _known_answers(self) -> Answers:
        if self._answers is None:
            self._answers = self._find_answers()
        return self._answers

    def _halt(self, reason: Exception) -> NoReturn:
        self._halted = self._halted or reason
        raise Halt


def _number(value: float) -> float:
    return value if type(value) is int else float(value)
