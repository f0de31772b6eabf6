"""The fixtures that the official conformance suite asks for, on the public API alone."""

import os
import struct
import tempfile
import time
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from mcp_wsgi import (
    Audio,
    Context,
    EmbeddedResource,
    Image,
    Param,
    ProtocolError,
    Server,
    ToolError,
    WSGIApp,
)
from mcp_wsgi.schema import object_schema
from mcp_wsgi.subscriptions import Subscriptions
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks

DATA = Path(os.environ.get("DATA_DIR") or tempfile.gettempdir())

server = Server(
    "mcp-wsgi-conformance",
    "1.0.0",
    secret="for the conformance suite only, and public",
    tasks=Tasks(SQLiteTaskStore(DATA / "mcp-wsgi-conformance.sqlite3"), poll_interval=0.2),
    subscriptions=Subscriptions(),
)
app = WSGIApp(server, origins=["http://localhost:*", "http://127.0.0.1:*"])


def png_chunk(data):
    return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))


PIXEL = b"\x89PNG\r\n\x1a\n" + b"".join(
    map(
        png_chunk,
        [
            b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0),
            b"IDAT" + zlib.compress(b"\0\xff\0\0"),
            b"IEND",
        ],
    )
)
SILENCE = struct.pack(
    "<4sI8sIHHIIHH4sIH", b"RIFF", 38, b"WAVEfmt ", 16, 1, 1, 8000, 16000, 2, 16, b"data", 2, 0
)


def form(message, **types):
    schema = object_schema({k: {"type": v} for k, v in types.items()}, types, open=True)
    return {
        "method": "elicitation/create",
        "params": {"message": message, "requestedSchema": schema},
    }


def sampling(text):
    messages = [{"role": "user", "content": {"type": "text", "text": text}}]
    return {"method": "sampling/createMessage", "params": {"messages": messages, "maxTokens": 100}}


ROOTS = {"method": "roots/list"}


@dataclass
class Name:
    name: str


@dataclass
class Colour:
    color: str


@dataclass
class Okay:
    ok: bool


@dataclass
class Background:
    context: str


@server.tool
def test_simple_text():
    """Returns text."""
    return "This is a simple text response for testing."


@server.tool
def test_image_content():
    """Returns an image."""
    return Image(PIXEL, "image/png")


@server.tool
def test_audio_content():
    """Returns a sound."""
    return Audio(SILENCE, "audio/wav")


@server.tool
def test_embedded_resource():
    """Returns a resource."""
    return EmbeddedResource("test://embedded-resource", "An embedded resource.", "text/plain")


@server.tool
def test_multiple_content_types():
    """Returns text, an image and a resource."""
    return ["Three kinds of content:", test_image_content(), test_embedded_resource()]


@server.tool
def test_error_handling():
    """Always fails."""
    raise ToolError("This tool intentionally returns an error for testing")


@server.tool
def test_tool_with_progress(ctx: Context):
    """Reports progress three times."""
    for done in (0, 50, 100):
        ctx.progress(done, 100)
        time.sleep(0.05)
    return "Done."


@server.tool
def test_tool_with_logging(ctx: Context):
    """Logs three times, to a client that has asked for it."""
    for text in "Tool execution started", "Tool processing data", "Tool execution completed":
        ctx.log("info", text)
        time.sleep(0.05)
    return "Logged."


server.tool(test_tool_with_logging, name="test_logging_tool")


@server.tool
def test_trigger_tool_change():
    """Tells listeners to list the tools again."""
    server.announce("tools")


@server.tool
def test_trigger_prompt_change():
    """Tells listeners to list the prompts again."""
    server.announce("prompts")


@server.tool
def test_sampling(prompt: str, ctx: Context):
    """Asks the client's model."""
    return f"LLM response: {ctx.ask_all({'reply': sampling(prompt)})['reply']['content']['text']}"


@server.tool
def test_elicitation(message: str, ctx: Context):
    """Asks for a name and an address."""
    return (
        f"User response: {ctx.ask_all({'user': form(message, username='string', email='string')})}"
    )


@dataclass
class Defaults:
    name: str = "John Doe"
    age: int = 30
    score: float = 95.5
    status: Literal["active", "inactive", "pending"] = "active"
    verified: bool = True


@server.tool
def test_elicitation_sep1034_defaults(ctx: Context):
    """Asks with a default in each field."""
    return f"Elicitation completed: {ctx.ask('defaults', 'Check these.', Defaults)}"


@server.tool
def test_elicitation_sep1330_enums(ctx: Context):
    """Asks with each kind of choice."""
    plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
    fields = {
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }
    return f"Elicitation completed: {ctx.ask('enums', 'Choose.', object_schema(fields))}"


@server.tool
def test_header_parameter(region: Annotated[str, Param(header="Region")]):
    """Has an argument that clients repeat in a header."""
    return region


@server.tool(
    input_schema={
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {
            "address": {"$anchor": "addressDef"}
            | object_schema({"street": {"type": "string"}, "city": {"type": "string"}}, open=True)
        },
        **object_schema(
            {
                **{name: {"type": "string"} for name in ("name", "phone", "email")},
                "address": {"$ref": "#/$defs/address"},
                "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            }
        ),
        "allOf": [{"anyOf": [{"required": [name]} for name in ("phone", "email")]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
    }
)
def json_schema_2020_12_tool(**contact):
    """Has a hand-written schema."""
    return contact


@server.tool
def test_input_required_result_elicitation(ctx: Context):
    """Asks for a name."""
    answer = ctx.ask("user_name", "What is your name?", Name)
    return f"Hello, {answer.name if answer else 'stranger'}!"


@server.tool
def test_input_required_result_sampling(ctx: Context):
    """Asks the client's model."""
    return ctx.ask_all({"capital_question": sampling("What is the capital of France?")})


@server.tool
def test_input_required_result_list_roots(ctx: Context):
    """Asks for the client's roots."""
    return ctx.ask_all({"client_roots": ROOTS})


@server.tool
def test_input_required_result_request_state(ctx: Context):
    """Asks a question. State that does not verify never reaches a handler."""
    return f"state-ok: {ctx.ask('confirm', 'Please confirm', Okay)}"


@server.tool
def test_input_required_result_multiple_inputs(ctx: Context):
    """Asks three things at once."""
    name = form("What is your name?", name="string")
    return ctx.ask_all(
        {"user_name": name, "greeting": sampling("Say hello"), "client_roots": ROOTS}
    )


@server.tool
def test_input_required_result_multi_round(ctx: Context):
    """Asks two things in turn."""
    return [ctx.ask("step1", "Your name?", Name), ctx.ask("step2", "Your colour?", Colour)]


@server.tool
def test_input_required_result_capabilities(ctx: Context):
    """Asks only what the client can answer."""
    wanted = {"form": form("Name?", name="string"), "sampling": sampling("Hello"), "roots": ROOTS}
    return ctx.ask_all({kind: request for kind, request in wanted.items() if ctx.can_ask(kind)})


server.tool(
    test_input_required_result_request_state, name="test_input_required_result_tampered_state"
)
server.tool(test_input_required_result_sampling, name="test_missing_capability")
server.tool(test_input_required_result_elicitation, name="test_streaming_elicitation")


@server.resource("test://static-text")
def static_text():
    """Some text."""
    return "This is the content of the static text resource."


@server.resource("test://watched-resource")
def watched():
    """Can be subscribed to."""
    return "Watched."


@server.resource("test://static-binary", mime_type="image/png")
def static_binary():
    """An image."""
    return PIXEL


@server.resource("test://template/{id}/data")
def template_data(id: str):
    """Data for an id."""
    return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


@server.prompt
def test_simple_prompt():
    """Has no arguments."""
    return "This is a simple prompt for testing."


@server.prompt(complete={"arg1": lambda typed: [f"{typed}-one", f"{typed}-two"]})
def test_prompt_with_arguments(arg1: str, arg2: str):
    """Has two arguments."""
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


@server.prompt
def test_prompt_with_embedded_resource(resourceUri: str):
    """Embeds a resource."""
    return [EmbeddedResource(resourceUri, "Some content.", "text/plain"), "Read the above."]


@server.prompt
def test_prompt_with_image():
    """Holds an image."""
    return [Image(PIXEL, "image/png"), "Describe the above."]


@server.prompt
def test_input_required_result_prompt(ctx: Context):
    """Asks before it answers."""
    return f"Use this: {ctx.ask('user_context', 'What should the prompt use?', Background)}"


@server.tool
def greet(name: str):
    """Never runs as a task."""
    return f"Hello, {name}!"


@server.tool(task=True)
def slow_compute(ctx: Context, seconds: float = 0, label: str = ""):
    """Takes its time, and can be cancelled."""
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        ctx.check_cancelled()
        time.sleep(0.05)
    return f"Computed {label}."


@server.tool(task="required")
def failing_job():
    """Ends in a tool error."""
    raise ToolError("The job failed.")


@server.tool(task=True)
def protocol_error_job():
    """Ends in a protocol error."""
    raise ProtocolError(-32603, "The job broke.")


@server.tool(task=True)
def confirm_delete(ctx: Context, filename: str = "a file"):
    """Asks from inside a task."""
    return f"Deleted {filename}." if ctx.confirm(f"Delete {filename}?") else "Kept."


@server.tool(task=True)
def multi_input(ctx: Context):
    """Asks two things at once from inside a task."""
    return ctx.ask_all(
        {"name": form("Name?", name="string"), "sure": form("Sure?", confirm="boolean")}
    )


@server.tool(task="deferred")
def test_tool_with_task(ctx: Context):
    """Asks in the request, then goes on as a task."""
    greeting = test_input_required_result_elicitation(ctx)
    ctx.detach()
    return greeting


server.skills(Path(__file__).parents[2] / "examples" / "large_apis" / "skills")
