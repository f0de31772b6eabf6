"""The README's first screen, on a site whose users have a UUID, an email and no username."""

import asyncio
import json
import queue
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import mcp
import pytest
from mcp.client.oauth import BrowserAuth
from playwright.sync_api import expect

from tests.support.browser import browser_page
from tests.support.manual import blocks
from tests.support.messages import call
from tests.support.places import ROOT
from tests.support.processes import free_port, python, running
from tests.support.web import post

expect.set_options(timeout=30_000)
pytestmark = pytest.mark.xdist_group("own user model")
ANN = "ann@mysite.example"

# The admin asks only this of a user. Such a user has no groups, and no `get_all_permissions`.
BARE = """
class Rights(models.Model):
    class Meta:
        abstract = True

    def has_perm(self, perm, obj=None):
        return self.is_staff

    def has_module_perms(self, app_label):
        return self.is_staff
"""
WITH_PERMISSIONS = "from django.contrib.auth.models import PermissionsMixin as Rights"
MODELS = """
import uuid
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
{rights}

class Member(AbstractBaseUser, Rights):
    key = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    email = models.EmailField(unique=True)
    is_staff = models.BooleanField(default=True)
    USERNAME_FIELD = "email"
    objects = BaseUserManager()

class Note(models.Model):
    title = models.CharField(max_length=50)
    owner = models.ForeignKey(Member, models.CASCADE)

    def __str__(self):
        return self.title
"""
ADMIN = """
from django.contrib import admin
from .models import Member, Note
admin.site.register([Member, Note])
"""
SETTINGS = """
INSTALLED_APPS += ["club"]
AUTH_USER_MODEL = "club.Member"
"""
ROWS = f"""
from club.models import Member
ann = Member(email="{ANN}")
if hasattr(ann, "is_superuser"):
    ann.is_superuser = True
ann.set_password("pw")
ann.save()
Member.objects.create(email="bob@mysite.example", is_staff=False)
"""


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.fixture(scope="module", params=[BARE, WITH_PERMISSIONS], ids=["bare", "with permissions"])
def page(request, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    site = f"http://127.0.0.1:{port}"
    settings, urls, *_ = blocks(ROOT / "README.md", "python")
    python("-m", "django", "startproject", "mysite", ".", cwd=folder)
    append(folder / "mysite/settings.py", SETTINGS + settings)
    append(folder / "mysite/urls.py", urls.replace("https://mysite.example", site))
    (folder / "club").mkdir()
    (folder / "club/__init__.py").touch()
    (folder / "club/models.py").write_text(MODELS.format(rights=request.param))
    (folder / "club/admin.py").write_text(ADMIN)
    python("manage.py", "makemigrations", "club", cwd=folder)
    python("manage.py", "migrate", cwd=folder)
    python("manage.py", "shell", "-c", ROWS, cwd=folder)
    serving = sys.executable, "manage.py", "runserver", str(port), "--noreload"
    with running(*serving, port=port, cwd=folder), browser_page(760, 900) as page:
        page.folder, page.site = folder, site
        page.is_bare = request.param == BARE
        page.goto(f"{site}/connect/")
        page.get_by_label("Email").fill(ANN)
        page.get_by_label("Password").fill("pw")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Connect an assistant")
        page.get_by_label("Where will you use it?").fill("My laptop")
        page.locator("[type=checkbox][value=write]").check()
        page.get_by_label("Where will you use it?").press("Enter")
        page.token = page.locator("#token").inner_text()
        yield page


def result(page, tool, **arguments):
    return post(f"{page.site}/mcp", call(tool, arguments), token=page.token).result


def key_of_ann(page):
    rows = result(page, "admin_list", model="club.member")["structuredContent"]["rows"]
    [key] = [row["id"] for row in rows if ANN in row.values()]
    return key


def test_the_command_checks_the_site_and_finds_the_user(page):
    assert "0 problems" in python("manage.py", "mcp", "check", cwd=page.folder).stdout
    assert "admin_add" in python("manage.py", "mcp", "list", "--user", ANN, cwd=page.folder).stdout


def test_a_row_is_added_and_then_deleted_with_approval(page):
    values = {"title": "Dues", "owner": key_of_ann(page)}
    added = result(page, "admin_add", model="club.note", values=values)["structuredContent"]
    deletion = {"model": "club.note", "ids": [added["id"]]}
    asked = result(page, "admin_delete", **deletion)["content"][0]["text"]
    page.goto(re.search(r"http://\S+", asked)[0])
    expect(page.locator("body")).to_contain_text("Dues")
    expect(page.locator("body")).to_contain_text(ANN)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("h1")).to_have_text("Approved")
    assert not result(page, "admin_delete", **deletion)["isError"]
    assert result(page, "admin_list", model="club.note")["structuredContent"]["count"] == 0


def test_users_cannot_be_changed_and_their_hashes_are_hidden(page):
    member = {"model": "club.member", "id": key_of_ann(page)}
    values = result(page, "admin_get", **member)["structuredContent"]["values"]
    assert (values["email"], values["password"]) == (ANN, "(hidden)")
    assert result(page, "admin_change", **member, values={"email": "eve@mysite.example"})["isError"]
    assert result(page, "admin_get", **member)["structuredContent"]["values"] == values


def test_a_client_signs_in_and_the_admin_finds_it_by_email(page):
    opened = queue.Queue()

    async def open_url(address):
        opened.put(address)

    async def list_members():
        auth = BrowserAuth("A client", open_url=open_url)
        async with mcp.Client(f"{page.site}/mcp", auth=auth) as client:
            return await client.call_tool("admin_list", {"model": "club.member"})

    with ThreadPoolExecutor(1) as pool:
        listing = pool.submit(asyncio.run, asyncio.wait_for(list_members(), 60))
        page.goto(opened.get(timeout=30))
        expect(page.locator("body")).to_contain_text(ANN)
        page.get_by_role("button", name="Allow").click()
        assert ANN in listing.result().content[0].text
    for table in ("oauthgrant", "personaltoken", "call"):
        page.goto(f"{page.site}/admin/mcp_access/{table}/?q={ANN}")
        expect(page.locator("#result_list tbody tr").first).to_contain_text(ANN)


def test_the_admin_issues_a_token_only_where_it_gives_the_issuer_nothing_new(page):
    def issue_for(email):
        page.goto(f"{page.site}/admin/mcp_access/personaltoken/add/")
        page.locator("#id_user").select_option(label=email)
        page.locator("#id_name").fill("For a script")
        page.locator("[name=_save]").click()

    issue_for(ANN)
    expect(page.locator("#token")).to_contain_text("mcp1_")
    issue_for("bob@mysite.example")
    if page.is_bare:
        expect(page.locator(".errorlist")).to_contain_text("only for yourself")
    else:
        expect(page.locator("#token")).to_contain_text("mcp1_")


RIGHTS = """
import json
from club.models import Member
from mcp_wsgi.contrib.django import has_perms, identity_for
from mcp_wsgi.testing import Client
from mysite.urls import server

ann, bob = Member.objects.order_by("email")
permission = "club.add_note"
callers = [identity_for(ann), identity_for(ann, []), identity_for(ann, [permission])]
callers.append(identity_for(bob))
print(json.dumps({
    "tools": [len(Client(server, caller).list_tools()) for caller in callers],
    "has_perms": [has_perms(permission)(identity_for(user)) for user in (ann, bob)],
    "scope": [identity_for(user, [permission]).has(permission) for user in (ann, bob)],
}))
"""


def test_a_token_only_narrows_what_its_user_may_do(page):
    printed = python("manage.py", "shell", "-v0", "-c", RIGHTS, cwd=page.folder).stdout
    assert json.loads(printed) == {
        "tools": [8, 0, 0, 0],
        "has_perms": [True, False],
        "scope": [True, False],
    }
