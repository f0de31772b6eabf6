"""The surroundings in which a client runs."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path

from tests.support.processes import free_port


class Trial:
    """One client's run: where things are, and what it printed."""

    SECONDS = 60

    def __init__(self, folder, home, site, token, model, model_url):
        self._folder, self.home, self.url, self.token = folder, home, f"{site}/mcp", token
        self.model, self.model_url, self.output = model, model_url, []
        closed = f"http://127.0.0.1:{free_port()}"
        self.env = {"HOME": str(home), "PATH": f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"}
        self.env |= {"HTTP_PROXY": closed, "HTTPS_PROXY": closed, "NO_PROXY": "127.0.0.1,localhost"}
        self.env |= {"DO_NOT_TRACK": "1", "OTEL_SDK_DISABLED": "true", "NO_UPDATE_NOTIFIER": "1"}

    def program(self, name):
        return self._folder / "node_modules" / ".bin" / name

    def run(self, *command, env=None):
        options = {"env": self.env | (env or {}), "cwd": self.home, "timeout": self.SECONDS}
        done = subprocess.run(command, input="", capture_output=True, text=True, **options)
        self.output.append(done.stdout + done.stderr)
        return self.output[-1]

    def in_a_terminal(self, *command, typing=(), until=lambda: False):
        """For a client that signs in only there. `typing` has a prompt and its answer, in turn."""
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (50, 2000))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        options = {"env": self.env | {"TERM": "xterm"}, "cwd": self.home, "start_new_session": True}
        process = subprocess.Popen(command, **streams, **options)
        waiting, seen, deadline = list(typing), "", time.monotonic() + self.SECONDS
        while process.poll() is None and time.monotonic() < deadline and not until():
            if select.select([ours], [], [], 0.2)[0]:
                seen += os.read(ours, 65536).decode(errors="replace")
            if waiting and waiting[0][0] in seen:
                for keys in waiting.pop(0)[1], "\r":
                    time.sleep(1)
                    os.write(ours, keys.encode())
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # The group holds only its own children.
        process.wait()
        os.close(ours)
        os.close(theirs)
        self.output.append(seen[-3000:])
        return seen
