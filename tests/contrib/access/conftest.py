"""These run under pytest-django, in a process of their own: see `tests/support/sites.py`."""

import gc

import pytest

from tests.support.signing_in import SITE


@pytest.fixture
def ann(db, django_user_model):
    return django_user_model.objects.create_user("ann", password="pw", is_staff=True)


@pytest.fixture
def server():
    """It has a tool that reads, one that writes, and one with a scope of the site's own."""
    from mcp_wsgi import Context, Server
    from mcp_wsgi.tasks import Tasks

    gc.collect()  # An endpoint of an earlier test would count as one that is mounted elsewhere.
    server = Server("notes", "1", tasks=Tasks(runner=lambda _: None))
    server.tool(lambda: "seen", name="look", description="Look.", read_only=True)
    server.tool(lambda: "changed", name="change", description="Change.")

    @server.tool(read_only=True, scopes=["profile"])
    def who(ctx: Context) -> str:
        """Tell the user's name."""
        return ctx.identity.label

    return server


@pytest.fixture
def urls(settings):
    """Makes these patterns the site's URLconf, with the admin."""
    from tests.contrib.notes.urls import urlpatterns

    def urls(*patterns):
        settings.ROOT_URLCONF = type("URLconf", (), {"urlpatterns": [*urlpatterns, *patterns]})

    return urls


@pytest.fixture
def serve(server, urls):
    """Routes the server with `assistant_urls`, and returns its endpoint."""
    from mcp_wsgi.contrib.django.routes import endpoints
    from mcp_wsgi.contrib.django_access import assistant_urls

    def serve(*patterns, site=SITE, **options):
        urls(*assistant_urls(server, site, **options), *patterns)
        return next(iter(endpoints()))

    return serve


@pytest.fixture
def endpoint(serve):
    return serve()


@pytest.fixture
def browser(ann):
    from tests.support.signing_in import browser_of

    return browser_of(ann)


@pytest.fixture
def admin_browser(db, django_user_model):
    from tests.support.signing_in import browser_of

    return browser_of(django_user_model.objects.create_superuser("root"))


@pytest.fixture
def assistant(endpoint, browser):
    """A client that has registered, and that Ann has allowed all that it asked for."""
    from tests.support.signing_in import Assistant

    return Assistant().sign_in(browser)


@pytest.fixture
def documents(monkeypatch):
    """What the toolkit would fetch from the internet, by address. A test stays on this machine."""
    from django.core.cache import cache
    from oauth2_provider.cimd import CIMDError, SafeMetadataFetcher

    def fetch(_, address):
        if address not in served:
            raise CIMDError("client_id document returned HTTP 403")
        return served[address], 300

    served = {}
    cache.clear()  # The toolkit remembers a failure.
    monkeypatch.setattr(SafeMetadataFetcher, "fetch", fetch)
    return served


@pytest.fixture
def own_template(settings):
    """Gives the site a template of its own."""

    def own_template(name, text):
        loaders = [("django.template.loaders.locmem.Loader", {name: text})]
        usual = settings.TEMPLATES[0]
        settings.TEMPLATES = [{**usual, "APP_DIRS": False, "OPTIONS": {"loaders": loaders}}]

    return own_template
