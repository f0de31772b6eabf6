"""The site's own tokens."""

from datetime import timedelta

import oauth2_provider
import pytest
from django.contrib.auth.models import Permission, User
from django.utils import timezone
from oauth2_provider.contrib.rest_framework import OAuth2Authentication
from oauth2_provider.models import AccessToken, Application
from oauth2_provider.oauth2_validators import OAuth2Validator
from rest_framework import authentication, exceptions
from rest_framework.authtoken.models import Token
from rest_framework_simplejwt.authentication import (
    JWTAuthentication,
    JWTStatelessUserAuthentication,
)
from rest_framework_simplejwt.tokens import RefreshToken

from mcp_wsgi import ConfigurationError, Context, TokenIntrospection, WSGIApp
from mcp_wsgi.contrib import oauth_toolkit
from mcp_wsgi.contrib.rest_framework import authenticator, include_viewset
from mcp_wsgi.testing import Client, HTTPError
from tests.contrib.desk.api import TicketViewSet

RESOURCE = "https://desk.example/mcp"
BOTH = authentication.TokenAuthentication, JWTAuthentication


def oauth_token(user, text="t", seconds=60, scope="read", resource=(RESOURCE,), application=None):
    expires = timezone.now() + timedelta(seconds=seconds)
    more = {"scope": scope, "resource": list(resource), "application": application}
    return AccessToken.objects.create(user=user, token=text, expires=expires, **more).token


def status(app, token):
    try:
        Client(app, token=token).request("server/discover")
    except HTTPError as error:
        return error.status
    return 200


@pytest.mark.parametrize("tasks", [False, True])
@pytest.mark.parametrize("kind", ["Token", "JWT", "OAuth"])
def test_a_view_sees_the_user_and_the_token_in_a_task_too(server, route, ann, kind, tasks):
    include_viewset(server, TicketViewSet, actions=["who"], task=True)
    token = {
        "Token": Token.objects.create(user=ann).key,
        "JWT": str(RefreshToken.for_user(ann).access_token),
        "OAuth": oauth_token(ann, "an-oauth-token"),
    }[kind]
    check = (
        oauth_toolkit.authenticator(resource=RESOURCE) if kind == "OAuth" else authenticator(*BOTH)
    )
    app = WSGIApp(server, authenticator=check)
    site, stored, put = route(app), [], server.store.put
    server.store.put = lambda *record: stored.append(record) or put(*record)
    client = Client(app if tasks else site, token=token, tasks=tasks, headers={"Cookie": "a=b"})
    name, credential, _, cookies = client.call_tool("ticket_who").structured
    assert (name, credential) == ("ann", "Token" if kind == "Token" else "AccessToken")
    assert list(cookies) == ["mcp_caller"]
    assert bool(stored) == tasks and token not in str(stored)


def test_a_task_whose_token_is_gone_does_not_run(server, ann):
    include_viewset(server, TicketViewSet, actions=["who"], task=True)
    app = WSGIApp(server, authenticator=oauth_toolkit.authenticator(resource=RESOURCE))
    caller = app.authenticator.authenticate(oauth_token(ann), {})
    client = Client(server, caller, tasks=True)
    task = {"taskId": client.request("tools/call", {"name": "ticket_who"})["taskId"]}
    AccessToken.objects.all().delete()
    server.run_task(task["taskId"])
    assert "can no longer be checked" in str(client.request("tasks/get", task)["result"])


def test_a_views_own_scope_check_still_applies(server, ann):
    include_viewset(server, TicketViewSet)
    app = WSGIApp(server, authenticator=oauth_toolkit.authenticator(resource=RESOURCE))
    assert not Client(app, token=oauth_token(ann, "a")).call_tool("ticket_list").is_error
    assert Client(app, token=oauth_token(ann, "b", scope="write")).call_tool("ticket_list").is_error


def test_permissions_are_the_scopes_and_are_read_only_when_needed(
    server, ann, django_assert_max_num_queries
):
    @server.tool
    async def scopes(ctx: Context) -> list[str]:
        return sorted(ctx.identity.scopes)

    ann.user_permissions.add(Permission.objects.get(codename="view_ticket"))
    app, token = (
        WSGIApp(server, authenticator=authenticator(*BOTH)),
        Token.objects.create(user=ann).key,
    )
    with django_assert_max_num_queries(1):
        assert status(app, token) == 200
    assert Client(app, token=token).call_tool("scopes").structured == ["desk.view_ticket"]


def test_a_wrong_token_or_an_inactive_user_is_refused(server, ann):
    app, token = (
        WSGIApp(server, authenticator=authenticator(*BOTH)),
        Token.objects.create(user=ann).key,
    )
    refresh = str(RefreshToken.for_user(ann))
    assert [status(app, each) for each in (None, "wrong", "two words", refresh)] == [401] * 4
    User.objects.update(is_active=False)
    assert status(app, token) == 401


def test_a_class_may_deny_access(server):
    class Nobody(authentication.BaseAuthentication):
        def authenticate(self, request):
            raise exceptions.PermissionDenied

    assert status(WSGIApp(server, authenticator=authenticator(Nobody)), "any") == 403


@pytest.mark.parametrize(
    ("classes", "reason"),
    [
        ([authentication.SessionAuthentication], "no CSRF check"),
        ([type("Lax", (authentication.SessionAuthentication,), {})], "no CSRF check"),
        ([OAuth2Authentication], "oauth_toolkit.authenticator"),
        ([], "needs a class"),
    ],
)
def test_session_authentication_is_refused_with_the_reason(classes, reason):
    with pytest.raises(ConfigurationError, match=reason):
        authenticator(*classes)


@pytest.mark.parametrize(
    "wrong", [{"seconds": -1}, {"resource": []}, {"resource": ["https://desk.example"]}]
)
def test_an_oauth_token_must_be_unexpired_and_for_this_resource(ann, wrong):
    token = oauth_token(ann, **wrong)
    assert oauth_toolkit.authenticator(resource=RESOURCE).authenticate(token, {}) is None
    lenient = oauth_toolkit.authenticator(resource=RESOURCE, allow_unrestricted=True)
    assert (lenient.authenticate(token, {}) is not None) == (wrong == {"resource": []})


def test_an_oauth_token_needs_a_user_unless_clients_are_allowed(ann):
    def check(token, **options):
        return oauth_toolkit.authenticator(resource=RESOURCE, **options).authenticate(token, {})

    robot = Application.objects.create(client_id="robot", authorization_grant_type="password")
    person = check(oauth_token(ann, "a", scope="read *", application=robot))
    assert (person.user, person.scopes) == (ann, {"read"})
    assert check(oauth_token(None, "b", application=robot)) is None
    assert check("b", allow_clients=True).id == "robot"
    User.objects.update(is_active=False)
    assert check("a") is None and check("unknown") is None


def test_the_toolkits_own_introspection_tells_one_clients_users_apart(
    transactional_db, live_server
):
    secret = {"client_id": "shop", "client_secret": "secret"}
    shop = Application.objects.create(client_type="confidential", **secret)
    check = TokenIntrospection(f"{live_server.url}/introspect/", audience=RESOURCE, **secret)
    tokens = [oauth_token(User.objects.create_user(n), n + "!", application=shop) for n in "ab"]
    assert [check(token).id for token in tokens] == ["a", "b"]


@pytest.mark.parametrize("has_local_twin", [False, True])
def test_a_stateless_user_is_the_same_caller_in_a_task(server, db, has_local_twin):
    @server.tool(task=True)
    def who(ctx: Context) -> list:
        return [type(ctx.identity.user).__name__, ctx.identity.user.is_superuser, ctx.identity.id]

    token = str(RefreshToken.for_user(User.objects.create_superuser("root", id=1)).access_token)
    if not has_local_twin:
        User.objects.all().delete()
    app = WSGIApp(server, authenticator=authenticator(JWTStatelessUserAuthentication))
    for tasks in False, True:
        told = Client(app, token=token, tasks=tasks).call_tool("who")
        assert told.structured == ["TokenUser", False, "1"]


class RefusesBob(OAuth2Validator):
    def validate_bearer_token(self, token, scopes, request):
        is_valid = super().validate_bearer_token(token, scopes, request)
        return is_valid and request.user.username != "bob"


def test_the_sites_validator_decides(server, ann, settings):
    validator = {"OAUTH2_VALIDATOR_CLASS": f"{__name__}.RefusesBob"}
    settings.OAUTH2_PROVIDER = settings.OAUTH2_PROVIDER | validator
    app = WSGIApp(server, authenticator=oauth_toolkit.authenticator(resource=RESOURCE))
    tokens = oauth_token(ann, "a"), oauth_token(User.objects.create_user("bob"), "b")
    assert [status(app, token) for token in tokens] == [200, 401]


def test_an_application_is_asked_with_a_request(server, ann, monkeypatch):
    if oauth2_provider.__version__ == "3.4.0":
        pytest.skip("That release does not ask the application of a bearer token.")
    monkeypatch.setattr(
        Application, "is_usable", lambda _, request: "HTTP_X_NO" not in request.headers
    )
    token = oauth_token(ann, application=Application.objects.create())
    app = WSGIApp(server, authenticator=oauth_toolkit.authenticator(resource=RESOURCE))
    assert status(app, token) == 200
    with pytest.raises(HTTPError, match="401"):
        Client(app, token=token, headers={"X-No": "1"}).list_tools()
