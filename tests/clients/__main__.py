"""`python -m tests.clients FOLDER [CLIENT ...]` tries real clients, and prints a table.

It installs them into FOLDER, which takes some minutes the first time and needs Node 22. Each then
runs with an empty environment, a scratch home folder, no credentials, and `model.py` for its model.
Its proxy is a closed port, so only the loopback address can be reached.
"""

import contextlib
import json
import logging
import os
import runpy
import secrets
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from tests.support.manual import EXAMPLES
from tests.support.processes import free_port
from tests.support.web import in_a_thread

from . import large_api, programs, signing_in
from .model import JOBS, Model
from .trial import Trial

PROGRAMS = {
    "Gemini CLI": ("@google/gemini-cli", programs.gemini_cli),
    "Codex": ("@openai/codex", programs.codex),
    "Claude Code": ("@anthropic-ai/claude-code", programs.claude_code),
    "MCP Inspector": ("@modelcontextprotocol/inspector", programs.inspector),
    "mcp-remote": ("mcp-remote", None),  # It only carries another client's messages.
}
LIBRARIES = {
    "langchain": "langchain-mcp-adapters",
    "openai_agents": "openai-agents",
    "pydantic_ai": "pydantic-ai-slim[mcp]",
    "python_sdk": "mcp",
}


def installed(folder, name):
    """The client's version, and a function that runs it."""
    if name in PROGRAMS:
        package, run = PROGRAMS[name]
        described = folder / "node_modules" / package / "package.json"
        if not described.exists():
            subprocess.run(["npm", "install", "--silent", "--prefix", folder, package], check=True)
        return json.loads(described.read_text())["version"], run
    python, package = folder / name / "bin" / "python", LIBRARIES[name]
    if not python.exists():
        venv.create(folder / name, with_pip=True, symlinks=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", package], check=True)
    asking = f"from importlib.metadata import version; print(version({package.split('[')[0]!r}))"
    script = Path(__file__).with_name("libraries.py")
    version = subprocess.check_output([python, "-c", asking], text=True).strip()
    return version, lambda t: t.run(python, "-P", script, name, t.url, t.token, t.model_url)


def row(folder, name):
    try:
        version, run = installed(folder, name)
    except subprocess.CalledProcessError:
        return [name, "could not be installed", *[""] * 6]
    if run is None:
        return [name, version, *[""] * 6]
    port, token, records, versions = free_port(), secrets.token_hex(16), [], set()
    site = f"http://127.0.0.1:{port}"
    os.environ.update(SITE_URL=site, MCP_TOKEN=token, MCP_SECRET=secrets.token_hex(32))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, contextlib.chdir(home):
        example, model = runpy.run_path(EXAMPLES / "clients" / "app.py"), Model(site, token)
        large_api.add_to(example["server"])
        example["server"].audit(records.append)
        example["server"].around(
            lambda ctx: contextlib.nullcontext(
                ctx.name == "add" and versions.add(ctx.protocol_version)
            )
        )
        with in_a_thread(example["app"], port), in_a_thread(model) as model_url:
            trial = Trial(folder, Path(home), site, token, model, model_url)
            with contextlib.suppress(subprocess.TimeoutExpired):
                run(trial)
    called, confirmed, finished, shouted, *deferred = (
        any(told in text for text in model.heard) for *_, told in JOBS
    )
    finished = finished and any(record.outcome == "queued" for record in records)
    asked = any((each.name, each.outcome) == ("void_invoice", "asked") for each in records)
    searched = asked and all(deferred)
    has_the_file = shouted and model.has_the_file
    if not (called and confirmed and finished and has_the_file and searched):
        print(*trial.output[-8:], *model.heard, sep="\n", file=sys.stderr)
    how = "On the approval page" if model.used_the_page else "In the client"
    verdicts = [
        ["No", "Yes"][called],
        how if confirmed else "No",
        ["No", "Yes"][finished],
        ["No", "Yes"][has_the_file],
        ["No", "Yes"][searched],
    ]
    return [LIBRARIES.get(name, name).split("[")[0], version, " ".join(versions), *verdicts]


def main(folder, *names):
    logging.disable(logging.WARNING)
    (folder := Path(folder).resolve()).mkdir(exist_ok=True)
    jobs = "Lists and calls | Confirmation | Long task | Files | Large API | Signs in"
    print(f"| Client | Version | Revision | {jobs} |")
    print("|---" * 9 + "|")
    for name in names or [*PROGRAMS, *LIBRARIES]:
        print(
            f"| {' | '.join(row(folder, name))} | {signing_in.verdict(folder, name)} |", flush=True
        )


main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
