"""All that is added to a published application: its whole API as tools, and the endpoint."""

from importlib import import_module

from django.conf import settings

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.contrib.django import mcp_urls
from mcp_wsgi.contrib.rest_framework import authenticator, include_api

server = Server("site", "1")
include_api(server, *settings.PATTERNS, defer_loading=True)
endpoint = WSGIApp(server, authenticator=authenticator())
urlpatterns = [*mcp_urls(endpoint), *import_module(settings.SITE_URLS).urlpatterns]
