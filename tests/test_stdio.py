import json
import subprocess
import sys

from tests.support.messages import OLDER, call, request
from tests.support.processes import python

PROGRAM = """
import os, subprocess, sys, time
from mcp_wsgi import Context, Server
from mcp_wsgi.stdio import serve_stdio

server = Server("test", "1")

@server.tool
def noisy(ctx: Context) -> str:
    print("print")
    os.write(1, b"descriptor")
    subprocess.run(["sh", "-c", "echo child; cat"])
    return "é " + ctx.protocol_version

@server.tool
def slow(ctx: Context) -> None:
    ctx.progress(0)
    for _ in range(3000):
        ctx.check_cancelled()
        time.sleep(0.01)

serve_stdio(server)
"""


def lines(*messages):
    return "".join((m if type(m) is str else json.dumps(m)) + "\r\n" for m in messages)


def replies_to(*messages):
    return [
        json.loads(line)
        for line in python("-c", PROGRAM, input=lines(*messages)).stdout.splitlines()
    ]


def test_both_eras_share_a_stream_that_nothing_else_can_write_to():
    handshake = request("initialize", {"protocolVersion": OLDER[1]}, None)
    initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    _, *replies = replies_to(handshake, initialized, call("noisy", version=None), "", call("noisy"))
    assert [r["result"]["content"][0]["text"] for r in replies] == ["é 2025-06-18", "é 2026-07-28"]


def test_a_bad_line_is_answered_and_the_next_is_served():
    fits = json.dumps(request("server/discover")).ljust(2**20)
    replies = replies_to("{", fits + " ", "x" * 20_000_000, fits)
    assert [reply.get("error", {}).get("code") for reply in replies] == [
        -32700,
        -32600,
        -32600,
        None,
    ]


def test_a_cancelled_call_stops_and_gets_no_reply():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], **pipes) as process:
        process.stdin.write(lines(call("slow", id="a", meta={"progressToken": 1})))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["method"] == "notifications/progress"
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled"}
        cancels = [cancel | {"params": {"requestId": each}} for each in ("unknown", "a")]
        output, _ = process.communicate(lines(*cancels, request("server/discover", id="b")), 20)
    assert json.loads(output)["id"] == "b"


def test_a_request_before_the_handshake_is_served_as_the_oldest_revision():
    pong, served = replies_to(request("ping", version=None), call("noisy", version=None))
    assert (pong["result"], served["result"]["content"][0]["text"]) == ({}, "é 2025-03-26")
