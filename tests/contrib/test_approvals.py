"""The approval page, under Django and under Flask."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

import flask
import flask_login
import pytest
from django.conf import settings
from django.test import Client as DjangoBrowser
from django.test import modify_settings, override_settings
from django.utils.translation import gettext_lazy
from flask_wtf import CSRFProtect

from mcp_wsgi import ConfigurationError, Context, Identity, RateLimit, Server, WSGIApp
from mcp_wsgi.contrib.django import approval_urls, identity_for
from mcp_wsgi.contrib.flask import approval_blueprint
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.pages import approval_page, visible_text
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.apis import Site as Api
from tests.support.apis import document, json_body
from tests.support.frameworks import in_django, in_flask, set_up_django
from tests.support.messages import OLDEST, SECRET
from tests.support.older import OlderClient

set_up_django()

from django.contrib.auth.models import User  # noqa: E402

pytestmark = pytest.mark.usefixtures("empty_database")


@pytest.fixture
def paid():
    return []


@pytest.fixture
def server(tmp_path, paid):
    options = {"approval_url": "https://bank.example/approve", "secret": SECRET}
    options["ignore_arguments"] = ["dry_run"]
    server = Server("bank", "1", tasks=Tasks(SQLiteTaskStore(tmp_path / "db")), **options)

    @server.tool
    def pay(to: str, ctx: Context, strict: bool = False, twice: bool = False) -> str:
        if not ctx.confirm(f"Pay {to}?", in_browser=strict) or (twice and not ctx.confirm("Sure?")):
            return "declined"
        paid.append(to)
        return "paid"

    return server


class Member(flask_login.UserMixin):
    def __init__(self, id):
        self.id = id


class Site(NamedTuple):
    identity: object
    browser: object


def django_site(server, tmp_path):
    def user(name):
        return User.objects.get_or_create(username=name)[0]

    def browser(name):
        browser = DjangoBrowser(enforce_csrf_checks=True)
        if name:
            browser.force_login(user(name))
        return browser

    in_django(WSGIApp(server))
    settings.ROOT_URLCONF.urlpatterns += approval_urls(server)
    return Site(lambda name: identity_for(user(name)), browser)


def flask_site(server, tmp_path):
    site = in_flask(WSGIApp(server))
    site.secret_key, site.test_client_class = SECRET, flask_login.FlaskLoginClient
    site.template_folder = tmp_path
    CSRFProtect(site)
    flask_login.LoginManager(site).user_loader(Member)
    site.register_blueprint(approval_blueprint(server))
    return Site(
        lambda name: Identity(name, user=Member(name)),
        lambda name: site.test_client(user=name and Member(name)),
    )


@pytest.fixture(params=[django_site, flask_site])
def site(request, server, tmp_path):
    return request.param(server, tmp_path)


@pytest.fixture
def ann(site, server):
    return Client(server, site.identity("ann"), protocol_version=OLDEST)


def link(told):
    assert told.is_error
    return urlsplit(re.search(r"https://\S+", told.text)[0]).path


def token_on(page):
    return re.search(r'name="token" value="(\w+)"', page.text)[1]


def decide(browser, path, decision="approve"):
    return submit(browser, path, browser.get(path), decision)


def submit(browser, path, page, decision):
    posted = browser.post(path, data={"token": token_on(page), "decision": decision})
    return browser.get(posted.headers["Location"]) if posted.status_code == 303 else posted


def test_an_approval_counts_once_and_for_those_exact_arguments(site, ann, paid):
    path = link(ann.call_tool("pay", to="Bob"))
    assert link(ann.call_tool("pay", to="Bob")) == path
    assert "Approved" in decide(site.browser("ann"), path).text
    assert link(ann.call_tool("pay", to="Eve")) != path
    assert ann.call_tool("pay", to="Bob").text == "paid"
    assert link(ann.call_tool("pay", to="Bob")) and paid == ["Bob"]


def test_declining_and_two_questions_in_one_call(site, ann):
    decide(site.browser("ann"), link(ann.call_tool("pay", to="Eve")), "decline")
    assert ann.call_tool("pay", to="Eve").text == "declined"
    for _ in range(2):
        decide(site.browser("ann"), link(ann.call_tool("pay", to="Bob", twice=True)))
    assert ann.call_tool("pay", to="Bob", twice=True).text == "paid"


def test_only_the_same_user_can_approve_and_only_from_the_page(site, ann, paid):
    path, own = link(ann.call_tool("pay", to="Bob")), site.browser("ann")
    form = {"token": token_on(own.get(path)), "decision": "approve"}
    elsewhere = token_on(own.get(link(ann.call_tool("pay", to="Eve"))))
    assert site.browser("bob").get(path).status_code == 404
    assert site.browser("bob").post(path, data=form).status_code == 404
    assert site.browser(None).post(path, data=form).status_code in (302, 401)
    assert own.post(path, data={"decision": "approve"}).status_code == 403
    assert own.post(path, data=form | {"token": elsewhere}).status_code == 403
    own.get(f"{path}?decision=approve&token={form['token']}")
    assert link(ann.call_tool("pay", to="Bob")) and paid == []


def test_the_page_cannot_be_framed_and_text_stays_text(site, ann):
    page = site.browser("ann").get(link(ann.call_tool("pay", to="<script>\u202e{{7*7}}")))
    assert "&lt;script&gt;\\u202e{{7*7}}" in page.text and "<script>" not in page.text
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_an_approval_expires(site, ann, skip_time):
    path = link(ann.call_tool("pay", to="Bob"))
    decide(site.browser("ann"), path)
    skip_time(601)
    page = site.browser("ann").get(path)
    assert page.status_code == 404 and "did not come back in time" in page.text
    assert link(ann.call_tool("pay", to="Bob"))


def test_a_tool_can_insist_on_the_page(site, server):
    agent = Client(server, site.identity("ann"), answer=lambda _: True)
    assert agent.call_tool("pay", to="Bob").text == "paid"
    assert link(agent.call_tool("pay", to="Bob", strict=True))
    assert "Only a signed-in user" in Client(server).call_tool("pay", to="Bob", strict=True).text


def test_the_template_can_be_replaced(site, ann, tmp_path):
    (tmp_path / "mcp_wsgi").mkdir()
    (tmp_path / "mcp_wsgi" / "approval.html").write_text("Ours: {{ message }}")
    engine = {"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": [tmp_path]}
    with override_settings(TEMPLATES=[engine]):
        page = site.browser("ann").get(link(ann.call_tool("pay", to="Bob")))
    assert page.text == "Ours: Pay Bob?"


def test_a_site_may_say_itself_who_the_browsers_user_is(server):
    site = flask.Flask("site")
    visitor = lambda: Identity(flask.request.headers["User"])  # noqa: E731
    site.register_blueprint(approval_blueprint(server, identify=visitor))
    path = link(Client(server, Identity("ann")).call_tool("pay", to="Bob"))
    found = [site.test_client().get(path, headers={"User": name}) for name in ("ann", "bob")]
    assert [page.status_code for page in found] == [200, 404]


def test_the_page_needs_its_url_and_a_secret():
    with pytest.raises(ConfigurationError, match="needs a secret"):
        Server("bank", "1", approval_url="https://bank.example/approve")
    with pytest.raises(ConfigurationError, match="approval_url"):
        approval_urls(Server("bank", "1"))


@pytest.mark.parametrize("mode", [True, "deferred"])
def test_a_task_sends_a_client_that_cannot_ask_to_the_page(tmp_path, mode):
    tasks = Tasks(SQLiteTaskStore(tmp_path / "db"), lambda id: server.run_task(id), poll_tools=True)
    server = Server("bank", "1", secret=SECRET, approval_url="https://a.example/ok", tasks=tasks)

    @server.tool(task=mode, rate_limit=RateLimit(2))
    def pay(ctx: Context) -> str:
        is_approved = ctx.confirm("Pay?")
        ctx.detach()
        return f"{is_approved}"

    def outcome():
        told = client.call_tool("pay").text
        task = re.search(r"Started task (\w+)", told)
        return client.call_tool("task_result", task_id=task[1]).text if task else told

    client = Client(server, ann := Identity("ann"))
    key = re.search(r"/ok/(\w+)", outcome())[1]
    token = approval_page.show(server, key, ann, None).context["token"]
    approval_page.show(server, key, ann, {"token": token, "decision": "approve"})
    assert outcome() == "True" and key in outcome()


def test_a_repeat_is_told_that_the_call_has_run(site, ann, paid):
    decide(site.browser("ann"), link(ann.call_tool("pay", to="Bob")))
    ann.call_tool("pay", to="Bob")
    told = ann.call_tool("pay", to="Bob")
    assert "already approved and run, and it succeeded" in told.text and paid == ["Bob"]
    assert "already" in site.browser("ann").get(link(told)).text


def test_an_approval_survives_a_new_secret(site, server, ann):
    decide(site.browser("ann"), link(ann.call_tool("pay", to="Bob")))
    options = {"approval_url": "https://bank.example/approve", "store": server.store}
    deployed = Server("bank", "1", secret=["n" * 32, SECRET], **options)

    @deployed.tool
    def pay(to: str, ctx: Context) -> bool:
        return ctx.confirm(f"Pay {to}?")

    again = Client(deployed, site.identity("ann"), protocol_version=OLDEST)
    assert again.call_tool("pay", to="Bob").text == "true"


def test_the_page_shows_what_the_handler_will_be_given(site, server, ann):
    @server.tool
    def erase(ctx: Context, count: int, permanent: bool = True, folder: str = "all") -> None:
        ctx.confirm("Erase?")

    @server.tool
    def erase_all(ctx: Context) -> None:
        ctx.confirm("Erase?")

    def shown(tool, **arguments):
        key = link(ann.call_tool(tool, **arguments)).rpartition("/")[2]
        return dict(
            approval_page.show(server, key, site.identity("ann").user, None).context["arguments"]
        )

    assert shown("erase", count="3", permanent=None) == {
        "count": "3",
        "permanent": "true",
        "folder": "all",
    }
    assert shown("erase_all", dry_run=True) == {}


def take_a_key(get_response):
    def middleware(request):
        request.user = User.objects.get(username=request.GET["key"])
        return get_response(request)

    return middleware


def test_a_token_cannot_approve_even_where_the_site_takes_it(site, server, ann):
    path = link(ann.call_tool("pay", to="Bob"))
    with modify_settings(MIDDLEWARE={"append": f"{__name__}.take_a_key"}):
        assert site.browser(None).get(f"{path}?key=ann").status_code in (302, 401)
    loose = in_flask(WSGIApp(server))
    loose.secret_key = SECRET
    flask_login.LoginManager(loose).request_loader(lambda request: Member(request.args["key"]))
    loose.register_blueprint(approval_blueprint(server))
    assert loose.test_client().get(f"{path}?key=ann").status_code == 401


def add_policy(get_response):
    def middleware(request):
        (response := get_response(request)).headers.setdefault(
            "Content-Security-Policy", "script-src 'none'"
        )
        return response

    return middleware


def test_the_sites_own_policy_still_applies(site, ann):
    with modify_settings(MIDDLEWARE={"prepend": f"{__name__}.add_policy"}):
        browser = site.browser("ann")
        if hasattr(browser, "application"):
            browser.application.after_request(add_policy(lambda response: response))
        policy = browser.get(link(ann.call_tool("pay", to="Bob"))).headers[
            "Content-Security-Policy"
        ]
    assert "script-src 'none'" in policy and "frame-ancestors 'none'" in policy


@pytest.mark.parametrize("client", ["mcp-sdk", "codex-mcp-client"])
def test_a_client_that_may_never_come_back_gets_the_link(server, client):
    older = OlderClient(WSGIApp(server, authenticator=Identity), "ann", "2025-06-18", name=client)
    reply = older.call("pay", to="Bob")
    assert (b"elicitation/create" in reply.body) == (client == "codex-mcp-client")
    assert (b"/approve/" in reply.body) != (client == "codex-mcp-client")


def test_a_used_link_says_what_came_of_it(site, ann, skip_time):
    browser, path = site.browser("ann"), link(ann.call_tool("pay", to="Bob"))
    other_tab = browser.get(path)
    decide(browser, path)
    ann.call_tool("pay", to="Bob")
    late = submit(browser, path, other_tab, "decline").text
    assert "came too late" in late and "has been carried out" in late
    skip_time(7200)
    assert "has been carried out" in browser.get(path).text
    ann.call_tool("pay", to="Bob")
    stale = submit(browser, path, other_tab, "approve").text
    assert "out of date" in stale and "was run and succeeded" in stale


def test_a_no_replaces_a_yes_until_the_call_is_made_and_never_the_reverse(site, ann, paid):
    browser, path = site.browser("ann"), link(ann.call_tool("pay", to="Bob"))
    tab = browser.get(path)
    told = [submit(browser, path, tab, each).text for each in ("approve", "decline", "approve")]
    assert "Declined" in told[1] and "came too late" in told[2] and "Declined" in told[2]
    assert ann.call_tool("pay", to="Bob").text == "declined" and paid == []
    assert "already declined" in browser.get(link(ann.call_tool("pay", to="Bob"))).text


def test_an_approval_in_the_last_seconds_counts(site, ann, skip_time):
    path = link(ann.call_tool("pay", to="Bob"))
    skip_time(590)
    decide(site.browser("ann"), path)
    skip_time(60)
    assert ann.call_tool("pay", to="Bob").text == "paid"


def test_each_dead_link_gives_its_own_reason(site, ann, skip_time):
    browser, path = site.browser("ann"), link(ann.call_tool("pay", to="Bob"))
    assert all("Pay Bob?" in browser.get(path + end).text for end in (".", ")", "/", ")."))
    others = site.browser("bo").get(path).text
    assert "another account" in others and "<bdi>bo</bdi>" in others and "Bob" not in others
    assert "not complete" in browser.get(path[:-1]).text
    assert "not known" in browser.get(path[:-40] + "0" * 40).text
    assert "session has ended" in site.browser(None).post(path).text
    skip_time(601)
    assert "not approved in time" in browser.get(path).text


def test_a_proxy_user_can_approve(server, tmp_path):
    site = django_site(server, tmp_path)
    meta = type("Meta", (), {"proxy": True, "app_label": "not_installed"})
    customers = type("Customer", (User,), {"Meta": meta, "__module__": __name__})
    client = Client(server, identity_for(customers.objects.create(username="ann")))
    assert "Approved" in decide(site.browser("ann"), link(client.call_tool("pay", to="Bob"))).text


def test_titles_and_a_lazy_message_are_shown(site, server, ann):
    operation = json_body({"properties": {"n": {"type": "integer"}}}) | {"summary": "Void a bill"}
    given = document({"/a": {"post": operation}, "/b": {"post": operation}})
    include_openapi(server, given, "POST /a", app=print, confirm=True)
    include_openapi(server, given, "POST /b", app=print, confirm=gettext_lazy("Void {n}?"))
    pages = [site.browser("ann").get(link(ann.call_tool(f"post_{e}", n=7))).text for e in "ab"]
    assert ">Allow “Void a bill”?</h1>" in pages[0] and ">Void 7?</h1>" in pages[1]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *((each, each) for each in ("می\u200cخواهم", "👩🏽\u200d💻", "❤\ufe0f", "1\ufe0f\u20e3")),  # noqa: RUF001
        ("a\r\nb", "a\nb"),
        ("a\u3164\ufe00\u2800\U000e0100\u200d\rb", r"a\u3164\ufe00\u2800\U000e0100\u200d\rb"),
        ("null", '"null"'),
        (None, "null"),
        ("", '""'),
    ],
)
def test_what_is_seen_is_what_is_there(value, text):
    assert visible_text.shown(value) == text


def test_the_test_client_plays_the_user(site, server, ann):
    ann.approve(ann.call_tool("pay", to="Bob"))
    ann.decline(ann.call_tool("pay", to="Eve"), site.browser("ann"))
    assert [ann.call_tool("pay", to=to).text for to in ("Bob", "Eve")] == ["paid", "declined"]
    by_token = Client(WSGIApp(server, authenticator=Identity), token="cy")
    by_token.approve(by_token.call_tool("pay", to="Bob"))
    assert by_token.call_tool("pay", to="Bob").text == "paid"
    with pytest.raises(AssertionError, match="Who is signed in"):
        ann.approve(ann.call_tool("pay", to="Bob"), site.browser("bo"))


@pytest.mark.parametrize("over_http", [False, True])
@pytest.mark.parametrize(("version", "is_asked"), [("2025-06-18", False), ("2025-11-25", True)])
def test_a_test_gets_the_link_where_a_real_client_would(server, paid, over_http, version, is_asked):
    ann = Identity("ann")
    app = WSGIApp(server, authenticator=lambda token: ann)
    real = OlderClient(app, "token", version).call("pay", to="bo")
    assert (b"elicitation/create" in real.body) is is_asked
    options = {"protocol_version": version, "answer": lambda question: True}
    client = Client(app, token="token", **options) if over_http else Client(server, ann, **options)
    told = client.call_tool("pay", to="bo")
    assert ("https://bank.example/approve/" in told.text) is not is_asked
    assert paid == (["bo"] if is_asked else [])


def test_a_used_link_still_says_which_request_it_was(site, ann):
    browser, path = site.browser("ann"), link(ann.call_tool("pay", to="Bob" + "b" * 5000))
    decide(browser, path)
    ann.call_tool("pay", to="Bob" + "b" * 5000)
    assert re.search(r"<dt>to</dt><dd[^>]*>Bobb{1,200}…<", browser.get(path).text)


def test_null_is_not_the_same_as_leaving_a_field_out(site, server, ann):
    body = json_body({"properties": {"title": {}, "assignee": {"default": None, "nullable": True}}})
    include_openapi(server, document({"/a": {"patch": body}}), "* /*", app=Api(), confirm=True)
    ann.approve(ann.call_tool("patch_a", title="New"))
    assert not ann.call_tool("patch_a", title="New").is_error
    assert "already" not in ann.call_tool("patch_a", title="New", assignee=None).text


@pytest.mark.parametrize("refusal", ["decline", "decline and call", "wait"])
def test_a_refused_repeat_leads_with_what_was_done(site, ann, skip_time, refusal):
    browser, path = site.browser("ann"), link(ann.call_tool("pay", to="Bob"))
    decide(browser, path)
    for _ in range(2):
        ann.call_tool("pay", to="Bob")
    skip_time(601) if refusal == "wait" else decide(browser, path, "decline")
    if "call" in refusal:
        assert ann.call_tool("pay", to="Bob").text == "declined"
    page = browser.get(path).text
    assert "<h1>Done once, and not repeated</h1>" in page and "not carried out" not in page


@pytest.fixture
def two_links(site, ann):
    """The first has been approved, and the second is open."""
    browser, first = site.browser("ann"), link(ann.call_tool("pay", to="Bob", twice=True))
    decide(browser, first)
    return browser, first, link(ann.call_tool("pay", to="Bob", twice=True))


def test_after_a_yes_and_a_no_each_link_tells_what_came_of_it(ann, two_links):
    browser, first, second = two_links
    decide(browser, second, "decline")
    assert ann.call_tool("pay", to="Bob", twice=True).text == "declined"
    assert "then stopped" in browser.get(first).text and "Declined" in browser.get(second).text
    assert "already approved" not in ann.call_tool("pay", to="Bob", twice=True).text


@pytest.mark.parametrize("answers_the_second", [False, True])
def test_a_first_yes_that_is_taken_back_leaves_no_answer_over(
    ann, two_links, paid, answers_the_second
):
    browser, first, second = two_links
    decide(browser, first, "decline")
    if answers_the_second:
        decide(browser, second)
    assert ann.call_tool("pay", to="Bob", twice=True).text == "declined"
    assert "no longer open" in browser.get(second).text
    decide(browser, link(ann.call_tool("pay", to="Bob", twice=True)))
    assert link(ann.call_tool("pay", to="Bob", twice=True)) == second and paid == []


def test_a_first_yes_lasts_while_the_second_is_open(ann, two_links, skip_time):
    browser, _, second = two_links
    skip_time(590)
    decide(browser, second)
    skip_time(590)
    assert ann.call_tool("pay", to="Bob", twice=True).text == "paid"


def test_a_second_question_that_lapses_is_not_blamed_on_the_assistant(two_links, skip_time):
    browser, first, _ = two_links
    skip_time(601)
    assert "had another question" in browser.get(first).text


def test_a_no_is_remembered_after_it_has_expired(site, ann, skip_time):
    decide(site.browser("ann"), link(ann.call_tool("pay", to="Bob")), "decline")
    skip_time(601)
    told = ann.call_tool("pay", to="Bob")
    assert "declined this once" in told.text
    assert "already declined" in site.browser("ann").get(link(told)).text


@pytest.mark.parametrize("ending", ["…", "\uff0c", "»", "_", "%0A"])
def test_a_link_opens_with_what_stood_after_it(site, ann, ending):
    assert "Pay Bob?" in site.browser("ann").get(link(ann.call_tool("pay", to="Bob")) + ending).text


def test_a_store_that_fails_on_approve_says_what_to_do(site, server, ann, monkeypatch):
    browser, path = site.browser("ann"), link(ann.call_tool("pay", to="Bob"))
    monkeypatch.setattr(server.store, "put", lambda *_: 1 / 0)
    page = decide(browser, path)
    assert page.status_code == 503 and "Open this page again" in page.text
