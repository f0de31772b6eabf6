"""Django's door. It is used only for a handler that the application has made, so Django is loaded.

Calling the handler as a WSGI application would send `request_started` and `request_finished`, which
close the database connection of the request that we are in. `get_response` is all the rest:
middleware, URLconf and view.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from typing import Any

from ....bridge.door import (
    IDENTITY,
    REPORT,
    Door,
    Environ,
    Response,
    at_host,
    header_table,
    read_body,
)
from ....engine import Settings
from ....protocol import ToolError, to_bytes

conf, db, urls, timezone, translation = (
    import_module(f"django.{name}")
    for name in ("conf", "db", "urls", "utils.timezone", "utils.translation")
)
# The key of an environ that names another URLconf than the site's.
URLCONF = "mcp_wsgi.urlconf"


def usual_host() -> str:
    hosts = (each for each in conf.settings.ALLOWED_HOSTS if each != "*")
    return str(next(hosts, "localhost")).lstrip(".")


def in_the_usual_language() -> AbstractContextManager[Any]:
    """The one that `LocaleMiddleware` would choose, so that `i18n_patterns` agree with it."""
    try:
        language = translation.get_supported_language_variant(conf.settings.LANGUAGE_CODE)
    except LookupError:
        language = conf.settings.LANGUAGE_CODE
    entered: AbstractContextManager[Any] = translation.override(language)
    return entered


def captured_in(match: Any) -> dict[str, Any]:
    """A parameter that has no name is called `arg1`, `arg2` and so on."""
    unnamed = {f"arg{n}": each for n, each in enumerate(match.args, 1) if each is not None}
    return unnamed | {k: v for k, v in match.kwargs.items() if k not in match.extra_kwargs}


class DjangoDoor(Door):
    """`app` is a `WSGIHandler`."""

    routes_slashes = True

    def describing(self) -> AbstractContextManager[Any]:
        return in_the_usual_language()

    def passes(self, key: str) -> bool:
        return True  # WSGI middleware around Django does not run again, so its keys must stay.

    def usual_origin(self, tenant: str | None) -> Environ:
        if tenant is None:
            return at_host(usual_host())
        # The host chooses the tenant, so another host might choose another.
        current: Any = getattr(db.connection, "tenant", None)
        domain = hasattr(current, "get_primary_domain") and current.get_primary_domain()
        if not domain:
            raise ToolError("This call has no request, so its tenant's address is not known.")
        return at_host(domain.domain)

    def resolve(self, environ: Environ) -> Any:
        path = environ["PATH_INFO"].encode("latin-1").decode()
        try:
            return urls.resolve(path, environ.get(URLCONF, conf.settings.ROOT_URLCONF))
        except urls.Resolver404:
            pass
        try:
            with in_the_usual_language():
                return urls.resolve(path, conf.settings.ROOT_URLCONF)
        except urls.Resolver404:
            return None

    def captured(self, environ: Environ) -> dict[str, Any] | None:
        return None if (found := self.resolve(environ)) is None else captured_in(found)

    def secret(self) -> bytes:
        return to_bytes(str(conf.settings.SECRET_KEY))

    def shows_user(self, environ: Environ) -> bool:
        """Whether middleware and decorators see the caller's user."""
        return True

    def send(self, environ: Environ, settings: Settings) -> Response:
        self.tell_callers_apart(environ, settings)
        handler = self.handler()
        request = handler.request_class(environ)
        vars(request)["_dont_enforce_csrf_checks"] = True  # No cookie stands behind it.
        user = environ[IDENTITY] and environ[IDENTITY].user
        if hasattr(user, "is_authenticated") and self.shows_user(environ):
            vars(request).update(_cached_user=user, _acached_user=user)
        if URLCONF in environ:
            request.urlconf = environ[URLCONF]
        with _on_the_thread(request.META["SCRIPT_NAME"].rstrip("/") + "/"):
            response = handler.get_response(request)
            try:
                body = read_body(response)
            finally:  # Not `response.close()`, which sends `request_finished`.
                for close in vars(response).get("_resource_closers", ()):
                    close()
        return Response(response.status_code, header_table(response.items()), body)

    def handler(self) -> Any:
        return self.app


def _report(request: Any = None, **_: Any) -> None:
    report = getattr(request, "META", {}).get(REPORT)
    if report is not None and sys.exception() is not None:
        report(sys.exception())


import_module("django.core.signals").got_request_exception.connect(_report)


@contextmanager
def _on_the_thread(script_prefix: str) -> Iterator[None]:
    """Django keeps these for the request in hand, and the inner one changes them. Restore them."""
    urlconf, prefix = urls.get_urlconf(), urls.get_script_prefix()
    language, zone = translation.get_language(), timezone.get_current_timezone()
    if script_prefix != prefix:
        urls.set_script_prefix(script_prefix)
    try:
        yield
    finally:
        urls.set_urlconf(urlconf)
        if urls.get_script_prefix() != prefix:
            urls.set_script_prefix(prefix)
        if translation.get_language() != language:
            translation.activate(language) if language else translation.deactivate_all()
        if timezone.get_current_timezone() != zone:
            timezone.activate(zone)
