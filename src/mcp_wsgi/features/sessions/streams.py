"""What the two kinds of stream, waiting calls and listeners, hand to a transport."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...logs import log_failure
from ...protocol import INTERNAL_ERROR, Fault, ProtocolError


class Due(NamedTuple):
    """The messages that are due on a stream, and how to go on with it."""

    messages: list[bytes]
    # What to ask about next. HTTP sends it as the id of an event.
    cursor: str
    # How many seconds to wait before asking.
    retry: float
    # Whether nothing more will come. To ask again all the same repeats the last messages.
    is_over: bool = False
    # Whether this is a listener's, which a transport may stay connected for.
    is_listener: bool = False


@contextmanager
def store_may_fail() -> Iterator[None]:
    """Turns a failure of the store into an error that tells the client to try again."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ProtocolError) and (error.code != INTERNAL_ERROR or error.fault):
            raise  # It was written for the client.
        # A store's own message may hold its address and password. One of ours, which names a
        # format that is too new, does not.
        log_failure("the store", error, with_traceback=isinstance(error, ProtocolError))
        raise Fault.STORE_UNAVAILABLE.error("The server cannot reach its store just now.") from None


def joined(parts: list[Due]) -> Due:
    """Several streams as one, which goes on until the last of them is over."""
    going = [part for part in parts if not part.is_over]
    # Once all are over, the cursor still names them, so that their last messages can be repeated.
    cursor = ",".join(part.cursor for part in going or parts)
    messages = [message for part in parts for message in part.messages]
    retry = min(part.retry for part in parts)
    return Due(messages, cursor, retry, is_over=not going, is_listener=parts[0].is_listener)
