"""Uploads to serializers, views and forms."""

import pytest
from django import forms
from django.contrib.auth.models import Group, User
from django.http import QueryDict
from rest_framework import generics, parsers
from rest_framework import serializers as s
from rest_framework.decorators import api_view, parser_classes
from rest_framework.response import Response

from mcp_wsgi import File, WSGIApp
from mcp_wsgi.testing import Client

SCAN = File("Füße.csv", b"a,\xff")


def told(upload):
    return [upload.name, upload.content_type, upload.read().decode("latin-1")]


TOLD = ["Füße.csv", "text/csv", "a,ÿ"]


class Page(s.Serializer):
    scan = s.FileField()


class Letter(s.Serializer):
    cover = s.FileField(required=False)
    extras = s.ListField(child=s.FileField(), required=False)
    pages = Page(many=True, required=False)


def test_a_serializers_files_arrive_and_json_stays_json_without_one(tool):
    @api_view(["POST"])
    def view(request):
        (letter := Letter(data=request.data)).is_valid(raise_exception=True)
        data = letter.validated_data
        files = [*filter(None, [data.get("cover")]), *data.get("extras", ())]
        files += [page["scan"] for page in data.get("pages", ())]
        return Response([request.content_type.partition(";")[0], *map(told, files)])

    send = tool(view, "POST")
    given = {"cover": SCAN, "extras": [SCAN, SCAN], "pages": [{"scan": SCAN}]}
    assert send(**given).structured == ["multipart/form-data", *[TOLD] * 4]
    assert send().structured == ["application/json"]
    assert "no path or address" in send(cover="/media/a/photo01").text


def test_a_name_that_a_view_reads_from_its_files_is_an_argument(tool):
    @api_view(["POST"])
    def view(request):
        return Response(told(request.FILES.get("scan")))

    send = tool(view, "POST")
    assert send.schema["required"] == ["scan"] and send(scan=SCAN).structured == TOLD


def test_a_file_may_be_the_whole_body(tool):
    @api_view(["PUT"])
    @parser_classes([parsers.FileUploadParser])
    def view(request):
        return Response(told(request.data["file"]))

    assert tool(view, "PUT")(file=SCAN).structured == TOLD


class Profile(s.ModelSerializer):
    photo = s.FileField(required=False, write_only=True)

    class Meta:
        model, fields = User, ["username", "is_active", "is_staff", "groups", "photo"]

    def validate(self, data):
        return {name: value for name, value in data.items() if name != "photo"}


class Profiles(generics.UpdateAPIView, generics.CreateAPIView):
    queryset, serializer_class = User.objects.all(), Profile


# REST framework 3.15.0 leaves a missing boolean alone if its field is optional.
MISSING_IS_FALSE = Profile().fields["is_active"].get_value(QueryDict()) is False


@pytest.mark.parametrize(
    ("method", "given", "refused"),
    [
        ("PUT", {}, "is_active is_staff groups" if MISSING_IS_FALSE else "groups"),
        ("PUT", {"is_active": True, "is_staff": False, "groups": []}, ""),
        ("PATCH", {}, ""),
        ("PATCH", {"groups": []}, "groups"),
    ],
)
def test_a_file_changes_no_other_field(tool, ann, method, given, refused):
    ann.groups.add(Group.objects.create(name="Staff"))
    result = tool(Profiles, method, "x/<pk>/")(id=ann.pk, username="ann", photo=SCAN, **given)
    named = [line[2:].partition(":")[0] for line in result.text.splitlines() if line[0] == "-"]
    assert named == refused.split() and result.is_error == bool(refused)
    ann.refresh_from_db()
    assert ann.is_active and ann.groups.exists() == (method != "PUT" or bool(refused))


def test_a_new_row_need_only_name_what_a_form_would_get_wrong(tool):
    result = tool(Profiles, "POST")(username="bo", photo=SCAN)
    named = [line[2:].partition(":")[0] for line in result.text.splitlines() if line[0] == "-"]
    assert named == (["is_active"] if MISSING_IS_FALSE else [])


class Upload(forms.Form):
    scan = forms.FileField()


def test_a_form_and_a_serializer_as_parameters_through_the_database(server, transactional_db):
    @server.tool
    def file_both(form: Upload, page: Page) -> list[File]:
        uploads = form.cleaned_data["scan"], page.validated_data["scan"]
        return [File(each.name, each.read(), each.content_type) for each in uploads]

    large = File("a.bin", bytes(range(256)) * 3000)
    result = Client(WSGIApp(server)).call_tool(
        "file_both", form={"scan": large}, page={"scan": SCAN}
    )
    assert result.files == [large, SCAN]
