"""The page "Connect an assistant". Include this module in a URLconf, under any prefix."""

from django.urls import path

from ..django.endpoint.pages import stylesheet
from . import views

app_name = "mcp_access"
urlpatterns = [
    path("", views.connect, name="connect"),
    path("page.css", stylesheet, name="stylesheet"),
    path("copy.js", views.script, name="script"),
]
