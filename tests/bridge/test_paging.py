"""Following `next` gives every row, or says that it has not."""

import itertools
import json
import random
from urllib.parse import parse_qs

import pytest

from mcp_wsgi import Server
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client
from tests.support.apis import Site, document, one_tool

PAGE = {"parameters": [{"name": "page", "in": "query", "schema": {"type": "integer"}}]}
CURSOR = {"parameters": [{"name": "cursor", "in": "query", "schema": {"type": "number"}}]}
FILLER = "x" * 4000


def rows(numbers, key="id"):
    return [{key: number, "text": FILLER} for number in numbers]


def first_block(result):
    return json.loads(result["content"][0]["text"])


def answer(style, numbers, environ):
    if style == "by cursor":
        after = float(parse_qs(environ["QUERY_STRING"]).get("cursor", [-1])[0])
        rest = [each for each in numbers if each > after]
        following = f"/x?cursor={rest[29]}" if len(rest) > 30 else None
        return {"next": following, "previous": None, "results": rows(rest[:30])}
    if style == "in a record":
        return {"id": 1, "shelf": {"books": rows(numbers)}}
    return rows(numbers, key="id" if style == "bare" else "number")


@pytest.mark.parametrize("style", ["by cursor", "bare", "without keys", "in a record"])
def test_whatever_changes_each_row_that_stayed_comes_once_or_there_is_an_error(style):
    def follow(chance):
        numbers = [float(each) for each in range(70)]
        stayed, seen, arguments = set(numbers), [], {}
        client = one_tool(CURSOR, Site(lambda environ: answer(style, numbers, environ)))
        while arguments is not None:
            result = client.call_tool("it", arguments)
            if result.is_error:
                assert "The list has changed" in result.text
                return False
            page = first_block(result)
            shown = page["results"] if "results" in page else page["shelf"]["books"]
            seen += [each.get("id", each.get("number")) for each in shown]
            arguments = page.get("next")
            for _ in range(chance.randrange(8)):  # Often just where the reader has stopped.
                near = chance.gauss(seen[-1], chance.choice([1, 20]))
                if chance.random() < 0.6:
                    numbers.remove(min(numbers, key=lambda each: abs(each - near)))
                else:
                    numbers[:] = sorted([*numbers, abs(near)])
            stayed &= set(numbers)
        assert [each for each in seen if each in stayed] == sorted(stayed)
        assert len(seen) == len(set(seen))
        return True

    assert sum(follow(random.Random(seed)) for seed in range(40)) >= 30


def test_an_assistant_may_delete_each_row_that_it_is_shown():
    numbers = list(range(40))
    client, arguments = one_tool({}, Site(lambda _: rows(numbers))), {"return_fields": ["text"]}
    while arguments is not None:
        page = first_block(client.call_tool("it", arguments))
        del numbers[: len(page["results"])]
        arguments = page.get("next")
    assert numbers == [] and "The list has changed" in page["more"]


def test_a_list_that_was_sorted_anew_is_an_error():
    numbers = list(range(40))
    client = one_tool({}, Site(lambda _: rows(numbers)))
    arguments = first_block(client.call_tool("it"))["next"]
    numbers.reverse()
    assert "The list has changed" in client.call_tool("it", arguments).text
    assert "unchanged" in client.call_tool("it", skip_rows="1.x").text
    assert first_block(client.call_tool("it", skip_rows=39))["results"][0]["id"] == 0


def test_lines_of_text_go_on_after_the_last_that_was_shown():
    lines = [f"{number},{FILLER}\n" for number in range(20)]
    client = one_tool(
        {}, Site(lambda _: "".join(lines).encode(), headers={"Content-Type": "text/csv"})
    )
    first, note = (block["text"] for block in client.call_tool("it")["content"])
    whole = "".join(lines)
    del lines[:3]
    rest = client.call_tool("it", json.loads(note[note.index("{") : -1]))
    assert first + rest["content"][0]["text"] == whole


def chain(client):
    pages = [first_block(client.call_tool("it"))]
    while "next" in pages[-1]:
        pages.append(first_block(client.call_tool("it", pages[-1]["next"])))
    return pages


QUERY = {"properties": {"page": {"type": "integer"}, "page_size": {"type": "integer"}}}
AS_JSON = {"name": "q", "in": "query", "content": {"application/json": {"schema": QUERY}}}


@pytest.mark.parametrize(
    ("operation", "name"), [(PAGE, "page"), ({"parameters": [AS_JSON]}, "q.page")]
)
def test_the_last_reply_says_that_the_api_has_more_and_which_argument_pages(operation, name):
    *_, last = chain(one_tool(operation, Site({"count": 131, "result": rows(range(100))})))
    assert "other 31 are on other pages" in last["more"] and f"argument {name} " in last["more"]
    short = one_tool(operation, Site({"count": 131, "result": [1]})).call_tool("it")
    assert "other 130" in short.text and short.structured == {"count": 131, "result": [1]}


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Total-Count": "1000"},
        {"Content-Range": "items 0-99/1000"},
        {"X-Pagination": '{"total": 1000}'},
    ],
)
def test_a_total_is_the_apis(headers):
    pages = chain(one_tool(PAGE, Site(rows(range(100)), headers=headers)))
    assert {each["count"] for each in pages} == {1000} and "other 900" in pages[-1]["more"]


def test_a_page_of_an_api_that_tells_no_total_is_given_none():
    assert "count" not in chain(one_tool(PAGE, Site(rows(range(30)))))[0]
    assert chain(one_tool({}, Site(rows(range(30)))))[0]["count"] == 30


def test_a_post_that_only_reads_goes_on_like_a_get():
    server = Server("api", "1")
    site = Site(rows(range(30)))
    include_openapi(
        server, document({"/x": {"post": {}}}), "* /*", app=site, name="it", read_only=True
    )
    pages = chain(Client(server))
    assert (
        "more rows of results are left out" in pages[0]["more"] and "repeat" not in pages[0]["more"]
    )
    assert list(itertools.chain(*(each["results"] for each in pages))) == site.reply


@pytest.mark.parametrize(
    "link",
    [
        '<?page=9>; rel="next-archive", <?page=2>; rel="next"',
        '<?page=2>; rel="Next"',
        '<?page=2> ; rel = "next"',
        '<?page=9>; title="a, <?page=8>; rel=next"; rel=last,<?page=2>;REL=next',
        '<?page=2>; rel="last next"',
    ],
)
def test_the_link_header_is_read_as_its_rfc_says(link):
    assert '{"page":2}' in one_tool(PAGE, Site([1], headers={"Link": link})).call_tool("it").text


def test_only_links_are_dropped():
    season = {"previous": "2025/26", "next": None, "results": [1]}
    assert one_tool(PAGE, Site(season)).call_tool("it").structured == season
