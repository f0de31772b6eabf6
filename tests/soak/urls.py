"""The example's tools, three more that ask and that take time, and an ordinary page."""

import time
import uuid

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.urls import path
from shop import tools
from shop.models import Product

from mcp_wsgi import Context, Server, WSGIApp
from mcp_wsgi.contrib.django import DatabaseCounters, DatabaseTaskStore, install, mcp_urls
from mcp_wsgi.subscriptions import Subscriptions
from mcp_wsgi.tasks import Tasks

server = Server(
    "soak",
    "1",
    secret=settings.SECRET_KEY,
    store=DatabaseTaskStore(),
    tasks=Tasks(lease=10),
    counters=DatabaseCounters(),
    subscriptions=Subscriptions(),
    question_ttl=20,
)
install(server)
server.include(tools.server)
server.resource("shop://size", name="size")(lambda: str(Product.objects.exists()))


def enter(job: str) -> str:
    """No constraint keeps this from happening twice, so the ledger would show it."""
    Product.objects.create(name=f"{job} {uuid.uuid4().hex}", price=1)
    server.announce("shop://size")
    return "entered"


@server.tool
def confirm(job: str, ctx: Context) -> str:
    Product.objects.exists()
    return enter(job) if ctx.confirm("Enter it?") else "declined"


@server.tool(task=True)
def work(job: str, steps: int, ctx: Context) -> str:
    for step in range(steps):
        ctx.progress(step)
        time.sleep(0.1)
    return enter(job)


@server.tool(deduplicate=True)
def slowly(job: str) -> str:
    time.sleep(3.5)
    return enter(job)


@login_not_required
def home(request):
    return HttpResponse(str(Product.objects.last()))


urlpatterns = [
    path("", home),
    *mcp_urls(WSGIApp(server, authenticator=tools.endpoint.authenticator)),
]
