"""The door to the admin. It is Django's door, with a handler that lets us in beside the view.

Three things can be done only there, inside the site's middleware:

- Reading the response's context. It is lazy, and once the request has ended, the user's language
  and time zone are no longer active.
- Holding a lock around the view, and around nothing else.
- Hearing the view's messages, which would otherwise wait in a cookie for the next page.

`Visit` is what one request wants done there, and what came of it.
"""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from django.contrib.admin.exceptions import DisallowedModelAdminLookup
from django.contrib.messages.storage.base import BaseStorage
from django.core.handlers.wsgi import WSGIHandler
from django.db.models.signals import post_save
from django.http import HttpResponse

from ... import ToolError
from ...protocol import clip
from ..django.door.handler import DjangoDoor

VISIT = "mcp_wsgi.admin_visit"

# The rows that the view which is running has saved.
_saved: ContextVar[list[Any] | None] = ContextVar("saved", default=None)


@dataclass
class Visit:
    """`view_name` is the name of the route that the request must reach, if that matters."""

    site: Any
    view_name: str | None
    begin: Callable[[Any], None]
    read: Callable[[Any, Any], Any]
    # It encloses the view, and raises `ToolError` to keep that from running.
    guard: Callable[[], AbstractContextManager[Any]] = nullcontext
    # Whether a `TemplateResponse` has to be rendered for `read`.
    needs_html: Callable[[Any], bool] = lambda response: True

    has_run: bool = False
    status: int | None = None
    messages: list[tuple[int, Any]] = field(default_factory=list)
    saved: list[Any] = field(default_factory=list)
    outcome: Any = None
    # It is raised once the request has ended. Django would turn it into an error page.
    failure: Exception | None = None

    def run(self, view: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        request._messages = _Listener(request, self.messages)
        token = _saved.set(self.saved)
        try:
            self._check(request)
            self.begin(request)
            with self.guard():
                self.has_run = True
                response = view(request, *args, **kwargs)
        except ToolError as error:
            self.failure = error
            return HttpResponse(status=204)
        except DisallowedModelAdminLookup as error:  # Django would mail the admins of an attack.
            hint = "For a relation, filter by its id, or use search."
            self.failure = ToolError(f"{clip(str(error), 200)}. {hint}")
            return HttpResponse(status=204)
        finally:
            _saved.reset(token)
        if callable(getattr(response, "render", None)):
            self._render_only_if_needed(response)
        return response

    def _check(self, request: Any) -> None:
        if not self.site.has_permission(request):
            raise ToolError(
                "The admin does not let this user in. It may want a second factor, which an "
                "assistant cannot give."
            )
        if self.view_name not in (None, request.resolver_match.url_name):
            raise ToolError("That leads to another page of the admin, which no tool can use.")

    def _render_only_if_needed(self, response: Any) -> None:
        """Middleware may still change the template, so this is decided at the last moment."""

        def render() -> Any:
            del response.render
            if not response.is_rendered and not self.needs_html(response):
                response.content = b""
            return response.render()

        response.render = render

    def read_inside(self, request: Any, response: Any) -> None:
        if not self.has_run or self.failure is not None:
            return
        self.status = response.status_code
        try:
            self.outcome = self.read(request, response)
        except Exception as error:
            self.failure = error


class _Listener(BaseStorage):
    """Hears every message, whatever `MESSAGE_LEVEL` is, and stores none."""

    def __init__(self, request: Any, heard: list[tuple[int, Any]]) -> None:
        super().__init__(request)
        self._heard = heard

    def add(self, level: int, message: Any, extra_tags: Any = "") -> None:
        if message:
            self._heard.append((int(level), message))

    def _get(self, *args: Any, **kwargs: Any) -> tuple[list[Any], bool]:
        return [], True

    def _store(self, messages: Any, response: Any, *args: Any, **kwargs: Any) -> list[Any]:
        return []


class _AdminHandler(WSGIHandler):
    """The site's own middleware, around a view that the request's `Visit` encloses."""

    def make_view_atomic(self, view: Any) -> Any:
        atomic = super().make_view_atomic(view)
        if inspect.iscoroutinefunction(atomic):  # It is none of the admin's.
            return atomic
        return lambda request, *args, **kwargs: request.META[VISIT].run(
            atomic, request, *args, **kwargs
        )

    def _get_response(self, request: Any) -> Any:
        response = super()._get_response(request)  # type: ignore[misc]  # The stubs lack it.
        request.META[VISIT].read_inside(request, response)
        return response

    def get_response(self, request: Any) -> Any:
        response = super().get_response(request)
        session = getattr(request, "session", None)
        if session is not None and session.session_key:  # No browser will come back with it.
            session.delete()
        return response


class AdminDoor(DjangoDoor):
    """Django's door, with that handler."""

    handler_class = _AdminHandler


def _note_the_save(instance: Any, **_: Any) -> None:
    saved = _saved.get()
    if saved is not None:
        saved.append(instance)


post_save.connect(_note_the_save)
