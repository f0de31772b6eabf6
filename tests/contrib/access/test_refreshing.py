"""A client stays signed in, though it sends a refresh token twice, until its user's access ends."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import connections
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, RefreshToken

from mcp_wsgi import Context
from mcp_wsgi.contrib.django_access.models import PersonalToken
from mcp_wsgi.testing import Client
from tests.support.signing_in import URL, Assistant, browser_of, issue, tools_for


def test_a_repeat_gets_working_tokens_and_the_first_holder_goes_on(assistant):
    first, second, third = (assistant.refresh() for _ in range(3))
    assert first["scope"] == second["scope"] == third["scope"] == "read write profile"
    for tokens in first, second, third:
        assert tools_for(tokens["access_token"])
        assert tools_for(assistant.refresh(tokens)["access_token"])


def test_repeats_at_the_same_moment_all_work(transactional_db, assistant):
    def refresh(_):
        together.wait()
        try:
            return assistant.refresh()
        finally:
            connections.close_all()

    together = Barrier(6)
    with ThreadPoolExecutor(6) as pool:
        given = list(pool.map(refresh, range(6)))
    assert all(tools_for(each["access_token"]) for each in given)
    assert RefreshToken.objects.values("token_family").distinct().count() == 1


def test_after_a_minute_a_repeat_is_theft(assistant):
    given = assistant.refresh(), assistant.refresh()
    RefreshToken.objects.exclude(revoked=None).update(revoked=timezone.now() - timedelta(minutes=2))
    assert assistant.refresh()["error"] == "invalid_grant"
    for tokens in given:
        assert not tools_for(tokens["access_token"]) and "error" in assistant.refresh(tokens)


def test_another_client_cannot_repeat_it(assistant):
    assistant.refresh()
    assert Assistant().refresh(assistant.tokens)["error"] == "invalid_grant"


def revoke_on_the_page(assistant, user, tokens):
    browser_of(user).post("/connect/", {"revoke_grant": Application.objects.get().pk})


def sign_out(assistant, user, tokens):
    sent = {"client_id": assistant.client_id, "token": tokens["refresh_token"]}
    assert browser_of().post("/oauth/revoke_token/", sent).status_code == 200


def save_a_new_password(assistant, user, tokens):
    user.set_password("new")
    user.save()


def update_the_password(assistant, user, tokens):
    User.objects.update(password=make_password("new"))


def deactivate(assistant, user, tokens):
    User.objects.update(is_active=False)


@pytest.mark.parametrize("uses_first", [False, True])
@pytest.mark.parametrize(
    "end", [revoke_on_the_page, sign_out, save_a_new_password, update_the_password, deactivate]
)
def test_no_token_and_no_grace_outlasts_the_end_of_access(assistant, ann, end, uses_first):
    first, second = assistant.refresh(), assistant.refresh()
    assert tools_for(second["access_token"])
    end(assistant, ann, first)
    assert not (uses_first and tools_for(second["access_token"]))
    errors = [assistant.refresh(each).get("error") for each in (assistant.tokens, first, second)]
    assert errors == ["invalid_grant"] * 3 and not tools_for(second["access_token"])


@pytest.mark.parametrize("end", [save_a_new_password, update_the_password, deactivate])
def test_a_personal_token_ends_likewise(endpoint, ann, end):
    token = issue()
    assert tools_for(token)
    end(None, ann, None)
    assert not tools_for(token)


def test_a_new_sign_in_does_not_revive_the_tokens_of_an_old_password(assistant, ann):
    update_the_password(None, None, None)
    again = Assistant(assistant.client_id).sign_in(browser_of(User.objects.get()))
    assert tools_for(again.token) and not tools_for(assistant.token)


def test_a_new_hash_of_the_same_password_is_no_change(assistant, ann, settings):
    token = issue()
    settings.PASSWORD_HASHERS = [
        "django.contrib.auth.hashers.ScryptPasswordHasher",
        *settings.PASSWORD_HASHERS,
    ]
    assert browser_of().login(username="ann", password="pw")
    assert User.objects.get().password.startswith("scrypt")
    assert tools_for(token) and tools_for(assistant.token) and "access_token" in assistant.refresh()


def test_a_new_password_counts_though_the_old_hash_was_outdated(endpoint, ann, settings):
    issue()
    settings.PASSWORD_HASHERS = [
        "django.contrib.auth.hashers.ScryptPasswordHasher",
        *settings.PASSWORD_HASHERS,
    ]
    ann.set_password("new")
    ann.save(update_fields=["password"])
    assert not PersonalToken.objects.exists()


def test_a_new_password_leaves_the_tokens_of_the_sites_own_app(assistant, ann):
    own = Application.objects.create()
    AccessToken.objects.create(user=ann, application=own, token="t", expires=timezone.now())
    save_a_new_password(None, ann, None)
    assert AccessToken.objects.get(user=ann).application == own


def test_access_ends_when_may_connect_turns_false(serve, browser):
    serve(may_connect=lambda user: user.is_staff)
    assistant, token = Assistant().sign_in(browser), issue()
    User.objects.update(is_staff=False)
    assert assistant.refresh()["error"] == "invalid_grant"
    assert not tools_for(token) and not tools_for(assistant.token)


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ("profile offline_access", "profile"),
        ("read profile offline_access", "read profile"),
        ("read write profile", "read profile"),
        ("write", "read profile"),
        ("offline_access", "read profile"),
        ("", "read profile"),
    ],
)
def test_a_refresh_gets_no_more_than_was_given(endpoint, browser, asked, given):
    assistant = Assistant().sign_in(browser, ticked=["read", "profile"])
    assert assistant.refresh(scope=asked)["scope"] == given


def test_the_two_spellings_of_a_resource_are_one(assistant):
    assert tools_for(assistant.refresh(resource=f"{URL}/")["access_token"])
    assert assistant.refresh(resource=f"{URL}/x")["error"] == "invalid_target"


def test_a_grant_for_the_whole_site_becomes_one_for_the_endpoint(assistant):
    """As release 0.2.0 gave ChatGPT."""
    RefreshToken.objects.update(resource=["https://testserver/"])
    assert tools_for(assistant.refresh()["access_token"])
    assert AccessToken.objects.get(user__isnull=False).resource == [URL]


def start_task(endpoint, token, name="later"):
    client = Client(endpoint, token=token, tasks=True)
    return {"taskId": client.request("tools/call", {"name": name})["taskId"]}


def outcome(endpoint, task):
    endpoint.server.run_task(task["taskId"])
    return str(Client(endpoint, token=issue(), tasks=True).request("tasks/get", task))


def test_a_task_follows_its_grant_through_a_refresh(server, serve, browser):
    @server.tool(task=True, read_only=True)
    def later(ctx: Context) -> str:
        return "ran with " + "+".join(sorted(ctx.identity.scopes)) + "."

    server.tool(lambda: "wrote", name="write_later", task=True)
    endpoint = serve()
    assistant = Assistant().sign_in(browser)
    tasks = [
        start_task(endpoint, assistant.token, name) for name in ("later", "write_later", "later")
    ]
    assistant.refresh(assistant.refresh(), scope="read")
    assert "ran with read." in outcome(endpoint, tasks[0])
    assert "wrote" not in outcome(endpoint, tasks[1])
    browser.post("/connect/", {"revoke_grant": Application.objects.get().pk})
    assert "can no longer be checked" in outcome(endpoint, tasks[2])


def test_a_task_does_not_run_after_its_token_was_revoked(server, serve, ann):
    server.tool(lambda: "ran", name="later", task=True)
    endpoint = serve()
    assert "'ran'" in outcome(endpoint, start_task(endpoint, issue()))
    task = start_task(endpoint, issue())
    PersonalToken.objects.all().delete()
    assert "can no longer be checked" in outcome(endpoint, task)
