"""Something that a client can call: a tool, a prompt, a resource or a completion."""

from collections.abc import Iterable
from typing import Any

from ..protocol.errors import INTERNAL_ERROR, INVALID_PARAMS, ProtocolError, ToolError
from ..protocol.revisions import Revision
from ..protocol.wire import JSONObject
from ..schema.arguments import Arguments
from .handler import Handler
from .identity import scope_set
from .rate_limit import Limiter
from .request import Request


class Crash(ToolError):
    """Stands in for an unexpected exception, whose own text must not leave the server."""


class Target:
    kind = ""
    limiter: Limiter | None = None
    arguments: Arguments
    described: JSONObject

    def __init__(self, key: str, handler: Handler, scopes: Iterable[str], private: bool) -> None:
        self.key = key
        self.handler = handler
        self.scopes = scope_set(scopes)
        self.private = private

    def describe(self, revision: Revision) -> JSONObject:
        """The entry in a listing."""
        return revision.trim(self.described)

    def render(self, value: Any, request: Request) -> str:
        """The members of the result, from what the handler returned."""
        raise NotImplementedError

    def render_failure(self, error: ToolError, request: Request) -> str | ProtocolError:
        """Only a tool has a result that can carry an error."""
        code = INTERNAL_ERROR if isinstance(error, Crash) else INVALID_PARAMS
        return ProtocolError(code, str(error))
