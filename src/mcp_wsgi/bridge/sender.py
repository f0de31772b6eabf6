"""`Sender`: sends the site the requests of one call, as that call's caller.

Each request gets the call's origin, whether the call came by HTTP, runs as a task or has neither.
A crash in the site becomes the call's own, under an incident id. What a response means is left to
whoever asked for it.
"""

from typing import NamedTuple

from ..auth.authenticator import command_token
from ..engine import MAY_STAND, Call, Crash, MayStand, Settings
from ..forwarding import TOKEN_IS_GONE, Environ, of_the_site, origin_of, task_origin
from ..logs import log_failure
from ..protocol import ToolError
from .door import REPORT, Door
from .requests.request import Request
from .responses import SiteResponse, Unreadable

_AS_A_STRANGER = (
    "Nothing was done. This task runs where the caller's token is not at hand, and the API would "
    "answer it as it does a stranger, since its sign-in is optional. The site must not give this "
    "tool task=."
)


class Prepared(NamedTuple):
    """A request that the door has agreed to send."""

    request: Request
    environ: Environ


class Sender:
    """`subject` names the work in the log, as in "GET /books/{id}". It holds no caller's data."""

    def __init__(
        self, call: Call, door: Door, settings: Settings, subject: object, trusts_caller: bool
    ) -> None:
        self._call = call
        self._door = door
        self._settings = settings
        self._subject = subject
        self._trusts_caller = trusts_caller
        self._origin = self._find_origin()

    def _find_origin(self) -> Environ:
        channel = self._call.channel
        if channel.is_a_tasks:
            origin = task_origin.get()
        else:
            origin = self._door.taken_from(of_the_site(origin_of(channel.request)))
        if not origin:
            origin = self._door.usual_origin(channel.tenant)
        token = command_token.get()
        if token:
            return {"HTTP_AUTHORIZATION": f"Bearer {token}", **origin}
        return origin

    def prepare(self, request: Request) -> Prepared:
        """Raises for a request that must not be sent. Nothing has happened yet."""
        caller = self._call.identity
        environ = self._door.prepare(request, self._origin, caller, self._trusts_caller)
        lacks_token = environ.pop(TOKEN_IS_GONE, False)
        if lacks_token and request.sign_in_is_optional and not self._door.conveys_caller(environ):
            raise ToolError(_AS_A_STRANGER)
        return Prepared(request, environ)

    def send(self, prepared: Prepared) -> SiteResponse:
        """Raises `Crash` if the site raised, whether or not it then answered with a 500."""
        incidents: list[str] = []

        def report(error: BaseException) -> None:
            incidents.append(self._log(error))

        method = prepared.request.method
        try:
            response = self._door.send(prepared.environ | {REPORT: report}, self._settings)
        except Unreadable as error:
            raise MayStand(f"{error} {_may_stand(method)}".strip()) from None
        except Exception as error:
            if not incidents:
                report(error)
            raise crashed(incidents[0], method) from None
        if incidents and response.status == 500:
            raise crashed(incidents[0], method)
        return response

    def _log(self, error: BaseException) -> str:
        """The site reports its own crash. We only log it under an id that the client learns."""
        subject = f"the API's {self._subject}"
        # Given `pass_on`, the id is also noted on the exception, where the site's report shows it.
        return log_failure(subject, error, self._settings.log_tracebacks, pass_on=lambda _: None)


def _may_stand(method: str) -> str:
    return "" if method == "GET" else MAY_STAND


def crashed(incident: str, method: str, more: str = "") -> Crash:
    return Crash(incident, f"{more} {_may_stand(method)}".strip())
