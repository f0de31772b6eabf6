"""A view's filters and query string as arguments. Its tool must find what REST finds."""

import django_filters
import pytest
from django import forms
from django_filters.widgets import CSVWidget, QueryArrayWidget
from drf_spectacular.utils import (
    OpenApiParameter,
    extend_schema,
    extend_schema_view,
)
from rest_framework import generics
from rest_framework import serializers as s
from rest_framework.decorators import api_view
from rest_framework.response import Response
from rest_framework.views import APIView

from tests.contrib.desk.api import QueueSerializer
from tests.contrib.desk.models import Queue, Ticket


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


class Address(s.Serializer):
    name = s.CharField()


def test_a_query_carries_nested_values(tool):
    class Window(s.Serializer):
        where, address = s.DictField(), Address()

    @api_view()
    def view(req):
        given = Window(data=req.query_params)
        given.is_valid(raise_exception=True)
        return Response([given.validated_data["address"], req.query_params.dict()])

    given = {"where": {"state": "in"}, "address": {"name": "Home"}}
    sent = {"where.state": "in", "address.name": "Home"}
    assert tool(view)(**given).structured == [{"name": "Home"}, sent]


def test_a_list_in_a_filter_is_never_lost(tool, books):
    class Repeats(django_filters.FilterSet):
        titles = django_filters.BaseInFilter("title", widget=QueryArrayWidget)
        title__in = django_filters.BaseInFilter("title")

    call = tool(type("B", (Books,), {"filterset_class": Repeats}))
    assert call(titles=["Salt", "Fat"]).structured == [{"title": "Salt"}, {"title": "Fat"}]
    assert "title__in" in call(title__in=[""]).text


def test_a_query_takes_a_number_or_a_boolean_for_text(tool):
    @api_view()
    def view(request):
        return Response([request.query_params.get("item"), request.query_params.get("full")])

    assert tool(view)(item=1, full=True).structured == ["1", "true"]
