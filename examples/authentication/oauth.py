"""A resource server for the access tokens of an outside issuer."""

import os

from mcp_wsgi import Context, ProtectedResource, Server, TokenIntrospection, WSGIApp
from mcp_wsgi.contrib.jwt import JWTVerifier

RESOURCE, ISSUER = os.environ["MCP_URL"], os.environ["OAUTH_ISSUER"]

server = Server("ledger", "1.0.0", step_up=True, implied_scopes={"admin": ["read", "write"]})


@server.tool(scopes=["read"], read_only=True)
def balance(ctx: Context) -> str:
    """The caller's balance."""
    assert ctx.identity is not None  # A tool that has scopes never has an anonymous caller.
    return f"{ctx.identity.claims['sub']} owes nothing."


@server.tool(scopes=["read", "write"])
def close_account() -> str:
    """Close the caller's account."""
    return "Closed."


def by_jwt() -> JWTVerifier:
    return JWTVerifier(
        issuer=ISSUER, audience=RESOURCE, algorithms=["RS256"], jwks_url=f"{ISSUER}/jwks"
    )


def by_introspection(secret: str) -> TokenIntrospection:
    return TokenIntrospection(
        f"{ISSUER}/introspect", audience=RESOURCE, client_id="shop", client_secret=secret
    )


client_secret = os.environ.get("OAUTH_CLIENT_SECRET")
app = WSGIApp(
    server,
    authenticator=by_introspection(client_secret) if client_secret else by_jwt(),
    oauth=ProtectedResource(resource=RESOURCE, authorization_servers=[ISSUER], scopes=["read"]),
)
