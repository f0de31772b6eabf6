from django.contrib import admin
from django.urls import include, path

from mcp_wsgi.contrib.django import mcp_urls
from mcp_wsgi.contrib.oauth_toolkit import provider_urls

from .tools import endpoint

urlpatterns = [
    path("admin/", admin.site.urls),
    *mcp_urls(endpoint, "mcp"),
    *provider_urls(),
    path("connect/", include("mcp_wsgi.contrib.django_access.urls")),
]
