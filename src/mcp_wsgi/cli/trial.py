"""Takes a call as far as it can go without running a handler or a view.

A tool of our own, which does nothing, is called through the whole site: its middleware, the
endpoint and the transactions. From inside that call, each tool of an API looks for its route.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from ..bridge.door import Door
from ..engine import Call, Context, Hooks, Lookup
from ..features.tools.tool import Tool, tools_of
from ..frameworks import door_to
from ..jsonschema import counted
from ..logs import logger
from ..protocol import ConfigurationError, JSONObject, Result, clip
from ..signatures import Handler
from ..testing import Client, HTTPError
from .sites import Site, hosted

_NAME = "mcp_wsgi_trial"


def problems(site: Site) -> list[str]:
    engine = site.endpoint.server.engine
    usual = engine.methods.get("tools/call")
    if not isinstance(usual, Lookup):
        return []
    # The site's hooks are its own code, and an auditor would write the trial into its log.
    trial = _Trial(engine.settings._replace(hooks=(Hooks(),)), engine.feature(tools_of).entries)

    def find(params: JSONObject) -> Any:
        return (_NAME, {}, [trial]) if params.get("name") == _NAME else usual.find(params)

    engine.methods["tools/call"] = usual._replace(find=find)
    try:
        with _causes() as causes:
            failure = _failure_of_a_call(site)
    finally:
        engine.methods["tools/call"] = usual
    if failure is not None:
        return [f"A trial call failed, so no tool will work: {' '.join([failure, *causes])}"]
    return trial.problems


def _failure_of_a_call(site: Site) -> str | None:
    arrivals: list[None] = []
    application = site.as_caller(lambda: arrivals.append(None))
    server = site.endpoint.server
    try:
        client = Client(_at_its_usual_host(site, application), protocol_version=server.versions[0])
        result = client.request("tools/call", {"name": _NAME})
    except HTTPError as error:
        if error.status in (429, 503):  # The rate limit's store need not be running just now.
            return None
        if arrivals or error.status >= 500:
            return clip(str(error), 300)
        # Middleware may want a tenant's host or a proxy's header, which we cannot know.
        print(
            f"The site answered a trial call with {error.status}, before it reached the endpoint."
        )
        return _failure_of_a_call(Site(site.endpoint, hosted(site.endpoint)))
    except Exception as error:
        return clip(repr(error), 300)
    return result["content"][0]["text"] if result.get("isError") else None


def _at_its_usual_host(site: Site, application: WSGIApplication) -> WSGIApplication:
    found = site.endpoint.server.integration.site(None)
    door = found if isinstance(found, Door) else door_to(found)
    origin = door.usual_origin(None) if door else {}

    def at_the_host(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return application(environ | origin, start_response)

    return at_the_host


@contextmanager
def _causes() -> Iterator[list[str]]:
    """The client learns only an incident id. The exception itself goes to the log."""
    causes: list[str] = []

    class Noting(logging.Handler):
        """Keeps each exception in words."""

        def emit(self, record: logging.LogRecord) -> None:
            if record.exc_info:
                causes.append(f"The cause is {clip(repr(record.exc_info[1]), 300)}.")

    logger.addHandler(handler := Noting())
    try:
        yield causes
    finally:
        logger.removeHandler(handler)


class _Trial(Tool):
    """It is in no listing."""

    def __init__(self, settings: Any, tools: dict[str, Tool]) -> None:
        options: Any = {"name": _NAME, "read_only": True}
        super().__init__("", Handler(lambda: None, Context), options, settings)
        self._tools = tools
        self.problems: list[str] = []

    def run(self, call: Call) -> Result:
        result = super().run(call)
        try:
            verdicts = {tool: tool.try_out(call) for tool in self._tools.values()}
        except ConfigurationError as error:
            self.problems = [f"No call reaches the API. {error}"]
            return result
        lost = [tool for tool, is_found in verdicts.items() if is_found is False]
        if len(lost) > 1 and True not in verdicts.values():
            self.problems = [
                f"The application has a route for none of {counted(len(lost), 'tool')}, such as "
                f"{lost[0].http_path}. Compare the document's basePath or servers with its routes."
            ]
            return result
        for tool in lost:
            if "{" not in tool.http_path:  # A parameter may take only values that we did not try.
                self.problems.append(f"{tool.key}: the application has no route for its path")
        return result
