"""A stand-in for the model, and for the user's browser. It speaks three vendors' APIs.

It does the jobs in turn, and decides each step from the last tool result alone, as a model
that follows instructions would.
"""

import base64
import json
import re
import time
from urllib.parse import urlencode

from tests.support.web import send

JOBS = [
    ("add", {"a": 2, "b": 3}, "The sum is 5."),
    ("delete_order", {"id": 7}, "Deleted order 7."),
    ("export", {"seconds": 3}, "The report is ready."),
    ("shout", {"letter": {"name": "letter.txt"}}, "loud-letter.txt"),
    ("search_tools", {"query": "void an invoice", "limit": 1}, "void_invoice"),
    ("call_read_tool", {"name": "get_invoice", "arguments": {"id": 7}}, "payable at /invoices/7"),
    ("call_write_tool", {"name": "void_invoice", "arguments": {"id": 7}}, "voided at /invoices/7"),
]
MAX_STEPS = 25
LETTER = b"Dear Ann, " * 50_000


class Model:
    def __init__(self, site, token, jobs=JOBS):
        self._site, self._token, self._jobs = site, token, jobs
        self._job, self.heard, self.used_the_page = -1, [], False
        self.has_the_file = False

    def step(self, result):
        """The next tool and its arguments. `None` when there is no more to do."""
        self.heard.append(result)
        if len(self.heard) > MAX_STEPS:
            return None
        file = re.search(rf"{re.escape(self._site)}/mcp\?file=[\w.-]+", result)
        if file and "loud-" not in result:
            send(file[0], "PUT", LETTER, {})
            return "shout", {"letter": {"upload": file[0]}}
        if file:
            self.has_the_file = send(file[0], "GET", b"", {}).body == LETTER.upper()
        if link := re.search(rf"{re.escape(self._site)}/approve/\w+", result):
            self._approve(link[0])
        elif task := re.search(r"call task_result with task_id\W+(\w{40})", result):
            time.sleep(1)
            return "task_result", {"task_id": task[1]}
        else:
            self._job += 1
        return self._jobs[self._job][:2] if self._job < len(self._jobs) else None

    def _approve(self, link):
        self.used_the_page = True
        headers = {
            "Authorization": "Basic " + base64.b64encode(f":{self._token}".encode()).decode()
        }
        token = re.search(rb'name="token" value="(\w+)"', send(link, "GET", b"", headers).body)[1]
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        send(link, "POST", urlencode({"token": token, "decision": "approve"}).encode(), headers)

    def __call__(self, environ, start_response):
        path = environ["PATH_INFO"]
        asked = json.loads(
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0)) or "{}"
        )
        if path == "/step":
            kind, reply = "application/json", json.dumps(self.step(asked))
        elif speak := next((f for ending, f in APIS.items() if path.endswith(ending)), None):
            kind, reply = (
                "text/event-stream",
                "".join(map(as_event, speak(asked, self._step_among))),
            )
        else:
            start_response("404 Not Found", [("Content-Type", "application/json")])
            return [b"{}"]
        start_response("200 OK", [("Content-Type", kind)])
        return [reply.encode()]

    def _step_among(self, names, results):
        """A client renames the tools, and also asks its model other things, with none of ours."""
        if not any(name.endswith(("delete_order", "who_am_i")) for name in names):
            return None
        step = self.step(json.dumps(results[-1]) if results else "")
        return step and (next(name for name in names if name.endswith(step[0])), step[1])


def as_event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def anthropic(asked, step):
    blocks = [b for m in asked["messages"] if type(m["content"]) is list for b in m["content"]]
    results = [block for block in blocks if block["type"] == "tool_result"]
    names = [tool["name"] for tool in asked.get("tools", ())]
    call = step(names, results)
    # Claude Code names MCP tools in the prompt, and has the model load those that it wants.
    deferred = sorted(set(re.findall(r"mcp__shop__\w+", json.dumps(asked))) - set(names))
    if "ToolSearch" in names and deferred and not results:
        call = "ToolSearch", {"query": f"select:{','.join(deferred)}", "max_results": 9}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(results)}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": message | {"model": asked["model"], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def openai(asked, step):
    spaces = {
        tool["name"]: group["name"] if "tools" in group else None
        for group in asked.get("tools", ())
        for tool in group.get("tools", [group])
        if "name" in tool
    }
    results = [item for item in asked["input"] if item.get("type") == "function_call_output"]
    item = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "Done."}],
    }
    if call := step(list(spaces), results):
        item = {"type": "function_call", "call_id": f"call_{len(results)}", "name": call[0]}
        item |= {"arguments": json.dumps(call[1]), "namespace": spaces[call[0]]}
    yield {"type": "response.created", "response": {"id": "r"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "r"}}


def gemini(asked, step):
    names = [
        f["name"] for tool in asked.get("tools", ()) for f in tool.get("functionDeclarations", ())
    ]
    parts = [part for content in asked["contents"] for part in content["parts"]]
    call = step(names, [part for part in parts if "functionResponse" in part])
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


APIS = {"/v1/messages": anthropic, "/responses": openai, ":streamGenerateContent": gemini}
