"""Each client is given the bare address of the manual's site. It must sign in once, and make a
call.

After its token has expired, it must call again without the browser.
"""

import contextlib
import html
import io
import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

from tests.support.forms import last_form
from tests.support.manual_site import manual_site
from tests.support.processes import eventually
from tests.support.web import in_a_thread

from . import programs
from .model import Model
from .trial import Trial

TOKEN_SECONDS = 20
JOBS = [("who_am_i", {}, "ann")]


class Browser(threading.Thread):
    """Plays the user, whenever a client opens an address."""

    def __init__(self, trial, site):
        super().__init__(daemon=True)
        self._site, self._opened = site, trial.home / "opened"
        self.consents, self.is_closed = 0, False
        program = trial.home / "browser"
        program.write_text(f'#!/bin/sh\necho "$1" >> {self._opened}\n')
        program.chmod(0o755)
        (trial.home / "xdg-open").symlink_to(program)
        self._opened.touch()
        trial.env |= {"BROWSER": str(program), "PATH": f"{trial.home}:{trial.env['PATH']}"}

    def run(self):
        with self._opened.open() as addresses:
            while not self.is_closed:
                address = addresses.readline().strip()
                if address.startswith(self._site):
                    self._allow(address)
                time.sleep(0.1)

    def _allow(self, address):
        cookies, no_proxy = urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({})
        opener = urllib.request.build_opener(cookies, no_proxy)

        def visit(url, form=None):
            with opener.open(url, form and urlencode(form, doseq=True).encode(), 30) as response:
                return SimpleNamespace(url=response.url, text=response.read().decode())

        login = visit(address)
        consent = visit(login.url, last_form(login).sent_by(username="ann", password="pw"))
        back = visit(consent.url, last_form(consent).sent_by("Allow"))
        self.consents += 1
        if back.url.startswith(self._site):  # A page that leads on, in place of a redirect.
            visit(html.unescape(re.search(r'href="(http://[^"]*code=[^"]*)"', back.text)[1]))


# Each of these signs in, and returns a function that makes the call.


def claude_code(trial):
    claude = programs.set_up_claude_code(trial)
    trial.in_a_terminal(claude, "mcp", "login", "shop")
    return lambda: trial.run(claude, "-p", "Go.", "--allowedTools", "mcp__shop")


def codex(trial):
    trial.in_a_terminal(*programs.set_up_codex(trial))  # Adding a server starts the sign-in.
    return lambda: programs.one_turn_of_codex(trial)


def gemini_cli(trial):
    trial.env["DISPLAY"] = ":99"  # Without one, it does not try to open a browser.
    command = programs.set_up_gemini(trial, {"httpUrl": trial.url})
    # The first Enter only takes the suggestion for the server's name.
    typing = [("1 MCP server", "/mcp auth shop"), ("/mcp auth shop", ""), ("to continue", "")]
    stored = trial.home / ".gemini" / "mcp-oauth-tokens.json"
    trial.in_a_terminal(
        *command, typing=typing, until=lambda: stored.exists() and stored.read_text()
    )
    return lambda: trial.run(*command, "-p", "Go.")


def inspector(trial):
    trial.env |= {"MCP_INSPECTOR_SECRET_STORE": "file", "MCP_AUTO_OPEN_ENABLED": "true"}
    command = [
        trial.program("mcp-inspector"),
        "--cli",
        trial.url,
        "--transport",
        "http",
        "--method",
    ]
    trial.in_a_terminal(*command, "tools/list")
    return lambda: trial.run(*command, "tools/call", "--tool-name", "who_am_i")


def mcp_remote(trial):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    hello["clientInfo"] = {"name": "trial", "version": "1"}

    def call():
        with tempfile.TemporaryFile("w+") as log:
            with contextlib.suppress(BrokenPipeError):
                relay_one_call(log)
            log.seek(0)
            trial.output.append(log.read())

    def relay_one_call(log):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        command = trial.program("mcp-remote"), trial.url
        with subprocess.Popen(command, env=trial.env, text=True, **pipes) as relay:
            (timer := threading.Timer(trial.SECONDS, relay.terminate)).start()
            for method, params in ("initialize", hello), ("tools/call", {"name": "who_am_i"}):
                message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
                print(json.dumps(message), file=relay.stdin, flush=True)
                trial.output.append(relay.stdout.readline())
            timer.cancel()
            relay.terminate()

    return call


CLIENTS = {
    "Gemini CLI": gemini_cli,
    "Codex": codex,
    "Claude Code": claude_code,
    "MCP Inspector": inspector,
    "mcp-remote": mcp_remote,
}


def successful_calls(home):
    with contextlib.closing(sqlite3.connect(home / "db.sqlite3")) as database:
        query = "SELECT count(*) FROM mcp_access_call WHERE name = 'who_am_i' AND outcome = 'ok'"
        return database.execute(query).fetchone()[0]


def verdict(folder, name):
    if name not in CLIENTS:
        return ""
    brief = f"OAUTH2_PROVIDER['ACCESS_TOKEN_EXPIRE_SECONDS'] = {TOKEN_SECONDS}"
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        log = stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        site = stack.enter_context(manual_site(home, brief))
        model_url = stack.enter_context(in_a_thread(lambda *request: trial.model(*request)))
        trial = Trial(folder, home, site, None, None, model_url)
        (browser := Browser(trial, site)).start()
        calls = []
        with contextlib.suppress(subprocess.TimeoutExpired):
            call = CLIENTS[name](trial)
            for wait in 0, TOKEN_SECONDS + 1:
                time.sleep(wait)
                trial.model = Model(site, None, JOBS)
                call()
                calls.append(successful_calls(home))
        browser.is_closed = True
        eventually(lambda: not browser.is_alive())
    if calls == [1, 2] and browser.consents == 1:
        return "Yes"
    print(*trial.output[-6:], log.getvalue(), calls, browser.consents, sep="\n", file=sys.stderr)
    return "No"
