from django.urls import include, path
from rest_framework.routers import SimpleRouter
from tickets import api
from tickets.tools import endpoint, server

from mcp_wsgi.contrib.django import approval_urls, mcp_urls

router = SimpleRouter()
router.register("tickets", api.TicketViewSet, basename="ticket")

urlpatterns = [
    *mcp_urls(endpoint, "mcp"),
    *approval_urls(server),
    path("api/", include(router.urls)),
    path("accounts/", include("rest_framework.urls")),
]
