"""A tool's request meets every rule that a REST client's would, and no rule of ours besides."""

import pytest
from django.conf.urls.i18n import i18n_patterns
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import AnonymousUser, Group, User
from django.core import checks
from django.core.cache import cache
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import transaction
from django.http import JsonResponse
from django.urls import get_urlconf, include, path
from django.utils import translation
from django.views.decorators.cache import cache_page
from django.views.decorators.vary import vary_on_cookie, vary_on_headers
from drf_spectacular.generators import SchemaGenerator
from ninja import NinjaAPI, Schema
from ninja.security import django_auth
from rest_framework import authentication, exceptions, permissions, routers, throttling
from rest_framework.authtoken.models import Token
from rest_framework.response import Response
from rest_framework.views import APIView

from mcp_wsgi import ConfigurationError, Server, WSGIApp
from mcp_wsgi.contrib.django import identity_for, mcp_urls
from mcp_wsgi.contrib.rest_framework import authenticator, include_api, include_viewset
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.contrib.desk.api import QueueViewSet
from tests.contrib.desk.models import Queue

BY_TOKEN, BY_SESSION = [authentication.TokenAuthentication], [authentication.SessionAuthentication]


class Who(APIView):
    def get(self, request):
        identity, meta = request.META["mcp_wsgi.identity"], request.META
        seen = {"user": request.user.username, "identity": identity and identity.label}
        seen |= {"url": request.build_absolute_uri(), "team": meta.get("HTTP_X_TEAM")}
        return Response(seen | {"authorization": meta.get("HTTP_AUTHORIZATION", "").split()[:1]})


@pytest.fixture
def site(server, urls, ann):
    """Serves one view as the tool `it`, and returns a client that has a user's token."""

    def site(view, method="GET", classes=BY_TOKEN, client=None, **options):
        cache.clear()
        include_api(server, f"{method} /x/", name="it", **options)
        urls(*mcp_urls(WSGIApp(server, authenticator=authenticator(*classes))), path("x/", view))
        return as_user(ann, **client or {})

    return site


def as_user(user, **options):
    return Client(WSGIHandler(), token=Token.objects.get_or_create(user=user)[0].key, **options)


@pytest.mark.parametrize(
    ("own", "options", "user", "header"),
    [
        (None, {}, "ann", "MCP-Caller"),
        (BY_TOKEN, {}, "ann", "Token"),
        (BY_SESSION, {}, "", "MCP-Caller"),
        ([], {}, "", "MCP-Caller"),
        ([type("Stricter", tuple(BY_TOKEN), {})], {}, "", "MCP-Caller"),
        (BY_SESSION, {"trust_caller": True}, "ann", "MCP-Caller"),
    ],
)
def test_a_views_own_authentication_classes_are_honoured(site, own, options, user, header):
    view = Who.as_view() if own is None else Who.as_view(authentication_classes=own)
    seen = site(view, **options).call_tool("it").structured
    assert (seen["user"], seen["identity"], seen["authorization"]) == (user, "ann", [header])


def test_a_sites_own_class_sees_the_real_request(site):
    class NotThere(authentication.TokenAuthentication):
        def authenticate(self, request):
            if request.path == "/x/":
                raise exceptions.AuthenticationFailed("Not with this token.")
            return super().authenticate(request)

    client = site(Who.as_view(authentication_classes=[NotThere]), classes=[NotThere])
    assert client.call_tool("it").text == "Not with this token."


def unwrapped(view):
    return lambda request: view(request) if request.user.is_staff else JsonResponse({}, status=403)


@pytest.mark.parametrize("decorator", [login_required, unwrapped])
@pytest.mark.parametrize("trust_caller", [False, True])
def test_a_decorator_sees_nobody_for_a_token(site, server, ann, decorator, trust_caller):
    User.objects.update(is_staff=True)
    client = site(decorator(Who.as_view()), trust_caller=trust_caller)
    assert client.call_tool("it").is_error != trust_caller
    assert not Client(server, identity_for(User.objects.get())).call_tool("it").is_error


@pytest.mark.parametrize("varies", [vary_on_cookie, vary_on_headers("Authorization")])
def test_a_cache_does_not_give_one_callers_reply_to_another(site, varies):
    ann, bo = site(cache_page(60)(varies(Who.as_view()))), as_user(User.objects.create_user("bo"))
    assert [each.call_tool("it").structured["user"] for each in (ann, bo, ann)] == [
        "ann",
        "bo",
        "ann",
    ]


def closes_x(get_response):
    def middleware(request):
        if request.path == "/x/":
            translation.activate("de")
            return JsonResponse({"detail": "Closed for the night."}, status=423)
        response = get_response(request)
        assert (translation.get_language(), bool(get_urlconf())) == ("en-us", True)
        return response

    return middleware


def test_middleware_applies_and_leaves_nothing_behind(site, settings):
    settings.MIDDLEWARE = [f"{__name__}.closes_x", *settings.MIDDLEWARE]
    assert site(Who.as_view()).call_tool("it").text == "Closed for the night."


class Guess(APIView):
    throttle_classes = [type("Three", (throttling.UserRateThrottle,), {"rate": "3/hour"})]

    def post(self, request):
        with transaction.atomic(durable=True):
            Group.objects.create(name=f"wrong {Group.objects.count()}")
        return Response({"code": ["Wrong."]}, status=400)


def test_the_api_has_its_own_transactions(transactional_db, site, settings):
    backend = "django.core.cache.backends.db.DatabaseCache"
    settings.CACHES = {"default": {"BACKEND": backend, "LOCATION": "cached"}}
    call_command("createcachetable")
    client = site(Guess.as_view(), "POST")
    told = [client.call_tool("it").text for _ in range(4)]
    assert "Wrong." in told[2] and "throttled" in told[3] and Group.objects.count() == 3


def test_a_crash_says_that_the_work_may_stand_and_nothing_else(site, settings, caplog):
    settings.DEBUG = True
    told = (
        site(type("Bad", (APIView,), {"post": lambda *_: {}["secret"]}).as_view(), "POST")
        .call_tool("it")
        .text
    )
    assert "may have been kept" in told and "secret" not in told
    assert told.split("incident ")[1][:12] in caplog.text and "KeyError" in caplog.text


def test_a_task_has_its_requests_origin_and_headers_and_no_credential(site, server):
    headers = {
        "Host": "desk.example:81",
        "X-Team": "red",
        "X-Api-Key": "hidden",
        "Cookie": "a=hidden",
    }
    client = site(Who.as_view(), task=True, client={"tasks": True, "headers": headers})
    forged = {"mcp-wsgi/origin": {"format": 1, "environ": {"HTTP_X_TEAM": "blue"}}}
    task = {"taskId": client.request("tools/call", {"name": "it", "_meta": forged})["taskId"]}
    from mcp_wsgi.contrib.django.models import Record

    assert "hidden" not in str(list(Record.objects.values()))
    server.run_task(task["taskId"])
    seen = client.request("tasks/get", task)["result"]["structuredContent"]
    assert (seen["user"], seen["url"], seen["team"]) == ("ann", "http://desk.example:81/x/", "red")


def test_a_script_prefix_and_a_language_prefix(server, urls, ann, settings):
    settings.MIDDLEWARE = ["django.middleware.locale.LocaleMiddleware", *settings.MIDDLEWARE]
    include_api(server, "GET /en/x/", name="it")
    endpoint = WSGIApp(server, authenticator=authenticator(*BY_TOKEN))
    urls(*mcp_urls(endpoint), *i18n_patterns(path("x/", Who.as_view())))
    handler, token = WSGIHandler(), Token.objects.create(user=ann).key
    under = lambda environ, start: handler(environ | {"SCRIPT_NAME": "/desk"}, start)  # noqa: E731
    try:
        seen = Client(under, token=token, headers={"Accept-Language": "de"}).call_tool("it")
    finally:
        Client(handler, token=token).list_tools()  # Django keeps the prefix until the next request.
    assert seen.structured["url"] == "http://testserver/desk/en/x/"


def routed():
    (router := routers.DefaultRouter()).register("queues", QueueViewSet)
    return path("api/", include(router.urls))


@pytest.mark.parametrize(
    ("calls", "told", "served"),
    [
        ([(["GET /api/queue/"], {})], 'The nearest is "GET /api/queues/"', 0),
        ([(["* /api/queues/*"], {"exclude": ["DELETE /api/queue/{id}/"]})], "matches nothing", 0),
        ([(["* /api/queues/*"], {}), (["DELETE /api/*"], {"confirm": True})], "Two calls", 5),
        ([(["GET /api/queues/*"], {"name": "one"})], "match one operation", 0),
    ],
)
def test_a_mistake_exposes_nothing_by_accident(server, urls, db, calls, told, served):
    for patterns, options in calls:
        include_api(server, *patterns, **options)
    urls(routed())
    assert len(Client(server).list_tools()) == served
    with pytest.raises(ConfigurationError, match=told):
        server.describe_tools()


@pytest.mark.parametrize("patterns", [[], ["/api/*"], ["HEAD /api/*"], ["GET /*/x"], [["GET /*"]]])
def test_a_pattern_is_required(server, patterns):
    with pytest.raises(ConfigurationError, match="pattern"):
        include_api(server, *patterns)


def test_the_system_check_matches_patterns_and_makes_no_query(
    server, urls, db, django_assert_num_queries
):
    def get_fields(self):
        raise AssertionError(Queue.objects.count())

    fussy = type("Fussy", (QueueViewSet.serializer_class,), {"get_fields": get_fields})
    with django_assert_num_queries(0):
        include_api(server, "POST /api/queues", serializer=fussy)
        include_api(server, "GET /nothing")
        include_viewset(server, QueueViewSet)
        urls(*mcp_urls(WSGIApp(server, public=True)), routed(), path("twice/", include([routed()])))
        found = [each.msg for each in checks.run_checks() if each.id == "mcp_wsgi.E002"]
    assert len(found) == 3 and "/nothing" in found[0] and "is at both" in found[1]


def test_another_server_can_include_an_api_that_is_not_yet_known(server, urls, db):
    include_api(server, "GET /api/queues/", prefix="my_")
    (outer := Server("outer", "1")).include(server, "desk_")
    urls(routed())
    assert Client(outer).call_tool("desk_my_queue_list").structured == []


def test_a_model_whose_name_is_not_ascii(server, monkeypatch):
    monkeypatch.setitem(vars(Queue._meta), "verbose_name_raw", "заявка")
    include_viewset(server, QueueViewSet, actions=["list"])
    assert server.describe_tools()[0]["name"] == "queue_list"


def test_drf_spectaculars_document(server, urls, ann, settings):
    settings.REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"}
    rules = {
        "authentication_classes": BY_TOKEN,
        "permission_classes": [permissions.IsAuthenticated],
    }
    (router := routers.SimpleRouter()).register("queues", type("Own", (QueueViewSet,), rules))
    include_openapi(server, lambda: SchemaGenerator().get_schema(public=True), "* /queues/*")
    urls(*mcp_urls(WSGIApp(server, authenticator=authenticator(*BY_TOKEN))), *router.urls)
    client = as_user(ann)
    assert client.call_tool("queues_create", slug="a").structured == {"slug": "a"}
    assert client.call_tool("queues_partial_update", slug="a", new_slug="b").structured == {
        "slug": "b"
    }
    assert Client(server).call_tool("queues_list").is_error


class Note(Schema):
    text: str
    due: int | None = None


@pytest.mark.parametrize("is_given", [False, True])
def test_django_ninja(urls, ann, is_given):
    api = NinjaAPI(auth=django_auth, urls_namespace=f"notes{is_given}")

    @api.delete("/notes/all", include_in_schema=False)
    def hidden(request):
        raise AssertionError

    @api.api_operation(["DELETE"], "/notes/{name}", operation_id="file")
    def file(request, name: str, note: Note, loud: bool = False):
        return [request.auth.username, name, note.text, note.due, loud]

    server = Server("notes", "1")
    include_openapi(
        server, api.get_openapi_schema, "* /api/*", app=WSGIHandler() if is_given else None
    )
    urls(*([] if is_given else mcp_urls(WSGIApp(server))), path("api/", api.urls))
    client = Client(server, identity_for(ann))
    told = client.call_tool("file", name="a b", text="t", due=None, loud=True)
    assert told.structured == ["ann", "a b", "t", None, True]
    assert "cannot have that name" in client.call_tool("file", name="all", text="t").text
    assert Client(server).call_tool("file", name="a", text="t").is_error


def test_a_view_behind_a_plain_one_keeps_its_own_authentication(server, urls, ann):
    class ForBrowsers(APIView):
        authentication_classes, permission_classes = BY_SESSION, [permissions.IsAuthenticated]

        def post(self, request):
            return Response("done")

    urls(path("x/", lambda request: ForBrowsers.as_view()(request)))
    include_openapi(server, {"openapi": "3.0.0", "paths": {"/x/": {"post": {}}}}, "POST /x/")
    assert Client(server, identity_for(ann)).call_tool("post_x").is_error


class TeamKeys(authentication.TokenAuthentication):
    def authenticate(self, request):
        assert request.resolver_match.namespace == ""
        return super().authenticate(request)

    def authenticate_credentials(self, key):
        if (team := Group.objects.filter(name=key).first()) is None:
            raise exceptions.AuthenticationFailed
        return AnonymousUser(), team


@pytest.mark.parametrize("tasks", [False, True])
def test_a_key_that_has_no_user_is_a_caller(server, urls, db, tasks):
    class Team(APIView):
        authentication_classes = [TeamKeys]

        def get(self, request):
            return Response([request.auth.name, request.user.is_anonymous])

    urls(path("team/", Team.as_view()))
    include_api(server, "GET /team/", name="team", task=True)
    endpoint = WSGIApp(server, authenticator=authenticator(TeamKeys))
    for name in "red", "blue":
        Group.objects.create(name=name)
        assert Client(endpoint, token=name, tasks=tasks).call_tool("team").structured == [
            name,
            True,
        ]
