"""The one place outside `contrib/` that imports from it.

Each function first sees that the application itself has loaded the framework, and only then loads
our code for it. So nothing here makes a program import Django or Flask.
"""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from .foreign import inherits


def guard_django_writes() -> None:
    """From now on, a handler may write to Django's database only inside a transaction."""
    if "django.db" in sys.modules:
        from .contrib.django.database.write_guard import watch

        watch()


def load_django_urlconf() -> bool:
    """`assistant_urls` completes a server's settings, and a worker may not have come across it.

    Returns whether that is now settled.
    """
    if not has_django_access_app():
        return True
    from .contrib.django.routes import load_urlconf

    return load_urlconf()


def has_django_access_app() -> bool:
    """Whether the site has what `assistant_urls` needs. Only Django imports an app's `apps`."""
    apps = "mcp_wsgi.contrib.django", "mcp_wsgi.contrib.django_access"
    return all(f"{app}.apps" in sys.modules for app in apps)


def install_for(server: Any, app: Any) -> None:
    """Django's door needs its integration, to tell a view who is calling and to run a task."""
    if _is_djangos(app):
        from .contrib.django import install

        install(server)


def door_to(app: Any) -> Any:
    """The bridge's door to a Django or Flask application. `None` for any other."""
    if _is_djangos(app):
        from .contrib.django.door.handler import DjangoDoor

        return DjangoDoor(app)
    if inherits(type(app), ("flask",), "Flask"):
        from .contrib.flask.door import FlaskDoor

        return FlaskDoor(app)
    return None


def keeping_connections_open() -> AbstractContextManager[None]:
    """Encloses a request that the test client sends to a whole site."""
    if "django.db" not in sys.modules:
        return nullcontext()
    from .contrib.django.database.connections import kept_open

    return kept_open()


def _is_djangos(app: Any) -> bool:
    return inherits(type(app), ("django",), "WSGIHandler")
