"""The approval page and an MCP App, in Chromium."""

import re
import runpy

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.test import override_settings
from playwright.sync_api import expect

from mcp_wsgi import WSGIApp, mount
from mcp_wsgi.testing import Client
from tests.contrib import test_approvals as approvals
from tests.contrib.conftest import empty_database
from tests.support.browser import browser_page, photograph
from tests.support.manual import EXAMPLES
from tests.support.messages import SECRET
from tests.support.places import NODE, node
from tests.support.processes import free_port, run
from tests.support.web import in_a_thread

expect.set_options(timeout=30_000)
server, paid, empty_database = approvals.server, approvals.paid, empty_database
TOKEN = "a-token-for-this-test"


def test_the_approval_page_on_a_phone(tmp_path, monkeypatch):
    port = free_port()
    monkeypatch.chdir(tmp_path)
    site = f"http://127.0.0.1:{port}"
    for name, value in {"MCP_SECRET": SECRET, "MCP_TOKEN": TOKEN, "SITE_URL": site}.items():
        monkeypatch.setenv(name, value)
    app = runpy.run_path(EXAMPLES / "questions/approvals.py")["app"]

    def refund(reason):
        return (
            Client(app, token=TOKEN).call_tool("refund", order=1042, euros=24, reason=reason).text
        )

    def link(reason):
        return re.search(r"http://\S+", refund(reason))[0]

    with in_a_thread(app, port), browser_page(390, 610) as page:
        page.goto(link("From a newcomer"))
        page.get_by_label("Password").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator("dl")).to_contain_text("From a newcomer")
        page.goto(link("<img src=x>" + "W" * 300))
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.goto(link("A long story. " * 1500))
        expect(page.get_by_role("button", name="Approve")).to_be_in_viewport()
        page.goto(link("The lid arrived broken."))
        photograph(page, "approvals")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("h1")).to_have_text("Approved")
        page.goto(f"{site}/login")
        page.set_content(f'<iframe src="{link("Framed")}"></iframe>')
        assert page.frames[1].locator("button[name=decision]").count() == 0
    assert refund("The lid arrived broken.") == "Refunded."


def test_the_sales_chart_in_the_official_host():
    node()
    esbuild = NODE / "node_modules" / ".bin" / "esbuild"
    script = run(esbuild, NODE / "apps_host.js", "--bundle", "--format=esm").stdout.encode()

    def host(environ, start_response):
        is_script = environ["PATH_INFO"] == "/host.js"
        start_response(
            "200 OK", [("Content-Type", "text/javascript" if is_script else "text/html")]
        )
        return [script if is_script else b'<body><script type="module" src="/host.js"></script>']

    server = runpy.run_path(EXAMPLES / "resources/apps.py")["server"]
    site = mount(WSGIApp(server, origins=["http://127.0.0.1:*"]), "/mcp", host)
    with in_a_thread(site) as origin, browser_page(560, 322) as page:
        page.goto(origin)
        page.evaluate("showTool('sales_by_month')")
        chart = page.frame_locator("iframe")
        chart.get_by_role("button", name="Oct").click()
        expect(chart.locator("#detail")).to_have_text(
            "Oct: Teapots €600, Mugs €450, Green tea €260"
        )
        photograph(page, "apps")
        assert page.errors == []


@pytest.mark.parametrize("make", [approvals.django_site, approvals.flask_site])
def test_the_approval_page_under_a_strict_policy_by_keyboard_in_the_dark(
    make, server, tmp_path, empty_database
):
    site = make(server, tmp_path)
    own = site.browser("ann")
    own.get("/nowhere")
    cookie = own.get_cookie("session") if hasattr(own, "application") else own.cookies["sessionid"]
    application = getattr(own, "application", None) or WSGIHandler()

    def strict(environ, start_response):
        policy = "Content-Security-Policy", "default-src 'self'; form-action 'self'"
        if environ["HTTP_HOST"].startswith("localhost"):
            start_response("200 OK", [("Content-Type", "text/html")])
            return [b"<h1>Sign in elsewhere</h1>"]
        return application(
            environ | {"HTTP_HOST": "testserver"}, lambda s, h: start_response(s, [*h, policy])
        )

    def link(to):
        return origin + paths[to]

    ann = Client(server, site.identity("ann"))
    paths = {to: approvals.link(ann.call_tool("pay", to=to)) for to in ("דוד → שרה", "Bob")}

    with in_a_thread(strict) as origin, browser_page(360, 640) as page:
        elsewhere = origin.replace("127.0.0.1", "localhost")
        getattr(application, "login_manager", page).login_view = elsewhere
        page.emulate_media(color_scheme="dark")
        page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": origin}])
        page.goto(link("דוד → שרה") + ").")
        source, target = (each.bounding_box()["x"] for each in page.locator("h1 bdi").all())
        assert source < target
        expect(page.locator("body")).to_have_css("background-color", "rgb(18, 20, 26)")
        photograph(page, "approval_dark")
        for key in "Tab", "Tab", "Enter":
            page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text("Approved")
        page.goto(link("Bob"))
        page.context.clear_cookies()
        with override_settings(LOGIN_URL=elsewhere):
            page.get_by_role("button", name="Approve").click()
            expect(page.locator("h1")).to_have_text("Sign in elsewhere")
