"""The workbench while the source changes under it."""

import pytest
from playwright.sync_api import expect

from tests.live.test_workbench import press, pytestmark, says, workbench
from tests.support.messages import call
from tests.support.web import post

__all__ = ["pytestmark"]
SOURCE = """
import pathlib, threading, time
from mcp_wsgi import Server

threading.Thread(target=time.sleep, args=[600]).start()
server = Server("reloading", "1")

@server.tool
def say(note: str = "") -> str:
    'Says the first.'
    return "the first"

@server.tool(task=True)
def wait() -> str:
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    return "It has waited"
"""


@pytest.fixture
def page(tmp_path):
    (tmp_path / "app.py").write_text(SOURCE)
    with workbench(tmp_path, "-m", "mcp_wsgi", "serve", "app.py") as page:
        yield page
        page.process.kill()  # Its thread would keep it.


def test_a_reload_keeps_the_tool_and_its_values_and_a_stop_is_reported(page):
    press(page, "say")
    page.get_by_label("note", exact=True).fill("kept")
    (page.folder / "other.py").write_text("def broken(")
    (page.folder / "app.py").write_text(SOURCE.replace("first", "second") + "import other")
    early = post(page.address + "mcp", call("say"))
    assert early.status == 503 and b"reloading" in early.body
    expect(page.locator("#banner")).to_contain_text("SyntaxError")
    (page.folder / "other.py").write_text("")
    expect(page.locator("#detail")).to_contain_text("Says the second.")
    expect(page.get_by_label("note", exact=True)).to_have_value("kept")
    page.process.kill()
    expect(page.locator("#banner")).to_contain_text("has stopped")


def test_a_task_is_followed_through_a_reload(page):
    press(page, "wait", "Call")
    says(page, "Task: working")
    (page.folder / "app.py").write_text(SOURCE + "\n")
    expect(page.locator("#banner")).to_contain_text("eloading")
    (page.folder / "go").touch()
    says(page, "It has waited")
