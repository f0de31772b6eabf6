"""Real programs on the loopback address, started and ended by the test that needs them."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time

from .manual import ACTIVATED
from .places import ROOT, program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def environment(more=None):
    return os.environ | {name: str(value) for name, value in (more or {}).items()}


def run(*command, env=None, cwd=ROOT, input="", check=True):
    done = subprocess.run(
        list(map(str, command)),
        env=environment(env),
        cwd=cwd,
        input=input,
        capture_output=True,
        encoding="utf-8",
        timeout=240,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def python(*arguments, **options):
    return run(sys.executable, *arguments, **options)


@contextlib.contextmanager
def running(*command, port=None, env=None, cwd=ROOT):
    """Yields the process once it listens. `process.output()` is what it has printed."""
    with tempfile.TemporaryFile("a+b") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            env=environment(env),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        process.output = lambda: os.pread(log.fileno(), 1 << 24, 0).decode(errors="replace")
        try:
            eventually(lambda: port is None or process.poll() is not None or is_listening(port))
            assert process.poll() is None, "it ended at once"
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # The group holds only its own children.
            process.wait()
            print(process.output()[-5000:])


@contextlib.contextmanager
def served(command, *, port=None, **options):
    """Runs `python -m COMMAND`, whose `{port}` is filled in, and yields the endpoint's URL."""
    port = port or free_port()
    with running(sys.executable, "-m", *command.format(port=port).split(), port=port, **options):
        yield f"http://127.0.0.1:{port}/mcp"


def gunicorn(target, workers=2, more="", **options):
    flags = f"--bind 127.0.0.1:{{port}} --workers {workers} --no-control-socket {more}"
    return served(f"gunicorn {flags} {target}", **options)


@contextlib.contextmanager
def as_written(line, **options):
    """Serves with a line of the manual, on a free port in place of 8000."""
    port = free_port()
    command = line.replace("8000", str(port))
    env = ACTIVATED | {"GUNICORN_CMD_ARGS": "--no-control-socket"} | options.pop("env", {})
    with running("bash", "-c", f"exec {command}", port=port, env=env, **options):
        yield f"http://127.0.0.1:{port}/mcp"


@contextlib.contextmanager
def redis_server():
    port = free_port()
    settings = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--appendonly", "no"]
    with running(program("redis-server"), *settings, port=port) as process:
        process.url = f"redis://127.0.0.1:{port}"
        yield process
