"""The official clients, against the examples under gunicorn and over stdio."""

import asyncio
import json
import sys

import httpx2
import mcp
import mcp.client.session
import pytest
from mcp.client.oauth import BearerAuth, BrowserAuth
from mcp.types import ElicitResult

from tests.support.manual import EXAMPLES, copy_of, shell_lines
from tests.support.messages import MODERN, SECRET, VERSIONS, call
from tests.support.places import NODE, node
from tests.support.processes import as_written, free_port, gunicorn, python, run
from tests.support.web import post

CUSTOMER, MANAGER = "customer-0123456789", "manager-0123456789"
FOR_CUSTOMERS = ["add_to_basket", "create_basket", "get_product", "list_products"]
MUGS = [{"id": 2, "name": "Mug", "cents": 900, "stock": 40}]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    env = {"SHOP_CUSTOMER_TOKEN": CUSTOMER, "SHOP_MANAGER_TOKEN": MANAGER}
    with gunicorn("app:app", cwd=copy_of("shop", tmp_path_factory.mktemp("shop")), env=env) as url:
        yield url


@pytest.fixture(params=VERSIONS)
def version(request, monkeypatch):
    if request.param != MODERN:  # The client has no option for the version of its handshake.
        monkeypatch.setattr(mcp.client.session, "LATEST_HANDSHAKE_VERSION", request.param)
    return request.param


def converse(target, conversation, version=MODERN, token=None, **options):
    async def connected():
        mode = "auto" if version == MODERN else "legacy"
        auth = {"auth": BearerAuth(token)} if token else {}
        async with asyncio.timeout(60), mcp.Client(target, mode=mode, **auth, **options) as client:
            assert client.protocol_version == version
            return await conversation(client)

    return asyncio.run(connected())


async def tool_names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


def test_the_python_client_shops(shop, version):
    async def browse(client):
        assert await tool_names(client) == FOR_CUSTOMERS
        found = await client.call_tool("list_products", {"search": "mug"})
        assert found.structured_content == (MUGS if version == MODERN else {"result": MUGS})
        assert (await client.call_tool("get_product", {"id": 99})).is_error
        with pytest.raises(mcp.MCPError, match="Unknown tool"):
            await client.call_tool("restock", {"id": 3, "quantity": 1})

    converse(shop, browse, version, CUSTOMER)
    assert converse(shop, tool_names, version, MANAGER) == [*FOR_CUSTOMERS, "restock"]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_typescript_client_shops(shop, version):
    seen = json.loads(run(node(), NODE / "client.js", shop, CUSTOMER, version).stdout)
    assert (seen["version"], seen["tools"], seen["missing"]["isError"]) == (
        version,
        FOR_CUSTOMERS,
        True,
    )
    assert seen["found"]["structuredContent"] == (MUGS if version == MODERN else {"result": MUGS})


def test_a_basket_is_its_owners_alone_and_an_error_undoes_the_write(shop):
    def add(quantity, token=CUSTOMER, **more):
        arguments = {"basket_id": basket["basket_id"], "id": 1, "quantity": quantity, **more}
        return post(shop, call("add_to_basket", arguments), token=token).result

    basket = post(shop, call("create_basket"), token=CUSTOMER).result["structuredContent"]
    assert add(4)["isError"] and add(3)["structuredContent"]["total_cents"] == 7200
    assert add(1, MANAGER) == add(1, basket_id="bsk_missing")


def test_the_django_example(tmp_path, version):
    folder = copy_of("django_tools", tmp_path)
    python("manage.py", "migrate", cwd=folder)
    python(
        "manage.py",
        "createsuperuser",
        "--noinput",
        "--username=root",
        "--email=a@b.example",
        cwd=folder,
    )
    token = python("manage.py", "issue_token", "root", cwd=folder).stdout.strip()

    async def restock(client):
        await client.call_tool("add_product", {"name": "Mug", "price": 9})
        deliveries = [{"id": 1, "quantity": 5}, {"id": 2, "quantity": 5}]
        assert (await client.call_tool("restock", {"deliveries": deliveries})).is_error
        return json.loads((await client.call_tool("list_products", {})).content[0].text)

    with as_written(*shell_lines("django_tools"), cwd=folder) as url:
        assert converse(url, restock, version, token) == [
            {"id": 1, "name": "Mug", "price": "9.00", "stock": 0}
        ]


def test_the_flask_example(tmp_path, version):
    folder = copy_of("flask_tools", tmp_path)
    token = python("-m", "flask", "issue-token", "ann", cwd=folder).stdout.strip()

    async def note(client):
        assert (await client.call_tool("add_notes", {"texts": list("abcd")})).is_error
        await client.call_tool("add_notes", {"texts": ["Buy tea"]})
        return (await client.call_tool("read_note", {"id": 1})).content[0].text

    with as_written(*shell_lines("flask_tools"), cwd=folder) as url:
        assert converse(url, note, version, token) == "Buy tea"


def over_stdio(program, *arguments, **options):
    arguments = ["-m", "mcp_wsgi", "stdio", str(EXAMPLES / program), *arguments]
    return mcp.StdioServerParameters(command=sys.executable, args=arguments, **options)


def test_stdio(version):
    async def add(client):
        assert await tool_names(client) == ["add", "search", "tidy"]
        return (await client.call_tool("add", {"text": "a"})).content[0].text

    assert converse(over_stdio("testing/notes.py", "--scope", "write"), add, version) == "Kept."


def test_progress_over_http_and_stdio(version):
    async def watch(client):
        async def collect(done, total, message):
            messages.append(message)

        messages = []
        await client.call_tool("import_files", {"names": ["a", "b"]}, progress_callback=collect)
        return messages

    with gunicorn("progress:app", 1, cwd=EXAMPLES / "tasks") as url:
        for target in url, over_stdio("tasks/progress.py"):
            assert converse(target, watch, version) == ["Importing a", "Importing b"]


def test_questions(tmp_path):
    async def answer(context, params):
        return ElicitResult(action="accept", content={"day": "2027-01-04"})

    async def ask(client):
        calls = ("delete_orders", {"ids": [1]}), ("book_delivery", {})
        return [(await client.call_tool(*each)).content[0].text for each in calls]

    with gunicorn("app:app", cwd=copy_of("questions", tmp_path), env={"MCP_SECRET": SECRET}) as url:
        assert converse(url, ask, elicitation_callback=answer) == [
            "Deleted 1.",
            "Booked for Monday.",
        ]


def test_from_only_the_url_to_signing_in_and_stepping_up(issuer, version):
    browsing = []

    async def visit(page):
        async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
            await browser.get(page)

    async def open_url(page):
        browsing.append(asyncio.create_task(visit(page)))

    async def bank(client):
        return [
            (await client.call_tool(name, {})).content[0].text
            for name in ("balance", "close_account")
        ]

    port = free_port()
    env = {"MCP_URL": f"http://127.0.0.1:{port}/mcp", "OAUTH_ISSUER": issuer.url}
    with gunicorn("oauth:app", cwd=EXAMPLES / "authentication", env=env, port=port) as url:
        said = converse(url, bank, version, auth=BrowserAuth("tests", open_url=open_url))
    assert (said, issuer.granted) == (
        ["ann owes nothing.", "Closed."],
        [{"read"}, {"read", "write"}],
    )


def test_the_oauth_example_with_opaque_tokens(issuer):
    resource = "https://ledger.example/mcp"
    issuer.opaque_tokens["opaque"] = {
        "active": True,
        "aud": resource,
        "sub": "ann",
        "scope": "admin",
    }
    env = {"MCP_URL": resource, "OAUTH_ISSUER": issuer.url, "OAUTH_CLIENT_SECRET": "p:w"}
    with gunicorn("oauth:app", 1, cwd=EXAMPLES / "authentication", env=env) as url:
        assert post(url, call("close_account"), token="opaque").result["isError"] is False
