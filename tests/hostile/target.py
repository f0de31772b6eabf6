"""A server with one of everything, and a valid message for each of its methods."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

from mcp_wsgi import Context, Param, Server
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from tests.support.messages import OLDEST, SECRET, VERSIONS, WITH_TASKS, request

CAPABLE = WITH_TASKS | {"elicitation": {}}


@dataclass
class Line:
    price: Decimal
    day: date | None = None
    weight: float = 0


def make_server(folder, hidden=False, **options):
    """With `hidden`, it also has a tool, a prompt and resources that need the scope `admin`."""
    tasks = Tasks(SQLiteTaskStore(f"{folder}/tasks.sqlite3"), lambda task_id: None)
    versions = [*VERSIONS, OLDEST]
    server = Server(
        "target", "1", versions=versions, secret=SECRET, tasks=tasks, page_size=2, **options
    )

    def order(lines: list[Line], note: Any = None, region: Annotated[str, Param(header="R")] = ""):
        return {"lines": lines, "note": note}

    def pick(size: Literal["s", "m"], ctx: Context, count: int = 1) -> str:
        ctx.progress(1)
        return f"{size} {count} {ctx.ask('line', 'Which?', Form)} {ctx.confirm('Sure?')}"

    for name, guard in [("open", {})] + [("kept", {"scopes": ["admin"], "private": True})] * hidden:
        server.tool(order, name=f"{name}_order", **guard)
        server.tool(pick, name=f"{name}_pick", **guard)
        server.tool(order, name=f"{name}_task", task=True, **guard)
        server.prompt(pick, name=f"{name}_pick", **guard)
        server.resource(f"a://{name}", name=name, **guard)(lambda: "text")
        server.resource(f"a://{name}/{{size}}/{{+count}}", **guard)(pick)
    return server


@dataclass
class Form:
    count: int


def valid_messages(version, name="open"):
    lines = {"lines": [{"price": "1.5", "day": "2026-01-31", "weight": 1}], "note": [1]}
    answers = {"inputResponses": {"line": {"action": "accept", "content": {"count": 1}}}}
    pick = {"name": f"{name}_pick", "arguments": {"size": "s", "count": "2"}, **answers}
    typed = {"argument": {"name": "size", "value": ""}, "context": {"arguments": {"a": "b"}}}
    listings = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"]
    template = {"type": "ref/resource", "uri": f"a://{name}/{{size}}/{{+count}}"}
    described = [
        ("initialize", {"protocolVersion": version, "capabilities": {}}),
        *((method, {"cursor": ""}) for method in [*listings, "ping", "server/discover"]),
        *(("tools/call", {"name": f"{name}_{n}", "arguments": lines}) for n in ("order", "task")),
        *((method, pick | {"requestState": None}) for method in ("tools/call", "prompts/get")),
        *(("resources/read", {"uri": uri}) for uri in (f"a://{name}", f"a://{name}/s/1")),
        ("completion/complete", {"ref": {"type": "ref/prompt", "name": f"{name}_pick"}, **typed}),
        ("completion/complete", {"ref": template, **typed}),
        *(
            (f"tasks/{verb}", {"taskId": "0" * 40, **answers})
            for verb in ("get", "update", "cancel")
        ),
    ]
    options = {"capabilities": CAPABLE, "meta": {"progressToken": 1}}
    return [request(method, params, version, **options) for method, params in described]
