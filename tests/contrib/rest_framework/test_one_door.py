"""Every source of the bridge reaches Django through the same door."""

import io

from django.core.handlers.wsgi import WSGIHandler
from django.http import FileResponse, HttpResponse
from django.template.backends.django import DjangoTemplates
from django.template.response import SimpleTemplateResponse
from django.urls import path
from django.views.decorators.csrf import csrf_protect
from rest_framework.authentication import SessionAuthentication
from rest_framework.permissions import IsAuthenticated
from rest_framework.response import Response
from rest_framework.views import APIView

from mcp_wsgi import Server
from mcp_wsgi.bridge.requests.request import Request
from mcp_wsgi.bridge.sender import Sender
from mcp_wsgi.contrib.django import identity_for
from mcp_wsgi.contrib.django.door.handler import DjangoDoor
from mcp_wsgi.engine import running
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.support.apis import document


class OnlySessions(APIView):
    authentication_classes = [SessionAuthentication]
    permission_classes = [IsAuthenticated]

    def get(self, request):
        return Response(request.user.username)


def test_a_view_that_takes_only_sessions_stays_closed_without_install(urls, ann):
    urls(path("me/", OnlySessions.as_view()))
    server = Server("bare", "1")
    include_openapi(server, document({"/me/": {"get": {}}}), "GET /*", app=WSGIHandler(), name="me")
    told = Client(server, identity_for(ann)).call_tool("me")
    assert told.is_error and "ann" not in told.text


def test_a_tool_can_send_several_plain_requests_and_read_them_itself(server, urls, ann):
    template = DjangoTemplates({"NAME": "t", "DIRS": [], "APP_DIRS": False, "OPTIONS": {}})

    def page(request):
        if request.method == "POST":
            return HttpResponse(f"{request.user} posted {request.body.decode()}")
        return SimpleTemplateResponse(template.from_string("A form"), {"secret_word": "plum"})

    @server.tool
    def fill_in() -> str:
        call, settings = running.get()
        sender = Sender(call, DjangoDoor(None), settings, "a form", trusts_caller=False)
        shown = sender.send(sender.prepare(Request("GET", "/page/")))
        word = shown.original.context_data["secret_word"]
        posted = Request("POST", "/page/", media_type="text/plain", body=word.encode())
        return sender.send(sender.prepare(posted)).body.decode()

    urls(path("page/", page))
    assert Client(server, identity_for(ann)).call_tool("fill_in").text == "ann posted plum"


def test_a_plain_view_needs_no_csrf_token_and_its_response_is_closed(server, urls, ann):
    file = io.BytesIO(b"done")
    urls(path("x/", csrf_protect(lambda request: FileResponse(file, content_type="text/plain"))))
    include_openapi(server, document({"/x/": {"post": {}}}), "POST /*", name="it")
    assert Client(server, identity_for(ann)).call_tool("it").text == "done"
    assert file.closed
