from django.contrib import admin
from django.urls import path

from mcp_wsgi.contrib.django_access import assistant_urls

from .tools import server

urlpatterns = [
    path("admin/", admin.site.urls),
    *assistant_urls(server, "http://127.0.0.1:8000"),
]
