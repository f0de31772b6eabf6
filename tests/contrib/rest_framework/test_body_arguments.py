"""A view's body as arguments, however it reads it. Its tool must send what REST would."""

import base64
import inspect
import json
import re

import django_filters
import pytest
from django import forms
from django.http import HttpResponse
from django.urls import include, path
from django_filters.widgets import CSVWidget
from drf_spectacular.utils import (
    PolymorphicProxySerializer,
    extend_schema,
)
from rest_framework import generics, pagination, parsers, renderers, routers, viewsets
from rest_framework import serializers as s
from rest_framework.decorators import action, api_view
from rest_framework.response import Response
from rest_framework.views import APIView

from mcp_wsgi import ConfigurationError
from mcp_wsgi.cli.check import findings
from mcp_wsgi.contrib.rest_framework import include_api
from mcp_wsgi.testing import Client
from tests.contrib.desk.api import QueueSerializer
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


def test_an_argument_of_no_type_is_published_with_every_type(tool):
    call = tool(echoing(extra=s.JSONField()), "POST")
    assert {"object", "boolean", "string"} <= {e["type"] for e in call.fields["extra"]["anyOf"]}
    for value in {"colour": "red"}, False, "plain words":
        assert call(extra=value).structured == {"extra": value}


class Window(s.Serializer):
    size = s.IntegerField()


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
    Queue.objects.create(id=99, slug="new")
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
        (answering(b"\x89PNG\r\n\x1a\n", "image/png"), "'type': 'image'"),
        (Pdf, "'mimeType': 'application/pdf', 'text': '%PDF'"),
        (answering("[1]", "application/json", headers={"X-Total-Count": "41"}), "41"),
    ],
)
def test_the_reply_loses_nothing(tool, view, told):
    result = str(tool(view)())
    assert told in result and "X-Own" not in result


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


def test_what_cannot_be_a_tool_is_skipped_under_a_wildcard_and_refused_by_name(server, urls, db):
    only_json = echoing(scan=s.FileField()).as_view(parser_classes=[parsers.JSONParser])
    urls(path("scan/", only_json), path("x/", Books.as_view()))
    include_api(server, "* /*")
    with pytest.warns(UserWarning, match="POST /scan/ cannot be a tool: it needs a file"):
        assert [each["name"] for each in server.describe_tools()] == ["books_list"]
    other = type(server)("other", "1")
    include_api(other, "POST /scan", "GET /x")
    with pytest.raises(ConfigurationError, match="no MultiPartParser"):
        other.describe_tools()
    assert [each["name"] for each in Client(other).list_tools()] == ["books_list"]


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


class Paying(viewsets.GenericViewSet):
    serializer_class = Titles

    def tests_another_method(self, request, order=None):
        if order.method != "card":
            return None
        return Address(data=request.data)

    def imports(self, request):
        from .test_body_arguments import Address as Given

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
