"""Reads a request's body, and never more of it than the limit.

Under WSGI, reading past `Content-Length` may block for ever. A body with no length is therefore
read only if the server promises, with `wsgi.input_terminated`, that the input ends.
"""

from collections.abc import Callable

from ..auth.authenticator import Environ
from .responses import Refusal, refusal

# The bytes themselves, or a framework's way to read at most so many.
Body = bytes | Callable[[int], bytes] | None


def refuse_unless_json(media_type: str) -> None:
    if media_type.partition(";")[0].strip().lower() != "application/json":
        raise refusal(415, "unsupported media type", "The Content-Type must be application/json.")


def read_bytes(environ: Environ, body: Body, limit: int) -> bytes:
    if body is None or callable(body):
        declared = environ.get("CONTENT_LENGTH") or ""
        if declared.isdigit() and declared.isascii() and len(declared) < 19:
            wanted = int(declared)
            if wanted > limit:
                raise _too_large(limit)
        else:
            _refuse_unless_chunked(environ, declared, limit)
            wanted = limit + 1
        try:
            if body is not None:
                body = body(wanted)
            elif len(body := environ["wsgi.input"].read(wanted)) < wanted:
                body = _read_on(environ["wsgi.input"].read, body, wanted)
        except Exception:  # Each WSGI server has its own for a broken upload.
            raise refusal(400, "unreadable body", "The body could not be read.") from None
        if declared and len(body) < wanted:
            raise refusal(400, "short body", "The body is shorter than its Content-Length.")
    if len(body) > limit:
        raise _too_large(limit)
    return body


def _refuse_unless_chunked(environ: Environ, declared: str, limit: int) -> None:
    """For a request that has no usable length."""
    if declared.isdigit() and declared.isascii():
        raise _too_large(limit)
    if declared:
        raise refusal(400, "invalid length", "The Content-Length must be a whole number.")
    if not environ.get("wsgi.input_terminated"):
        raise refusal(411, "length required", "This server needs a Content-Length.")


def _read_on(read: Callable[[int], bytes], data: bytes, wanted: int) -> bytes:
    """A server may return less than was asked for before the input has ended."""
    gathered = bytearray(data)
    while data and len(gathered) < wanted:
        gathered += (data := read(wanted - len(gathered)))
    return bytes(gathered)


def _too_large(limit: int) -> Refusal:
    return refusal(413, "body too large", f"The body may have at most {limit} bytes.")
