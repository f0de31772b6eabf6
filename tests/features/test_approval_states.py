"""Every path through an approval's life, against a model of what its user may expect."""

import itertools
import re
import time

import pytest

from mcp_wsgi import Context, Identity, Server
from mcp_wsgi.features.questions import approval
from mcp_wsgi.pages import approval_page
from mcp_wsgi.pages.directions import laid_out, laid_out_value
from mcp_wsgi.stores.records import MemoryRecords
from mcp_wsgi.testing import Client
from tests.support.messages import SECRET

ANN = Identity("ann")


def follow(events, questions, clock):
    """A call runs only on a live yes to each question, and uses those up."""
    store, runs = MemoryRecords(), []
    server = Server("s", "1", secret=SECRET, approval_url="https://a.example/ok", store=store)

    @server.tool
    def pay(ctx: Context) -> str:
        if not all(ctx.confirm(f"{number}?") for number in range(questions)):
            return "declined"
        runs.append(1)
        return "paid"

    links, yes = {}, set()
    for event, number in [("call", 0), *events]:
        if event == "wait":
            clock[0] += 601
            yes.clear()
        elif event == "call":
            told = Client(server, ANN).call_tool("pay").text
            assert (told == "paid") == (len(yes) == questions), events
            if found := re.search(r"/ok/(\w+)", told):
                page = approval_page.show(server, found[1], ANN, None).context
                assert page["state"] == "pending" and page["is_repeat"] == bool(runs), events
                links[int(page["message"][0])] = found[1]
            else:
                yes.clear()
        elif number in links:
            token = approval_page.show(server, links[number], ANN, None).context.get("token")
            before = approval_page.show(server, links[number], ANN, None).context["state"]
            approval_page.show(server, links[number], ANN, {"token": token, "decision": event})
            if event == "decline":
                yes.discard(number)
            elif before == "pending":
                yes.add(number)


@pytest.mark.parametrize(("questions", "length"), [(1, 5), (2, 3)])
def test_every_path_through_the_table(monkeypatch, questions, length):
    clock, moves, move = [time.time()], set(), approval.Approval.move
    monkeypatch.setattr(time, "time", lambda: clock[0])
    monkeypatch.setattr(
        approval.Approval,
        "move",
        lambda it, to, ttl: moves.add((it.state, to)) or move(it, to, ttl),
    )
    decisions = list(itertools.product(("approve", "decline"), range(questions)))
    start = [("approve", 0), ("call", 0)] * (questions - 1)
    for events in itertools.product([("call", 0), ("wait", 0), *decisions], repeat=length):
        follow([*start, *events, ("call", 0)], questions, clock)
    expected = {"pending": "approved declined", "approved": "declined spent", "declined": "spent"}
    pairs = {(old, new) for old, every in expected.items() for new in every.split()}
    assert moves == pairs | {(old, "withdrawn") for old in expected if questions == 2}


def apart(layout):
    return layout["direction"], [text for text, is_apart in layout["parts"] if is_apart]


A, B, ADDRESS = "אברהם בן יצחק הכהן", "שרה בת רבקה לוי", "רחוב הרצל 12, דירה 4"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (f"Move 500 from {A} to {B}?", ("ltr", [A, B])),
        (f"{A} sends 500 to {B}?", ("ltr", [A, B])),
        (f"Pay {A} 500?", ("ltr", [A])),
        (f"Ship to {ADDRESS}?", ("ltr", [ADDRESS])),
        (f"Name: “{A} 7” → “Bob”", ("ltr", [f"{A} 7", "Bob"])),
        (f"{A} → {B}", ("ltr", [A, B])),
        ("למחוק את ההזמנה 12?", ("rtl", [])),
        ("Pay “Bob”?", ("ltr", [])),
    ],
)
def test_a_sentence_keeps_its_own_direction(sentence, expected):
    assert apart(laid_out(sentence)) == expected


def test_json_runs_left_to_right_and_text_is_one_piece():
    card = "4580 1234 5678 9012"
    assert apart(laid_out_value([A, B, card, -500])) == ("ltr", [A, B, card])
    assert laid_out_value(ADDRESS) == {"direction": "rtl", "parts": [(ADDRESS, False)]}
