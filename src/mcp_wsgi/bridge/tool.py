"""`ApiTool`: the tool for one operation.

An API may have thousands, of which a process calls a few. So a tool costs almost nothing until it
is used. Its schema is made when a listing, a search or a call first needs it, and compiled on its
first call.

It opens no transaction. The API has its own, and one around them would erase what the API means to
keep after a refusal, such as a throttle's count.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..engine import Call, Context, running
from ..features.tools.tool import Tool
from ..logs import log_failure, logger
from ..protocol import ConfigurationError, JSONObject, Result, ToolError, clip, encode
from ..signatures import Arguments, Handler, Shape
from . import origins
from .door import REPORT, Door
from .operation import Operation
from .replies.rest import Reply, crashed
from .requests.building import request_for
from .requests.styles import text_of
from .signature import Signature

_CONTEXT = "the context"  # No argument can have this name.


class ApiHandler(Handler):
    """In place of an application's function. There is nothing to read, so it is quick to make."""

    description, context_names, parameters = "", [_CONTEXT], []

    def __init__(self, operation: Operation, door: Callable[[], Door], is_named: bool) -> None:
        self.operation, self.door, self.is_named = operation, door, is_named
        self.function = call_the_api


def call_the_api(**arguments: Any) -> Any:
    """What hooks see as `ctx.handler`."""
    current = running.get()
    assert current is not None, "The engine has set it."
    return current[0].target.send(arguments.pop(_CONTEXT), current[0], arguments)


vars(call_the_api)["_mcp_wsgi_non_atomic"] = True  # The API's writes need no transaction of ours.


class ApiTool(Tool):
    """Checks the arguments, asks the user if it must, sends the request and reads the response."""

    handler: ApiHandler
    is_atomic = False  # The API has its own transactions.

    def _read_function(self) -> None:
        self.is_restricted = True  # So that `is_offered` is asked.
        self.has_own_permissions = self.handler.operation.has_own_permissions
        self.http_method = self.handler.operation.method
        self.http_path = "".join(self.handler.operation.paths[:1])
        self._signature: Signature | str | None = None

    def why_broken(self) -> str | None:
        if self._signature is None:
            try:
                self._signature = self._read_operation()
            except ConfigurationError as error:
                self._signature = f"{self.handler.operation} cannot be a tool: {error}"
                logger.warning("skipped: %s", self._signature)
        return self._signature if isinstance(self._signature, str) else None

    def _read_operation(self) -> Signature:
        operation = self.handler.operation
        try:
            with self.handler.door().describing():
                signature = Signature(operation.method, operation.read(self.options))
        except ConfigurationError:
            raise
        except Exception as error:
            if "OperationalError" in (each.__name__ for each in type(error).__mro__):
                raise  # The database is down, which is no reason to give the tool up for good.
            incident = log_failure(f"reading {operation}", error, self.settings.log_tracebacks)
            raise ConfigurationError(
                f"reading it raised {error!r} (incident {incident})."
            ) from error
        for name in re.findall(r"(?<!\{)\{(\w*)(?!\{)", str(self.options.get("confirm"))):
            if name not in signature.by_name:
                raise ConfigurationError(f"its confirm names {name!r}, which is no argument.")
        return signature

    @property
    def signature(self) -> Signature:
        if self.why_broken() is not None or not isinstance(self._signature, Signature):
            raise ConfigurationError(self._signature)
        return self._signature

    @cached_property
    def arguments(self) -> Arguments:  # type: ignore[override]
        """It is compiled here, on the first call."""

        def load(given: JSONObject) -> JSONObject:
            return dict(compiled.validator.with_whole_numbers(given))

        shape, settings = Shape(self.signature.enforced, load), self.settings
        compiled = Arguments(shape, settings.repairs_quoted_arguments, settings.ignored_arguments)
        return compiled

    def is_offered(self, call: Call) -> bool:
        return super().is_offered(call) and self.why_broken() is None

    def topics(self) -> str:
        return " ".join(self.handler.operation.tags)

    def input_schema(self) -> JSONObject:
        return self.signature.published

    def output_schema(self) -> JSONObject | None:
        return None  # Real APIs break their own documents, and a client would reject the result.

    def describe_in_full(self) -> JSONObject | None:
        self.handler.door()  # Without one no tool works, which deserves more than a warning.
        if (reason := self.why_broken()) is None or self.handler.is_named:
            return super().describe_in_full()
        warnings.warn(reason, stacklevel=4)
        return None

    def check_arguments(self, call: Call) -> None:
        if self.settings.repairs_quoted_arguments:
            call.arguments = {k: self._as_in_a_url(k, v) for k, v in call.arguments.items()}
        if self.options.get("task"):
            origins.remember(call, self.handler.door())

    def _as_in_a_url(self, name: str, value: Any) -> Any:
        """A URL holds only text, so `true` and `1` mean there just what `"true"` and `"1"` do."""
        argument = self.signature.by_name.get(name) if type(value) in (int, bool) else None
        if argument is None or argument.place not in ("path", "query") or argument.style == "json":
            return value
        return text_of(value) if argument.schema.get("type") == "string" else value

    def send(self, ctx: Context, call: Call, arguments: JSONObject) -> Reply:
        operation, door, signature = self.handler.operation, self.handler.door(), self.signature
        request = request_for(operation, signature, arguments)
        environ = door.prepare(request, origins.of(call, door), call.identity, self.options)
        if self.options.get("confirm") and not ctx.confirm(self._question(ctx, arguments)):
            raise ToolError("The user declined. Nothing was done.")
        incidents: list[str] = []

        def report(error: BaseException) -> None:
            """The site reports its own crash. We only log it under an id that the client learns."""
            in_full = self.settings.log_tracebacks
            incidents.append(log_failure(f"the API's {operation}", error, in_full, lambda _: None))

        try:
            response = door.send(environ | {REPORT: report}, self.settings)
        except Exception as error:
            if not incidents:
                report(error)
            raise crashed(incidents[0], operation.method) from None
        if incidents and response.status == 500:
            raise crashed(incidents[0], operation.method)
        return Reply(self.key, operation, signature, arguments, request, response)

    def render(self, reply: Reply, call: Call) -> Result:
        return reply.result(call.revision)

    def _question(self, ctx: Context, arguments: JSONObject) -> str:
        shown = {
            k: v
            for k, v in arguments.items()
            if k in self.signature.by_name or self.signature.inputs.is_open
        }
        question = self.options["confirm"]
        if question is not True:
            return str(question).format_map(defaultdict(str, shown))
        # The approval page lists the arguments itself. A client shows only the message.
        lines = [f"{name}: {clip(encode(value).decode(), 500)}" for name, value in shown.items()]
        details = "\n".join(lines) if ctx.can_ask() else ""
        return f"Allow “{self.described['title']}”?\n\n{details}".strip()
