"""CPU time for one request, bytes in to bytes out. Each function yields the rows of a table."""

import json
from contextlib import ExitStack

import msgspec
import orjson
from anyio.from_thread import start_blocking_portal

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.openapi import include_openapi
from tests.support.apis import Site, document

from . import async_peers, floor, in_django, ours, released, workloads
from .drivers import asgi, microseconds, race, wsgi

ROUNDS = 100


def against_the_first(senders):
    first, *others = senders
    times = [
        race({name: (send, work) for name, send in senders.items()}, ROUNDS)
        for work in workloads.WORKS.values()
    ]
    yield ["", *workloads.WORKS]
    yield [first, *(microseconds(each[first]) for each in times)]
    for name in others:
        yield [name, *(f"{each[name] / each[first]:.2f}x" for each in times)]


def contenders():
    with start_blocking_portal() as portal, ExitStack() as stack:
        yield from against_the_first(
            {
                "The floor": wsgi(floor.app),
                "mcp-wsgi": wsgi(ours.app),
                "mcp-wsgi with public=True": wsgi(WSGIApp(ours.app.server, public=True)),
                f"mcp-wsgi {released.COMMIT}": wsgi(ours.make_app(library=released.library())),
                "mcp-wsgi with orjson": wsgi(ours.make_app(json_encoder=orjson.dumps)),
                "mcp-wsgi in Django": in_django.our_site(transaction=False),
                "django-mcpz": in_django.peer_site(transaction=False),
                "The official SDK": asgi(async_peers.sdk_app(), portal, stack),
                "fastmcp": asgi(async_peers.fastmcp_app(), portal, stack),
            }
        )


def inside_django():
    return against_the_first(
        {
            "django-mcpz": in_django.peer_site(transaction=False),
            "mcp-wsgi": in_django.our_site(transaction=False),
            "mcp-wsgi with orjson": in_django.our_site(False, json_encoder=orjson.dumps),
            "mcp-wsgi with msgspec": in_django.our_site(False, json_encoder=msgspec.json.encode),
            "django-mcpz with ATOMIC_REQUESTS": in_django.peer_site(transaction=True),
            "mcp-wsgi with its transaction": in_django.our_site(transaction=True),
        }
    )


def scale():
    usual = wsgi(ours.app)
    crowded = {count: wsgi(ours.make_app(count, page_size=50)) for count in (500, 5000)}
    pairs = {
        f"{name}, from 50 tools to {count:,}": ((usual, work), (send, work))
        for name, work in (("A call", workloads.ADD), ("A page of 50", workloads.LIST))
        for count, send in crowded.items()
    }
    orders = [(usual, workloads.order_of(count)) for count in (2000, 20_000)]
    pairs[f"From 2,000 lines to 20,000 ({len(orders[1][1].body):,} bytes)"] = orders
    for name, make in ("dicts", workloads.rows_of), ("typed rows", workloads.invoices_of):
        pairs[f"From 1,000 {name} to 10,000"] = [(usual, make(n)) for n in workloads.ROWS]
    pairs |= replies()
    yield ["", "Before", "After"]
    for name, pair in pairs.items():
        small, large = race(dict(enumerate(pair)), ROUNDS).values()
        yield [name, microseconds(small), f"{large / small:.2f}x"]


def replies():
    """What the bridge does to a large reply, for shapes that could be costly."""
    rows = [{"id": number, "name": "x" * 100} for number in range(1000)]
    deep = rows
    for _ in range(8):
        deep = {"inner": deep}

    def entry(reply, **arguments):
        site = Site(json.dumps(reply).encode())
        server = Server("benchmark", "1")
        include_openapi(server, document({"/x": {"get": {}}}), "* /*", app=site, name="it")
        call = {"name": "it", "arguments": arguments}
        work = workloads.request("tools/call", call, lambda result: not result["isError"])
        return wsgi(WSGIApp(server)), work

    names = ["id", *(f"name{number}" for number in range(1999))]
    return {
        "A reply that is cut, from flat to eight objects deep": (entry(rows), entry(deep)),
        "`return_fields` on 1,000 rows, from 1 name to 2,000": (
            entry(rows, return_fields=["id"]),
            entry(rows, return_fields=names),
        ),
    }
