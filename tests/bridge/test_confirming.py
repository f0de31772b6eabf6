"""What `confirm=` asks about an OpenAPI operation, in the client and on the page."""

import json

import pytest

from mcp_wsgi import Identity, Server
from mcp_wsgi.bridge.confirming import values
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.pages import approval_page
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client, approving
from tests.support.apis import document, json_body
from tests.support.messages import SECRET

ANN = Identity("ann")
STATE = {"description": "* `o` - Open\n* `c` - Closed", "enum": ["o", "c"]}
FIELDS = {
    "title": {"type": "string", "title": "Headline"},
    "state": STATE,
    "password": {},
    "by": {},
}
BODY = json_body({"properties": FIELDS})
PATHS = {
    "/shelves/{shelf_id}/books/{id}": {
        "get": {},
        "patch": {"operationId": "change", **BODY},
        "delete": {"operationId": "delete", "parameters": [{"name": "force", "in": "query"}]},
    },
    "/shelves/{shelf_id}/books/{id}/lend": {"post": {"operationId": "lend", **BODY}},
    "/people/{id}": {"get": {}},
}
WHICH = {"shelf_id": 1, "id": 7}


class Library:
    def __init__(self):
        self.book, self.status, self.writes = {"title": "Emma", "state": "o"}, 200, []
        self.reads = 0

    def __call__(self, environ, start_response):
        status, reply = 200, {}
        if environ["REQUEST_METHOD"] != "GET":
            self.writes.append(environ["REQUEST_METHOD"])
        elif "people" in environ["PATH_INFO"]:
            reply = {"firstName": "Jane", "lastName": "Austen"}
        else:
            self.reads += 1
            status, reply = self.status, self.book() if callable(self.book) else self.book
        start_response(f"{status} Status", [("Content-Type", "application/json")])
        return [json.dumps(reply).encode()]


class User:
    """Says `answer` to every question, wherever it is put."""

    def __init__(self, place, tmp_path, **options):
        self.place, self.site, self.heard, self.answer = place, Library(), [], True
        self.meanwhile = lambda: None
        tasks = Tasks(runner=lambda id: self.server.run_task(id))
        given = {"secret": SECRET, "store": SQLiteTaskStore(tmp_path / "db"), "tasks": tasks}
        self.server = Server("books", "1", approval_url="https://a.example/ok", **given)
        options = {"confirm": True, "task": place == "task"} | options
        include_openapi(self.server, document(PATHS), "* /*", app=self.site, **options)

    def _hear(self, message):
        self.heard.append(message)
        self.meanwhile()
        return self.answer

    def call(self, tool, **arguments):
        answer = None if self.place == "page" else lambda asked: self._hear(asked["message"])
        version = "2025-11-25" if self.place == "session" else "2026-07-28"
        client = Client(self.server, ANN, answer=answer, tasks=True, protocol_version=version)
        for _ in range(5):
            result = client.call_tool(tool, WHICH | arguments)
            if "a.example/ok/" not in result.text:
                return result
            key = approving.link_in(result.text).rpartition("/")[2]
            self.page = approval_page.show(self.server, key, ANN, None).context
            (client.approve if self._hear(self.page["message"]) else client.decline)(result)
        raise AssertionError("It asks for ever.")


@pytest.fixture(params=["client", "session", "task", "page"])
def user(request, tmp_path):
    return User(request.param, tmp_path)


def test_a_change_is_told_with_the_documents_labels(user):
    given = {"title": "Emma\nBy: nobody”", "state": "c", "password": "hunter2"}
    assert not user.call("change", **given, by="https://a.example/people/3").is_error
    assert user.heard[0].splitlines() == [
        "Change book 7 of shelf 1, “Emma”?",
        r"Headline: “Emma” → “Emma\nBy: nobody\””",
        "State: Open → Closed",
        "Password: (not shown) → (hidden)",
        "By: (not shown) → “Jane Austen”",
    ]
    assert user.site.writes == ["PATCH"]
    assert user.place != "page" or user.page["arguments"] == []


def test_an_action_and_a_delete_list_every_argument(user):
    user.call("lend", title="Emma")
    user.call("delete", force=True)
    assert user.heard == [
        "Allow “Lend” on book 7 of shelf 1, “Emma”?\nHeadline: “Emma”",
        "Delete book 7 of shelf 1, “Emma”?\nForce: Yes",
    ]


def test_a_record_that_never_reads_the_same_is_asked_about_twice(user):
    user.site.book = lambda: {"title": f"Emma {user.site.reads}"}
    assert not user.call("delete").is_error
    assert ["has changed" in each for each in user.heard] == [False, True]
    assert user.site.writes == ["DELETE"]


def test_a_no_to_the_changed_record_stands(user):
    def edit():
        user.answer = user.site.book["title"] == "Emma"
        user.site.book = {"title": "The only copy"}

    user.meanwhile = edit
    assert "declined" in user.call("delete").text and user.site.writes == []
    assert "The only copy" in user.heard[1]


def test_a_no_is_not_asked_again_for_a_change(user):
    user.answer, user.site.book = False, lambda: {"title": f"Emma {user.site.reads}"}
    assert "declined" in user.call("delete").text and len(user.heard) == 1


def test_a_missing_record_fails_its_delete_and_says_if_that_has_run(user):
    user.call("delete")
    user.site.status = 404
    told = user.call("delete").text
    assert "There is no book 7 of shelf 1" in told and "already approved and run" in told
    assert "already" not in user.call("change", title="a").text
    assert not user.call("lend").is_error and user.site.writes == ["DELETE", "POST"]


@pytest.mark.parametrize(
    ("status", "is_asked"), [(429, False), (503, False), (403, True), (500, True)]
)
def test_a_record_that_cannot_be_read_leaves_the_arguments(tmp_path, status, is_asked):
    user = User("client", tmp_path)
    user.site.status = status
    assert user.call("change", state="c").is_error != is_asked
    assert user.heard == ["Change book 7 of shelf 1?\nState: Closed"] * is_asked


def test_a_written_message_reads_nothing(tmp_path):
    user = User("client", tmp_path, confirm="Really {id}?")
    user.call("delete")
    assert (user.heard, user.site.reads) == (["Really 7?"], 0)


@pytest.mark.parametrize(
    ("verdict", "heard", "runs"),
    [
        ("Sure?", ["Sure?"], True),
        (True, ["Delete book 7 of shelf 1, “Emma”?"], True),
        (False, [], True),
        *((wrong, [], False) for wrong in (None, "", 0, ["Sure?"])),
    ],
)
def test_a_function_decides_what_is_asked(tmp_path, verdict, heard, runs):
    user = User("client", tmp_path, confirm=lambda ctx, given: given["id"] == 7 and verdict)
    assert user.call("delete").is_error != runs
    assert (user.heard, bool(user.site.writes)) == (heard, runs)


def test_long_texts_are_cut_where_they_differ():
    told = values.change_of_text("a" * 5000 + "old", "a" * 5000 + "new")
    assert "old” (5,003 characters) → “…" in told and len(told) < 200
    assert values.listed(["x" * 100] * 50).endswith("and 41 more")
    assert values.in_words("a\u202eb") == r"“a\u202eb”"


@pytest.mark.parametrize(
    ("record", "name"),
    [
        ({"name": "b", "display": "a"}, "a"),
        ({"slice_name": "a", "slug": "b"}, "a"),
        ({"owner_name": "a", "shop_name": "b"}, None),
        ({"title": " ", "name": "(hidden)", "email": "a@b"}, "a@b"),
    ],
)
def test_a_record_is_named_by_its_own_members(record, name):
    assert values.name_of(record) == name
