"""Starts the development server again when the application's source has changed.

The process replaces itself, and keeps its port and the workbench's key. First the same command is
run once as a trial, which only loads the application. If that fails, as it does after a syntax
error, the old code goes on serving and the workbench shows the error.
"""

import atexit
import contextlib
import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from importlib.util import cache_from_source

_PLACE, _TRIAL = "MCP_WSGI_SERVING", "MCP_WSGI_TRIAL"
_INSTALLED = tuple(sysconfig.get_path(each) for each in ("stdlib", "purelib", "platlib"))


def is_a_trial() -> bool:
    return _TRIAL in os.environ


def earlier_place() -> tuple[int, str] | None:
    """The port and the key of the process that this one has replaced."""
    port, _, key = os.environ.pop(_PLACE, "").partition(" ")
    return (int(port), key) if key else None


class Reloader:
    """`problem` is what the last trial printed, if it failed."""

    def __init__(self, port: int, key: str) -> None:
        self.problem, self._is_wanted, self._place = "", False, f"{port} {key}"
        self._command, self._folder = [sys.executable, *sys.orig_argv[1:]], os.getcwd()
        self._stamps: dict[str, int] = {}
        self._changed()
        atexit.register(self._start_again)  # It runs after those of lifespans and tasks.

    def watch(self, stop_serving: Callable[[], None]) -> None:
        while not self._is_wanted:
            time.sleep(0.3)
            if changed := self._changed():
                for path in changed:  # Python would take it for current if both are of one second.
                    with contextlib.suppress(OSError):
                        os.remove(cache_from_source(path))
                self._try()
        stop_serving()

    def _changed(self) -> list[str]:
        modules = [each for each in list(sys.modules.values()) if type(each) is type(sys)]
        changed = []
        for path in (str(vars(each).get("__file__")) for each in modules):
            if path.endswith(".py") and not path.startswith(_INSTALLED):
                with contextlib.suppress(OSError):  # An editor may be replacing it just now.
                    stamp = os.stat(path).st_mtime_ns
                    changed += [path] if self._stamps.get(path, stamp) != stamp else []
                    self._stamps[path] = stamp
        return changed

    def _try(self) -> None:
        environment = os.environ | {_TRIAL: "1"}
        trial = subprocess.run(
            self._command, env=environment, cwd=self._folder, input=b"", capture_output=True
        )
        self._is_wanted = trial.returncode == 0
        self.problem = (
            "" if self._is_wanted else trial.stderr.decode(errors="replace") or "It exited."
        )
        print(self.problem or "The source has changed. Reloading.", file=sys.stderr, flush=True)

    def _start_again(self) -> None:
        if self._is_wanted:
            os.chdir(self._folder)
            os.execve(sys.executable, self._command, os.environ | {_PLACE: self._place})
