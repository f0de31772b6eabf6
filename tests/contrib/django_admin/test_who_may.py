"""Which callers, models and writes are let through, and what the admin shares with any tool."""

import json

import pytest
from django import forms
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.models import Group, Permission, User
from django.core import checks
from django.core.handlers.wsgi import WSGIHandler
from django.utils.functional import SimpleLazyObject
from django_otp.admin import OTPAdminSite
from rest_framework.authentication import TokenAuthentication
from rest_framework.authtoken.admin import TokenAdmin
from rest_framework.authtoken.models import Token, TokenProxy

from mcp_wsgi import ConfigurationError, File, ProtocolError, Server, WSGIApp
from mcp_wsgi.cli import snapshot
from mcp_wsgi.contrib import rest_framework
from mcp_wsgi.contrib.django import DatabaseTaskStore, identity_for, mcp_urls
from mcp_wsgi.contrib.django_access import assistant_urls, models
from mcp_wsgi.contrib.django_admin import include_admin
from mcp_wsgi.tasks import Tasks
from mcp_wsgi.testing import Client
from tests.contrib.office.models import Duty, Folder, Hook, Line, Memo, Supplier
from tests.contrib.office.office import inline
from tests.support.signing_in import SITE, Assistant, browser_of

READS = ["admin_models", "admin_list", "admin_get", "admin_choices"]


def names(client):
    return {tool["name"] for tool in client.list_tools()}


def test_by_default_it_only_reads(office, memo):
    office.register(Memo)
    office.options = {}
    assert names(office.client()) == set(READS)
    assert office.do("models")["models"][0]["can"] == ["view"]


def test_only_staff_get_the_tools(office):
    office.user = User.objects.create_user("customer")
    assert not names(office.client()) and not names(Client(office.server))


def test_a_site_may_admit_others_than_staff(office, memo):
    office.site.has_permission = lambda request: request.user.username == "customer"
    office.user = User.objects.create_user("customer")
    assert office.do("models") == {"models": []}


def test_an_admin_that_wants_a_second_factor_refuses(office, memo):
    office.site = OTPAdminSite()
    office.register(Memo)
    assert "second factor" in office.refusal("list", Memo)


def test_a_superusers_token_for_one_scope_is_not_the_admin(office):
    assert not names(Client(office.open(), identity_for(office.user, ["office.view_memo"])))


@pytest.mark.parametrize("scope", ["read", "write"])
def test_a_signed_in_assistant_does_what_its_user_allowed(office, memo, scope):
    office.register(Memo)
    office.patterns = assistant_urls(office.server, SITE)
    office.open()
    assistant = Assistant(scope=scope).sign_in(browser_of(office.user))
    client = Client(WSGIHandler(), token=assistant.token)
    assert len(names(client)) == {"read": 4, "write": 8}[scope]
    record = client.call_tool("admin_get", model="office.memo", id=2).structured
    assert bool(record["fields"]) == (scope == "write")
    if scope == "write":
        scan = File("big.bin", b"\xff" * 300_000)
        done = client.call_tool("admin_change", model="office.memo", id=2, values={"scan": scan})
        assert not done.is_error and Memo.objects.get().scan.read() == scan.data
        logged = json.dumps(list(models.Call.objects.values()), default=str)
        assert "admin_change" in logged and "file=" not in logged


@pytest.mark.parametrize("is_trusted", [False, True])
def test_a_token_for_the_api_does_not_sign_in(office, memo, is_trusted):
    office.register(Memo)
    office.options["trust_caller"] = is_trusted
    auth = rest_framework.authenticator(TokenAuthentication)
    office.patterns = mcp_urls(WSGIApp(office.server, authenticator=auth))
    office.open()
    client = Client(WSGIHandler(), token=Token.objects.create(user=office.user).key)
    result = client.call_tool("admin_list", model="office.memo")
    assert result.is_error != is_trusted
    assert is_trusted or "trust_caller=True" in result.text


def test_writes_can_need_a_permission_of_their_own(office, staff):
    office.options["write_scopes"] = ["office.add_folder"]
    office.user = staff("change_memo")
    assert names(office.client()) == set(READS)
    office.user = staff("change_memo", "add_folder", name="bo")
    assert len(names(office.client())) == 8


def test_credentials_and_excluded_models_vanish(office, memo):
    office.register(TokenProxy, TokenAdmin)
    office.register(LogEntry)
    office.register(Line)
    office.register(Memo, inlines=[inline(Line)])
    office.options["exclude"] = ["office.line"]
    Line.objects.create(memo=memo, text="Kept")
    assert [each["model"] for each in office.do("models")["models"]] == ["office.memo"]
    assert "no such model" in office.refusal("list", TokenProxy)
    assert office.do("get", Memo, id=2)["inlines"] == {}
    office.do("change", Memo, id=2, values={"title": "a"})
    assert Line.objects.get().text == "Kept"


def test_write_may_name_its_models(office, memo):
    office.register(Memo)
    office.register(Folder)
    office.options["write"] = [Folder]
    assert "not change it" in office.refusal("change", Memo, id=2)
    office.do("add", Folder, values={"name": "a"})


def test_users_and_groups_are_not_written_by_default(office):
    office.register(User, UserAdmin)
    office.register(Group, GroupAdmin)
    change = {"id": office.user.id, "values": {"first_name": "a"}}
    assert "not change it" in office.refusal("change", User, **change)
    assert "not change it" in office.refusal("add", Group, values={"name": "a"})


def test_a_user_who_is_named_for_writing_always_asks(office):
    office.register(User, UserAdmin)
    office.options["write"] = ["auth.user"]
    values = {"username": "bo", "password1": "a long password", "password2": "a long password"}
    office.do("add", User, values=values)
    assert User.objects.get(username="bo").check_password("a long password")
    assert "Add a new user?" in office.asked[0] and "a long password" not in office.asked[0]


def test_members_are_not_written_through_an_inline(office):
    group = Group.objects.create(name="a")
    office.register(Group, inlines=[inline(User.groups.through)])
    office.options["write"] = [Group]
    [(prefix, members)] = office.do("get", Group, id=group.id)["inlines"].items()
    assert members["can"] == ["view"]
    rows = {prefix: [{"values": {"user": office.user.id}}]}
    assert "may not add" in office.refusal("change", Group, id=group.id, inlines=rows)


@pytest.mark.parametrize(
    ("models", "options", "words"),
    [
        ([Folder], {}, "office.folder is not registered"),
        (["office.memmo"], {}, "office.memo"),
        ([], {"write": [Folder]}, "does not include"),
        ([], {"write": "office.memo"}, "takes a list"),
        ([Memo], {"exclude": [Memo]}, "both named and excluded"),
        ([], {"hidden_fields": ["office.memo.bodi"]}, "lacks"),
        ([], {"hidden_fields": ["body"]}, "app.model.field"),
        ([], {"name": "a"}, "differs among"),
        ([], {"confirm": 1}, "confirm"),
    ],
)
def test_a_mistake_of_the_authors_is_named(office, models, options, words):
    office.register(Memo)
    office.models, office.options = models, options
    with pytest.raises(ConfigurationError, match=words):
        office.open().check()


def test_a_prefix_is_in_the_names_and_the_descriptions(office):
    office.options["prefix"] = "shop_"
    tools = {tool["name"]: tool for tool in office.client().list_tools()}
    assert "shop_admin_get" in tools["shop_admin_change"]["description"]
    with pytest.raises(ProtocolError):
        office.call("models")


def test_a_call_can_be_a_task(office, memo, settings):
    tasks = Tasks(runner=lambda task_id: office.server.run_task(task_id))
    office.server = Server(
        "a", "1", secret=settings.SECRET_KEY, store=DatabaseTaskStore(), tasks=tasks
    )
    office.register(Memo)
    office.options["task"] = "required"
    client = office.client(tasks=True)
    result = client.call_tool("admin_delete", model="office.memo", ids=[2])
    assert result.structured["deleted"] == {"memos": 1} and len(office.asked) == 1


@pytest.mark.django_db(transaction=True)
def test_a_slow_add_that_is_sent_twice_runs_once(office, skip_time):
    def save_model(self, request, row, form, change):
        skip_time(3)
        row.save()

    office.register(Folder, save_model=save_model)
    office.do("add", Folder, values={"name": "a"})
    assert "added successfully" in office.refusal("add", Folder, values={"name": "a"})
    assert Folder.objects.count() == 1


def test_a_crash_shows_nothing_of_its_cause(office, caplog):
    class Broken(admin.ModelAdmin):
        def save_model(self, *args):
            super().save_model(*args)
            raise RuntimeError("the cause")

    office.register(Supplier, Broken)
    text = office.refusal("add", Supplier, values={"name": "a"})
    assert "the cause" not in text and "the cause" in caplog.text
    assert not Supplier.objects.exists()


def test_a_site_that_is_not_the_one_served_is_named(office):
    office.patterns = assistant_urls(office.server, SITE)
    office.open()
    include_admin(office.server, prefix="other_")
    [error] = [each for each in checks.run_checks() if each.id == "mcp_wsgi.E002"]
    assert "as site=" in error.msg


def test_an_add_on_may_save_a_row_that_points_to_the_lazy_user(office):
    def save_model(self, request, row, form, change):
        row.owner = SimpleLazyObject(lambda: office.user)
        row.save()

    office.register(Memo, save_model=save_model)
    office.do("add", Memo, values={"title": "a"})
    assert Memo.objects.get().owner == office.user


def test_a_save_leaves_the_rows_of_an_excluded_inline_as_they_are(office):
    form = forms.modelform_factory(Hook, fields="__all__", widgets={"api_key": forms.PasswordInput})
    Hook.objects.create(folder=Folder.objects.create(id=1), name=" a ", api_key="a secret")
    office.register(Folder, inlines=[inline(Hook, form=form)])
    office.options["exclude"] = [Hook]
    before = Hook.objects.values().get()
    office.do("change", Folder, id=1, values={"name": "b"})
    assert Hook.objects.values().get() == before
    Hook.objects.update(state="refunded")
    assert "only a person" in office.refusal("change", Folder, id=1, values={"name": "c"})


def test_no_delete_takes_an_excluded_row_or_names_one(office, memo):
    Memo.objects.update(folder=Folder.objects.create(id=1))
    Hook.objects.create(folder=Folder.objects.create(id=2))
    office.register(Folder)
    office.options["exclude"] = [Memo, Hook]
    assert "coffee" not in office.refusal("delete", Folder, ids=[1])
    assert "would also delete hooks" in office.refusal("delete", Folder, ids=[2])


def test_no_delete_takes_rights_along(office, memo):
    line = Line.objects.create(id=1, memo=memo, text="a")
    Duty.objects.create(line=line, permission=Permission.objects.first())
    office.register(Memo, inlines=[inline(Line)])
    rows = {"line_set": [{"id": 1, "delete": True}]}
    assert "no assistant" in office.refusal("delete", Memo, ids=[2])
    assert "no assistant" in office.refusal("change", Memo, id=2, inlines=rows)


def test_a_model_that_may_only_be_read_stays_so_as_an_inline(office, memo):
    office.register(Memo, inlines=[inline(Line)])
    office.register(Line)
    office.options["write"] = [Memo]
    assert office.do("get", Memo, id=2)["inlines"]["line_set"]["can"] == ["view"]


def test_a_snapshot_notices_a_model_that_is_registered_later(office, tmp_path):
    office.register(Memo)
    snapshot.update(tmp_path / "tools.json", office.open().describe_tools())
    office.register(Line)
    [change] = snapshot.changes(tmp_path / "tools.json", office.server.describe_tools())
    assert '"office.line": "write"' in change
