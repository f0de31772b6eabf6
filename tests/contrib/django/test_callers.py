"""Under Django, a handler always deals with the token's user."""

import types
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest
from django import forms
from django.test import Client as Browser
from django.test import modify_settings

from mcp_wsgi import ConfigurationError, Context, Identity, Server, WSGIApp
from mcp_wsgi.contrib.django import has_perms, identity_for, install
from mcp_wsgi.features.questions.shown_arguments import as_given
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.frameworks import in_django, set_up_django
from tests.support.messages import call
from tests.support.web import headers_for

set_up_django()

from django.contrib.auth.models import Permission, User  # noqa: E402
from django.contrib.sessions.models import Session  # noqa: E402

pytestmark = pytest.mark.usefixtures("empty_database")


def user_with(name, *codenames):
    user = User.objects.create_user(name)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return user


@pytest.mark.parametrize(("token", "expected"), [("ann", "ann"), ("machine", "")])
def test_request_user_is_the_caller_and_never_the_cookies(server, token, expected):
    @server.tool
    async def who(ctx: Context) -> list[str]:
        return [ctx.request.user.username, (await ctx.request.auser()).username]

    callers = {"ann": identity_for(user_with("ann")), "machine": Identity("machine")}
    in_django(WSGIApp(server, authenticator=callers.get))
    browser = Browser()
    browser.force_login(User.objects.create_superuser("root"))
    sessions = list(Session.objects.values())
    response = from_a_browser(browser, "who", token)
    assert response.json()["result"]["structuredContent"] == [expected, expected]
    assert list(Session.objects.values()) == sessions and not response.cookies


def from_a_browser(browser, tool, token):
    headers = {name: value for name, value in headers_for(call(tool), token).items() if value}
    return browser.post("/mcp", call(tool), "application/json", headers=headers)


def choose_team(get_response):
    def middleware(request):
        request.team = request.user.username
        return get_response(request)

    return middleware


def test_a_tool_does_not_run_in_the_team_of_another_users_cookie(server):
    @server.tool
    def team(ctx: Context) -> str:
        return ctx.request.team

    users = {name: user_with(name) for name in ("ann", "bob")}
    with modify_settings(MIDDLEWARE={"append": f"{__name__}.choose_team"}):
        in_django(WSGIApp(server, authenticator=lambda token: identity_for(users[token])))
        (browser := Browser()).force_login(users["ann"])
        assert (
            from_a_browser(browser, "team", "ann").json()["result"]["content"][0]["text"] == "ann"
        )
        assert "cookie" in from_a_browser(browser, "team", "bob").json()["error"]["message"]


def test_a_tool_gets_an_empty_session(server):
    @server.tool
    def peek(ctx: Context) -> list[str]:
        return list(ctx.request.session.keys())

    in_django(WSGIApp(server, authenticator=lambda token: Identity("bob")))
    (browser := Browser()).force_login(user_with("ann"))
    response = from_a_browser(browser, "peek", "bob")
    assert response.json()["result"]["structuredContent"] == [] and not response.cookies


def test_the_approval_page_has_every_row_of_a_form(server):
    class Members(forms.Form):
        people = forms.ModelMultipleChoiceField(User.objects.order_by("id"), label="Who")

    @dataclass
    class Note:
        text: bytes

    install(server)

    @server.tool
    def invite(form: Members, note: Note) -> None: ...

    keys = [User.objects.create(username=f"u{n}").pk for n in range(25)]
    [tool] = server.engine.targets("tools/call", {"name": "invite"})
    given = {"form": {"people": keys}, "note": {"text": "Hi"}}
    assert as_given(
        SimpleNamespace(target=tool, arguments=given), server.engine.settings.encoder
    ) == {
        "form": {"Who (people)": [f"u{n}" for n in range(25)]},
        "note": {"text": "Hi"},
    }


def test_a_tool_can_need_a_scope_and_a_permission(server):
    server.tool(lambda: 1, name="edit", scopes=["write"], when=has_perms("auth.change_group"))
    editor, reader = user_with("ann", "change_group"), user_with("bob")
    listed = [
        len(Client(server, Identity("x", scopes=scopes, user=user)).list_tools())
        for user, scopes in [(editor, ["write"]), (editor, []), (reader, ["*"]), (None, ["*"])]
    ]
    assert listed == [1, 0, 0, 0]
    with pytest.raises(ConfigurationError, match="takes names"):
        has_perms(["auth.change_group"])


@pytest.fixture
def run_later(tmp_path):
    """Starts a task, lets the test change something, and returns the task's state."""
    server = Server("test", "1", tasks=Tasks(SQLiteTaskStore(tmp_path / "db"), lambda _: None))
    install(server)

    @server.tool(task=True)
    def who(ctx: Context) -> list[str]:
        return [ctx.identity.user.username, *sorted(ctx.identity.scopes)]

    @server.tool(task=True, when=has_perms("auth.add_group"))
    def add() -> str:
        return "added"

    def run_later(identity, change, tool="who"):
        client = Client(server, identity, tasks=True)
        task = {"taskId": client.request("tools/call", {"name": tool})["taskId"]}
        change()
        server.run_task(task["taskId"])
        return client.request("tasks/get", task)

    return run_later


def test_a_task_keeps_scopes_that_are_no_permissions(run_later):
    ann = user_with("ann", "view_group", "add_group")
    found = identity_for(ann)
    identity = replace(found, scopes=found.scopes | {"reports:read", "Files.Read"})
    task = run_later(
        identity, lambda: ann.user_permissions.remove(Permission.objects.get(codename="add_group"))
    )
    assert task["result"]["structuredContent"] == [
        "ann",
        "Files.Read",
        "auth.view_group",
        "reports:read",
    ]


def test_a_task_has_the_user_of_an_outside_token_and_checks_when_again(run_later):
    ann = user_with("ann", "add_group")
    identity = Identity("auth0|7", scopes=["read"], claims={"iss": "https://id.example"}, user=ann)
    assert run_later(identity, lambda: None)["result"]["structuredContent"] == ["ann", "read"]
    assert "no longer have permission" in str(
        run_later(identity, ann.user_permissions.clear, "add")
    )
    assert "no longer active" in str(
        run_later(identity, lambda: User.objects.update(is_active=False))
    )


def test_a_user_model_without_permissions():
    user = types.SimpleNamespace(
        pk=7, is_active=True, is_authenticated=True, get_username=lambda: "ann"
    )
    assert (identity_for(user).id, identity_for(user).scopes) == ("7", set())
    assert identity_for(user, ["reports:read", "*"]).scopes == {"reports:read"}
    assert has_perms("shop.view_product")(identity_for(user)) is False
