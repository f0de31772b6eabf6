"""A JSON-RPC method of your own, beside the protocol's."""

from dataclasses import dataclass
from datetime import date

from mcp_wsgi import AuditRecord, Identity, ProtocolError, RateLimit, Server, WSGIApp
from mcp_wsgi.testing import Client

server = Server("search", "1.0.0")
PAGES = {"About us": date(2026, 1, 5), "Prices": date(2026, 11, 30)}


@dataclass
class Reindexed:
    pages: list[str]


@server.method(
    "com.example/reindex",
    extension="com.example/search",
    scopes=["search:admin"],
    rate_limit=RateLimit(1, per=3600),
)
def reindex(since: date) -> Reindexed:
    return Reindexed([title for title, changed in PAGES.items() if changed >= since])


@server.audit
def record(call: AuditRecord) -> None:
    print("audit:", call.method, call.outcome)


app = WSGIApp(server)

if __name__ == "__main__":
    admin = Client(server, Identity("ann", scopes=["search:admin"]))
    print(admin.request("server/discover")["capabilities"])
    for client in admin, admin, Client(server):
        try:
            print(client.request("com.example/reindex", {"since": "2026-06-01"})["pages"])
        except ProtocolError as error:
            print(error)
