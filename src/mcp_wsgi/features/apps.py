"""MCP Apps: a tool's result is shown in the chat as an interactive page.

On the server this is only metadata. A page is a resource with a `ui://` URI, and a tool names its
page in `_meta`. The client reads the page, shows it in a sandboxed frame, and passes it the tool's
result. That result is the same for every client, so one that cannot show pages loses nothing.
"""

import re
from functools import partial
from typing import Any

from ..engine import Call, Engine, Settings
from ..protocol import UI_EXTENSION, ConfigurationError, JSONObject, without_none
from ..registry import Options
from ..signatures import Handler
from .resources.methods import Resource
from .tools.tool import Tool

_CAPABILITY: JSONObject = {"extensions": {UI_EXTENSION: {}}}
_MIME_TYPE = "text/html;profile=mcp-app"

_POLICIES = ("connectDomains", "resourceDomains", "frameDomains", "baseUriDomains")
_PERMISSIONS = ("camera", "microphone", "geolocation", "clipboardWrite")
# The client puts each into a Content-Security-Policy, where a space or a semicolon is syntax.
_ORIGIN = re.compile(r"(https?|wss?)://(\*\.)?[A-Za-z0-9.-]+(:[0-9]{1,5})?")


class Page(Resource):
    """The HTML that a client shows."""

    kind = "page"
    standard_scope = None

    def __init__(self, uri: str, handler: Handler, options: Any, settings: Settings) -> None:
        super().__init__(uri, handler, _as_resource(uri, options), settings)

    def join(self, engine: Engine) -> None:
        super().join(engine)
        engine.offer(_CAPABILITY, {})


class ToolWithPage(Tool):
    """A tool that has `ui=` or `ui_only=`."""

    def __init__(self, key: str, handler: Handler, options: Any, settings: Settings) -> None:
        self.depends_on_client = bool(options.get("ui_only"))
        super().__init__(key, handler, _as_tool(options), settings)

    def join(self, engine: Engine) -> None:
        super().join(engine)
        engine.offer(_CAPABILITY, {})
        engine.needs_handshake |= self.depends_on_client
        if uri := self.options.get("ui"):
            engine.pending_checks.append(partial(self._check_page, engine, uri))

    def _check_page(self, engine: Engine, uri: str) -> None:
        if not any(
            isinstance(each, Page) for each in engine.targets("resources/read", {"uri": uri})
        ):
            raise ConfigurationError(
                f"The tool {self.key} has ui={uri!r}, which names no page. Add @server.ui({uri!r})."
            )

    def suits_client(self, call: Call) -> bool:
        """A client that shows no pages would hand a page's own tools to the assistant."""
        return not self.depends_on_client or call.has_extension(UI_EXTENSION)


def _as_resource(uri: str, options: Any) -> Any:
    """The options of `Server.ui`, as those of `Server.resource`."""
    if not uri.startswith("ui://") or "{" in uri:
        raise ConfigurationError(
            f'A page needs a fixed URI such as "ui://shop/chart", not {uri!r}.'
        )
    policy = {name: list(origins) for name, origins in (options.get("csp") or {}).items()}
    for name, origins in policy.items():
        if name not in _POLICIES or not all(_ORIGIN.fullmatch(str(each)) for each in origins):
            raise ConfigurationError(
                f"csp maps any of {', '.join(_POLICIES)} to a list of origins, such as "
                '["https://cdn.example"].'
            )
    permissions: JSONObject = {name: {} for name in options.get("permissions", ())}
    if not permissions.keys() <= set(_PERMISSIONS):
        raise ConfigurationError(f"permissions must be a list of {', '.join(_PERMISSIONS)}.")
    about = without_none(csp=policy or None, permissions=permissions or None)
    about |= without_none(domain=options.get("domain"), prefersBorder=options.get("prefers_border"))
    shared = {k: v for k, v in options.items() if k in (*Options.__optional_keys__, "cache_ttl")}
    return _with_ui(shared, about) | {"mime_type": _MIME_TYPE}


def _as_tool(options: Any) -> Any:
    """A tool's options, with `ui` and `ui_only` spelled out in its `meta`."""
    uri = options.get("ui")
    about = without_none(resourceUri=uri, visibility=["app"] if options.get("ui_only") else None)
    spelled = _with_ui(options, about)
    spelled["meta"] |= without_none(**{"ui/resourceUri": uri})  # Where the first hosts look for it.
    return spelled


def _with_ui(options: Any, about: JSONObject) -> Any:
    meta = dict(options.get("meta") or {})
    return options | {"meta": meta | without_none(ui={**meta.get("ui", {}), **about} or None)}
