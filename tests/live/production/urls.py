"""Its tools leave files in `DATA_DIR`, and wait there for the test."""

import asyncio
import os
import time
import uuid
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import HttpResponse, JsonResponse
from django.urls import path
from django.utils import timezone

from mcp_wsgi import Context, RateLimit, Server, ToolError, WSGIApp
from mcp_wsgi.contrib import django, oauth_toolkit
from mcp_wsgi.contrib.django.callers.credentials import credential_of
from mcp_wsgi.subscriptions import Subscriptions
from mcp_wsgi.tasks import Tasks

from .models import Note, Token

DATA, RESOURCE = Path(os.environ["DATA_DIR"]), "https://shop.example/mcp"

server = Server(
    "shop",
    "1",
    secret=settings.SECRET_KEY,
    tasks=Tasks(django.DatabaseTaskStore(), lease=4),
    counters=django.DatabaseCounters(),
    subscriptions=Subscriptions(
        streams=int(os.environ["STREAMS"]) if "STREAMS" in os.environ else None
    ),
    approval_url="https://shop.example/approve",
)
django.install(server)
one_at_a_time = asyncio.Semaphore()


def arrive(name):
    (DATA / f"{name}.{uuid.uuid4().hex}").touch()


def wait_until(condition, report=bool):
    for tick in range(3000):
        if condition():
            return
        report(tick)
        time.sleep(0.01)
    raise ToolError("Gave up.")


@server.tool
def pay(name: str, ctx: Context, together: int = 0) -> bool:
    """Each holds a connection until the others do, and only then needs the store."""
    Note.objects.count()
    arrive(name)
    wait_until(lambda: len(list(DATA.glob(f"{name}.*"))) >= together)
    ctx.check_cancelled()
    return ctx.confirm("Pay?")


@server.tool
def mail(name: str, ctx: Context, in_browser: bool = False) -> None:
    Note.objects.create(text=name)
    if ctx.confirm("Mail?", in_browser=in_browser):
        arrive(name)
    raise ToolError("Failed after the mail.")


@server.tool(task=True)
def job(name: str, ctx: Context) -> str:
    Note.objects.create(text=name)
    return idle(name, ctx)


@server.tool(task=True)
@django.non_atomic
def idle(name: str, ctx: Context) -> str:
    arrive(name)
    wait_until((DATA / name).exists, ctx.progress)
    return "done"


@server.tool(task=True)
def scope(ctx: Context) -> str:
    return credential_of(ctx.identity).scope


@server.tool(task=True)
async def write(name: str, fails: bool = False) -> str:
    async def take_a_turn():
        async with one_at_a_time:
            await asyncio.sleep(0.01)

    await asyncio.gather(take_a_turn(), take_a_turn())
    await asyncio.to_thread(Note.objects.create, text=name)
    if fails:
        raise ToolError("Failed.")
    return "written"


@server.tool
async def slow(name: str, ctx: Context) -> str:
    ctx.confirm("Go?")
    arrive(name)
    await asyncio.to_thread(wait_until, (DATA / name).exists)
    return "finished"


server.tool(lambda: 1, name="counted", rate_limit=RateLimit(10_000))


def notes(request):
    return JsonResponse(list(Note.objects.values_list("text", flat=True)), safe=False)


def sign_in(request):
    """Gives Ann a cookie, and two tokens that are named after their scopes."""
    login(request, ann := User.objects.get_or_create(username="ann")[0])
    rest = {"user": ann, "expires": timezone.now() + timedelta(1), "resource": [RESOURCE]}
    for name in "read", "write":
        Token.objects.get_or_create(token=name, scope=name, defaults=rest)
    return HttpResponse()


urlpatterns = [
    *django.mcp_urls(WSGIApp(server, authenticator=oauth_toolkit.authenticator(resource=RESOURCE))),
    *django.approval_urls(server),
    path("notes", notes),
    path("sign-in", sign_in),
]
