"""One older client, on each way to a server. A story is written once, and told through all."""

import itertools
import json
import queue
import threading

from mcp_wsgi import Identity, WSGIApp
from mcp_wsgi.stdio import Connection
from mcp_wsgi.testing.transports import Direct, OverWSGI

from .messages import OLDER, OLDEST, request
from .older import CAN_ASK

ANN = Identity("ann")


class Stdio:
    """A real `Connection`, on a thread."""

    def __init__(self, server):
        self._lines, self._written = queue.Queue(), queue.Queue()
        self._thread = threading.Thread(target=Connection(server, lambda: ANN, self, self).run)
        self._thread.start()

    def readline(self, size):
        return self._lines.get()

    def write(self, line):
        self._written.put(json.loads(line))

    def flush(self):
        pass

    def send(self, message, headers):
        self._lines.put(json.dumps(message).encode() + b"\n")
        return self.more(headers)

    def more(self, headers):
        """All that is written before the second of two pings, since streams follow each line."""
        for name in "first", "second":
            self._lines.put(json.dumps(request("ping", None, None, id=name)).encode() + b"\n")
        found = iter(
            lambda: self._written.get(timeout=20), {"jsonrpc": "2.0", "id": "second", "result": {}}
        )
        return [each for each in found if type(each) is list or each.get("id") != "first"]

    def interrupt(self, message):
        self._lines.put(json.dumps(message).encode() + b"\n")
        self._lines.put(b"\n")
        while not self._lines.empty():  # Once the blank line is taken, the other has been read.
            pass

    def close(self):
        self._lines.put(b"")
        self._thread.join(20)


class Peer:
    """`heard` is every message that the server has sent, with batches taken apart."""

    def __init__(self, server, way, capabilities=CAN_ASK):
        self.way, self.heard, self._ids = way, [], itertools.count(1)
        self._in_batches = way.endswith("batch")
        version = OLDEST if self._in_batches else OLDER[0]
        self._headers = {"MCP-Protocol-Version": version, "Authorization": "Bearer ann"}
        if way.startswith("http"):
            self._transport = OverWSGI(WSGIApp(server, authenticator=Identity), "/mcp")
        elif way.startswith("stdio"):
            self._transport = Stdio(server)
        else:
            self._transport = Direct(server, ANN, version, self.heard.append)
        about = {"capabilities": capabilities, "clientInfo": {"name": "peer", "version": "1"}}
        hello = request("initialize", {"protocolVersion": version, **about}, None, id=0)
        self._transport.send(hello, self._headers)

    def _hear(self, messages):
        self.heard += [m for each in messages for m in (each if type(each) is list else [each])]

    def _wrapped(self, message):
        return (
            [{"jsonrpc": "2.0", **message}] if self._in_batches else {"jsonrpc": "2.0", **message}
        )

    def send(self, **message):
        self._hear(self._transport.send(self._wrapped(message), self._headers))

    def interrupt(self, **message):
        """Send from inside a handler, as another request or thread would."""
        if isinstance(self._transport, Stdio):
            self._transport.interrupt(self._wrapped(message))
        else:
            self.send(**message)

    def start(self, method, **params):
        self.send(id=(id := next(self._ids)), method=method, params=params)
        return id

    def look(self):
        self._hear(self._transport.more(self._headers))

    def _reply(self, id):
        return next((m for m in self.heard if m.get("id") == id and "method" not in m), None)

    def reply(self, id):
        if self._reply(id) is None:
            self.look()
        return self._reply(id)

    def request(self, method, **params):
        return self.reply(self.start(method, **params))

    def question(self):
        if not self.methods("elicitation/create"):
            self.look()
        *_, last = self.methods("elicitation/create")
        self.heard.remove(last)
        return last["id"]

    def methods(self, name):
        return [each for each in self.heard if each.get("method") == name]

    def close(self):
        getattr(self._transport, "close", bool)()


WAYS = ["http", "http batch", "stdio", "stdio batch", "test client"]
