"""Requests a second for `add(a, b)` through a real server, loaded by wrk."""

import contextlib
import io
import json
import re
import tempfile

from tests.support.processes import gunicorn, run, served
from tests.support.web import send

from .workloads import ADD

HERE = __package__
UVICORN = "uvicorn --port {port} --log-level error --factory "
SERVERS = {
    "The floor": lambda: gunicorn(f"{HERE}.floor:app", 1),
    "mcp-wsgi": lambda: gunicorn(f"{HERE}.ours:app", 1),
    "mcp-wsgi in Django": lambda: gunicorn(f"{HERE}.in_django:served('ours')", 1),
    "django-mcpz": lambda: gunicorn(f"{HERE}.in_django:served('peer')", 1),
    "The official SDK": lambda: served(f"{UVICORN}{HERE}.async_peers:sdk_app"),
    "fastmcp": lambda: served(f"{UVICORN}{HERE}.async_peers:fastmcp_app"),
}
HEADERS = ADD.headers | {"Content-Type": "application/json"}


def load(url, script):
    assert ADD.is_right(send(url, "POST", ADD.body, HEADERS).result)
    headers = [f"--header={name}: {value}" for name, value in HEADERS.items()]
    report = run("wrk", "-t1", "-c8", "-d3s", "--latency", "-s", script, *headers, url).stdout
    assert "Non-2xx" not in report, report
    rate, slowest = (
        re.search(rf"{label}\s+(\S+)", report)[1] for label in ("Requests/sec:", " 99%")
    )
    return float(rate), slowest


def throughput():
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))  # The servers' own logs.
        script = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".lua"))
        script.write(f'wrk.method = "POST"\nwrk.body = {json.dumps(ADD.body.decode())}\n')
        script.flush()
        urls = [stack.enter_context(start()) for start in SERVERS.values()]
        rounds = [[load(url, script.name) for url in urls] for _ in range(3)]
    best = dict(zip(SERVERS, map(max, zip(*rounds, strict=True)), strict=True))
    yield ["", "Requests a second", "Of the floor's", "p99"]
    for name, (rate, slowest) in best.items():
        yield [name, f"{rate:,.0f}", f"{rate / best['The floor'][0]:.2f}x", slowest]
