"""A site made by following the manual from `startproject`, with real clients and Chromium."""

import asyncio
import contextlib
import queue
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import mcp
import pytest
from mcp.client.oauth import BrowserAuth
from playwright.sync_api import Error, expect

from tests.support.browser import browser_page, photograph
from tests.support.manual_site import manual_site
from tests.support.messages import call
from tests.support.places import NODE, node
from tests.support.processes import python
from tests.support.web import post, send

expect.set_options(timeout=30_000)
pytestmark = pytest.mark.xdist_group("access")
DOCUMENT = "https://client.example/client.json"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with manual_site(folder) as site, browser_page(760, 900) as page:
        page.folder, page.site = folder, site
        page.goto(f"{page.site}/connect/")
        page.get_by_label("Username").fill("ann")
        page.get_by_label("Password").fill("pw")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Connect an assistant")
        yield page


def test_the_checks_are_clean(page):
    checked = python("manage.py", "check", "--deploy", cwd=page.folder)
    assert re.findall(r"\((?:oauth2_provider|mcp_wsgi)\.(\w+)", checked.stderr) == ["W008"]
    python("manage.py", "makemigrations", "--check", cwd=page.folder)
    assert "0 problems" in python("manage.py", "mcp", "check", cwd=page.folder).stdout


def allow(page, address, document):
    """Returns where the user is sent back to."""
    page.goto(address)
    expect(page.locator("h1")).to_have_text("Let A client use your account?")
    expect(page.locator("[name=ticked][value=read]")).to_be_checked()
    assert ("client.example" in page.locator("dl").inner_text()) == bool(document)
    photograph(page, "consent")
    with page.expect_request(re.compile("[?&]code=")) as back:
        page.get_by_role("button", name="Allow").click(no_wait_after=True)
    with contextlib.suppress(Error):  # Nothing listens at the TypeScript client's address.
        page.wait_for_url(back.value.url, timeout=5000)
    return back.value.url


def revoke(page, place):
    other = page.context.browser.new_context(storage_state=page.context.storage_state()).new_page()
    other.goto(page.site + place)
    if place.startswith("/admin/"):
        other.locator("#action-toggle").check()
        other.locator("[name=action]").select_option("revoke")
        other.locator("[name=index]").click()
        expect(other.locator(".messagelist")).to_contain_text("Revoked 1 grant")
    else:
        other.get_by_role("button", name="Revoke").click()
        expect(other.get_by_role("button", name="Revoke")).to_have_count(0)
    other.context.close()


@pytest.mark.parametrize("document", [None, DOCUMENT])
def test_the_python_client_signs_in_and_is_refused_after_a_revocation(page, document):
    opened, hosts = queue.Queue(), []

    async def open_url(address):
        opened.put(address)
        if hosts:
            raise PermissionError("It must sign in again.")
        hosts.append(address)

    async def ask():
        async with mcp.Client(f"{page.site}/mcp", auth=auth) as client:
            return (await client.call_tool("who_am_i")).content[0].text

    auth = BrowserAuth("A client", client_metadata_url=document, open_url=open_url)
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(asyncio.run, asyncio.wait_for(ask(), 60))
        allow(page, opened.get(timeout=30), document)
        assert asking.result() == "ann"
        revoke(page, "/connect/")
        assert pool.submit(asyncio.run, asyncio.wait_for(ask(), 60)).exception() and opened.qsize()


@pytest.mark.parametrize("document", [None, DOCUMENT])
def test_the_typescript_client_does_too(page, document):
    command = [node(), NODE / "oauth_client.js", f"{page.site}/mcp", *filter(None, [document])]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as client:

        def tell(line):
            print(line, file=client.stdin, flush=True)
            return client.stdout.readline().strip()

        assert tell(allow(page, client.stdout.readline(), document)) == "ann"
        revoke(page, "/admin/mcp_access/oauthgrant/")
        assert "/oauth/authorize/" in tell("again")


def status(page, token):
    return post(f"{page.site}/mcp", call("who_am_i"), {"Authorization": f"Bearer {token}"}).status


def test_a_user_makes_a_token_and_an_admin_sees_its_calls(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{page.site}/connect/")
    page.get_by_label("Where will you use it?").fill("My laptop")
    page.keyboard.press("Enter")
    token = page.locator("#token").inner_text()
    page.get_by_text("Claude Code").click()
    page.locator("details[open]").get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()").endswith(f'Bearer {token}"')
    assert status(page, token) == 200
    page.goto(f"{page.site}/connect/")
    assert token not in page.content() and "Last used" in page.content()
    photograph(page, "django_access")
    page.goto(f"{page.site}/admin/mcp_access/call/?outcome=ok")
    expect(page.locator("#result_list tbody tr").first).to_contain_text("Token: My laptop")
    photograph(page, "call_log")
    revoke(page, "/connect/")
    assert status(page, token) == 401


def test_an_admin_and_the_command_issue_tokens(page):
    page.goto(f"{page.site}/admin/mcp_access/personaltoken/add/")
    page.locator("#id_user").select_option(label="ann")
    page.locator("#id_name").fill("For a script")
    page.locator("[name=_save]").click()
    printed = python(
        "manage.py", "mcp", "token", "--user", "ann", "--scope", "read", cwd=page.folder
    )
    assert (
        status(page, page.locator("#token").inner_text())
        == status(page, printed.stdout.split()[-1])
        == 200
    )


READS_AND_THEN_WRITES = """
import time
from django.contrib.auth.models import Group
from django.http import HttpResponse

def add_group(request):
    count = Group.objects.count()
    time.sleep(0.01)
    return HttpResponse(Group.objects.create(name=count).name)

urlpatterns.append(path("group/", add_group))
"""


def test_the_call_log_fails_none_of_the_sites_own_writes_to_sqlite(tmp_path):
    def call_until_done():
        statuses = set()
        while not is_done:
            headers = {"Authorization": f"Bearer {token}"}
            statuses.add(post(f"{site}/mcp", call("who_am_i"), headers).status)
        return statuses

    atomic = 'DATABASES["default"]["ATOMIC_REQUESTS"] = True'
    with manual_site(tmp_path, atomic, READS_AND_THEN_WRITES) as site, ThreadPoolExecutor() as pool:
        token = python("manage.py", "mcp", "token", "--user", "ann", cwd=tmp_path).stdout.split()[
            -1
        ]
        is_done = False
        assistants = [pool.submit(call_until_done) for _ in range(4)]
        try:
            written = [send(f"{site}/group/", "GET").status for _ in range(40)]
        finally:
            is_done = True
        assert written == [200] * 40
        assert [each.result() for each in assistants] == [{200}] * 4
