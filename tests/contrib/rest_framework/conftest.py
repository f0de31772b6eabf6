"""These run under pytest-django, in a process of their own: see `tests/support/sites.py`."""

import pytest


@pytest.fixture
def ann(db, django_user_model):
    return django_user_model.objects.create_user("ann")


@pytest.fixture
def server(settings):
    from mcp_wsgi import Server
    from mcp_wsgi.contrib.django import DatabaseCounters, DatabaseTaskStore, install
    from mcp_wsgi.tasks import Tasks

    stores = {"counters": DatabaseCounters(), "tasks": Tasks(DatabaseTaskStore(), lambda _: None)}
    server = Server("desk", "1", secret=settings.SECRET_KEY, **stores)
    install(server)
    return server


@pytest.fixture
def route(settings):
    """Puts an endpoint into the site's URLconf, and returns the site."""
    from django.core.handlers.wsgi import WSGIHandler

    from mcp_wsgi.contrib.django import mcp_urls
    from tests.contrib.desk.urls import urlpatterns

    def route(*apps, last=False):
        ours = [url for n, app in enumerate(apps) for url in mcp_urls(app, f"mcp{n or ''}")]
        patterns = urlpatterns + ours if last else ours + urlpatterns
        settings.ROOT_URLCONF = type("URLconf", (), {"urlpatterns": patterns})
        return WSGIHandler()

    return route


@pytest.fixture
def urls(settings):
    """Makes these patterns the site's whole URLconf."""

    def urls(*patterns):
        settings.ROOT_URLCONF = type("URLconf", (), {"urlpatterns": list(patterns)})

    return urls


@pytest.fixture
def tool(server, urls, db):
    """Makes one tool of a view. Calling it gives its result, and `.fields` are its arguments."""

    from django.urls import path, re_path

    from mcp_wsgi.contrib.rest_framework import include_api
    from mcp_wsgi.testing import Client

    def tool(view, method="GET", route="x/", **options):
        view = view.as_view() if isinstance(view, type) else view
        urls((re_path if "^" in route else path)(route, view))
        include_api(server, f"{method} /*", name="it", **options)

        def call(**arguments):
            return Client(server).call_tool("it", arguments)

        [call.entry] = server.describe_tools()
        call.schema = call.entry["inputSchema"]
        call.fields = call.schema["properties"]
        return call

    return tool
