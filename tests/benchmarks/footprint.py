"""What it costs to start, and whether memory grows. Linux only, for the resident size."""

import gc
import random
import re
import sys
from pathlib import Path

from mcp_wsgi import Identity, RateLimit, Server, WSGIApp
from tests.support.processes import python

from . import drivers, workloads

STARTS = {
    "The official SDK": "from mcp.server.mcpserver import MCPServer; MCPServer('a').tool()(add)",
    "fastmcp": "from fastmcp import FastMCP; FastMCP('a').tool(add)",
    "mcp-wsgi": "import mcp_wsgi as m; s = m.Server('a', '1'); s.tool(add); m.WSGIApp(s)",
}
WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # As in any installation.
TIMED = """
import time
def add(a: int, b: int) -> int: ...
started = time.perf_counter()
{}
print(time.perf_counter() - started, open("/proc/self/status").read())
"""


def resident_megabytes(status):
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024 / 1e6


def start_up():
    best = dict.fromkeys(STARTS, (float("inf"), 0))
    for _ in range(15):
        for name, statement in STARTS.items():
            done = python("-c", TIMED.format(statement), env=WITH_BYTECODE)
            seconds, status = done.stdout.split(" ", 1)
            best[name] = min(best[name], (float(seconds), resident_megabytes(status)))
    yield ["", "Import and register a tool", "Of the SDK's", "Resident"]
    for name, (seconds, megabytes) in best.items():
        share = seconds / best["The official SDK"][0]
        yield [name, f"{seconds * 1000:,.0f} ms", f"{share:.2f}x", f"{megabytes:.1f} MB"]


def memory():
    server, generator = Server("benchmark", "1"), random.Random(1)
    for index, (name, function) in enumerate(workloads.tools().items()):
        server.tool(function, name=name, scopes=[] if name == "add" else [f"s{index % 20}"])

    def somebody_new(token):
        scopes = [f"s{number}" for number in generator.sample(range(40), 10)]
        return Identity(generator.randbytes(16).hex(), scopes=scopes)

    send = drivers.wsgi(WSGIApp(server, authenticator=somebody_new, rate_limit=RateLimit(10)))
    yield ["Requests", "Live objects", "Resident"]
    first = None
    for done in range(40_000, 200_001, 40_000):
        for work in workloads.ADD, workloads.LIST:
            signed = work._replace(headers=work.headers | {"Authorization": "Bearer token"})
            assert b'"result"' in send(signed, 20_000)
        gc.collect()
        now = sys.getallocatedblocks(), resident_megabytes(Path("/proc/self/status").read_text())
        first = first or now
        yield [f"{done:,}", *(f"{a / b:.3f}x" for a, b in zip(now, first, strict=True))]
