"""Starts the development server again when the application's source has changed.

The process replaces itself, and keeps its port and the workbench's key. First the same command is
run once as a trial, which only loads the application. If that fails, as it does after a syntax
error, the old code goes on serving and the workbench shows the error.
"""

import atexit
import contextlib
import glob
import os
import re
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Callable
from importlib.util import cache_from_source

_PLACE, _TRIAL = "MCP_WSGI_SERVING", "MCP_WSGI_TRIAL"
_INSTALLED = tuple(sysconfig.get_path(each) for each in ("stdlib", "purelib", "platlib"))
_SECONDS_FOR_THREADS = 2
_NAMED_FILE = re.compile(r"""[^\s"'(]+\.py\b""")


def let_no_thread_hold_a_trial() -> None:
    """Python does not exit while a thread runs that the application has started at import."""

    def fail_once_the_command_has() -> None:
        threading.main_thread().join()
        _exit_now(1)

    if _TRIAL in os.environ:
        threading.Thread(target=fail_once_the_command_has, daemon=True).start()


def end_a_trial() -> None:
    """The application has loaded, which is all that a trial is for."""
    if _TRIAL in os.environ:
        _exit_now(0)


def _exit_now(status: int) -> None:
    sys.stderr.flush()
    os._exit(status)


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
        self._lock = threading.Lock()
        self._changed: list[str] = []
        self._has_begun_to_exit = False
        self.is_reloading()
        atexit.register(self._start_again)  # It runs after those of lifespans and tasks.

    def is_reloading(self) -> bool:
        """It looks at the files now, so that no call goes to the old code just after a save."""
        with self._lock:
            for path in self._watched():
                stamp = _stamp_of(path)
                # A module may be imported late. After a failure, a new file may be what mends it.
                earlier = self._stamps.get(path, 0 if self.problem else stamp)
                if stamp != earlier:
                    self._changed.append(path)
                self._stamps[path] = stamp
            return bool(self._changed) or self._is_wanted

    def watch(self, stop_serving: Callable[[], None]) -> None:
        while not self._is_wanted:
            time.sleep(0.3)
            if self.is_reloading():
                changed = list(self._changed)
                for path in changed:  # Python would take it for current if both are of one second.
                    with contextlib.suppress(OSError):
                        os.remove(cache_from_source(path))
                self._try()
                del self._changed[: len(changed)]
        stop_serving()

    def _watched(self) -> set[str]:
        modules = [each for each in list(sys.modules.values()) if type(each) is type(sys)]
        paths = {str(vars(each).get("__file__")) for each in modules}
        paths.update(_NAMED_FILE.findall(self.problem))
        paths = {each for each in paths if each.endswith(".py") and not each.startswith(_INSTALLED)}
        if self.problem:  # It may be in a module that this process has never loaded.
            for folder in {os.path.dirname(each) for each in paths}:
                paths.update(glob.glob(os.path.join(glob.escape(folder), "*.py")))
        return paths

    def start_again_despite_threads(self) -> None:
        """Python runs no `atexit` function while one of the application's threads is running."""

        def start_again_if_held() -> None:
            time.sleep(_SECONDS_FOR_THREADS)
            if not self._has_begun_to_exit:
                self._start_again()

        atexit.register(setattr, self, "_has_begun_to_exit", True)
        threading.Thread(target=start_again_if_held, daemon=True).start()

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


def _stamp_of(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:  # An editor may be replacing it just now.
        return 0
