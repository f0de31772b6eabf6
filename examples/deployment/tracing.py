"""Prints a line for each span. Your own exporter goes where `Printer` is."""

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider

from mcp_wsgi import Server, ToolError
from mcp_wsgi.contrib import opentelemetry
from mcp_wsgi.testing import Client


class Printer(SpanProcessor):
    def on_end(self, span: ReadableSpan) -> None:
        print(span.name, span.status.status_code.name)


provider = TracerProvider()
provider.add_span_processor(Printer())
trace.set_tracer_provider(provider)

server = Server("calculator", "1.0.0")
opentelemetry.install(server)


@server.tool(read_only=True)
def divide(a: float, b: float) -> float:
    """Divide a by b."""
    if b == 0:
        raise ToolError("b cannot be 0.")
    return a / b


if __name__ == "__main__":
    for divisor in 2, 0:
        Client(server).call_tool("divide", a=1, b=divisor)
