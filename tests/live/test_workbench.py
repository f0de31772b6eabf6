"""The workbench, in Chromium and in Firefox."""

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
def workbench(folder, *command, kind="chromium"):
    with (
        running(sys.executable, *command, "--port=0", cwd=folder) as process,
        browser_page(1000, 720, kind) as page,
    ):
        page.address = eventually(lambda: re.search(r"http://\S+/dev/\S+", process.output()))[0]
        page.folder, page.process = folder, process
        page.goto(page.address)
        yield page
        assert page.errors == []


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def served(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbench")
    shutil.copy(Path(__file__).with_name("workbench_app.py"), folder / "app.py")
    command = "-m", "mcp_wsgi", "serve", "app.py", "--scope=orders"
    with workbench(folder, *command, kind=request.param) as page:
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
    expect(link := page.get_by_role("link", name="Download a.pdf")).to_be_visible()
    if page.is_chromium:  # Firefox tells no test of a download.
        with page.expect_download() as download:
            link.click()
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
    press(page, "Connect")
    copied = page.locator("#detail pre").first.text_content()
    if page.is_chromium:  # Firefox lets no test read the clipboard.
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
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


def use_caller(page, label, text):
    press(page, "Caller")
    page.get_by_label(label, exact=True).fill(text)
    press(page, "Use this caller")
    expect(page.locator("#search")).to_be_focused()


def test_rows_beside_an_image_and_keys_in_their_order(page):
    press(page, "chart", "Call")
    expect(page.locator("img")).to_be_visible()
    expect(page.locator("th")).to_have_text(["30", "10", "a", "20"])
    press(page, "JSON")
    expect(page.locator("#output pre").first).to_contain_text(re.compile(r'"30.*"10.*"20', re.S))


def test_nothing_of_one_callers_shows_as_the_next_ones(page):
    (page.folder / "count").write_text("3")
    press(page, "purge", "Call")
    says(page, "Delete 3")
    use_caller(page, "Token", "a-token-for-this-test")
    press(page, "purge")
    expect(page.locator("#output")).to_be_empty()
    use_caller(page, "Token", "5€")
    expect(page.locator("#count")).to_contain_text("only ASCII")


def test_what_the_form_shows_is_sent(page):
    page.evaluate("""sessionStorage.setItem("Tools plan", '{"renamed": 1}')""")
    press(page, "plan")
    for text in "2027-01-02", "":
        page.get_by_label("day", exact=True).fill(text)
    page.get_by_label("price", exact=True).fill("0.12345678901234567890")
    expect(page.get_by_label("The type of price")).to_have_count(0)
    press(page, "Call")
    says(page, "None 0.12345678901234567890")
    press(page, "Resources", "tagged://all{?tag*}", "Add to tag", "Add to tag")
    for index, text in enumerate(["a,b", "c"]):
        page.get_by_label(f"tag[{index}]", exact=True).fill(text)
    press(page, "Read")
    says(page, "a,b and c")


@pytest.mark.parametrize("size", [10, 2_000_000])
def test_a_file_is_given_and_taken(page, size, tmp_path):
    (tmp_path / "a b.bin").write_bytes(data := b"\xffa" * size)
    press(page, "reverse")
    page.get_by_label("file", exact=True).set_input_files(tmp_path / "a b.bin")
    expect(page.locator("#detail")).to_contain_text(f"{len(data):,} bytes")
    press(page, "Call")
    link = page.get_by_role("link", name="Download a b.bin").first
    assert send(page.address + link.get_attribute("href"), "GET").body == data[::-1]


def test_a_search_makes_few_calls_and_tells_of_cuts_and_errors(page):
    searches = []
    page.on("request", lambda sent: searches.append(sent.headers.get("mcp-name")))
    expect(page.locator("#count")).to_contain_text("tokens")
    page.locator("#search").press_sequentially("pebble")
    expect(page.locator("#count")).to_contain_text("the best 50")
    assert 1 <= searches.count("search_tools") < len("pebble")
    page.fill("#search", "x" * 1001)
    expect(page.locator("#count")).to_contain_text("The search failed")


def test_a_task_stays_in_view_when_the_page_is_loaded_again(page):
    press(page, "work_later", "Call")
    page.get_by_label("code", exact=True).fill("ABC")
    press(page, "Accept")
    says(page, "Half-way")
    page.reload()
    says(page, "Half-way")
    (page.folder / "go").touch()
    says(page, "ABC")
