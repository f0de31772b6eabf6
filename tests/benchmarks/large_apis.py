"""Large APIs, beside fastmcp: whether a search finds the operation, and what starting costs.

`MCP_WSGI_TEST_APPS` names a folder outside the project. The documents are fetched into it.
RestBench is read from a clone of github.com/Yifan-Song793/RestGPT there, whose authors labelled it.
"""

import asyncio
import json
import logging
import os
import re
from pathlib import Path

from mcp_wsgi import Server
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.real_apps import documents
from tests.support.processes import python

from . import queries

METHODS = ("get", "post", "put", "patch", "delete")


def folder():
    return Path(os.environ["MCP_WSGI_TEST_APPS"])


def shape(operation):
    return re.sub(r"\{[^}]*\}", "{}", " ".join(operation.split()))


def our_search(document):
    server = Server("api", "1")
    include_openapi(server, document, "* /*", app=print, defer_loading=True)
    client = Client(server)

    def search(query):
        found = client.call_tool("search_tools", query=query).structured["tools"]
        return [shape(re.search(r"\(([A-Z]+ /\S*)\)$", each["description"])[1]) for each in found]

    return search


def their_search(document):
    import fastmcp
    from fastmcp.server.transforms.search import BM25SearchTransform

    logging.disable(logging.WARNING)
    routes = {}

    def note(route, tool):
        routes[tool.name] = shape(f"{route.method} {route.path}")

    server = fastmcp.FastMCP.from_openapi(document | SERVERS, mcp_component_fn=note)
    server.add_transform(BM25SearchTransform(max_results=5))

    def search(query):
        result = asyncio.run(server.call_tool("search_tools", {"query": query}))
        found = json.loads(result.content[0].text) if result.content else []
        return [routes[each["name"]] for each in found]

    return search


SERVERS = {"servers": [{"url": "http://127.0.0.1:9"}]}


def finding():
    yield ["", "Requests", "mcp-wsgi", "fastmcp"]
    recalls = [[], []]
    for name in "tmdb", "spotify":
        document = json.loads((folder() / f"RestGPT/specs/{name}_oas.json").read_bytes())
        cases = json.loads((folder() / f"RestGPT/datasets/{name}.json").read_bytes())
        for shares, make in zip(recalls, (our_search, their_search), strict=True):
            search = make(document)
            for case in cases:
                wanted = set(map(shape, case["solution"]))
                shares.append(len(wanted & set(search(case["query"]))) / len(wanted))
    yield ["RestBench", f"{len(recalls[0])}", *(f"{sum(r) / len(r):.2f}" for r in recalls)]
    for name in queries.QUERIES:
        document, cases = documents.load(folder(), name), queries.of(name)
        searches = [our_search(document), their_search(document)]
        hits = [
            sum(not {*wanted}.isdisjoint(f(query)) for query, wanted in cases) for f in searches
        ]
        yield [name, f"{len(cases)}", *(f"{each / len(cases):.2f}" for each in hits)]


START = """
import json, re, sys, time
document = json.load(open(sys.argv[1], "rb"))
arguments = {"name": NAME, "arguments": {"owner": "a", "repo": "b", "pull_number": 1}}
%s
assert NAME in found and "closed" in called, (found, called)
print(time.process_time(), re.search("VmRSS:(.*)kB", open("/proc/self/status").read())[1])
"""
STARTS = {
    "": 'NAME = found = called = "closed"',
    "mcp-wsgi": """NAME = "pulls_get"
from mcp_wsgi import Server
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
def site(environ, start_response):
    start_response("200 OK", [("Content-Type", "application/json")])
    return [b'{"state": "closed"}']
server = Server("api", "1")
include_openapi(server, document, "* /*", app=site, defer_loading=True)
found = Client(server).call_tool("search_tools", query="get a pull request").text
called = Client(server).call_tool("call_read_tool", arguments).text""",
    "fastmcp": """NAME = "pullsget"
import asyncio, fastmcp, httpx
from fastmcp.server.transforms.search import BM25SearchTransform
site = httpx.MockTransport(lambda request: httpx.Response(200, json={"state": "closed"}))
client = httpx.AsyncClient(transport=site, base_url="http://127.0.0.1")
server = fastmcp.FastMCP.from_openapi(document, client, validate_output=False)
server.add_transform(BM25SearchTransform())
found = str(asyncio.run(server.call_tool("search_tools", {"query": "pullsget"})))
called = str(asyncio.run(server.call_tool("call_tool", arguments)))""",
}


def starting():
    path, best = documents.path_of(folder(), "GitHub"), {}
    for name, program in STARTS.items():
        first, _, rest = program.partition("\n")
        text, env = first + START % rest, {"PYTHONDONTWRITEBYTECODE": ""}
        runs = [python("-c", text, path, env=env).stdout.split() for _ in range(3)]
        best[name] = [min(map(float, figures)) for figures in zip(*runs, strict=True)]
    loading = best.pop("")  # Both start from the document as a dict.
    best = {
        name: [a - b for a, b in zip(each, loading, strict=True)] for name, each in best.items()
    }
    yield ["", "CPU", "Of fastmcp's", "Memory", "Of fastmcp's"]
    for name, (seconds, size) in best.items():
        shares = [
            f"{ours / theirs:.2f}x"
            for ours, theirs in zip(best[name], best["fastmcp"], strict=True)
        ]
        yield [name, f"{seconds:.2f} s", shares[0], f"{size / 1e3:.0f} MB", shares[1]]
