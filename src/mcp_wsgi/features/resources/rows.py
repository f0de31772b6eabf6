"""`list=` on a template: resources that are known only when a client asks, such as a table's rows.

`resources/list` gives the fixed resources first, and then each template's rows in turn. A page is
filled from as many of those as it takes, because several clients read only the first.
"""

import json
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from ...encoding import render_block
from ...engine import Call, Context, Engine, Target
from ...protocol import (
    LATEST,
    ConfigurationError,
    JSONObject,
    ResourceLink,
    Result,
    Unsendable,
    without_none,
)
from ...registry import Entry, cursor_after, invalid_cursor, key_in
from ...signatures import Arguments, Handler, Shape

# A cursor among rows: how many to skip, and of which template. No URI has a line break.
_PLACE = re.compile(r"\n([0-9]{1,9}) (.*)")


class Rows(Target):
    """The function that lists one template's resources. It has that template's scopes."""

    kind = "listing"

    def __init__(self, template: Entry, function: Callable[..., Any]) -> None:
        handler = Handler(function, Context)
        super().__init__(template.key, handler, template.options, template.settings)
        self.standard_scope = template.standard_scope
        if any(each.default is each.empty for each in handler.parameters):
            raise ConfigurationError("the function of list= takes nothing, or a Context.")
        self.arguments = Arguments(Shape({}, lambda _: {}))
        self._defaults = without_none(mimeType=template.options.get("mime_type"))

    def render(self, value: Iterable[Any], call: Call) -> Result:
        rows = []
        for link in islice(value, call.arguments["start"], call.arguments["stop"]):
            if not isinstance(link, ResourceLink):
                raise Unsendable(f"list= must give ResourceLinks, not a {type(link).__name__}.")
            described = render_block(link, self.settings.encoder, LATEST)
            del described["type"]
            rows.append(call.revision.trim(self._defaults | described))
        return {"rows": rows}


def list_page(
    engine: Engine, fixed_page: Callable[[Call], Result], every: list[Rows], call: Call
) -> Result:
    settings, after = engine.settings, key_in("resources", call.params.get("cursor"))
    listed: list[JSONObject] = []
    skip, first = 0, ""
    if place := _PLACE.fullmatch(after):
        skip, first = int(place[1]), place[2]
    elif after.startswith("\n"):
        raise invalid_cursor()
    elif "nextCursor" in (page := fixed_page(call)):
        return page | _hints(call, every, is_shared=page.get("cacheScope") != b'"private"')
    else:
        listed = json.loads(page["resources"])
    hints = _hints(call, every, bool(place) or page.get("cacheScope") != b'"private"')
    for rows in every:
        if rows.key >= first and rows.is_visible(call.identity, step_up=False):
            start, room = skip if rows.key == first else 0, settings.page_size - len(listed)
            call.name, call.arguments = rows.key, {"start": start, "stop": start + room + 1}
            found = engine.run(call, rows)["rows"]
            listed += found[:room]
            if len(found) > room:
                cursor = cursor_after("resources", f"\n{start + room} {rows.key}")
                return {"resources": listed, "nextCursor": cursor, **hints}
    return {"resources": listed, **hints}


def _hints(call: Call, every: list[Rows], is_shared: bool) -> Result:
    """Rows change, so a page lasts only as long as the shortest `cache_ttl` of their templates."""
    settings = every[0].settings
    seconds = min(rows.options.get("cache_ttl", 0) for rows in every)
    is_personal = any(rows.is_restricted or rows.handler.context_names for rows in every)
    ttl_ms = min(settings.cache_ttl_ms, int(seconds * 1000))
    return settings.cache_hints(call, ttl_ms, is_personal or not is_shared)
