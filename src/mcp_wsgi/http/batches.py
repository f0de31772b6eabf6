"""JSON-RPC batches from older clients. Whatever refuses a batch does so before any of it runs."""

from typing import Any

from ..core.calls import insufficient_scope
from ..core.identity import NO_SCOPES
from ..core.parts import Parts
from ..protocol.errors import Fault
from ..protocol.revisions import LATEST, named_version
from .channel import HTTPChannel
from .gate import Gate


def answer_batch(
    messages: list[Any], channel: HTTPChannel, parts: Parts, gate: Gate, max_batch: int
) -> str | None:
    if (
        LATEST.version in (channel.version, *map(named_version, messages[:max_batch]))
        or not max_batch
    ):
        raise Fault.MALFORMED_REQUEST.error("Batches are not accepted. Send one message at a time.")
    if not 0 < len(messages) <= max_batch:
        raise Fault.MALFORMED_REQUEST.error(f"A batch must hold 1 to {max_batch} messages.")
    parts.dispatcher.negotiator.choose("", {}, {}, channel.version)
    if len(messages) > 1:
        gate.count(channel, len(messages) - 1)  # Admission has counted the first.
    if parts.listing.step_up:
        scopes = [parts.scopes_for(message, channel.identity) for message in messages]
        denied = [m for m, (_, missing) in zip(messages, scopes, strict=True) if missing]
        for message in denied:
            parts.dispatcher.answer(message, channel)  # Refused there, and so audited.
        if denied:
            raise insufficient_scope(NO_SCOPES.union(*(needed for needed, _ in scopes)))
    channel.stream = None
    replies = []
    for message in messages:
        reply = parts.dispatcher.answer(message, channel)
        if reply is not None:
            replies.append(reply.text)
    return f"[{','.join(replies)}]" if replies else None
