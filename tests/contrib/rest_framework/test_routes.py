"""Paths, their parameters and versions. A tool reaches its own route, and no other."""

import uuid

import django_filters
import pytest
from django import forms
from django.http import HttpResponse
from django.urls import include, path, re_path
from django_filters.widgets import CSVWidget
from oauth2_provider.models import RefreshToken
from rest_framework import generics, pagination, routers, versioning, viewsets
from rest_framework import serializers as s
from rest_framework.decorators import action, api_view
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework_nested.routers import NestedSimpleRouter
from rest_framework_nested.viewsets import NestedViewSetMixin

from mcp_wsgi import ConfigurationError
from mcp_wsgi.contrib.rest_framework import include_api, include_viewset
from mcp_wsgi.testing import Client
from tests.contrib.desk.api import QueueSerializer, QueueViewSet
from tests.contrib.desk.models import Queue, Ticket


def echoing(**fields):
    """A view that answers with what its serializer has made of the body."""

    class Echo(generics.GenericAPIView):
        serializer_class = type("Given", (s.Serializer,), fields)

        def post(self, request, **_):
            given = self.get_serializer(data=request.data)
            given.is_valid(raise_exception=True)
            return Response(given.validated_data)

    return Echo


class Titles(s.ModelSerializer):
    class Meta:
        model, fields = Ticket, ["title"]


class Numbers(forms.IntegerField):
    widget = forms.SelectMultiple

    def clean(self, values):
        return list(map(int, values))


class Filters(django_filters.FilterSet):
    queue = django_filters.ModelChoiceFilter(queryset=Queue.objects.all(), null_label="No queue")
    priority = django_filters.MultipleChoiceFilter(choices=[(1, "a"), (2, "b")], widget=CSVWidget)
    keys = type("Keys", (django_filters.MultipleChoiceFilter,), {"field_class": Numbers})(
        "priority"
    )
    changing = django_filters.ChoiceFilter("title", choices=lambda: [("Salt", "Salt")])

    class Meta:
        model, fields = Ticket, {"id": ["in"], "title": ["in"], "is_public": ["exact"]}

    def __init__(self, *given, **named):
        super().__init__(*given, **named)
        self.filters["above"] = django_filters.NumberFilter("priority", "gt")


class Books(generics.ListAPIView):
    queryset, serializer_class = Ticket.objects.order_by("id"), Titles
    filter_backends, filterset_class = [django_filters.rest_framework.DjangoFilterBackend], Filters


@pytest.fixture
def books(ann):
    shelf = Queue.objects.create(id=1, slug="a")
    for title, queue, priority in ("Salt", shelf, 1), ("Fat", shelf, 2), ("Salt,Fat", None, 1):
        Ticket.objects.create(owner=ann, title=title, queue=queue, priority=priority)


@pytest.mark.parametrize("is_routed", [True, False])
def test_a_nested_routers_parent_is_a_required_argument(server, urls, books, is_routed):
    class Nested(NestedViewSetMixin, viewsets.ReadOnlyModelViewSet):
        queryset, serializer_class = Ticket.objects.order_by("id"), Titles
        parent_lookup_kwargs = {"shelf_slug": "queue__slug"}

    include_viewset(server, Nested)
    (outer := routers.DefaultRouter()).register("shelves", QueueViewSet)
    (inner := NestedSimpleRouter(outer, "shelves", lookup="shelf")).register("books", Nested)
    urls(*outer.urls, *inner.urls * is_routed)
    assert "shelf_slug: required" in Client(server).call_tool("ticket_list").text
    assert len(Client(server).call_tool("ticket_list", shelf_slug="a").structured) == 2


@pytest.mark.parametrize(
    ("scheme", "route", "default"),
    [
        (versioning.URLPathVersioning, "<version>/x/", None),
        (versioning.URLPathVersioning, "^(?P<version>v1|v2)/x/$", "v2"),
        (versioning.QueryParameterVersioning, "x/", None),
        (versioning.AcceptHeaderVersioning, "x/", None),
    ],
)
def test_the_schema_is_that_of_the_version_that_runs(tool, scheme, route, default):
    class Versioned(echoing(pages=s.IntegerField())):
        versioning_class = type(
            "V", (scheme,), {"allowed_versions": ["v1", "v2"], "default_version": default}
        )

        def get_serializer_class(self):
            return self.serializer_class if self.request.version == "v2" else s.Serializer

    assert tool(Versioned, "POST", route)(pages=3).structured == {"pages": 3}


def test_a_uuid_key_has_its_usual_length():
    from mcp_wsgi.contrib.django.inputs.fields import scalar

    assert scalar(RefreshToken._meta.get_field("token_family")) == {
        "type": "string",
        "format": "uuid",
    }


class HandsOver(viewsets.ModelViewSet):
    queryset, serializer_class = Queue.objects.order_by("id"), QueueSerializer
    pagination_class = pagination.LimitOffsetPagination

    @action(detail=False, methods=["get", "patch", "delete"])
    def me(self, request):
        self.kwargs["pk"] = 1
        if request.method == "PATCH":
            return self.partial_update(request)
        return self.retrieve(request)

    @action(detail=False)
    def archived(self, request):
        return self.list(request)

    @action(detail=False, methods=["delete"])
    def everything(self, request):
        return Response(Queue.objects.all().delete())


@pytest.mark.parametrize("key", ["everything", "everything.json", "1/../everything", "", "1\0"])
def test_no_key_reaches_another_route(server, urls, books, key):
    words = type("Words", (HandsOver,), {"lookup_field": "slug", "lookup_value_regex": ".*"})
    (router := routers.DefaultRouter()).register("queues", words)
    urls(*router.urls)
    include_api(server, "DELETE /queues/{slug}/")
    Ticket.objects.all().delete()
    assert Client(server).call_tool("queue_destroy", slug=key).is_error and Queue.objects.exists()


@pytest.mark.parametrize(
    ("route", "arguments", "seen"),
    [
        (r"^x/(?:(?P<year>\d+)/)?$", {}, [[], {}]),
        (r"^x/(?:(?P<year>\d+)/)?$", {"year": 7}, [[], {"year": "7"}]),
        (r"^(?:a|b)\.c/(\d+)/([a-z)]+)/?$", {"arg1": 1, "arg2": "z"}, [["1", "z"], {}]),
        ("x/<path:name>", {"name": "é/a b%2F?#"}, [[], {"name": "é/a b%2F?#"}]),
        ("x/<uuid:pk>", {"id": str(uuid.UUID(int=1))}, [[], {"pk": str(uuid.UUID(int=1))}]),
    ],
)
def test_any_route_can_be_built(tool, route, arguments, seen):
    view = api_view()(lambda request, *args, **kwargs: Response([args, kwargs]))
    assert tool(view, route=route)(**arguments).structured == seen


@api_view(["DELETE"])
def delete_notes(request, key=None):
    return Response(key or "everything")


@pytest.mark.parametrize(
    "routes",
    [[r"^n/all/$", r"^n/(?P<key>\w+)/$"], [r"^n/(?:all|(?P<key>\w+))/$"]],
    ids=["two routes", "one route"],
)
def test_a_key_cannot_reach_another_path_of_the_same_view(server, urls, routes):
    urls(*(re_path(each, delete_notes) for each in routes))
    include_api(server, "DELETE /n/{key}/", name="it")
    client = Client(server)
    assert client.call_tool("it", key="a").text == "a"
    assert client.call_tool("it", key="all").is_error and client.call_tool("it").is_error


def test_a_key_cannot_reach_the_format_twin(server, urls):
    class Files(viewsets.ViewSet):
        def destroy(self, request, pk, format=None):
            return Response(pk)

    router = routers.DefaultRouter()
    router.register("files", Files, "file")
    urls(*router.urls)
    include_viewset(server, Files, actions=["destroy"])
    assert Client(server).call_tool("files_destroy", id="report").text == "report"
    assert Client(server).call_tool("files_destroy", id="report.json").is_error


def test_only_the_spelling_that_a_pattern_matches_is_requested(server, urls):
    urls(re_path("^(?:staff|public)/$", api_view()(lambda request: Response(request.path))))
    include_api(server, "GET /public/*", name="it")
    assert Client(server).call_tool("it").text == "/public/"


def test_a_guard_that_is_an_object_is_in_force(server, urls, db):
    class Nobody:
        def __init__(self, view):
            self.view = view

        def __call__(self, request):
            return HttpResponse(status=403)

    urls(path("queues/", Nobody(QueueViewSet.as_view({"get": "list"}))))
    include_viewset(server, QueueViewSet, name="it", actions=["list"])
    assert "403" in Client(server).call_tool("it_list").text


def test_a_parents_key_does_not_get_the_childs_type(tool):
    key = uuid.UUID(int=1)
    assert tool(Books, route="shelves/<uuid:pk>/books/")(id=str(key)).structured == []


def test_the_version_is_one_that_the_route_takes(tool):
    class Versions(versioning.URLPathVersioning):
        default_version, allowed_versions = "v1", ["v1", "v2"]

    class View(APIView):
        versioning_class = Versions

        def get(self, request, version):
            return Response(request.version)

    assert tool(View, route="^(?P<version>v2)/$")().text == "v2"


def test_the_index_of_a_nested_router_is_no_tool(server, urls):
    outer = routers.SimpleRouter()
    outer.register("queues", QueueViewSet, "queue")
    urls(*outer.urls, re_path(r"^queues/(?P<queue>[^/]+)/", include(routers.DefaultRouter().urls)))
    include_api(server, "GET /*")
    assert not [each for each in server.describe_tools() if "root" in each["description"].lower()]


def test_a_viewset_whose_subclass_is_routed_gets_no_route_of_its_own(server, urls, db):
    class Guarded(QueueViewSet):
        pass

    urls(path("api/queues/", Guarded.as_view({"get": "list"})))
    include_viewset(server, QueueViewSet, actions=["list"])
    with pytest.raises(ConfigurationError, match=r'include_api\(server, "GET /api/queues/"\)'):
        server.describe_tools()
    assert Client(server).list_tools() == []
