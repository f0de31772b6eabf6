"""A reply is trimmed on request, stays within the budget, and says how to get the rest."""

import json
import random
from urllib.parse import parse_qs

import pytest

from tests.support.apis import Site, one_tool

PAGE = {"parameters": [{"name": "page", "in": "query", "schema": {"type": "integer"}}]}
ROWS = [
    {"id": number, "text": "é\n" * 1500, "owner": {"name": "ann", "age": 7}} for number in range(70)
]
ROW = ROWS[0]


def call(reply, method="get", status=200, headers=(), **arguments):
    result = one_tool(PAGE, Site(reply, status, headers), method).call_tool("it", arguments)
    assert len(result.text) <= 50_000
    return result


def first_block(result):
    return json.loads(result["content"][0]["text"])


@pytest.mark.parametrize(
    ("reply", "names", "kept"),
    [
        (ROW, ["id", "owner.name"], {"id": 0, "owner": {"name": "ann"}}),
        (ROW, ["owner.name", "owner"], {"owner": ROW["owner"]}),
        (ROWS[:2], ["id"], [{"id": 0}, {"id": 1}]),
        ({"count": 9, "results": [ROW]}, ["id"], {"count": 9, "results": [{"id": 0}]}),
        ({"total": 9, "books": [ROW]}, ["books.id", "total"], {"total": 9, "books": [{"id": 0}]}),
        (
            {"id": 5, "total": 9, "items": [ROW]},
            ["id", "items.id"],
            {"id": 5, "items": [{"id": 0}]},
        ),
        ({"a.b": 1, "c": 2}, ["a.b"], {"a.b": 1}),
    ],
)
def test_return_fields(reply, names, kept):
    assert call(reply, return_fields=names).structured == kept


def test_a_name_that_no_row_has_is_told_and_fails_no_write():
    result = call(ROW, "post", return_fields=["id", "owner.nmae"])
    assert not result.is_error and "has no owner.nmae. It has: id, text, owner" in result.text


def two_pages(environ):
    page = int(parse_qs(environ["QUERY_STRING"]).get("page", [1])[0])
    following = "https://a.example/x?page=2" if page == 1 else None
    return {
        "count": 70,
        "next": following,
        "previous": None,
        "results": ROWS[page * 35 - 35 :][:35],
    }


@pytest.mark.parametrize("reply", [ROWS, two_pages, {"id": 1, "shelf": {"books": ROWS}}])
def test_following_next_gives_each_row_once(reply):
    seen, arguments = [], {}
    while arguments is not None:
        page = first_block(call(reply, **arguments))
        seen += page["results"] if "results" in page else page["shelf"]["books"]
        arguments = page.get("next")
    assert seen == ROWS


def test_the_budget_counts_after_return_fields():
    assert len(call(ROWS, return_fields=["id"]).structured) == 70


def test_a_row_that_is_too_large_by_itself_is_cut_and_passed():
    page = first_block(call([{"id": 1, "text": "x" * 90_000}, ROW]))
    assert page["results"][0]["id"] == 1 and "results.text" in page["more"]
    assert call([0, ROW], **page["next"]).structured["results"] == [ROW]


@pytest.mark.parametrize(
    "reply", [ROWS, {"text": "x" * 90_000}, b"[" + b"1," * 17_000_000 + b"1]"], ids=type
)
def test_a_write_with_a_large_reply_is_a_success(reply):
    result = call(reply, "post", 201)
    assert not result.is_error and "skip_rows" not in result.text
    assert "succeeded" in result.text or "Done." in result.text


def test_long_text_goes_on_by_lines():
    lines, kind = b"a line\n" * 10_000, {"Content-Type": "text/csv"}
    first = call(lines, headers=kind)["content"]
    following = json.loads(first[1]["text"].partition(" with ")[2][:-1])
    assert first[0]["text"] + call(lines, headers=kind, **following).text == lines.decode()


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Pagination": '{"total": 41, "next_page": 2}'},
        {"Next-Page": "2", "Total": "41"},
        {"Link": '</x?page=9>; rel="last", </x?page=2>; rel="next"', "X-Total-Count": "41"},
    ],
)
def test_paging_in_a_header_reaches_the_assistant(headers):
    result = call([1], headers=headers | {"Set-Cookie": "a=secret"})
    assert first_block(result) == [1] and result.structured is None and "secret" not in result.text
    assert "41" in result.text and 'call it with {"page":2}' in result.text


@pytest.mark.parametrize(
    ("status", "reply", "told"),
    [
        (422, {"detail": [{"loc": ["body", "size"], "msg": "Too big."}]}, "- body.size: Too big."),
        (503, {"detail": "Back soon."}, "Back soon. All or part of its work may have been kept"),
        (500, {"trace": "secret"}, "answered 500. All or part"),
        (302, None, "a redirect"),
    ],
)
def test_a_refusal(status, reply, told):
    result = call(reply, "post", status)
    assert result.is_error and told in result.text and "secret" not in result.text


def test_an_application_that_raises_is_a_crash_that_may_have_worked():
    assert "may have been kept" in call(lambda environ: 1 / 0, "post").text


def any_json(generator, depth=0):
    size = generator.choice([0, 1, 3, 8])
    match generator.randrange(2, 4) if depth == 0 else generator.randrange(4 if depth < 3 else 2):
        case 0:
            return generator.choice([None, 1.5, True])
        case 1:
            return generator.choice('a"\0') * generator.choice([3, 900, 9000, 70_000])
        case 2:
            return [any_json(generator, depth + 1) for _ in range(size)]
    keys = generator.sample(["next", "more", "results", "count", "id", "a", "b", "c", "d"], size)
    return {key: any_json(generator, depth + 1) for key in keys}


@pytest.mark.parametrize("seed", range(60))
def test_any_reply_stays_json_within_the_budget(seed):
    result = call(any_json(random.Random(seed)), "get" if seed % 3 else "post")
    assert not result.is_error and first_block(result) == result.structured


@pytest.mark.parametrize(
    "record",
    [
        {"slug": "three", "tags": ["a"], "previous": "two", "next": None},
        {"number": 7, "total": 30, "note": "x", "items": [{"sku": "a"}]},
        {"text": "long", "isbn": "1", "authors": [{"name": "S"}], "page_count": 3},
    ],
)
def test_a_record_that_has_a_list_is_no_page(record):
    first = next(iter(record))
    assert call(record).structured == record
    assert call(record, return_fields=[first]).structured == {first: record[first]}


def test_next_is_arguments_only_if_they_lead_on():
    kinds = {"page": "integer", "limit": "integer", "open": "boolean", "tag": "array"}
    listed = [{"name": k, "in": "query", "schema": {"type": v}} for k, v in kinds.items()]

    def following(url):
        client = one_tool({"parameters": listed}, Site({"results": [1], "next": url}))
        return client.call_tool("it").structured["next"]

    assert following("/x?limit=2&after=2") == "/x?limit=2&after=2"
    found = following("/x?page=2&tag=a&tag=b&open=True&format=json")
    assert found == {"page": 2, "tag": ["a", "b"], "open": True}
