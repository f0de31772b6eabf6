"""`Browser`: sends the admin the requests of one call, and says why if one is refused."""

import json
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from django import urls
from django.contrib import messages
from django.contrib.admin.utils import quote
from django.utils import translation

from ... import ConfigurationError, NotFound, ToolError
from ...bridge.operation import FORM, Argument
from ...bridge.requests.multipart import holds_a_file, multipart_body
from ...bridge.requests.request import Request, query_string
from ...bridge.requests.styles import Given
from ...bridge.responses import SiteResponse
from ...bridge.sender import Sender
from ...engine import MAY_STAND, Call, MayStand
from ...protocol import clip
from ...signatures import Invalid
from ..django.callers.requests import without_script_prefix
from .door import VISIT, AdminDoor, Visit
from .forms.page import Data, Page
from .rules import Rules
from .secrets import Secrets
from .values import text_of

T = TypeVar("T")
Query = list[tuple[str, str]]

_DOOR = AdminDoor(None)
# These turn a page into a pop-up, or say how it is paged, sorted or searched.
_NO_FILTERS = ("_popup", "_to_field", "_changelist_filters", "_facets", "all", "e", "o", "p", "q")


class Seen:
    """One response, while its request is still inside the middleware."""

    def __init__(self, request: Any, response: Any, visit: Visit, secrets: Secrets) -> None:
        self.request = request
        self.response = response
        self.context: Mapping[str, Any] = getattr(response, "context_data", None) or {}
        self.saved = visit.saved
        self._heard = visit.messages
        self._secrets = secrets
        for row in visit.saved:
            secrets.note(row)

    @cached_property
    def page(self) -> Page:
        if self.response.streaming or "html" not in self.response.get("Content-Type", ""):
            return Page("")
        return Page(self.response.content.decode(self.response.charset, "replace"))

    @property
    def location(self) -> str | None:
        """Where it redirects to, if it does."""
        if not 300 <= self.response.status_code < 400:
            return None
        return self.address_of(self.response.get("Location", ""))

    def address_of(self, link: str) -> str:
        """What a link on this page leads to. Of this same site, only the path and the query."""
        own = self.request.get_host()
        parts = urlsplit(urljoin(f"//{own}{self.request.get_full_path()}", link))
        if parts.netloc != own:
            return parts.geturl()
        return parts._replace(scheme="", netloc="", fragment="").geturl()

    def messages(self, least: int = 0, most: int = 1000) -> list[str]:
        heard = [text for level, text in self._heard if least <= level <= most]
        return [clip(self._secrets.scrubbed(text_of(text)), 1000) for text in heard[:40]]

    @property
    def errors(self) -> list[str]:
        return self.messages(messages.ERROR)

    @property
    def has_a_success(self) -> bool:
        return bool(self.messages(messages.SUCCESS, messages.SUCCESS))

    def where_it_leads(self) -> str:
        """django-polymorphic's add page leads to itself, with the kind of row in its query."""
        if self.location is None:
            return ""
        parts = urlsplit(self.location)
        if parts.query and unquote(parts.path) == self.request.path:
            return (
                f"Call again with the query {clip(json.dumps(dict(parse_qsl(parts.query))), 200)}."
            )
        return f"It redirects to {clip(self.location, 200)}."

    def unexpected(self, wanted: str) -> ToolError:
        """For a view that has answered with something else than the admin's usual page."""
        said = " ".join(self.messages())
        if said and self.location is not None:
            return NotFound(said)
        if self.location is not None:
            return ToolError(f"The admin has no {wanted} here. {self.where_it_leads()}")
        status = self.response.status_code
        return ToolError(
            f"This page is the site's own (status {status}), with no {wanted} that a tool can read."
        )


class Browser:
    """For one call."""

    def __init__(self, call: Call, rules: Rules, secrets: Secrets) -> None:
        self._site = rules.site
        self._secrets = secrets
        self._sender = Sender(call, _DOOR, call.target.settings, call.name, trusts_caller=True)
        # The last response as it has left the site.
        self.response: SiteResponse | None = None

    def address(self, view_name: str, *keys: Any, query: Query | None = None) -> str:
        texts = [str(key) for key in keys]
        if not all(text.isprintable() and text for text in texts):
            raise NotFound("No row has such an id.")
        quoted = [quote(text) for text in texts]
        try:
            with translation.override(_language_of_addresses()):
                path = urls.reverse(f"admin:{view_name}", args=quoted, current_app=self._site.name)
        except urls.NoReverseMatch:
            if view_name == "index":
                raise ConfigurationError("The URLconf does not include the admin's URLs.") from None
            self.address("index")
            raise ToolError("The admin has no such page for this model or this id.") from None
        return f"{path}?{query_string(query)}" if query else path

    def open(
        self,
        view_name: str,
        *keys: Any,
        read: Callable[[Seen], T],
        query: Query | None = None,
        **more: Any,
    ) -> T:
        """A GET. `more` is for the `Visit`."""
        address = self.address(view_name, *keys, query=query)
        # An id could make the address of another page.
        return self._send(address, None, view_name if keys else None, read, more)

    def submit(self, address: str, data: Data, read: Callable[[Seen], T], **more: Any) -> T:
        if not address.startswith(self.address("index")):
            raise ToolError("This form leads out of the admin, so it was not sent.")
        return self._send(address, data, None, read, more)

    def _send(
        self,
        address: str,
        data: Data | None,
        view_name: str | None,
        read: Callable[[Seen], T],
        more: Mapping[str, Any],
    ) -> T:
        def read_inside(request: Any, response: Any) -> T:
            return read(Seen(request, response, visit, self._secrets))

        visit: Visit = Visit(self._site, view_name, self._secrets.begin, read_inside, **more)
        prepared = self._sender.prepare(_request_for(address, data))
        environ = prepared.environ
        environ[VISIT] = visit
        if data is not None:  # An action may well send the user back to where they came from.
            host = environ.get("HTTP_HOST") or environ["SERVER_NAME"]
            environ["HTTP_REFERER"] = f"{environ.get('wsgi.url_scheme', 'https')}://{host}{address}"
        with self._secrets.noting_loaded_rows():
            self.response = self._sender.send(prepared)
        if visit.failure is not None:
            raise visit.failure
        is_replaced = data is None and visit.status != self.response.status
        if visit.status is None or is_replaced:
            raise _refusal(self.response, visit, has_posted=data is not None)
        outcome: T = visit.outcome
        return outcome


def _language_of_addresses() -> str | None:
    """Under `i18n_patterns`, the default language `en-us` is served at `/en/`."""
    try:
        return translation.get_supported_language_variant(translation.get_language() or "")
    except LookupError:
        return translation.get_language()


def _request_for(address: str, data: Data | None) -> Request:
    parts = urlsplit(address)
    path = unquote(parts.path)
    request = Request("GET", without_script_prefix(path), accept="text/html")
    request.query = parse_qsl(parts.query, keep_blank_values=True)
    if data is None:
        return request
    request.method = "POST"
    pairs = [(name, value) for name, values in data.items() for value in values]
    if holds_a_file(list(data.values())):
        fields = [Given(name, Argument("field", name, {}), value) for name, value in pairs]
        request.media_type, request.body = multipart_body(fields)
    else:
        request.media_type, request.body = FORM, query_string(pairs).encode()
    return request


def _refusal(response: SiteResponse, visit: Visit, has_posted: bool) -> ToolError:
    """For a view that has raised, or that middleware has answered for."""
    status = response.status
    if status == 403:
        return ToolError("This user does not have permission to do that.")
    if status == 404:
        return NotFound("The admin has no such page or row.")
    if status == 400:
        return ToolError("The admin has refused the request, with status 400.")
    place = response.headers.get("location")
    answer = f"a redirect to {clip(place, 200)}" if place else f"status {status}"
    text = f"The site's middleware answered in the admin's place, with {answer}."
    if visit.has_run and has_posted:
        return MayStand(f"{text} {MAY_STAND}")
    return ToolError(f"{text} Nothing was done.")


def query_of(given: Mapping[str, Any] | None, argument: str) -> Query:
    """The admin's own query parameters, from the argument `filters` or `query`."""
    query = []
    for name, value in (given or {}).items():
        if name in _NO_FILTERS:
            raise Invalid([((argument, name), "this is no filter, and cannot be given")])
        values = value if type(value) is list else [value]
        if not values or not all(type(each) in (str, int, float, bool) for each in values):
            raise Invalid([((argument, name), "expected text, a number, or a list of those")])
        texts = [str(int(each)) if type(each) is bool else str(each) for each in values]
        query += [(name, ",".join(texts))] if name.endswith("__in") else [(name, t) for t in texts]
    return query
