"""The workbench on a Django site, on a Flask site, and with an MCP App."""

from playwright.sync_api import expect

from tests.live.test_workbench import press, pytestmark, says, workbench
from tests.support.browser import photograph
from tests.support.manual import EXAMPLES, copy_of
from tests.support.processes import python

__all__ = ["pytestmark"]
WHO = """
@server.tool
def who(ctx: __import__("mcp_wsgi").Context) -> str:
    ctx.log("info", "Streamed")
    return f"{ctx.request.user} at {ctx.request.path}"

server.tool(lambda: {}["lost"], name="crash")
TicketViewSet.authentication_classes = []
"""
QUIET = """
LOGGING = {"version": 1, "disable_existing_loggers": True}
"""


def test_manage_py_serves_through_django_as_a_user(tmp_path):
    folder = copy_of("django_rest_framework", tmp_path)
    with (folder / "tickets/tools.py").open("a") as tools:
        tools.write(WHO)
    with (folder / "project/settings.py").open("a") as settings:
        settings.write(QUIET)
    with workbench(folder, "manage.py", "mcp", "serve") as page:
        expect(page.locator("#count")).to_contain_text("no such table: auth_user")
    python("manage.py", "migrate", cwd=folder)
    users = (
        "from django.contrib.auth.models import User; [User.objects.create_user(n) for n in 'ab']"
    )
    python("manage.py", "shell", "-c", users, cwd=folder)
    assert python("manage.py", "mcp", "call", "who", "--user=a", cwd=folder).stdout == "a at /mcp\n"
    with workbench(folder, "manage.py", "mcp", "serve", "--user=a") as page:
        press(page, "who", "Call")
        says(page, "a at /mcp")
        says(page, "info: Streamed")
        press(page, "Caller")
        page.get_by_label("User", exact=True).fill("b")
        page.keyboard.press("Enter")
        expect(page.locator("#search")).to_be_focused()
        press(page, "who", "Call")
        says(page, "b at /mcp")
        press(page, "crash", "Call")
        says(page, "KeyError: 'lost'")
        press(page, "ticket_list", "Call")
        says(page, "give a token that one of those classes accepts")
        # As if the last run of `serve` had been in this tab.
        page.evaluate("sessionStorage.chosen = sessionStorage.chosen.replace('/dev/', '/old/')")
        page.reload()
        expect(page.locator("#caller")).to_contain_text("The caller is a,")


FLASK_SITE = """
import flask
from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.contrib.flask import mcp_blueprint

server, app = Server("site", "1"), flask.Flask(__name__)
server.tool(lambda: f"{flask.g.team} at {flask.request.path}", name="where")
app.before_request(lambda: setattr(flask.g, "team", "red"))
app.register_blueprint(mcp_blueprint(WSGIApp(server), "/tools"))
"""


def test_a_flask_sites_calls_pass_through_its_application(tmp_path):
    (tmp_path / "app.py").write_text(FLASK_SITE)
    with workbench(tmp_path, "-m", "mcp_wsgi", "serve", "app.py") as page:
        press(page, "where", "Call")
        says(page, "red at /tools")


ADD_A_FORM = """() => {
    document.body.innerHTML = "<form><button>Send</button></form>";
    document.forms[0].onsubmit = () => { document.body.append("Handled"); return false };
}"""


def test_an_app_is_shown_in_a_sandbox(tmp_path):
    with workbench(tmp_path, "-m", "mcp_wsgi", "serve", EXAMPLES / "resources/apps.py") as page:
        press(page, "sales_by_month", "Call")
        chart = page.frame_locator("iframe")
        chart.get_by_role("button", name="Oct").click()
        expect(chart.locator("#detail")).to_contain_text("Oct: Teapots €600")
        photograph(page, "workbench_app")
        seen = page.frames[1].evaluate("[origin, document.referrer, location.pathname]")
        assert seen == ["null", "", "/dev/frame.html"]
        press(page, "Problems (0)", "sales_by_month")
        expect(chart.get_by_role("button", name="Oct")).to_be_visible()
        page.frames[1].evaluate(ADD_A_FORM)
        chart.get_by_role("button", name="Send").click()
        expect(chart.locator("body")).to_contain_text("Handled")
