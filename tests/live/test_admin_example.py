"""The admin's example under a real server, with a person who approves a change in Chromium."""

import re
import sys

from playwright.sync_api import expect

from tests.support.browser import browser_page, photograph
from tests.support.manual import copy_of
from tests.support.messages import call
from tests.support.processes import free_port, python, running
from tests.support.web import post

ROWS = """
from django.contrib.auth.models import User
from tickets.models import Ticket
User.objects.create_superuser("ann", password="pw")
User.objects.create_user("bob")
Ticket.objects.create(id=2, title="No coffee")
"""


def test_a_change_is_approved_on_the_page(tmp_path):
    folder, port = copy_of("django_admin", tmp_path), free_port()
    site, urls = f"http://127.0.0.1:{port}", folder / "mysite/urls.py"
    source = urls.read_text().replace("write=True", "write=True, confirm=True")
    urls.write_text(source.replace("https://mysite.example", site))
    python("manage.py", "migrate", cwd=folder)
    python("manage.py", "shell", "-c", ROWS, cwd=folder)
    token = python("manage.py", "mcp", "token", "--user=ann", cwd=folder).stdout.strip()

    def result(tool, **arguments):
        message = call(tool, {"model": "tickets.ticket", "id": 2, **arguments})
        return post(f"{site}/mcp", message, token=token).result

    change = {"values": {"priority": 1, "assigned_to": 2}}
    serving = sys.executable, "manage.py", "runserver", str(port), "--noreload"
    with running(*serving, port=port, cwd=folder), browser_page(390, 500) as page:
        page.goto(
            re.search(r"http://\S+", result("admin_change", **change)["content"][0]["text"])[0]
        )
        page.get_by_label("Username").fill("ann")
        page.get_by_label("Password").fill("pw")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Change ticket 2, “No coffee”?")
        expect(page.locator("body")).to_contain_text("Priority: Normal → Low")
        photograph(page, "approving_a_change")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("h1")).to_have_text("Approved")
        assert not result("admin_change", **change)["isError"]
        values = result("admin_get")["structuredContent"]["values"]
    assert (values["priority"], values["assigned_to"]["text"]) == (1, "bob")
