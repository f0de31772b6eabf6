"""Files through nginx, and the upload page in Chromium."""

import pytest
from playwright.sync_api import expect

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.protocol import UPLOADS_KEY
from mcp_wsgi.tasks import SQLiteTaskStore
from tests.live.test_servers import nginx
from tests.support.browser import browser_page, photograph
from tests.support.files import add_reverse, call_reverse, check_both_links
from tests.support.web import in_a_thread, send

STRICT = "default-src 'self'; script-src 'none'; form-action 'self'; base-uri 'none'"


@pytest.fixture
def endpoint(tmp_path):
    server = Server("Helpdesk", "1", store=SQLiteTaskStore(tmp_path / "store"))
    add_reverse(server)
    return WSGIApp(server, public=True)


def test_through_the_manuals_nginx(endpoint, tmp_path):
    with in_a_thread(endpoint) as upstream:
        proxy, url = nginx(upstream, tmp_path)
        with proxy:
            check_both_links(url, url)


def test_a_person_uploads_on_a_phone_under_a_strict_policy(endpoint, tmp_path):
    def site(environ, start_response):
        policy = "Content-Security-Policy", STRICT
        return endpoint(environ, lambda status, own: start_response(status, [*own, policy]))

    chosen = tmp_path / "Quittung für März.pdf"
    chosen.write_bytes(b"%PDF\r\n--\xff" * 100_000)
    with in_a_thread(site) as origin, browser_page(360, 560) as page:
        url, complaints = f"{origin}/mcp", []
        page.on("console", lambda line: "Policy" in line.text and complaints.append(line.text))
        [wanted] = call_reverse(url, {"name": "receipt.pdf"})["_meta"][UPLOADS_KEY]
        page.goto(wanted["link"])
        photograph(page, "upload")
        page.get_by_label("Your file").set_input_files(chosen)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        expect(page.get_by_role("button", name="Upload")).to_be_in_viewport()
        page.get_by_role("button", name="Upload").click()
        expect(page.locator("body")).to_contain_text(chosen.name)
        page.reload()
        expect(page.get_by_role("heading", name="Uploaded")).to_be_visible()
        link = call_reverse(url, {"upload": wanted["link"]})["content"][-1]
        body = send(url, "GET", path=link["uri"].removeprefix(origin)).body
    assert (link["name"], body, complaints) == (chosen.name, chosen.read_bytes()[::-1], [])
