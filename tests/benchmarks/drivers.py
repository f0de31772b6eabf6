"""Sends a request to a WSGI or ASGI application with no socket, and times that in CPU seconds."""

import asyncio
import io
import json
import random
import statistics
import time
from operator import truediv
from wsgiref.util import setup_testing_defaults


def microseconds(seconds):
    return f"{seconds * 1e6:,.{int(seconds < 1e-4)}f} µs"


def against_the_first(seconds, name):
    """Of a race's times: the first in microseconds, and any other as a ratio."""
    first = next(iter(seconds))
    return (
        microseconds(seconds[name]) if name == first else f"{seconds[name] / seconds[first]:.2f}x"
    )


def environ_for(work, path, method):
    environ = {f"HTTP_{k.upper().replace('-', '_')}": v for k, v in work.headers.items()}
    environ |= {"REQUEST_METHOD": method, "SCRIPT_NAME": "", "PATH_INFO": path}
    environ |= {"CONTENT_TYPE": "application/json", "CONTENT_LENGTH": str(len(work.body))}
    setup_testing_defaults(environ)
    return environ


def ignore(status, headers):
    pass


def wsgi(app, path="/mcp", method="POST"):
    def send(work, times):
        environ, body = environ_for(work, path, method), work.body
        for _ in range(times):
            environ["wsgi.input"] = io.BytesIO(body)
            output = app(environ, ignore)
            reply = b"".join(output)
            if hasattr(output, "close"):
                output.close()
        return reply

    return send


def asgi(app, portal, stack):
    """`portal` runs the event loop, and `stack` ends the application's lifespan."""
    stack.enter_context(portal.wrap_async_context_manager(app.router.lifespan_context(app)))

    async def once(scope, body):
        chunks, pending = [], [{"type": "http.request", "body": body}]

        async def receive():
            return pending.pop() if pending else await asyncio.Future()

        async def collect(event):
            chunks.append(event.get("body", b""))

        await app(dict(scope), receive, collect)
        return b"".join(chunks)

    async def send(work, times):
        sent = {**work.headers, "Content-Type": "application/json"}
        headers = [(name.lower().encode(), value.encode()) for name, value in sent.items()]
        scope = {"type": "http", "method": "POST", "path": "/mcp", "query_string": b""}
        scope |= {"headers": headers, "scheme": "http", "server": ("127.0.0.1", 8000)}
        for _ in range(times):
            reply = await once(scope, work.body)
        return reply

    return lambda work, times: portal.call(send, work, times)


def measure(send, work, times):
    started = time.process_time()
    reply = send(work, times)
    spent = time.process_time() - started
    if not work.is_right(json.loads(reply)["result"]):
        raise AssertionError(f"A wrong reply: {reply[:300]!r}")
    return spent / times


def race(entries, rounds, turn_seconds=0.01):
    """The seconds per request of each (send, work). They take turns, to share the noise.

    A machine's speed drifts, so each is compared with the first in the same round, and the median
    of those ratios counts. A turn is quicker or slower for what ran before it. So the order is
    shuffled, and a turn starts with a request that is not timed.
    """
    sizes, turns, generator = {}, {name: [] for name in entries}, random.Random(1)
    for name, (send, work) in entries.items():
        measure(send, work, 1)
        sizes[name] = max(1, int(turn_seconds / measure(send, work, 5)))
    for _ in range(rounds):
        for name, (send, work) in generator.sample(list(entries.items()), len(entries)):
            send(work, 1)
            turns[name].append(measure(send, work, sizes[name]))
    first = next(iter(turns.values()))
    unit = statistics.median(first)
    return {
        name: unit * statistics.median(map(truediv, each, first)) for name, each in turns.items()
    }
