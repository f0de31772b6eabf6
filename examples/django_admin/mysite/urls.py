from django.contrib import admin
from django.urls import URLPattern, URLResolver, path

from mcp_wsgi import Server
from mcp_wsgi.contrib.django_access import assistant_urls
from mcp_wsgi.contrib.django_admin import include_admin

urlpatterns: list[URLPattern | URLResolver] = [path("admin/", admin.site.urls)]

server = Server("mysite", "1.0.0")
include_admin(server, write=True)
urlpatterns += assistant_urls(server, "https://mysite.example")
