"""A span and a duration for each request, named as OpenTelemetry's conventions for MCP say.

A span's name and a metric's attributes must come from a small set. So a method, a tool or a prompt
is named there only if the server has it, and never as a client spelled it.
"""

import contextlib
import json
from time import perf_counter
from typing import Any

from opentelemetry import context, metrics, propagate, trace

from .. import Integration, Reply, Server, __version__
from ..engine.integration import Answer
from ..protocol import FILE_KEY, JSONObject, ProtocolError, clip, without_files, without_none
from ..supported import require

__all__ = ["install"]

require("opentelemetry-api")

_BUCKETS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300]
_CARRIED = ("traceparent", "tracestate", "baggage")
_NAME_ATTRIBUTES = {"tools/call": "gen_ai.tool.name", "prompts/get": "gen_ai.prompt.name"}
_NO_ERROR = (None, "ok", "asked", "queued")
# The conventions count none of these as an error of the server's.
_CALLERS_MISTAKES = (-32700, -32600, -32601, -32602, -32002)
_MAX_CONTENT = 16_384


def install(
    server: Server,
    *,
    record_content: bool = False,
    tracer_provider: trace.TracerProvider | None = None,
    meter_provider: metrics.MeterProvider | None = None,
) -> None:
    """Trace a server's requests and tasks, and measure `mcp.server.operation.duration`.

    With `record_content`, a tool's span also holds its arguments and its result. `tracer_provider`
    and `meter_provider` are the global ones by default.
    """
    tracer = trace.get_tracer("mcp_wsgi", __version__, tracer_provider)
    durations = metrics.get_meter("mcp_wsgi", __version__, meter_provider).create_histogram(
        "mcp.server.operation.duration",
        unit="s",
        description="How long the server took to answer an MCP request.",
        explicit_bucket_boundaries_advisory=_BUCKETS,
    )
    server.integrate(Tracing(server, tracer, durations, record_content))


class Tracing(Integration):
    """Encloses each request in a span. All are equal, so that a server has only one."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tracing)

    def __init__(
        self,
        server: Server,
        tracer: trace.Tracer,
        durations: metrics.Histogram,
        record_content: bool,
    ) -> None:
        self._engine = server.engine
        self._tracer, self._durations, self._record_content = tracer, durations, record_content

    def observe(self, message: JSONObject, answer: Answer) -> Reply | None:
        params = _object(message.get("params"))
        meta = _object(params.get("_meta"))
        is_listeners_visit = message.get("method") == "subscriptions/listen"
        if "id" not in message or is_listeners_visit:
            return answer(message)
        # The client's trace goes first. The span of the HTTP request is then only linked.
        ambient = trace.get_current_span().get_span_context()
        carrier = {key: meta[key] for key in _CARRIED if type(meta.get(key)) is str}
        parent = propagate.extract(carrier, context.get_current())
        has_moved = trace.get_current_span(parent).get_span_context() != ambient
        links = [trace.Link(ambient)] if has_moved and ambient.is_valid else []
        name, attributes = self._named(message.get("method"), params)  # For the sampler to see.
        token, started = context.attach(parent), perf_counter()
        try:
            with self._tracer.start_as_current_span(
                name, None, trace.SpanKind.SERVER, attributes, links, record_exception=False
            ) as span:
                reply = answer(_with_our_trace(message, params, meta))
                if reply is not None:
                    self._record(span, attributes, message, reply, perf_counter() - started)
                return reply
        finally:
            context.detach(token)

    def _named(self, method: Any, params: JSONObject) -> tuple[str, JSONObject]:
        """The span's name, and the attributes that are known before the request is served."""
        method = method if type(method) is str and method in self._engine.methods else "_OTHER"
        attributes = {"mcp.method.name": method}
        if method == "tools/call":
            attributes["gen_ai.operation.name"] = "execute_tool"
        with contextlib.suppress(ProtocolError):
            for target in (
                self._engine.targets(method, params) if method in _NAME_ATTRIBUTES else ()
            ):
                return f"{method} {target.key}", attributes | {_NAME_ATTRIBUTES[method]: target.key}
        return method, attributes

    def _record(
        self, span: trace.Span, known: JSONObject, message: JSONObject, reply: Reply, seconds: float
    ) -> None:
        params, method = _object(message.get("params")), reply.method
        shared = known | {"mcp.protocol.version": reply.protocol_version}
        is_known = reply.outcome not in (None, "unknown")
        if reply.error is not None:
            shared["rpc.response.status_code"] = str(reply.error.code)
            if reply.error.code not in _CALLERS_MISTAKES:
                shared["error.type"] = str(reply.error.code)
        elif reply.outcome not in _NO_ERROR:
            shared["error.type"] = "tool_error"
        if "error.type" in shared:  # With no description, which could quote an argument.
            span.set_status(trace.StatusCode.ERROR)
        span.set_attributes(
            without_none(**shared, **{"jsonrpc.request.id": clip(str(message["id"]))})
        )
        if is_known and method == "resources/read":
            uri = params["uri"] if self._record_content else params["uri"].partition("?")[0]
            span.set_attribute("mcp.resource.uri", uri)
        if self._record_content and method == "tools/call" and span.is_recording():
            arguments = reply.recorded_arguments or without_files(params.get("arguments"))
            span.set_attribute("gen_ai.tool.call.arguments", _as_text(arguments))
            if "error.type" not in shared and reply.error is None:
                result = json.loads(reply.body)["result"]
                content = result.get("structuredContent", _without_files(result.get("content")))
                span.set_attribute("gen_ai.tool.call.result", _as_text(content))
        self._durations.record(seconds, without_none(**shared))


def _without_files(content: Any) -> Any:
    """A file's blocks hold its bytes and its link. Only its name and size are recorded."""
    recorded = []
    for block in content or ():
        about = block.get("_meta", {}).get(FILE_KEY)
        if about is None:
            recorded.append(block)
        elif block["type"] == "text":
            recorded.append({"name": about["name"], "size": about["size"]})
    return recorded or content


def _with_our_trace(message: JSONObject, params: JSONObject, meta: JSONObject) -> JSONObject:
    """A task is stored with its call's `_meta`, and so its span will be a child of this one."""
    carrier: dict[str, str] = {}
    if message.get("method") == "tools/call" and params:
        propagate.inject(carrier)
    return message | {"params": params | {"_meta": meta | carrier}} if carrier else message


def _object(value: Any) -> JSONObject:
    return value if type(value) is dict else {}


def _as_text(value: Any) -> str:
    return clip(json.dumps(value), _MAX_CONTENT)
