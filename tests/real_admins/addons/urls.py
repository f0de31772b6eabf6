"""The admin, with its scripts."""

from django.contrib import admin
from django.contrib.staticfiles.views import serve
from django.urls import path

urlpatterns = [path("admin/", admin.site.urls), path("s/<path:path>", serve, {"insecure": True})]
