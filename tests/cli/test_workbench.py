"""The workbench's own routes. `tests/live` drives the page in a browser."""

import json
import re
import sys
from urllib.parse import quote

import httpx
import pytest

from mcp_wsgi.pages.client_settings import FROM_THE_ENVIRONMENT, configurations
from tests.support.manual import EXAMPLES
from tests.support.processes import eventually, running

pytestmark = pytest.mark.slow


def test_the_page_knows_its_caller_and_calls_the_real_endpoint():
    command = sys.executable, "-m", "mcp_wsgi", "serve", EXAMPLES / "testing/notes.py", "--port=0"
    with running(*command) as process:
        page = eventually(lambda: re.search(r"http://\S+/dev/\S+/", process.output()))[0]
        caller = {"X-Workbench-Caller": quote(json.dumps({"user": "", "scopes": "write"}))}
        with httpx.Client(base_url=page, headers=caller, trust_env=False) as browser:
            about = browser.get("about").json()
            assert (about["caller"]["scopes"], about["toolCount"]) == (["write"], 3)
            assert about["warnings"][0].startswith("tidy") and about["configurations"]
            listing = browser.post("mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
            assert len(listing.json()["result"]["tools"]) == 3
            assert browser.get("status").json()["problem"] == ""
            assert "page.js" in browser.get("").text
            assert browser.get("nothing.js").status_code == 404
            assert browser.get("about", headers={"Origin": "https://a.example"}).status_code == 403


def test_each_client_is_given_the_token_as_it_expands_it():
    listed = configurations("my_shop", "https://a.example/mcp", FROM_THE_ENVIRONMENT)
    texts = {each.client: each.text for each in listed}
    assert all("${env:TOKEN}" in texts[name] for name in ("Cursor", "VS Code"))
    assert '"my-shop"' in texts["Gemini CLI"] and "Bearer $TOKEN" in texts["Gemini CLI"]
    assert all("variable TOKEN" in each.place for each in listed)
