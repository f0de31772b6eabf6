"""What real REST APIs do. Each view here shows one habit, and its tool must do as REST does."""

import base64
import inspect
import json
import re
import uuid

import django_filters
import pytest
from django import forms
from django.http import HttpResponse
from django.urls import include, path, re_path
from django_filters.widgets import CSVWidget, QueryArrayWidget
from drf_spectacular.utils import (
    OpenApiParameter,
    PolymorphicProxySerializer,
    extend_schema,
    extend_schema_view,
)
from oauth2_provider.models import RefreshToken
from rest_framework import generics, pagination, parsers, renderers, routers, versioning, viewsets
from rest_framework import serializers as s
from rest_framework.decorators import action, api_view
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework_nested.routers import NestedSimpleRouter
from rest_framework_nested.viewsets import NestedViewSetMixin

from mcp_wsgi import ConfigurationError
from mcp_wsgi.cli.check import findings
from mcp_wsgi.contrib.rest_framework import include_api, include_viewset
from mcp_wsgi.testing import Client
from tests.contrib.desk.api import QueueSerializer, QueueViewSet
from tests.contrib.desk.models import Queue, Ticket


@pytest.fixture
def tool(server, urls, db):
    """Makes one tool of a view. Calling it gives its result, and `.fields` are its arguments."""

    def tool(view, method="GET", route="x/", **options):
        view = view.as_view() if isinstance(view, type) else view
        urls((re_path if "^" in route else path)(route, view))
        include_api(server, f"{method} /*", name="it", **options)

        def call(**arguments):
            return Client(server).call_tool("it", arguments)

        [call.entry] = server.describe_tools()
        call.schema = call.entry["inputSchema"]
        call.fields = call.schema["properties"]
        return call

    return tool


def echoing(**fields):
    """A view that answers with what its serializer has made of the body."""

    class Echo(generics.GenericAPIView):
        serializer_class = type("Given", (s.Serializer,), fields)

        def post(self, request, **_):
            given = self.get_serializer(data=request.data)
            given.is_valid(raise_exception=True)
            return Response(given.validated_data)

    return Echo


def answering(*content, **more):
    return api_view(["GET", "POST"])(lambda request: HttpResponse(*content, **more))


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


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"id__in": []}, "id__in: expected"),
        ({"title__in": ["Salt,Fat"]}, "title__in: the API splits it"),
        ({"unknown": 1}, "unknown: unknown key"),
        ({"title__in": ["Salt", "Fat"]}, ["Salt", "Fat"]),
        ({"queue": "null"}, ["Salt,Fat"]),
        ({"priority": [2, 1]}, ["Salt", "Fat", "Salt,Fat"]),
        ({"keys": [2, 9]}, ["Fat"]),
        ({"above": 1}, ["Fat"]),
        ({"changing": "Salt"}, ["Salt"]),
        ({"is_public": False}, []),
    ],
)
def test_a_filter_is_never_lost(tool, books, arguments, told):
    call = tool(Books)
    result = call(**arguments)
    assert (
        told in result.text if result.is_error else told == [e["title"] for e in result.structured]
    )
    assert "enum" not in str(call.fields["changing"])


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


def test_an_argument_of_no_type_is_published_with_every_type(tool):
    call = tool(echoing(extra=s.JSONField()), "POST")
    assert {"object", "boolean", "string"} <= {e["type"] for e in call.fields["extra"]["anyOf"]}
    for value in {"colour": "red"}, False, "plain words":
        assert call(extra=value).structured == {"extra": value}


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


class Window(s.Serializer):
    size = s.IntegerField()


class Reads(APIView):
    def get(self, request):
        params = self.request.query_params
        return Response([params.get("starts"), params.getlist("title"), self.helper()])

    def helper(self):
        return "mine" in self.request.GET


@api_view()
def windowed(request):
    given = Window(data=request.query_params)
    return Response(given.is_valid() and given.validated_data)


@api_view()
def whole_query(request):
    return Response(dict(request.GET))


def test_names_that_the_view_reads_are_arguments(tool):
    assert tool(Reads)(starts="a", title=["b", "c"], mine="").structured == ["a", ["b", "c"], True]


@pytest.mark.parametrize(
    ("view", "options", "seen"),
    [
        (windowed, {}, 3),
        (whole_query, {"serializer": Window}, ["3"]),
        (whole_query, {"query": Window}, ["3"]),
    ],
)
def test_a_serializer_may_describe_the_query(tool, view, options, seen):
    call = tool(view, **options)
    assert call.schema["required"] == ["size"] and call(size=3).structured == {"size": seen}


def test_many_rows_are_one_argument(tool):
    @api_view(["POST"])
    def many(request):
        given = Window(data=request.data, many=True)
        return Response(given.is_valid() and given.validated_data)

    assert tool(many, "POST")(body=[{"size": 1}]).structured == [{"size": 1}]


@pytest.mark.parametrize("arguments", [{"body": {"a": 1}}, {"a": 1}])
def test_a_free_dictionary_arrives_unwrapped(tool, arguments):
    @api_view(["DELETE"])
    def free(request):
        return Response(request.data)

    assert tool(free, "DELETE")(**arguments).structured == {"a": 1}


def test_a_field_that_reads_its_own_way_takes_other_forms(tool):
    class OrKey(Window):
        def to_internal_value(self, data):
            return data if type(data) is int else super().to_internal_value(data)

    class Base64FileField(s.FileField):
        def to_internal_value(self, data):
            return base64.b64decode(data).decode()

    call = tool(echoing(shelf=OrKey(), scan=Base64FileField()), "POST")
    for shelf in 2, {"size": 2}:
        assert call(shelf=shelf, scan="aGk=").structured == {"shelf": shelf, "scan": "hi"}


def test_a_name_in_three_places_gives_three_arguments(tool):
    @api_view(["POST"])
    def thrice(request, pk):
        return Response([pk, request.data.get("id"), request.query_params.get("id")])

    call = tool(thrice, "POST", "<int:pk>/")
    assert call(id=1, new_id=2, query_id="3").structured == [1, 2, "3"]


def test_a_view_that_reads_a_form_is_sent_one(tool):
    class Form(APIView):
        parser_classes = [parsers.FormParser]

        def post(self, request):
            return Response(request.data.getlist("tags"))

    assert tool(Form, "POST")(tags=["a&b", "c"]).structured == ["a&b", "c"]


@pytest.mark.parametrize("on_the_class", [False, True])
def test_what_spectacular_is_told_is_published(tool, on_the_class):
    listed = [
        OpenApiParameter("least", int),
        Window,
        OpenApiParameter("kinds", str, enum=["a"], many=True),
    ]
    listed += [OpenApiParameter(n, str, "header", True) for n in ("If-Match", "X-Api-Key")]
    told = extend_schema(parameters=listed, request=QueueSerializer)

    class Told(APIView):
        def put(self, request):
            return Response(seen_in(request))

    Told = extend_schema_view(put=told)(Told) if on_the_class else told(Told)
    call = tool(Told, "PUT")
    assert [*call.fields] == ["least", "kinds", "If-Match", "size", "slug", "return_fields"]
    seen = call(least=1, size=2, slug="s", **{"If-Match": '"7"'}).structured
    assert seen == ["least=1&size=2", '"7"', {"slug": "s"}]


def seen_in(request):
    return request.META["QUERY_STRING"], request.headers["If-Match"], request.data


def test_names_that_clients_refuse_are_mapped(tool, books):
    class Paged(Books):
        pagination_class = type(
            "P",
            (pagination.PageNumberPagination,),
            {"page_size": 2, "page_query_param": "page[number]"},
        )

        def get(self, request):
            assert request.query_params.get("größe") and request.query_params.get("grosse")
            return self.list(request)

    call = tool(Paged)
    assert all(re.fullmatch(r"[\w.-]{1,64}", name, re.A) for name in call.fields)
    following = call(grosse="a", query_grosse="b").structured["next"]
    assert following["page_number"] == 2 and len(call(**following).structured["results"]) == 1


def test_choices_are_published_as_every_client_takes_them(tool):
    many = [f"choice {number}" for number in range(600)]
    call = tool(echoing(a=s.ChoiceField(["in"], allow_blank=True), b=s.ChoiceField(many)), "POST")
    assert '""' not in json.dumps(call.fields) and len(json.dumps(call.fields["b"])) < 4000
    assert call(a="", b=many[-1]).structured == {"a": "", "b": many[-1]}
    assert call(a="lost", b=many[0]).is_error and "600 choices" in call(a="in", b="lost").text


def test_choices_from_the_database_are_not_frozen(tool, books):
    def get_fields(self):
        return {"shelf": s.ChoiceField(list(Queue.objects.values_list("slug", flat=True)))}

    call = tool(echoing(get_fields=get_fields), "POST")
    Queue.objects.create(slug="new")
    assert call(shelf="new").structured == {"shelf": "new"} and call(shelf="lost").is_error


def test_a_serializer_that_holds_itself_has_a_small_schema(tool):
    class Tree(s.Serializer):
        def get_fields(self):
            return {"left": Tree(required=False), "right": Tree(required=False)}

    call, deep = tool(echoing(tree=Tree()), "POST"), {}
    for _ in range(12):
        deep = {"left": deep}
    assert len(json.dumps(call.schema)) < 2000 and call(tree=deep).structured == {"tree": deep}


def test_a_long_docstring_is_shortened_and_the_title_stands_twice(tool):
    entry = tool(type("Long", (Books,), {"__doc__": "word " * 600})).entry
    assert len(entry["description"]) <= 2048 and entry["annotations"]["title"] == entry["title"]
    assert "cuts its description" in findings([entry | {"description": "x" * 3000}])[0]


class Bytes(renderers.BaseRenderer):
    media_type, format, charset = "application/pdf", "pdf", None

    def render(self, data, *_):
        return data


class Pdf(APIView):
    renderer_classes = [Bytes]

    def get(self, request):
        return Response(b"%PDF")


@pytest.mark.parametrize(
    ("view", "told"),
    [
        (answering(status=202, headers={"Location": "/jobs/77/", "X-Own": "no"}), "/jobs/77/"),
        (answering(status=429, headers={"Retry-After": "120"}), "120 seconds"),
        (answering('{"a":1}\n{"a":2}', "application/x-ndjson"), '{"a":1}\\n{"a":2}'),
        (answering("It is locked.", "text/plain", 409), "It is locked."),
        (answering("é".encode("latin-1"), "text/csv; charset=latin-1"), "é"),
        (answering(b"\x89PNG", "image/png"), "'type': 'image'"),
        (Pdf, "'mimeType': 'application/pdf', 'blob': 'JVBERg=='"),
        (answering("[1]", "application/json", headers={"X-Total-Count": "41"}), "41"),
    ],
)
def test_the_reply_loses_nothing(tool, view, told):
    result = str(tool(view)())
    assert told in result and "X-Own" not in result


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


@pytest.fixture
def handing_over(server, urls, books):
    (router := routers.DefaultRouter()).register("queues", HandsOver)
    urls(path("api/", include(router.urls)))
    include_api(server, "* /api/queues/*")
    return Client(server)


def test_an_action_that_hands_over_has_the_others_arguments(handing_over):
    tools = {e["name"]: [*e["inputSchema"]["properties"]] for e in handing_over.list_tools()}
    assert len(tools) == 11 and tools["queue_me_delete"] == ["return_fields"]
    assert handing_over.call_tool("queue_me_patch", slug="b").structured == {"slug": "b"}
    assert handing_over.call_tool("queue_archived", limit=1).structured["count"] == 1
    assert handing_over.call_tool("queue_archived").structured == [{"slug": "b"}]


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


def test_an_upload_is_skipped_under_a_wildcard_and_refused_by_name(server, urls, db):
    urls(path("scan/", echoing(scan=s.FileField()).as_view()), path("x/", Books.as_view()))
    include_api(server, "* /*")
    with pytest.warns(UserWarning, match="POST /scan/ cannot be a tool: Given.scan is a file"):
        assert [each["name"] for each in server.describe_tools()] == ["books_list"]
    other = type(server)("other", "1")
    include_api(other, "POST /scan", "GET /x")
    with pytest.raises(ConfigurationError, match="is a file"):
        other.describe_tools()
    assert [each["name"] for each in Client(other).list_tools()] == ["books_list"]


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


class Address(s.Serializer):
    name = s.CharField()


@pytest.mark.parametrize("parser", [parsers.FormParser, parsers.MultiPartParser])
def test_a_form_carries_nested_values(tool, parser):
    view = echoing(
        name=s.CharField(),
        address=Address(),
        others=Address(many=True),
        free=s.JSONField(),
        tags=s.ListField(child=s.CharField()),
    )
    view.parser_classes = [parser]
    given = {"name": "Ann", "address": {"name": "Home"}, "others": [{"name": "a"}, {"name": "b"}]}
    call = tool(view, "POST")
    for free in {"a": [1]}, "plain words":
        whole = given | {"free": free, "tags": ["x", "y"]}
        assert call(**whole).structured == whole
    assert "tags: this API takes a form" in call(**given, free=1, tags=[]).text


def test_a_query_carries_nested_values(tool):
    class Window(s.Serializer):
        where, address = s.DictField(), Address()

    @api_view()
    def view(req):
        given = Window(data=req.query_params)
        given.is_valid(raise_exception=True)
        return Response(given.validated_data)

    given = {"where": {"state": "in"}, "address": {"name": "Home"}}
    assert tool(view)(**given).structured == given


class Paying(viewsets.GenericViewSet):
    serializer_class = Titles

    def tests_another_method(self, request, order=None):
        if order.method != "card":
            return None
        return Address(data=request.data)

    def imports(self, request):
        from .test_quirks import Address as Given

        return Given(data=request.data)

    def renames(self, request):
        kind = Address
        return kind(data=request.data)

    def calls_it_req(self, req):
        return req.data["name"]

    @extend_schema(request={"application/json": Address})
    def by_media_type(self, request): ...

    @extend_schema(request=PolymorphicProxySerializer("Any", [Address], None))
    def of_several_kinds(self, request): ...

    def takes_any_body(self, request):
        return request.data.getlist("name") if hasattr(request.data, "getlist") else None


@pytest.mark.parametrize("name", [k for k, v in vars(Paying).items() if inspect.isfunction(v)])
def test_the_body_is_found_however_it_is_read(tool, name):
    assert [*tool(Paying.as_view({"post": name}), "POST").fields] == ["name", "return_fields"]


def test_a_view_that_needs_a_file_is_refused(server, urls):
    @api_view(["POST"])
    def upload(request):
        return Response([request.data["title"], request.FILES["file"].name])

    urls(path("x/", upload))
    include_api(server, "POST /x/")
    with pytest.raises(ConfigurationError, match="takes a file"):
        server.describe_tools()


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


def test_a_list_in_a_filter_is_never_lost(tool, books):
    class Repeats(django_filters.FilterSet):
        titles = django_filters.BaseInFilter("title", widget=QueryArrayWidget)
        title__in = django_filters.BaseInFilter("title")

    call = tool(type("B", (Books,), {"filterset_class": Repeats}))
    assert call(titles=["Salt", "Fat"]).structured == [{"title": "Salt"}, {"title": "Fat"}]
    assert "title__in" in call(title__in=[""]).text


def test_a_serializer_that_needs_more_context_is_still_a_tool(tool):
    class OfAnEvent(s.Serializer):
        name = s.CharField()

        def __init__(self, *given, **named):
            super().__init__(*given, **named)
            self.fields[self.context["event"]] = s.IntegerField()

    class View(APIView):
        def post(self, request):
            given = OfAnEvent(data=request.data, context={"event": "seats"})
            given.is_valid(raise_exception=True)
            return Response(given.validated_data)

    call = tool(View, "POST")
    assert call.fields["name"]["type"] == "string"
    assert call(name="a", seats=2).structured == {"name": "a", "seats": 2}


def test_a_query_takes_a_number_or_a_boolean_for_text(tool):
    @api_view()
    def view(request):
        return Response([request.query_params.get("item"), request.query_params.get("full")])

    assert tool(view)(item=1, full=True).structured == ["1", "true"]


def test_the_index_of_a_nested_router_is_no_tool(server, urls):
    outer = routers.SimpleRouter()
    outer.register("queues", QueueViewSet, "queue")
    urls(*outer.urls, re_path(r"^queues/(?P<queue>[^/]+)/", include(routers.DefaultRouter().urls)))
    include_api(server, "GET /*")
    assert not [each for each in server.describe_tools() if "root" in each["description"].lower()]
