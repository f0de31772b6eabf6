"""An OAuth client and its user's browser, for a Django site in this process."""

import base64
import hashlib
import io
from urllib.parse import parse_qsl, urlsplit

from .forms import last_form

SITE = "https://testserver"
URL = f"{SITE}/mcp"
BACK = "http://127.0.0.1:1234/back"
VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:-1]


def browser_of(user=None, **options):
    from django.test import Client

    browser = Client(**options)
    if user is not None:
        browser.force_login(user)
    return browser


def register(**given):
    about = {"redirect_uris": [BACK], "token_endpoint_auth_method": "none", "client_name": "<b>"}
    return browser_of().post("/oauth/register/", about | given, "application/json")


def told(response):
    """The query of the address to which the client is sent back."""
    return dict(parse_qsl(urlsplit(response.headers["Location"]).query))


def issue(*flags, user="ann"):
    """A personal token."""
    from django.core.management import call_command

    call_command("mcp", "token", "--user", user, *flags, stdout=(printed := io.StringIO()))
    return printed.getvalue().split()[-1]


def tools_for(token, path="/mcp"):
    """The names that the site lists for a token, or `None` if it refuses the token."""
    from django.core.handlers.wsgi import WSGIHandler

    from mcp_wsgi.testing import Client, HTTPError

    try:
        client = Client(WSGIHandler(), token=token, path=path, headers={"Host": "testserver"})
        return {each["name"] for each in client.list_tools()}
    except HTTPError as error:
        assert error.status == 401
        return None


def _given(values):
    return {name: value for name, value in values.items() if value is not None}


class Assistant:
    """It registers itself, unless it is given a `client_id`. `None` leaves a parameter out."""

    def __init__(self, client_id=None, **asked):
        self.client_id = client_id or register().json()["client_id"]
        usual = {"client_id": self.client_id, "response_type": "code", "resource": URL}
        usual |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256", "state": "s"}
        self.asked = _given(usual | {"redirect_uri": BACK} | asked)

    def page(self, browser):
        return browser.get("/oauth/authorize/", self.asked)

    def consent(self, browser, **changes):
        page = self.page(browser)
        assert page.status_code == 200, page.headers.get("Location") or page.text
        address = f"/oauth/authorize/?{page.request['QUERY_STRING']}"
        return browser.post(address, last_form(page).sent_by("Allow", **changes))

    def exchange(self, code, headers=None, **more):
        usual = {name: self.asked.get(name) for name in ("client_id", "redirect_uri", "resource")}
        usual |= {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        return browser_of().post("/oauth/token/", _given(usual | more), headers=headers).json()

    def sign_in(self, browser, **changes):
        self.tokens = self.exchange(told(self.consent(browser, **changes))["code"])
        self.token = self.tokens["access_token"]
        return self

    def refresh(self, tokens=None, **more):
        usual = {"grant_type": "refresh_token", "client_id": self.client_id}
        usual["refresh_token"] = (tokens or self.tokens)["refresh_token"]
        return browser_of().post("/oauth/token/", _given(usual | more)).json()
