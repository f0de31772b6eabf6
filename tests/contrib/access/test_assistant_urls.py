"""One call gives a site all that it needs."""

import re

import pytest
from django.core import checks

from mcp_wsgi import ConfigurationError, Context, RateLimit, Server
from mcp_wsgi.contrib.django.models import Record
from mcp_wsgi.contrib.django_access import assistant_urls
from mcp_wsgi.contrib.django_access.models import Call
from mcp_wsgi.subscriptions import Subscriptions
from mcp_wsgi.tasks import SQLiteTaskStore
from mcp_wsgi.testing import Client, HTTPError
from tests.support.forms import last_form
from tests.support.signing_in import SITE, URL, browser_of, issue, tools_for


def test_a_tool_from_before_gets_the_secret_the_page_and_the_store(server, serve, browser):
    @server.tool
    def pay(ctx: Context) -> str:
        return "paid" if ctx.confirm("Pay?") else "not paid"

    client = Client(serve(site=f"{SITE}/"), token=issue())
    address = re.search(f"{SITE}(/approve/\\w+)", client.call_tool("pay").text)[1]
    browser.post(address, last_form(browser.get(address)).sent_by("Approve"))
    assert client.call_tool("pay").text == "paid" and Record.objects.exists()
    assert [each.outcome for each in Call.objects.order_by("pk")] == ["asked", "ok"]
    assert checks.run_checks() == []


def test_a_client_is_told_where_to_sign_in(endpoint):
    challenge = browser_of().post("/mcp")["WWW-Authenticate"]
    assert 'scope="read write profile"' in challenge
    metadata = browser_of().get(re.search(f'{SITE}([^"]+)', challenge)[1]).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (URL, [SITE])


def test_what_a_server_was_given_stays(urls, browser, tmp_path):
    store = SQLiteTaskStore(tmp_path / "store")
    server = Server(
        "a", "1", store=store, approval_url=f"{SITE}/ok/", subscriptions=Subscriptions()
    )
    urls(*assistant_urls(server, SITE))
    assert server.store is store and "not known" in browser.get(f"/ok/{'0' * 40}").text


def test_other_options_are_the_endpoints(serve, ann):
    client = Client(serve(path="/ai/mcp/", rate_limit=RateLimit(2)), token=(token := issue()))
    assert tools_for(token, "/ai/mcp")
    with pytest.raises(HTTPError, match="429"):
        for _ in range(3):
            client.call_tool("look")


def test_without_the_toolkit_there_are_personal_tokens(serve, browser, settings):
    settings.INSTALLED_APPS = [
        each for each in settings.INSTALLED_APPS if each != "oauth2_provider"
    ]
    assert serve().oauth is None and browser.get("/oauth/authorize/").status_code == 404
    assert last_form(browser.get("/connect/")).boxes == ["read", "write", "*"]
    assert tools_for(issue("--scope", "read")) == {"look"}


def test_a_mistake_is_named(server, settings):
    with pytest.raises(ConfigurationError, match="site_url must be an https URL"):
        assistant_urls(server, "notes.example")
    with pytest.raises(ConfigurationError, match="needs a Server"):
        assistant_urls(SITE, server)
    settings.SECRET_KEY = "short"
    with pytest.raises(ConfigurationError, match="SECRET_KEY is too short"):
        assistant_urls(server, SITE)
    settings.INSTALLED_APPS = [e for e in settings.INSTALLED_APPS if e != "mcp_wsgi.contrib.django"]
    with pytest.raises(ConfigurationError, match=re.escape('Add "mcp_wsgi.contrib.django" to')):
        assistant_urls(server, SITE)


def test_a_worker_loads_the_urlconf_to_find_the_store(db, settings, tmp_path, monkeypatch):
    (tmp_path / "worker_tools.py").write_text(
        "from mcp_wsgi import Server\nserver = Server('a', '1')\n"
    )
    (tmp_path / "worker_urls.py").write_text(
        "from mcp_wsgi.contrib.django_access import assistant_urls\n"
        "from worker_tools import server\n"
        f"urlpatterns = assistant_urls(server, '{SITE}')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    settings.ROOT_URLCONF = "worker_urls"
    from worker_tools import server

    server.run_task("0" * 40)
    assert not list(tmp_path.glob("*.sqlite3"))
    assert type(server.store).__name__ == "DatabaseTaskStore"
