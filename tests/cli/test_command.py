import json
import os
import re
import socket
import subprocess
import sys

import pytest

from mcp_wsgi.cli import main
from tests.support.manual import EXAMPLES
from tests.support.messages import call
from tests.support.processes import eventually, python, running
from tests.support.web import post

NOTES = str(EXAMPLES / "testing/notes.py")
HEAD = "from mcp_wsgi import *\nserver = Server('test', '1')\n"


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs in an empty folder, and returns the status, the output and the errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    loaded = set(sys.modules)
    yield lambda *arguments: (main(arguments), *capsys.readouterr())
    for name in sys.modules.keys() - loaded:
        if name.startswith(("app", "shop")):
            del sys.modules[name]


def test_list_shows_what_a_scope_sees(command):
    status, output, errors = command("list", NOTES, "--json")
    assert (status, [tool["name"] for tool in json.loads(output)]) == (0, ["search", "tidy"])
    assert "1 of 3 tools need a --scope" in errors
    assert command("list", NOTES, "--scope", "*")[1].startswith("add (writes)\n  Keep a note.")


def test_call_keeps_text_as_text_and_prints_apart_from_the_tool(command):
    assert command("call", NOTES, "search", "text=12", "limit=1")[:2] == (0, "[]\n")
    status, output, errors = command("call", NOTES, "add", "text=a=b", "--scope=write", "--json")
    assert (status, json.loads(output)["content"][0]["text"]) == (0, "Kept.")
    assert "cannot corrupt" in errors


def test_call_exits_by_outcome(command):
    assert command("call", NOTES, "search", "limit=0")[0] == 1
    assert command("call", NOTES, "add", "text=a") == (
        2,
        "",
        "mcp-wsgi: Unknown tool: add (-32602). It needs --scope write\n",
    )
    assert "key=value" in command("call", NOTES, "search", "tea")[2]


def test_call_names_what_it_cannot_print(command, tmp_path):
    (tmp_path / "app.py").write_text(
        HEAD + "server.tool(lambda: Image(b'', 'image/png'), name='f')"
    )
    assert command("call", "app", "f")[1] == "[image: image/png]\n"


def test_a_target_is_a_module_or_a_file_even_in_a_package(command, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "__init__.py").write_text(HEAD)
    (tmp_path / "shop" / "web.py").write_text("from . import *\napp = WSGIApp(server)")
    for target in "shop", "shop:server", "shop.web:app", "shop/web.py", "shop/web.py:server":
        assert command("list", target) == (0, "", "")


@pytest.mark.parametrize(
    ("target", "source", "told"),
    [
        ("missing", "", "No module named 'missing'"),
        ("missing.py", "", "There is no Python file missing.py"),
        ("app.py", "", "has no Server or WSGIApp"),
        ("app:other", HEAD, "nothing named other"),
        ("app:number", "number = 1", "is no Server or WSGIApp"),
        ("app", HEAD + "second = Server('b', '1')", "Add :name"),
        ("app.py", "\nraise ValueError('one\\ntwo')", r"ValueError: one two \(.*app.py:2\)"),
        ("app.py", "def", "SyntaxError"),
    ],
)
def test_a_wrong_target_gives_one_line(command, tmp_path, target, source, told):
    (tmp_path / "app.py").write_text(source)
    status, output, errors = command("check", target)
    assert (status, output) == (2, "") and re.fullmatch(f"mcp-wsgi: .*{told}.*\n", errors)


def test_check_finds_what_clients_reject(command, tmp_path):
    fields = {
        "a": {"type": "array"},
        "b": {"enum": [1]},
        "c": {"$ref": "#/anyOf/0/properties/a"},
        "d": True,
    }
    schema = {"type": "object", "anyOf": [{"properties": fields}]}
    registration = f"server.tool(lambda: None, name='a.b', input_schema={schema})"
    (tmp_path / "app.py").write_text(HEAD + registration)
    status, output, _ = command("check", "app")
    assert status == 1 and output.endswith("1 tool, 8 problems.\n")
    for told in (
        "only names",
        "anyOf at the root",
        "a, which has no items",
        "beside the enum",
        "$ref",
    ):
        assert told in output


def test_check_passes_a_good_server(command):
    assert command("check", str(EXAMPLES / "tools/smallest.py")) == (
        0,
        "The listing has 1 tool in 356 bytes, or about 89 tokens.\n1 tool, 0 problems.\n",
        "",
    )


def test_a_busy_port_gives_one_line(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, errors = command("serve", NOTES, "--port", str(taken.getsockname()[1]))
    assert status == 2 and re.fullmatch(
        r"mcp-wsgi: Cannot listen on port \d+: .*in use.*\n", errors
    )


def test_a_scope_cannot_override_an_applications_authenticator(command):
    assert (
        "name its Server" in command("serve", str(EXAMPLES / "tools/smallest.py"), "--scope=a")[2]
    )


def test_serve_prints_how_to_connect():
    with running(
        sys.executable, "-m", "mcp_wsgi", "serve", NOTES, "--port=0", "--scope=write"
    ) as process:
        pattern = r"claude mcp add --transport http notes (http://127.0.0.1:\d+/mcp)\n"
        url = eventually(lambda: re.search(pattern, process.output()))[1]
        assert post(url, call("add", {"text": "a"})).result["isError"] is False
        eventually(lambda: "handled: tools/call (200)" in process.output())


def test_pairs_may_follow_a_flag_and_a_stray_flag_is_refused(command):
    assert command("call", NOTES, "add", "--scope", "write", "text=a")[1] == "Kept.\n"
    with pytest.raises(SystemExit, match="2"):
        command("call", NOTES, "add", "--scopes=write")


ASKING = """
from mcp_wsgi import *
server = Server("test", "1", secret="s" * 32)
app = WSGIApp(server, authenticator={"ok": Identity("ann"), "wrong": False}.__getitem__)

@server.tool
def ask(ctx: Context, more: bool = False) -> str:
    if more:
        ctx.ask_url("a", "Go.", "https://a.example")
    return ctx.confirm("Sure?") and ctx.identity.id
"""


def test_a_token_names_the_caller_and_yes_confirms(command, tmp_path):
    (tmp_path / "app.py").write_text(ASKING)
    assert command("call", "app", "ask", "--token=ok", "--yes") == (0, "ann\n", "Sure? Yes.\n")
    assert "--yes approves" in command("call", "app", "ask")[2]
    assert "more than a confirmation" in command("call", "app", "ask", "more=true", "--yes")[2]
    assert "did not accept" in command("list", "app", "--token=wrong")[2]
    failure = command("list", "app", "--token=hunter2")[2]
    assert "raised KeyError" in failure and "hunter2" not in failure
    assert "needs a WSGIApp" in command("list", "app:server", "--token=ok")[2]


IN_FLASK = """
import flask
from mcp_wsgi import *
from mcp_wsgi.contrib.flask import mcp_blueprint
server = Server("test", "1")
endpoint = WSGIApp(server, authenticator=lambda token: flask.g.setdefault("user", Identity(token)))
flask.Flask("site").register_blueprint(mcp_blueprint(endpoint))
server.tool(lambda: flask.g.user.id, name="who")
"""


def test_the_authenticator_and_the_call_share_one_flask_context(command, tmp_path):
    (tmp_path / "app.py").write_text(IN_FLASK)
    assert command("call", "app", "who", "--token=ann")[1] == "ann\n"
    line = json.dumps(call("who"))
    reply = python("-m", "mcp_wsgi", "stdio", "app", "--token=ann", cwd=tmp_path, input=line).stdout
    assert json.loads(reply)["result"]["content"][0]["text"] == "ann"


def test_a_django_project_is_told_to_preload():
    done = python(
        "-m", "mcp_wsgi", "list", "shop.tools", cwd=EXAMPLES / "django_tools", check=False
    )
    assert "--preload PROJECT.wsgi" in done.stderr


GUARDED = """
from dataclasses import dataclass
from mcp_wsgi import Server
from mcp_wsgi.tasks import Tasks
server = Server("test", "1", tasks=Tasks(poll_tools=True))

@dataclass
class Line:
    size: int

@server.tool(scopes=["a"], task=True, destructive=False)
def order(lines: list[Line]) -> None:
    "Order."
"""


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("size: int", "size: str", '[+] +"type": "string"'),
        ('["a"]', '["b"]', '- +"a"'),
        ("destructive=False", "destructive=True", "destructiveHint"),
        ("def order", "def buy", "order: it is gone"),
        ('"Order."', '"Order some lines."', None),
    ],
)
def test_a_snapshot_shows_what_has_changed(command, tmp_path, old, new, told):
    (tmp_path / "one.py").write_text(GUARDED)
    (tmp_path / "two.py").write_text(GUARDED.replace(old, new))
    assert "Add --update" in command("check", "one.py", "--snapshot=tools.json")[2]
    assert command("check", "one.py", "--snapshot=tools.json", "--update")[0] == 0
    saved = tmp_path / "tools.json"
    saved.write_bytes(saved.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    status, printed, _ = command("check", "two.py", "--snapshot=tools.json")
    assert (status, bool(told and re.search(told, printed))) == (bool(told), bool(told))


def test_a_listing_shows_the_fields_of_a_record(command, tmp_path):
    (tmp_path / "one.py").write_text(GUARDED)
    assert "\n      size: an integer" in command("list", "one.py", "--scope=a")[1]


def test_a_file_is_read_from_a_path_and_saved_to_a_folder(command, tmp_path):
    tool = "@server.tool\ndef flip(file: File): return File(file.name, file.data[::-1])"
    (tmp_path / "app.py").write_text(HEAD + tool)
    (tmp_path / "a.bin").write_bytes(b"\xff\x00a")
    calling = "call", "app.py", "flip", "file=@a.bin", "--save=out"
    assert command(*calling)[0] == 0 and (tmp_path / "out/a.bin").read_bytes() == b"a\x00\xff"
    assert "could not be saved" in command(*calling)[2]
    assert "Cannot read none.bin" in command("call", "app.py", "flip", "file=@none.bin")[2]


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    listing = sys.executable, "-m", "mcp_wsgi", "list", NOTES, "--scope=*"
    done = subprocess.run(listing, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
