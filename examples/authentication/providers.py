"""Authenticators for four identity providers. `resource` is your endpoint's public URL."""

from collections.abc import Callable
from dataclasses import replace

from mcp_wsgi import Identity
from mcp_wsgi.contrib.jwt import JWTVerifier


def keycloak(realm_url: str, resource: str) -> JWTVerifier:
    """`realm_url` is such as https://id.example/realms/shop."""
    keys = f"{realm_url}/protocol/openid-connect/certs"
    return JWTVerifier(issuer=realm_url, audience=resource, algorithms=["RS256"], jwks_url=keys)


def has_realm_role(role: str) -> Callable[[Identity], bool]:
    return lambda identity: role in identity.claims.get("realm_access", {}).get("roles", [])


def auth0(tenant_url: str, resource: str) -> JWTVerifier:
    """`tenant_url` is such as https://shop.eu.auth0.com. Its issuer ends with a slash."""
    issuer, keys = f"{tenant_url}/", f"{tenant_url}/.well-known/jwks.json"
    return JWTVerifier(issuer=issuer, audience=resource, algorithms=["RS256"], jwks_url=keys)


def entra(tenant_url: str, client_id: str, app_id_uri: str) -> Callable[[str], Identity | None]:
    """`tenant_url` is https://login.microsoftonline.com/ and your tenant's id."""
    issuer, keys = f"{tenant_url}/v2.0", f"{tenant_url}/discovery/v2.0/keys"
    verify = JWTVerifier(issuer=issuer, audience=client_id, algorithms=["RS256"], jwks_url=keys)

    def authenticate(token: str) -> Identity | None:
        identity = verify(token)
        if identity is None:
            return None
        if identity.claims.get("idtyp") == "app":  # A program with no user has roles for scopes.
            names = identity.claims.get("roles", [])
        elif "scp" in identity.claims:
            names = identity.scopes
        else:  # An ID token, which has the same audience.
            return None
        return replace(identity, scopes=frozenset(f"{app_id_uri}/{name}" for name in names))

    return authenticate


def has_app_role(role: str) -> Callable[[Identity], bool]:
    return lambda identity: role in identity.claims.get("roles", [])


def cognito(pool_url: str, resource: str) -> JWTVerifier:
    """`pool_url` is https://cognito-idp.REGION.amazonaws.com/ and your user pool's id."""
    keys = f"{pool_url}/.well-known/jwks.json"
    return JWTVerifier(issuer=pool_url, audience=resource, algorithms=["RS256"], jwks_url=keys)
