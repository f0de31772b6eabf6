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
