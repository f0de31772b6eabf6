"""`ApiTool`: the tool for one operation.

An API may have thousands, of which a process calls a few. So a tool costs almost nothing until it
is used. Its schema is made when a listing, a search or a call first needs it, and compiled on its
first call.

It opens no transaction. The API has its own, and one around them would erase what the API means to
keep after a refusal, such as a throttle's count.
"""

import re
import warnings
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ..engine import Call, Context, Engine, non_atomic, running
from ..features.tools.tool import Tool
from ..jsonschema import Budget
from ..logs import log_failure
from ..protocol import ConfigurationError, JSONObject, Result
from ..signatures import Arguments, Handler, Shape
from .credentials import Withholder, issues_credentials, refuse_the_mark
from .included import Included
from .operation import PARAMETER, Operation
from .replies import bookmarks
from .replies.rest import RestCall
from .requests.building import request_for
from .requests.paths import PROBES
from .requests.request import Request
from .requests.styles import text_of
from .sender import Sender
from .signature import Signature

if TYPE_CHECKING:
    from ..features.files.arguments import FileArguments
    from .confirming.records import Getters

_CONTEXT = "the context"  # No argument can have this name.
# A name in braces, as in "Delete {id}?". Doubled braces are only braces.
_PLACEHOLDER = re.compile(r"(?<!\{)\{(\w*)(?!\{)")


class ApiHandler(Handler):
    """In place of an application's function. There is nothing to read, so it is quick to make."""

    description = ""
    context_names = [_CONTEXT]
    parameters = []

    def __init__(self, operation: Operation, source: Included, is_named: bool) -> None:
        self.operation = operation
        self.source = source
        self.door = source.door
        # Whether the author asked for this very operation, and not for it among others.
        self.is_named = is_named
        self.function = call_the_api


@non_atomic  # The API's writes need no transaction of ours.
def call_the_api(**arguments: Any) -> Any:
    """What hooks see as `ctx.handler`."""
    current = running.get()
    assert current is not None, "The engine has set it."
    call, _ = current
    ctx = arguments.pop(_CONTEXT)
    return call.target.send(ctx, call, arguments)


class _ApiArguments(Arguments):
    """They must not hold what only a reply may."""

    def load(self, arguments: JSONObject, budget: Budget | None = None) -> Any:
        refuse_the_mark(arguments)  # First, since the mark may also be of the wrong type.
        loaded = super().load(arguments, budget)
        if type(loaded.get("skip_rows")) is str:
            bookmarks.check_form(loaded["skip_rows"])
        return loaded


class ApiTool(Tool):
    """Checks the arguments, asks the user if it must, sends the request and reads the response."""

    handler: ApiHandler
    is_atomic = False  # The API has its own transactions.
    calls_the_site = True

    def _read_function(self) -> None:
        operation = self.operation
        self.is_restricted = True  # So that `is_offered` is asked.
        self.has_own_permissions = operation.has_own_permissions
        self.needs_token = self.source.is_a_document
        self.http_method = operation.method
        self.tags = operation.tags
        if operation.paths:
            self.http_path = operation.paths[0]
        # Once the operation has been read, one of these two is set.
        self._signature: Signature | None = None
        self._why_broken: str | None = None

    @property
    def source(self) -> Included:
        return self.handler.source

    @property
    def operation(self) -> Operation:
        return self.handler.operation

    def join(self, engine: Engine) -> None:
        super().join(engine)
        self._neighbours = engine.feature(api_tools_of)
        self._neighbours.append(self)

    def is_usable_by(self, call: Call) -> bool:
        return not self.missing_scopes(call.identity) and self.passes_when(call.identity)

    def in_one_spelling(self, arguments: JSONObject) -> JSONObject:
        """No default is filled in: to leave a field out of a change is not to reset it."""
        given = self.arguments.repaired(arguments, Budget())
        given.pop("return_fields", None)
        return given

    def why_broken(self) -> str | None:
        if self._signature is None and self._why_broken is None:
            try:
                self._signature = self._read_operation()
            except ConfigurationError as error:
                self._why_broken = f"{self.operation} cannot be a tool: {error}"
                self.source.skip(self._why_broken)
        return self._why_broken

    def _read_operation(self) -> Signature:
        operation = self.operation
        self.source.refuse_if_shared(operation)
        try:
            with self.handler.door().describing():
                inputs = operation.read(self.options)
                signature = Signature(operation.method, inputs, bool(self.options.get("read_only")))
        except ConfigurationError:
            raise
        except Exception as error:
            if _is_an_outage(error):
                raise  # That is no reason to give the tool up for good.
            incident = log_failure(f"reading {operation}", error, self.settings.log_tracebacks)
            reason = f"reading it raised {error!r} (incident {incident})."
            raise ConfigurationError(reason) from error
        question = self.options.get("confirm")
        for name in _PLACEHOLDER.findall("" if callable(question) else str(question)):
            if name not in signature.by_name:
                raise ConfigurationError(f"its confirm names {name!r}, which is no argument.")
        return signature

    @property
    def signature(self) -> Signature:
        reason = self.why_broken()
        if self._signature is None:
            raise ConfigurationError(reason)
        return self._signature

    @cached_property
    def arguments(self) -> Arguments:  # type: ignore[override]
        """It is compiled here, on the first call."""

        def load(given: JSONObject) -> JSONObject:
            loaded = dict(compiled.validator.with_whole_numbers(given))
            if not self.signature.has_files:
                return loaded
            from ..signatures.files import with_files

            return dict(with_files(compiled.schema, loaded))

        shape = Shape(self.signature.enforced, load)
        settings = self.settings
        compiled = _ApiArguments(
            shape, settings.repairs_quoted_arguments, settings.ignored_arguments
        )
        return compiled

    @cached_property
    def files(self) -> "FileArguments | None":  # type: ignore[override]
        if not self.signature.has_files:
            return None
        from ..features.files.arguments import FileArguments
        from .requests.files import read_bare

        return FileArguments(self.arguments, partial(read_bare, self.signature))

    @cached_property
    def withholder(self) -> Withholder:
        """No wildcard matches an operation that issues a token.

        Whoever names it wants the token.
        """
        issues = issues_credentials(self.http_method, self.signature.inputs.paths)
        return Withholder(self.options, guesses=not issues)

    def is_offered(self, call: Call) -> bool:
        return super().is_offered(call) and self.why_broken() is None

    def topics(self) -> str:
        return " ".join(self.tags)

    def input_schema(self) -> JSONObject:
        return self.signature.published

    def output_schema(self) -> JSONObject | None:
        return None  # Real APIs break their own documents, and a client would reject the result.

    def describe_in_full(self) -> JSONObject | None:
        self.handler.door()  # Without one no tool works, which deserves more than a warning.
        self.source.refuse_if_shared(self.operation)
        reason = self.why_broken()
        if reason is None or self.handler.is_named:  # For a named one, this raises the reason.
            return super().describe_in_full()
        warnings.warn(reason, stacklevel=4)
        return None

    def check_arguments(self, call: Call) -> None:
        super().check_arguments(call)
        if self.settings.repairs_quoted_arguments:
            given = call.arguments.items()
            call.arguments = {name: self._as_in_a_url(name, value) for name, value in given}
        if type(call.arguments.get("skip_rows")) is int:  # A plain count of rows.
            call.arguments = call.arguments | {"skip_rows": str(call.arguments["skip_rows"])}

    def _as_in_a_url(self, name: str, value: Any) -> Any:
        """A URL holds only text, so `true` and `1` mean there just what `"true"` and `"1"` do."""
        if type(value) not in (int, bool):
            return value
        argument = self.signature.by_name.get(name)
        if argument is None or argument.place not in ("path", "query") or argument.style == "json":
            return value
        if argument.schema.get("type") == "string":
            return text_of(value)
        return value

    def send(self, ctx: Context, call: Call, arguments: JSONObject) -> RestCall:
        operation = self.operation
        request = request_for(operation, self.signature, arguments)
        trusts_caller = bool(self.options.get("trust_caller"))
        sender = Sender(call, self.handler.door(), self.settings, operation, trusts_caller)
        prepared = sender.prepare(request)  # The user is not asked about what cannot be sent.
        if self.options.get("confirm"):
            self._ask(ctx, call, arguments, request)
        response = sender.send(prepared)
        return RestCall(
            self.key, operation, self.signature, arguments, request, response, self.withholder
        )

    def try_out(self, call: Call) -> bool | None:
        door = self.handler.door()
        if self.why_broken() is not None or not self.needs_token or not door.knows_routes():
            return None  # A tool from the URLconf has its route by its very nature.
        sender = Sender(call, door, self.settings, self.operation, trusts_caller=False)
        template = self.signature.inputs.paths[0]
        for probe in PROBES:
            environ = sender.prepare(
                Request(self.http_method, PARAMETER.sub(probe, template))
            ).environ
            if door.captured(environ) is not None:
                door.try_out(environ)
                return True
        return False

    def render(self, answered: RestCall, call: Call) -> Result:
        return answered.result(call)

    def _ask(self, ctx: Context, call: Call, arguments: JSONObject, request: Request) -> None:
        from .confirming.question import Question
        from .confirming.rule import require_approval

        def usual_question() -> str:
            assert request.built is not None, "A tool's own request always has that."
            question = Question(
                self, str(self.title), self.signature, self._getters, call, arguments, request.built
            )
            return question.text()

        require_approval(
            self.options["confirm"],
            ctx,
            call,
            arguments,
            usual_question=usual_question,
            may_differ=True,
            as_shown=self.withholder.applied_to,
        )

    @cached_property
    def _getters(self) -> "Getters":
        from .confirming.records import Getters

        return Getters(self, self._neighbours)


def api_tools_of(engine: Engine) -> list[Any]:
    """For `Engine.feature`."""
    return []


def _is_an_outage(error: Exception) -> bool:
    """PEP 249 gives this name to a database that is down. Each driver and ORM has its own class."""
    return any(base.__name__ == "OperationalError" for base in type(error).__mro__)
