"""The pieces that `assistant_urls` puts together."""

from django.urls import include, path

from mcp_wsgi import ProtectedResource, RequireAny, WSGIApp
from mcp_wsgi.contrib import django_access, oauth_toolkit
from mcp_wsgi.contrib.django import mcp_urls

from .tools import server

SITE = "https://mysite.example"
URL = f"{SITE}/mcp"
tokens = RequireAny(django_access.authenticator(), oauth_toolkit.authenticator(resource=URL))
oauth = ProtectedResource(URL, [SITE], scopes=["read", "write"])
django_access.record_calls(server)

urlpatterns = [
    *mcp_urls(WSGIApp(server, authenticator=tokens, oauth=oauth), "mcp"),
    *oauth_toolkit.provider_urls(),
    path("connect/", include("mcp_wsgi.contrib.django_access.urls")),
]
