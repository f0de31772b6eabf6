"""Tokens from the application's own store, beside a fixed one for CI."""

import hashlib
import secrets

from mcp_wsgi import BearerTokens, Identity, RequireAny, Server, WSGIApp
from mcp_wsgi.testing import Client, HTTPError

server = Server("reports", "1.0.0")


@server.tool(scopes=["read"], read_only=True)
def read_report() -> str:
    """Read the monthly report."""
    return "All is well."


@server.tool(scopes=["read", "write"])
def delete_report() -> str:
    """Delete the monthly report."""
    return "Deleted."


def is_staff(identity: Identity) -> bool:
    return identity.claims.get("staff") is True


@server.tool(scopes=["write"], when=is_staff)
def publish_report() -> str:
    """Publish the monthly report."""
    return "Published."


ann_token, ci_token = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
users_by_digest = {hashlib.sha256(ann_token.encode()).digest(): Identity("ann", scopes=["read"])}


def find_user(token: str) -> Identity | None:
    return users_by_digest.get(hashlib.sha256(token.encode()).digest())


fixed = BearerTokens({ci_token: Identity("ci", scopes=["*"])})
app = WSGIApp(server, authenticator=RequireAny(fixed, find_user))

if __name__ == "__main__":
    for token in ann_token, ci_token, "wrong":
        try:
            print([tool["name"] for tool in Client(app, token=token).list_tools()])
        except HTTPError as error:
            print(error.status, error.headers["WWW-Authenticate"])
