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
from tests.support.manual import ACTIVATED, EXAMPLES, blocks
from tests.support.messages import call
from tests.support.places import NODE, node
from tests.support.processes import free_port, python, run, running
from tests.support.web import post

expect.set_options(timeout=30_000)
pytestmark = pytest.mark.xdist_group("access")
PAGE, DOCUMENT = EXAMPLES / "django_access" / "README.md", "https://client.example/client.json"
# The toolkit would fetch a client's document from the internet, and a test stays on this machine.
FETCHER = """
class Fetcher:
    def fetch(self, url):
        places = ["http://127.0.0.1/callback", "http://127.0.0.1/cimd/callback"]
        return {"client_id": url, "client_name": "A client", "redirect_uris": places}, 300

OAUTH2_PROVIDER["CIMD_METADATA_FETCHER"] = "mysite.settings.Fetcher"
"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    start, migrate, add_user, serve = "".join(blocks(PAGE, "sh")).splitlines()
    settings, tools, urls = blocks(PAGE, "python")
    run("bash", "-c", start, cwd=folder, env=ACTIVATED)
    with (folder / "mysite/settings.py").open("a") as file:
        file.write(settings.replace("8000", str(port)) + FETCHER)
    (folder / "mysite/tools.py").write_text(tools)
    (folder / "mysite/urls.py").write_text(urls)
    commands = f"{migrate} && {add_user} --noinput --username ann --email a@b.example"
    run("bash", "-c", commands, cwd=folder, env=ACTIVATED | {"DJANGO_SUPERUSER_PASSWORD": "pw"})
    command = "bash", "-c", f"exec {serve.replace('8000', str(port))} --noreload"
    with running(*command, port=port, cwd=folder, env=ACTIVATED), browser_page(760, 900) as page:
        page.folder, page.site = folder, f"http://127.0.0.1:{port}"
        page.goto(f"{page.site}/connect/")
        page.get_by_label("Username").fill("ann")
        page.get_by_label("Password").fill("pw")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Connect an assistant")
        yield page


def test_the_checks_are_clean(page):
    checked = python("manage.py", "check", "--deploy", cwd=page.folder)
    assert not re.search("oauth2_provider|mcp_wsgi", checked.stderr)
    python("manage.py", "makemigrations", "--check", cwd=page.folder)
    assert "0 problems" in python("manage.py", "mcp", "check", cwd=page.folder).stdout


def allow(page, address, document):
    """Returns where the user is sent back to."""
    page.goto(address)
    expect(page.locator("h1")).to_have_text("Let A client use your account?")
    expect(page.locator("dl")).to_contain_text("See your name and email address")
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
        "manage.py", "mcp", "token", "--user", "ann", "--scope", "profile", cwd=page.folder
    )
    assert (
        status(page, page.locator("#token").inner_text())
        == status(page, printed.stdout.split()[-1])
        == 200
    )
