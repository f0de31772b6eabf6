"""The workbench, in Chromium."""

import contextlib
import re
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser_page, photograph
from tests.support.processes import eventually, running
from tests.support.web import send

expect.set_options(timeout=30_000)
pytestmark = pytest.mark.xdist_group("workbench")


@contextlib.contextmanager
def workbench(folder, *command, size=(1000, 720)):
    with (
        running(sys.executable, *command, "--port=0", cwd=folder) as process,
        browser_page(*size) as page,
    ):
        page.address = eventually(lambda: re.search(r"http://\S+/dev/\S+", process.output()))[0]
        page.folder, page.process = folder, process
        page.goto(page.address)
        yield page
        assert page.errors == []


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbench")
    shutil.copy(Path(__file__).with_name("workbench_app.py"), folder / "app.py")
    with workbench(folder, "-m", "mcp_wsgi", "serve", "app.py", "--scope=orders") as page:
        yield page


@pytest.fixture
def page(served):
    (served.folder / "go").unlink(missing_ok=True)
    served.evaluate("sessionStorage.clear()")
    served.reload()
    return served


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()


def says(page, text):
    expect(page.locator("#output")).to_contain_text(text)


def test_what_was_typed_is_what_arrives_and_only_once(page):
    press(page, "echo")
    for name, text in {"id": "9007199254740993", "price": "19.90", "append": "a\nb"}.items():
        page.get_by_label(name, exact=True).fill(text)
    for name in "tree", "tree.left":
        page.get_by_label(f"Send {name}", exact=True).check()
    press(page, "Add to tree.left.tags", "Raw JSON")
    expect(page.get_by_label("arguments")).to_have_value(re.compile('"id": 9007199254740993'))
    press(page, "Raw JSON")
    page.get_by_role("button", name="Call", exact=True).dblclick(delay=150)
    sent = r"[9007199254740993, Decimal('19.90'), '', 'a\nb', Tree(left=Tree(left=None, tags=['']),"
    says(page, f"1 /api/mcp {sent}")
    press(page, "Call")
    says(page, "2 /api/mcp")
    says(page, '"method":"tools/call"')
    assert page.locator("img").count() == 0


def test_an_answer_counts_for_its_own_question(page):
    (page.folder / "count").write_text("3")
    press(page, "purge", "Call")
    says(page, "Delete 3 stale orders?")
    (page.folder / "count").write_text("500")
    press(page, "Accept")
    expect(page.locator(".question")).to_contain_text("Delete 500 stale orders?")
    press(page, "Decline")
    says(page, "Kept")


@pytest.mark.parametrize(
    ("tool", "version"), [("work", None), ("work_later", None), ("work", "2025-11-25")]
)
def test_a_refused_answer_progress_and_cancel(page, tool, version):
    if version:
        press(page, "Caller")
        page.get_by_label("Revision").select_option(version)
        press(page, "Use this caller")
        expect(page.locator("#search")).to_be_focused()
    press(page, tool, "Call")
    page.get_by_label("code", exact=True).fill("abc")
    press(page, "Accept")
    expect(page.locator(".question")).to_contain_text("refused")
    expect(page.get_by_label("code", exact=True)).to_have_value("abc")
    page.get_by_label("code", exact=True).fill("ABC")
    if version:
        (page.folder / "go").touch()
    press(page, "Accept")
    if not version:
        says(page, "Half-way")
        press(page, "Cancel")
    expect(page.locator("#output pre").first).to_contain_text("ABC" if version else "ancelled")


def test_a_table_by_keyboard_and_on_a_phone_in_the_dark(page):
    expect(page.locator("#count")).to_contain_text("tokens")
    page.keyboard.type("/place_order\n")
    for keys in "Tab", "Enter", "t", "e", "a", "Control+Enter":
        page.keyboard.press(keys)
    says(page, "Order 1 lines?")
    for keys in "Tab", "Enter":
        page.keyboard.press(keys)
    expect(page.locator("td")).to_have_text(["tea", "1", "s"])
    page.fill("#search", "")
    photograph(page, "workbench")
    page.set_viewport_size({"width": 360, "height": 1100})
    page.emulate_media(color_scheme="dark")
    photograph(page, "workbench_phone")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size({"width": 1000, "height": 720})


def test_searching_files_a_traceback_and_completion(page):
    page.fill("#search", "zone 999")
    press(page, "zone_999")
    expect(page.get_by_role("button", name="Call", exact=True)).to_be_in_viewport()
    page.fill("#search", "gem")
    press(page, "hidden_gem", "Call")
    says(page, "Found it")
    page.fill("#search", "")
    press(page, "crash", "Call")
    says(page, "KeyError: 'lost'")
    press(page, "files", "Call")
    expect(page.locator("img")).to_have_css("width", "37px")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download a.pdf").click()
    assert download.value.path().read_bytes() == b"%PDF"
    for kind, name, verb in ("Resources", "paint://{colour}", "Read"), ("Prompts", "review", "Get"):
        press(page, kind, name)
        page.get_by_label("colour", exact=True).fill("g")
        press(page, "Use green", verb)
        expect(page.locator("#output pre").first).to_contain_text("green")


def test_the_callers_true_scopes_and_a_valid_configuration(page):
    expect(page.locator("#caller")).to_contain_text("local, with the scopes orders.")
    for token, told in (
        ("wrong", "did not accept"),
        ("a-token-for-this-test", "ann, with the scopes admin orders"),
    ):
        press(page, "Caller")
        page.get_by_label("Token", exact=True).fill(token)
        press(page, "Use this caller")
        expect(page.locator("#search")).to_be_focused()
        expect(page.locator("#caller")).to_contain_text(told)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Connect")
    page.get_by_role("button", name="Copy").first.click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert re.fullmatch(r"claude mcp add --transport http big-erp http://\S+/api/mcp", copied)


def test_only_its_own_page_can_use_the_development_page(page):
    def status(url=page.address + "about", **headers):
        return send(url, "GET", b"", headers).status

    assert (status(), status(page.address + "../serve.py")) == (200, 404)
    assert status(Origin="http://127.0.0.1:1") == status(Origin="null") == 403
    assert status(Host="rebound.example:80", Origin="http://rebound.example:80") == 403
    assert status(re.sub(r"/dev/.*", "/dev/guess/mcp", page.address)) == 403


def test_a_reload_keeps_the_tool_and_its_values_and_a_stop_is_reported(page):
    source = (path := page.folder / "app.py").read_text()
    press(page, "echo")
    page.get_by_label("note", exact=True).fill("kept")
    path.write_text(source + "def broken(")
    expect(page.locator("#banner")).to_contain_text("SyntaxError")
    path.write_text(source.replace("<img src=x onerror=alert(1)>", "Changed."))
    expect(page.locator("#detail")).to_contain_text("Changed.")
    expect(page.get_by_label("note", exact=True)).to_have_value("kept")
    page.process.terminate()
    expect(page.locator("#banner")).to_contain_text("has stopped")
