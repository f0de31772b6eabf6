"""The four clients that are programs. Each function runs one through all the jobs."""

import json
import subprocess
import threading

from .model import JOBS


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def gemini_cli(trial):
    server = {"httpUrl": trial.url, "headers": {"Authorization": f"Bearer {trial.token}"}}
    trial.run(*set_up_gemini(trial, server), "-p", "Go.")


def set_up_gemini(trial, server):
    """Returns its command."""
    settings = {"mcpServers": {"shop": server}, "privacy": {"usageStatisticsEnabled": False}}
    settings["general"] = {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}
    settings["security"] = {
        "auth": {"selectedType": "gemini-api-key"},
        "folderTrust": {"enabled": False},
    }
    write_json(trial.home / ".gemini" / "settings.json", settings)
    trial.env |= {"GEMINI_API_KEY": "none", "GOOGLE_GEMINI_BASE_URL": trial.model_url}
    return trial.program("gemini"), "--yolo", "--model", "gemini-2.5-flash"


def claude_code(trial):
    """A hook plays the user who accepts a question."""
    answer = {
        "hookSpecificOutput": {"hookEventName": "Elicitation", "action": "accept", "content": {}}
    }
    hook = {"type": "command", "command": f"echo '{json.dumps(answer)}'"}
    write_json(
        trial.home / ".claude" / "settings.json", {"hooks": {"Elicitation": [{"hooks": [hook]}]}}
    )
    claude = set_up_claude_code(trial, "--header", f"Authorization: Bearer {trial.token}")
    trial.run(claude, "-p", "Go.", "--allowedTools", "mcp__shop")


def set_up_claude_code(trial, *flags):
    trial.env |= {"ANTHROPIC_API_KEY": "none", "ANTHROPIC_BASE_URL": trial.model_url}
    trial.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    claude = trial.program("claude")
    trial.run(claude, "mcp", "add", "--transport", "http", "shop", trial.url, *flags)
    return claude


CODEX = """
model = "stand-in"
model_provider = "local"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}
model_providers.local = {{ name = "local", base_url = "{}/v1", wire_api = "responses" }}
"""


def codex(trial):
    trial.env["MCP_TOKEN"] = trial.token
    trial.run(*set_up_codex(trial), "--bearer-token-env-var", "MCP_TOKEN")
    one_turn_of_codex(trial)


def set_up_codex(trial):
    """Returns the command that adds the server."""
    (trial.home / ".codex").mkdir()
    (trial.home / ".codex" / "config.toml").write_text(CODEX.format(trial.model_url))
    return trial.program("codex"), "mcp", "add", "shop", "--url", trial.url


def one_turn_of_codex(trial):
    """`codex exec` declines every question, so this plays its user interface."""
    program, env = trial.program("codex"), trial.env
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [program, "app-server"], env=env, cwd=trial.home, text=True, **pipes
    ) as app:

        def say(**message):
            print(json.dumps(message), file=app.stdin, flush=True)

        (timer := threading.Timer(trial.SECONDS, app.terminate)).start()
        say(
            id="hello",
            method="initialize",
            params={"clientInfo": {"name": "trial", "version": "1"}},
        )
        for message in map(json.loads, app.stdout):
            trial.output.append(str(message)[:300])
            if message.get("id") == "hello":
                say(method="initialized")
                say(id="thread", method="thread/start", params={})
            elif message.get("method") == "mcpServer/elicitation/request":
                say(id=message["id"], result={"action": "accept", "content": {}})
            elif message.get("id") == "thread":
                turn = {"threadId": message["result"]["thread"]["id"]}
                say(
                    id="turn",
                    method="turn/start",
                    params=turn | {"input": [{"type": "text", "text": "Go."}]},
                )
            elif message.get("method") == "turn/completed":
                break
        timer.cancel()
        app.terminate()


def inspector(trial):
    """It has no model, so ours runs its command line."""
    command = [trial.program("mcp-inspector"), "--cli", trial.url, "--transport", "http"]
    command += ["--header", f"Authorization: Bearer {trial.token}", "--method"]
    step = JOBS[0][0] in trial.run(*command, "tools/list") and trial.model.step("")
    while step:
        pairs = [f"{name}={json.dumps(value)}" for name, value in step[1].items()]
        step = trial.model.step(
            trial.run(*command, "tools/call", "--tool-name", step[0], "--tool-arg", *pairs)
        )
