"""Subscriptions and the helpdesk, with the official Python client."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import mcp
import pytest
from mcp.types import ResourceUpdatedNotification

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.subscriptions import Subscriptions
from tests.support.manual import copy_of
from tests.support.messages import SECRET, call
from tests.support.processes import gunicorn, python
from tests.support.web import in_a_thread, post

MUGS = "stock://mugs"
MAKE_ANN = (
    "from django.contrib.auth.models import User; User.objects.create_user('ann', None, 'pw')"
)


@pytest.mark.filterwarnings("ignore:resources/subscribe is removed")
def test_listeners_of_both_kinds_hear_from_another_process(tmp_path):
    async def current(listening):
        async with (
            mcp.Client(url) as client,
            client.listen(resource_subscriptions=[MUGS]) as events,
        ):
            listening.release()
            return (await anext(aiter(events))).uri

    async def older(listening):
        async def hear(message):
            if isinstance(message, ResourceUpdatedNotification):
                heard.put_nowait(message.params.uri)

        heard = asyncio.Queue()
        async with mcp.Client(url, mode="legacy", message_handler=hear) as client:
            await client.subscribe_resource(MUGS)
            listening.release()
            return await heard.get()

    async def everyone():
        listening = asyncio.Semaphore(0)
        async with asyncio.timeout(60):
            hearing = asyncio.gather(*(kind(listening) for kind in [current, older] * 5))
            for _ in range(10):
                await listening.acquire()
            await asyncio.to_thread(
                python,
                "-m",
                "mcp_wsgi",
                "call",
                "subscriptions.py",
                "set_mugs",
                "count=3",
                **options,
            )
            return await hearing

    options = {"cwd": copy_of("resources", tmp_path), "env": {"MCP_SECRET": SECRET}}
    with gunicorn("subscriptions:app", 2, **options) as url:
        assert asyncio.run(everyone()) == [MUGS] * 10


@pytest.fixture
def helpdesk(tmp_path):
    folder = copy_of("django_rest_framework", tmp_path)
    python("manage.py", "migrate", cwd=folder)
    python("manage.py", "shell", "-c", MAKE_ANN, cwd=folder)
    return folder


async def first_ticket(target, **options):
    async with asyncio.timeout(60), mcp.Client(target, **options) as client:
        await client.call_tool("ticket_create", {"title": "No coffee"})
        return (await client.call_tool("ticket_list", {"search": "coffee"})).structured_content


FOUND = {"count": 1, "results": [{"id": 1, "title": "No coffee", "status": "open"}]}


def test_concurrent_writes_to_sqlite_at_djangos_default_settings(helpdesk):
    token = python("manage.py", "drf_create_token", "ann", cwd=helpdesk).stdout.split()[2]

    def create_and_close(_):
        created = post(url, call("ticket_create", {"title": "No tea"}), token=token).result
        closing = call("ticket_close", {"id": created["structuredContent"]["id"]})
        return post(url, closing, token=token).result["isError"]

    with (
        gunicorn("project.wsgi", 2, "--threads 4", cwd=helpdesk) as url,
        ThreadPoolExecutor(8) as pool,
    ):
        assert list(pool.map(create_and_close, range(40))) == [False] * 40


def test_manage_py_serves_stdio_as_a_user(helpdesk):
    arguments = ["manage.py", "mcp", "stdio", "--user", "ann"]
    target = mcp.StdioServerParameters(command=sys.executable, args=arguments, cwd=helpdesk)
    assert asyncio.run(first_ticket(target)) == FOUND


def test_a_listen_ends_with_a_result_before_the_python_client_would_die():
    server = Server(
        "shop", "1", secret=SECRET, subscriptions=Subscriptions(streams=0, interval=0.01)
    )
    server.tool(lambda: 1, name="one")

    async def listen(url):
        async with asyncio.timeout(100), mcp.Client(url) as client:
            async with client.listen(tools_list_changed=True) as events:
                assert [each async for each in events] == []
            return (await client.call_tool("one")).content[0].text

    with in_a_thread(WSGIApp(server)) as origin:
        assert asyncio.run(listen(f"{origin}/mcp")) == "1"
