"""Views, middleware and settings as sites that we have not built against have them."""

import asyncio
import io
import itertools

import django_filters
import pytest
from django import forms
from django.contrib.auth.models import User
from django.core import checks
from django.core.cache import cache
from django.core.management import call_command
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path
from django.views.decorators.cache import cache_control
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import filters, generics, pagination, serializers
from rest_framework.authentication import TokenAuthentication
from rest_framework.response import Response
from rest_framework.views import APIView

from mcp_wsgi import ConfigurationError, WSGIApp
from mcp_wsgi.bridge import responses
from mcp_wsgi.contrib.django import identity_for
from mcp_wsgi.contrib.rest_framework import authenticator, include_api, include_viewset
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.contrib.desk.api import TicketViewSet
from tests.support.apis import document
from tests.support.signing_in import browser_of


class Names(serializers.Serializer):
    username = serializers.CharField()


def users(**attributes):
    for name in "ann", "bo", "cy":
        User.objects.get_or_create(username=name)
    usual = {"queryset": User.objects.order_by("pk"), "serializer_class": Names}
    return type("Users", (generics.ListAPIView,), usual | attributes)


def names(result):
    return [each["username"] for each in result.structured]


class OwnPaginator(pagination.BasePagination):
    start_name = "from"

    def paginate_queryset(self, queryset, request, view=None):
        return list(queryset[self.start(request) :][: int(request.GET["limit"])])

    def start(self, request):
        return int(request.query_params.get(self.start_name, 0))

    def get_paginated_response(self, data):
        return Response(data)


class OwnBackend(filters.BaseFilterBackend):
    def filter_queryset(self, req, queryset, view):
        return queryset.exclude(username__in=req.query_params.getlist("without"))


class OwnSearch(filters.SearchFilter):
    def filter_queryset(self, request, queryset, view):
        return queryset.filter(username__contains="".join(self.get_search_terms(request)))


def test_what_a_sites_own_paginator_and_backends_read_are_arguments(tool):
    call = tool(users(pagination_class=OwnPaginator, filter_backends=[OwnBackend, OwnSearch]))
    assert names(call(limit=1, without=["ann"], **{"from": 1})) == ["cy"]
    assert names(call(limit=9, search="b")) == ["bo"]


class Renames(APIView):
    def initial(self, request, *args, **kwargs):
        super().initial(request, *args, **kwargs)
        self.query = request.query_params

    def post(self, request):
        annotated: dict = request.data
        first, second = request.data, request.GET
        one = other = request.data or {}
        again = self.request
        found = [annotated["a"], first["b"], one["c"], other["d"], again.data["e"]]
        if copied := {**request.data}:
            found.append(copied["f"])
        return Response([*found, second["g"], self.query["h"]])


def test_a_view_may_give_the_query_or_the_body_another_name(tool):
    given = {name: name.upper() for name in "abcdefgh"}
    assert tool(Renames, "POST")(**given).structured == list("ABCDEFGH")


class SeveralNames(forms.CharField):
    widget = forms.SelectMultiple

    def to_python(self, value):
        return list(value or ())


class OwnFilter(django_filters.Filter):
    field_class = SeveralNames


def test_a_filter_whose_widget_takes_several_values_takes_an_array(tool):
    kind = type("Set", (django_filters.FilterSet,), {"username": OwnFilter(lookup_expr="in")})
    call = tool(users(filter_backends=[DjangoFilterBackend], filterset_class=kind))
    assert names(call(username=["ann", "cy"])) == ["ann", "cy"]


def test_ordering_fields_may_be_a_string(tool):
    call = tool(users(filter_backends=[filters.OrderingFilter], ordering_fields="username"))
    assert "Sort by: username." in call.fields["ordering"]["description"]
    assert not call(ordering="-username").is_error


class Writes(APIView):
    def post(self, request):
        return Response("written")


def answers_itself(get_response):
    return lambda request: HttpResponse("Please sign in.")


def test_a_write_that_middleware_answers_is_an_error(tool, settings):
    settings.MIDDLEWARE = [f"{__name__}.answers_itself"]
    result = tool(Writes, "POST")()
    assert result.is_error and "view did not run" in result.text and "Please sign in" in result.text


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("kind", "piece", "told"),
    [
        ("text/event-stream", b"data", "events"),
        ("text/csv", b"", "did not end"),
        ("text/csv", b"x" * 10**6, "bytes"),
    ],
    ids=["events", "slow", "long"],
)
def test_a_stream_that_does_not_end_is_dropped(tool, monkeypatch, is_async, kind, piece, told):
    async def for_ever():
        while True:
            await asyncio.sleep(0 if piece else 60)
            yield piece

    class Streams(APIView):
        def get(self, request):
            pieces = for_ever() if is_async else itertools.repeat(piece)
            return StreamingHttpResponse(pieces, content_type=kind)

    if not piece:
        monkeypatch.setattr(responses, "MAX_SECONDS", 0.01)
    result = tool(Streams)()
    assert result.is_error and told in result.text


class Mine(APIView):
    def get(self, request):
        return Response(f"for {request.user}")


def test_the_sites_cache_gives_nobody_anothers_reply(server, urls, settings, ann):
    cache.clear()
    update, fetch = (f"django.middleware.cache.{n}CacheMiddleware" for n in ("Update", "FetchFrom"))
    settings.MIDDLEWARE, settings.ALLOWED_HOSTS = (
        [update, *settings.MIDDLEWARE, fetch],
        ["testserver"],
    )
    urls(path("mine/", cache_control(public=True)(Mine.as_view())))
    include_api(server, "GET /mine/", name="mine")
    for user in ann, User.objects.create_user("bo"):
        assert Client(server, identity_for(user)).call_tool("mine").text == f"for {user}"
    stranger = browser_of().get("/mine/", secure=True, headers={"Accept": "application/json, */*"})
    assert stranger.json() == "for AnonymousUser"


@pytest.mark.parametrize("source", ["patterns", "document"])
def test_an_operation_that_a_wildcard_and_a_viewset_match_is_served_by_neither(
    server, route, db, source
):
    if source == "patterns":
        include_api(server, "DELETE /api/*", exclude=["* /api/tickets/everything/"], prefix="twin_")
    else:
        include_openapi(server, document({"/api/tickets/{id}/": {"delete": {}}}), "* /*")
    include_viewset(server, TicketViewSet, actions=["destroy", "list"], confirm=True)
    route(WSGIApp(server, public=True))
    assert [each["name"] for each in Client(server).list_tools()] == ["ticket_list"]
    with pytest.raises(ConfigurationError, match="Two calls match"):
        server.describe_tools()
    assert ("Two calls match" in str(checks.run_checks())) == (source == "patterns")


def checked():
    with pytest.raises(SystemExit):
        call_command("mcp", "check", stdout=(printed := io.StringIO()))
    return printed.getvalue()


def test_check_says_that_the_apis_own_tokens_have_no_such_scope(server, route, db):
    include_viewset(server, TicketViewSet, scopes=["read", "desk.view_ticket"])
    route(WSGIApp(server, authenticator=authenticator(TokenAuthentication)))
    printed = checked()
    assert "Only a superuser has the scope 'read'" in printed and "1 problem" in printed


def test_check_lists_what_was_skipped_and_what_has_no_route(server, route, db):
    paths = {"/api/tickets/": {"get": {}}, "/gone": {"get": {}}, "/token": {"post": {}}}
    paths["/y"] = {"get": {"parameters": [{"$ref": "#/nowhere"}]}}
    include_openapi(server, document(paths), "* /*")
    route(WSGIApp(server, public=True))
    printed = checked()
    assert (
        "skipped: POST /token seems to issue credentials" in printed
        and "skipped: GET /y" in printed
    )
    assert "get_gone: the application has no route" in printed
    assert "2 tools, 2 skipped, 1 problem." in printed
