"""Progress as server-sent events, through the `write()` that `start_response` returns.

The usual ways to stream in WSGI are a generator or a helper thread. Both would run the handler
after the view has returned, outside its transaction and its request context. `write()` lets the
handler send from where it is.

Inside a framework the view never sees `start_response`, so `streaming` wraps the whole application
and leaves an `EventStream` in the environ. Once that has opened, the framework's own response is
discarded, and the result goes out as the last event.
"""

from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ..protocol import Fault, Reply
from .responses import SAFETY, Headers, Response

STREAM_KEY = "mcp_wsgi.stream"

STREAM_HEADERS = (("Content-Type", "text/event-stream"), ("X-Accel-Buffering", "no"), *SAFETY)


class EventStream:
    """A response that turns into a stream when the first event is sent, and not before."""

    is_open = False
    has_gone = False
    _write: Callable[[bytes], object] | None = None
    # What `WSGIApp` answered in the end, and to which id.
    response: Response | None = None
    request_id: bytes | None = None

    def __init__(self, start_response: StartResponse | None) -> None:
        self.start_response = start_response

    def write(self, events: bytes, cors: Headers) -> bool:
        """Returns whether they were sent."""
        if not self.is_open and self.start_response is not None:
            self._write = self.start_response("200 OK", [*STREAM_HEADERS, *cors])
            self.is_open = True
        if self._write is None or self.has_gone:  # Some servers and middleware return no `write`.
            return False
        try:
            self._write(events)
        except Exception:  # Each WSGI server has its own exception for a client that has gone.
            self.has_gone = True
        return not self.has_gone

    def finish(self, body: bytes) -> Iterable[bytes]:
        """End with the reply, which is a message or an event that has been made already."""
        last = body if body.endswith(b"\n\n") else event(body)
        if self._write is None:
            return [last]
        # Written too, because a server that is handed one chunk may take it for the whole body.
        self.write(last, [])
        return iter(())


def event(message: bytes) -> bytes:
    return b"event: message\ndata: %b\n\n" % message


def streaming(application: WSGIApplication) -> WSGIApplication:
    """Wrap a framework's WSGI application, so that its MCP view can stream progress and logs.

    The result is sent once the application has returned, and so after any commit.
    """

    def wrapped(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if STREAM_KEY in environ:  # It is wrapped twice, and the outer one will do.
            return application(environ, start_response)
        stream = environ[STREAM_KEY] = EventStream(start_response)
        statuses: list[str] = []

        def start(status: str, *rest: Any, **named: Any) -> Callable[[bytes], object]:
            if not stream.is_open:
                return start_response(status, *rest, **named)
            statuses.append(status)
            return lambda _: None

        body = application(environ, start)
        stream.start_response = None  # Too late now for a stream to open.
        if not stream.is_open:
            return body
        if hasattr(body, "close"):
            body.close()
        answer = stream.response
        if answer is not None and statuses and statuses[-1].startswith(str(answer.status)):
            return stream.finish(answer.body)
        # Something outside the view failed, such as the commit.
        failure = Fault.INTERNAL.error("Internal error.")
        return stream.finish(Reply.failure(failure, stream.request_id).body)

    return wrapped
