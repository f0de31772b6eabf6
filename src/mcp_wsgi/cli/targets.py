"""Finds the server that a command line names, and the caller that it describes."""

import importlib
import importlib.util
import os
import sys
import traceback
from argparse import Namespace
from pathlib import Path
from types import ModuleType

from ..core.identity import Identity
from ..http.app import WSGIApp
from ..server import Server


class UsageError(Exception):
    """Printed as one line."""


def local_identity(options: Namespace) -> Identity:
    return Identity("local", scopes=" ".join(options.scope).replace(",", " ").split())


def load_server(options: Namespace) -> Server:
    found = load(options)
    return found.server if isinstance(found, WSGIApp) else found


def load(options: Namespace) -> Server | WSGIApp:
    source, _, name = options.target.rpartition(":")
    if not source or not name.isidentifier():
        source, name = options.target, ""
    sys.path.insert(0, os.getcwd())
    if options.preload:
        _import(options.preload)
    members = vars(_import(source))
    if name and name not in members:
        raise UsageError(f"{source} has nothing named {name}.")
    candidates = [members[name]] if name else members.values()
    for kind in (WSGIApp, Server):
        # By `type`, since `isinstance` wakes lazy proxies.
        found: list[Server | WSGIApp] = [*{v: 0 for v in candidates if issubclass(type(v), kind)}]
        if len(found) > 1:
            raise UsageError(f"{source} has more than one {kind.__name__}. Add :name to choose.")
        if found:
            return found[0]
    raise UsageError(f"{options.target} {'is' if name else 'has'} no Server or WSGIApp.")


def _import(source: str) -> ModuleType:
    is_file = source.endswith(".py") or os.sep in source
    if is_file and not (source.endswith(".py") and os.path.isfile(source)):
        raise UsageError(f"There is no Python file {source}.")
    try:
        return _import_file(Path(source).resolve()) if is_file else importlib.import_module(source)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}{_place(error)}"
        raise UsageError(f"Cannot import {source}: {cause}") from None


def _import_file(path: Path) -> ModuleType:
    """Under its package's name if it has one, so that its relative imports work."""
    root, names = path.parent, [path.stem]
    while (root / "__init__.py").exists():
        root, names = root.parent, [root.name, *names]
    sys.path.insert(0, str(root))
    if len(names) > 1:
        return importlib.import_module(".".join(names))
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_target"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _place(error: Exception) -> str:
    ours = (str(Path(__file__).parents[1]), str(Path(importlib.__file__).parent), "<")
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    return f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
