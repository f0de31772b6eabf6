"""The test client's stand-in for a user on the approval page."""

import re
from typing import Any
from urllib.parse import urlsplit

from ..access import Identity
from ..pages import approval_page
from ..server import Server


def link_in(text: str) -> str:
    """The path of the page that a result sends the user to."""
    found = re.search(r"https?://\S+/[0-9a-f]{40}\b", text)
    assert found is not None, f"This result has no link to the approval page: {text}"
    return urlsplit(found[0]).path


def decide_as(caller: Identity | None, server: Server, path: str, decision: str) -> None:
    key = path.rpartition("/")[2]
    form = {"token": approval_page.show(server, key, caller, None).context.get("token")}
    shown = approval_page.show(server, key, caller, form | {"decision": decision})
    assert (shown.status, shown.query) == (303, ""), "This caller can no longer decide that."


def decide_in(browser: Any, path: str, decision: str) -> None:
    page = browser.get(path)
    token = re.search(r"""name=["']?token["']? +value=["']?(\w+)""", page.text)
    assert token is not None, f"The page has no form (status {page.status_code}). Who is signed in?"
    posted = browser.post(path, data={"token": token[1], "decision": decision})
    is_counted = posted.status_code == 303 and not posted.headers["Location"].endswith("?late")
    assert is_counted, f"The page did not take the decision (status {posted.status_code})."
