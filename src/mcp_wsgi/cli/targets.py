"""Finds the server that a command line names, and the caller that it describes."""

import importlib
import importlib.util
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

from ..access import Identity
from ..auth.authenticator import as_check
from ..http.app import WSGIApp
from ..logs import place_of
from ..protocol import ConfigurationError
from ..server import Server


class UsageError(Exception):
    """A mistake on the command line. It is printed as one line, with no traceback."""


def scoped_identity(options: Namespace) -> Identity:
    return Identity("local", scopes=" ".join(options.scope).replace(",", " ").split())


def load_with_caller(options: Namespace) -> tuple[Server, Callable[[], Identity | None]]:
    """The caller is found late, so that its user belongs to the context of the call."""
    found = load(options)
    if "find_caller" in options:  # As under `manage.py mcp --user`.
        if options.token is not None:
            raise UsageError("Give --user or --token, not both.")
        return server_of(found), options.find_caller
    if options.token is None:
        return server_of(found), partial(scoped_identity, options)
    if not isinstance(found, WSGIApp) or found.authenticator is None or options.scope:
        raise UsageError("--token needs a WSGIApp with an authenticator, and no --scope.")
    return server_of(found), partial(owner_of, options.token, found)


def owner_of(token: str, app: WSGIApp) -> Identity:
    try:
        identity = app.authenticator and as_check(app.authenticator)(token, {})
    except Exception as error:  # Its text may quote the token.
        cause = f"{type(error).__name__} at {place_of(error)}"
        raise UsageError(f"The authenticator raised {cause}.") from None
    if not isinstance(identity, Identity):
        raise UsageError("The authenticator did not accept the token.")
    return identity


def server_of(found: Server | WSGIApp) -> Server:
    return found.server if isinstance(found, WSGIApp) else found


def load(options: Namespace) -> Server | WSGIApp:
    """The object that `module:name` names. Without a name, the module's only one."""
    if "load" in options:  # `manage.py mcp` has its own way to find one.
        return checked(options.load())
    source, _, name = options.target.rpartition(":")
    if not source or not name.isidentifier():
        source, name = options.target, ""
    sys.path.insert(0, os.getcwd())
    if options.preload:
        module, _, call = options.preload.partition(":")
        _import(module, call.removesuffix("()"))
    members = vars(_import(source))
    if name and name not in members:
        raise UsageError(f"{source} has nothing named {name}.")
    candidates = [members[name]] if name else members.values()
    for kind in (WSGIApp, Server):
        # By `type`, since `isinstance` wakes lazy proxies.
        found: list[Server | WSGIApp] = list({v for v in candidates if issubclass(type(v), kind)})
        if len(found) > 1:
            raise UsageError(f"{source} has more than one {kind.__name__}. Add :name to choose.")
        if found:
            return checked(found[0])
    raise UsageError(f"{options.target} {'is' if name else 'has'} no Server or WSGIApp.")


def checked(found: Server | WSGIApp) -> Server | WSGIApp:
    try:
        server_of(found).check()
    except ConfigurationError as error:
        raise UsageError(str(error)) from None
    return found


def _import(source: str, factory: str = "") -> ModuleType:
    is_file = source.endswith(".py") or os.sep in source
    if is_file and not (source.endswith(".py") and os.path.isfile(source)):
        raise UsageError(f"There is no Python file {source}.")
    try:
        module = (
            _import_file(Path(source).resolve()) if is_file else importlib.import_module(source)
        )
        if factory:
            getattr(module, factory)()
    except Exception as error:
        place = place_of(error)
        where = "" if place.startswith("<") else f" ({place})"
        if type(error).__module__.startswith("django."):
            where += ". Set Django up with --preload PROJECT.wsgi"
        raise UsageError(
            f"Cannot import {source}: {type(error).__name__}: {error}{where}"
        ) from None
    return module


def _import_file(path: Path) -> ModuleType:
    """Under its package's name if it has one, so that its relative imports work."""
    root, names = path.parent, [path.stem]
    while (root / "__init__.py").exists():
        root, names = root.parent, [root.name, *names]
    sys.path.insert(0, str(root))
    if len(names) > 1:
        return importlib.import_module(".".join(names))
    loaded = sys.modules.get(path.stem)
    if loaded is not None and getattr(loaded, "__file__", None) == str(path):  # By --preload.
        return loaded
    name = path.stem if loaded is None else f"{path.stem}_target"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
