import contextlib
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Literal
from uuid import UUID

import pytest

from mcp_wsgi import Context, Identity, MemoryCounters, Param, Server, ToolError
from mcp_wsgi.testing import Client
from tests.support.messages import OLDER, SECRET, answer, request
from tests.support.transactions import record_transactions

ANN = Identity("ann")
CAN_ASK = {"elicitation": {}}
YES = {"action": "accept"}


def make(**options):
    server = Server(**{"name": "test", "version": "1", "secret": SECRET} | options)
    server.price = 1

    def delete(count: int, ctx: Context) -> str:
        cost = count * server.price
        return "deleted" if ctx.confirm(f"Delete for {cost}?") else "kept"

    server.tool(delete)
    server.tool(delete, name="purge")
    server.prompt(delete)
    return server


def send(server, more=None, identity=ANN, method="tools/call", capabilities=CAN_ASK):
    params = {"name": "delete", "arguments": {"count": 10}, **(more or {})}
    reply = answer(server, request(method, params, capabilities=capabilities), identity)
    return reply.get("result") or reply["error"]


def answering(asked, response=YES):
    responses = dict.fromkeys(asked["inputRequests"], response)
    return {"inputResponses": responses, "requestState": asked["requestState"]}


def text(found):
    return found["content"][0]["text"]


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (YES, "deleted"),
        ({"action": "accept", "content": {"confirm": False}}, "kept"),
        ({"action": "decline"}, "kept"),
        ({"action": "cancel"}, "kept"),
    ],
)
def test_any_worker_resumes_a_confirmation(response, outcome):
    asked = send(make())
    [question] = asked["inputRequests"].values()
    assert (asked["resultType"], question["params"]["message"]) == (
        "input_required",
        "Delete for 10?",
    )
    assert text(send(make(), answering(asked, response))) == outcome


@pytest.mark.parametrize("response", [None, True, {}, {"action": "yes"}, YES | {"content": [1]}])
def test_a_missing_or_malformed_answer_is_asked_again(response):
    asked = send(make())
    assert send(make(), answering(asked, response))["inputRequests"] == asked["inputRequests"]


def test_a_confirmation_without_its_state_does_not_count():
    retry = answering(send(make())) | {"requestState": None}
    assert send(make(), retry)["resultType"] == "input_required"


def test_approving_ten_cannot_approve_a_hundred():
    server = make()
    retry = answering(send(server))
    assert send(server, retry | {"arguments": {"count": 100}})["code"] == -32602
    server.price = 10
    again = send(server, retry)
    guessed = retry | {"inputResponses": answering(again)["inputResponses"]}
    assert again["resultType"] == send(server, guessed)["resultType"] == "input_required"


def test_state_is_bound_to_caller_method_and_target():
    server = make()
    retry = answering(send(server))
    for refusal in (
        send(server, retry, Identity("bob")),
        send(server, retry, Identity("ann", claims={"iss": "https://other.example"})),
        send(server, retry, None),
        send(server, retry, method="prompts/get"),
        send(server, retry | {"name": "purge"}),
    ):
        assert "belongs to another request" in refusal["message"]


def test_altered_state_is_refused():
    server = make()
    retry = answering(send(server))
    state = retry["requestState"]
    flipped = [state[:n] + chr(ord(state[n]) ^ 1) + state[n + 1 :] for n in range(0, len(state), 7)]
    for altered in [*flipped, state[:-1], state + "0", "2" + state[1:], "", "1.é", 1]:
        assert send(server, retry | {"requestState": altered})["code"] == -32602


def test_state_expires(skip_time):
    retry = answering(send(make()))
    skip_time(590)
    assert text(send(make(), retry)) == "deleted"
    skip_time(11)
    assert "expired" in send(make(), retry)["message"]


def test_secrets_rotate():
    new = b"n" * 32
    retry = answering(send(make()))
    assert text(send(make(secret=[new, SECRET]), retry)) == "deleted"
    assert send(make(secret=new), retry)["code"] == -32602
    assert text(send(make(secret=new), answering(send(make(secret=[new, SECRET]))))) == "deleted"


@pytest.mark.parametrize("options", [{}, {"counters": MemoryCounters()}])
def test_a_confirmation_counts_once_on_any_worker(options):
    retry = answering(send(make(**options)))
    first, *later = [text(send(make(**options), retry)) for _ in range(3)]
    assert first == "deleted" and all("already been used" in each for each in later)


def test_the_developer_is_told_that_a_secret_is_missing(caplog):
    assert send(make(log_tracebacks=False, secret=None))["isError"]
    assert "Server(secret=" in caplog.text


def test_a_server_without_a_secret_takes_no_state():
    assert send(make(secret=None), answering(send(make())))["code"] == -32602


@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}, {"elicitation": True}])
def test_a_client_without_the_capability(capabilities):
    refusal = send(make(), capabilities=capabilities)
    assert refusal["code"] == -32021
    assert refusal["data"] == {"requiredCapabilities": {"elicitation": {"form": {}}}}


def test_an_older_client_that_cannot_be_asked_gets_an_explanation():
    failed = Client(make(), protocol_version=OLDER[0]).call_tool("delete", count=1)
    assert failed.is_error and "2026-07-28" in failed.text


def test_a_handler_can_test_first(server):
    @server.tool
    def able(ctx: Context) -> list[bool]:
        return [ctx.can_ask(), ctx.can_ask("url")]

    assert Client(server).call_tool("able").structured == [False, False]
    assert Client(server, answer=bool).call_tool("able").structured == [True, True]


@pytest.mark.parametrize("swallowed", [Exception, BaseException])
def test_the_pause_cannot_be_swallowed_and_rolls_back(server, swallowed):
    endings = record_transactions(server)

    @server.tool
    async def careless(ctx: Context) -> str:
        with contextlib.suppress(swallowed):
            return str(ctx.confirm("Sure?"))
        return "went on"

    assert Client(server, answer=lambda _: True).call_tool("careless").text == "True"
    assert endings == ["rollback", "commit"]


@dataclass
class Delivery:
    day: date
    floor: Annotated[int, Param(minimum=0)] = 0
    extras: list[Literal["wrap", "card"]] = field(default_factory=list)
    coupon: UUID | None = None


@pytest.fixture
def delivery(server):
    @server.tool(name="delete")
    def deliver(count: int, ctx: Context) -> str:
        form = ctx.ask("when", "When?", Delivery)
        return "declined" if form is None else f"{form.day:%d %b} {form.floor!r}"

    return server


def test_a_form_is_validated_and_asked_again(delivery):
    shown, given = [], [{"day": "soon"}, {"day": "2026-01-31", "floor": "2", "stray": 1}, False]
    client = Client(delivery, answer=lambda params: shown.append(params) or given.pop(0))
    assert client.call_tool("delete", count=1).text == "31 Jan 2"
    assert client.call_tool("delete", count=1).text == "declined"
    schema = shown[0]["requestedSchema"]
    assert (schema["required"], schema["properties"]["coupon"]) == (
        ["day"],
        {"title": "Coupon", "type": "string"},
    )


def test_a_form_answer_may_come_without_state(delivery):
    assert send(delivery)["resultType"] == "input_required"
    responses = {"when": YES | {"content": {"day": "2026-01-31"}}}
    assert text(send(delivery, {"inputResponses": responses})) == "31 Jan 0"


def test_earlier_answers_travel_with_the_state(server):
    @server.resource("shop://sign-up")
    def sign_up(ctx: Context):
        name = ctx.ask("name", "Name?", {"properties": {"name": {"type": "string"}}})
        paid = ctx.ask_url("pay", "Pay here.", "https://shop.example/pay")
        return [name, paid, ctx.confirm("Sure?"), ctx.confirm("Sure?")]

    given = [{"name": "Ann"}, True, True, False]
    found = Client(server, answer=lambda _: given.pop(0)).read_resource("shop://sign-up")
    assert (found["text"], given) == ('[{"name":"Ann"},true,true,false]', [])


def test_several_requests_go_at_once(server):
    empty = {"type": "object", "properties": {}}
    page = {"mode": "url", "message": "Go", "url": "https://shop.example"}
    requests = {
        "form": {
            "method": "elicitation/create",
            "params": {"message": "?", "requestedSchema": empty},
        },
        "page": {"method": "elicitation/create", "params": page},
        "roots": {"method": "roots/list"},
        "sample": {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}},
    }
    sample = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "hi"}}

    @server.tool(name="delete")
    def gather(count: int, ctx: Context) -> dict:
        return ctx.ask_all(requests)

    assert send(server)["data"]["requiredCapabilities"].keys() == {
        "elicitation",
        "roots",
        "sampling",
    }
    given = [True, False, {"roots": "none"}, sample, {"roots": []}]
    found = Client(server, answer=lambda _: given.pop(0)).call_tool("delete", count=1).structured
    assert found == {
        "form": YES,
        "page": {"action": "decline"},
        "roots": {"roots": []},
        "sample": sample,
    }


@dataclass
class Nested:
    delivery: Delivery


@pytest.mark.parametrize(
    ("ask", "advice"),
    [
        (lambda ctx: ctx.ask("k", "?", Nested), "must be text, a number"),
        (lambda ctx: ctx.ask("k", "?", int), "A form is a dataclass"),
        (lambda ctx: ctx.ask("k", "?", bytes), "no JSON form"),
        (lambda ctx: ctx.ask_url("k", "?", "javascript:1"), "https://"),
        (lambda ctx: ctx.ask_all({"k": {"method": "ping"}}), "elicitation/create"),
        (lambda ctx: ctx.can_ask("dance"), "kinds of question"),
    ],
)
def test_a_question_that_cannot_be_put(server, caplog, ask, advice):
    @server.tool
    def work(ctx: Context) -> None:
        ask(ctx)

    assert Client(server, answer=bool).call_tool("work").is_error
    assert advice in caplog.text


def test_an_around_can_ask(server):
    @server.around
    @contextlib.contextmanager
    def guard(ctx):
        if not ctx.confirm(f"Run {ctx.name}?"):
            raise ToolError("Declined.")
        yield

    server.tool(lambda: "done", name="work")
    texts = [Client(server, answer=answer).call_tool("work").text for answer in (bool, callable)]
    assert texts == ["done", "Declined."]


def test_state_is_bound_to_its_server():
    assert send(make(name="staging"), answering(send(make())))["code"] == -32602


def test_a_page_cannot_be_agreed_to_before_it_is_shown(server):
    @server.tool(name="delete")
    def pay(count: int, ctx: Context) -> bool:
        return ctx.ask_url("pay", "Pay here.", "https://shop.example/pay")

    found = send(
        server, {"inputResponses": {"pay": YES}}, capabilities={"elicitation": {"url": {}}}
    )
    assert found["resultType"] == "input_required"


def test_sampling_with_tools_needs_its_own_capability(server):
    @server.tool(name="delete")
    def sample(count: int, ctx: Context) -> None:
        ctx.ask_all({"a": {"method": "sampling/createMessage", "params": {"tools": []}}})

    refusal = send(server, capabilities={"sampling": {}})
    assert refusal["data"] == {"requiredCapabilities": {"sampling": {"tools": {}}}}


def test_a_handler_may_ask_twice_and_its_last_state_counts_once(server):
    @server.tool
    def delete(count: int, ctx: Context) -> str:
        return "deleted" if ctx.confirm("Delete?") and ctx.confirm("Really?") else "kept"

    last = answering(send(server, answering(send(server))))
    assert text(send(server, last)) == "deleted"
    assert "already been used" in text(send(server, last))


def test_an_answer_is_tied_to_its_message(server):
    @dataclass
    class Booking:
        account: str

    unpaid = [17]

    @server.tool
    def delete(count: int, ctx: Context) -> str:
        booking = ctx.ask("account", f"Where does invoice {unpaid[0]} go?", Booking)
        return f"{booking.account} {unpaid[0]}"

    rent = {"action": "accept", "content": {"account": "rent"}}
    retry, unpaid[0] = answering(send(server), rent), 18
    again = send(server, retry)
    assert "invoice 18" in str(again["inputRequests"])
    assert text(send(server, answering(again, rent))) == "rent 18"
