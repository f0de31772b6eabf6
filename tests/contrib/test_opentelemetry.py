"""Tracing, with the real SDK."""

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import Decision, StaticSampler
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as gen_ai
from opentelemetry.semconv._incubating.attributes import mcp_attributes as names
from opentelemetry.semconv._incubating.metrics import mcp_metrics

from mcp_wsgi import ProtocolError, Server, ToolError
from mcp_wsgi.contrib.opentelemetry import install
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from tests.support.files import add_reverse
from tests.support.messages import MODERN, WITH_TASKS, call, request

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
CONTINUED = {"traceparent": f"00-{TRACE}-{PARENT}-01"}


class Traced:
    def __init__(self, folder, sampler=None, **options):
        self.server = Server("shop", "1", tasks=Tasks(SQLiteTaskStore(folder / "db"), bool))
        self.exporter, self.metrics, provider = (
            InMemorySpanExporter(),
            InMemoryMetricReader(),
            TracerProvider(sampler),
        )
        provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.tracer, meters = provider.get_tracer("app"), MeterProvider([self.metrics])
        install(self.server, tracer_provider=provider, meter_provider=meters, **options)
        self.server.resource("a://b{?word}", name="b")(lambda word="": word)

        @self.server.tool(task=True)
        def echo(word: str) -> str:
            with self.tracer.start_as_current_span(
                "inner", record_exception=False, set_status_on_exception=False
            ):
                if word != "hunter2":
                    raise ProtocolError(5, word) if word == "protocol" else ToolError(word)
            return word

    def spans(self, *messages):
        self.replies = [self.server.handle(message) for message in messages]
        return self.exporter.get_finished_spans()


@pytest.fixture
def traced(tmp_path):
    return Traced(tmp_path)


def test_a_call_has_a_span_and_a_duration_as_the_conventions_name_them(traced):
    with traced.tracer.start_as_current_span("POST /mcp") as web:
        inner, span = traced.spans(call("echo", {"word": "hunter2"}, meta=CONTINUED))
    shared = {
        names.MCP_METHOD_NAME: "tools/call",
        names.MCP_PROTOCOL_VERSION: MODERN,
        gen_ai.GEN_AI_TOOL_NAME: "echo",
        gen_ai.GEN_AI_OPERATION_NAME: "execute_tool",
    }
    assert (span.name, span.kind.name) == ("tools/call echo", "SERVER")
    assert dict(span.attributes) == shared | {"jsonrpc.request.id": "1"}
    assert (span.context.trace_id, span.parent.span_id) == (int(TRACE, 16), int(PARENT, 16))
    assert inner.parent == span.context and span.links[0].context == web.get_span_context()
    [metric] = traced.metrics.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    assert (metric.name, metric.unit) == (mcp_metrics.MCP_SERVER_OPERATION_DURATION, "s")
    assert [(point.count, point.attributes) for point in metric.data.data_points] == [(1, shared)]


@pytest.mark.parametrize(
    ("message", "name", "error"),
    [
        (call("echo", {"word": "hunter3"}), "tools/call echo", "tool_error"),
        (call("hunter3"), "tools/call", None),
        (request("hunter3"), "_OTHER", None),
        (request("resources/read", {"uri": "a://b?word=hunter3"}), "resources/read", None),
    ],
)
def test_nothing_that_a_client_wrote_is_recorded(traced, message, name, error):
    span = traced.spans(message)[-1]
    assert (span.name, span.attributes.get("error.type")) == (name, error)
    assert span.status.is_ok == (error is None) and "hunter3" not in span.to_json()


def test_arguments_and_results_are_recorded_if_asked(tmp_path):
    span = Traced(tmp_path, record_content=True).spans(call("echo", {"word": "hunter2"}))[-1]
    assert span.attributes[gen_ai.GEN_AI_TOOL_CALL_ARGUMENTS] == '{"word": "hunter2"}'
    assert "hunter2" in span.attributes[gen_ai.GEN_AI_TOOL_CALL_RESULT]


def test_a_span_holds_no_files_bytes(tmp_path):
    traced = Traced(tmp_path, record_content=True)
    add_reverse(traced.server)
    [span] = traced.spans(call("reverse", {"file": {"name": "a.txt", "text": "hunter2"}}))
    recorded = str(dict(span.attributes))
    assert "a.txt" in recorded and "hunter2" not in recorded and "2retnuh" not in recorded


@pytest.mark.parametrize(("word", "status"), [("hunter2", "completed"), ("protocol", "failed")])
@pytest.mark.parametrize("meta", [{}, CONTINUED])
def test_the_trace_goes_on_in_a_task(traced, meta, word, status):
    [started] = traced.spans(call("echo", {"word": word}, meta=meta, capabilities=WITH_TASKS))
    task = {"taskId": traced.replies[0]["result"]["taskId"]}
    traced.server.run_task(task["taskId"])
    _, inner, ran, _ = traced.spans(request("tasks/get", task, capabilities=WITH_TASKS))
    assert (ran.name, ran.parent.span_id) == ("tools/call echo", started.context.span_id)
    assert inner.context.trace_id == started.context.trace_id
    assert traced.replies[0]["result"]["status"] == status


@pytest.mark.parametrize(("message", "code"), [(call("no"), "-32602"), (request("no"), "-32601")])
def test_a_callers_mistake_has_a_status_code_and_is_no_error(traced, message, code):
    [span] = traced.spans(message)
    assert span.attributes["rpc.response.status_code"] == code and span.status.is_unset


def test_a_sampler_sees_the_method(tmp_path):
    seen = []

    class Recording(StaticSampler):
        def should_sample(self, parent, trace_id, name, kind, attributes, *rest, **more):
            seen.append((name, dict(attributes or {}).get(names.MCP_METHOD_NAME)))
            return super().should_sample(parent, trace_id, name, kind, attributes, *rest, **more)

    Traced(tmp_path, Recording(Decision.RECORD_AND_SAMPLE)).spans(request("tools/list"))
    assert seen == [("tools/list", "tools/list")]
