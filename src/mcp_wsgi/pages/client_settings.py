"""What to paste into each client, so that it connects to an endpoint."""

import json
import re
import shlex
from typing import NamedTuple

# In place of a token: the variable of that name, as each client spells it.
FROM_THE_ENVIRONMENT = "$TOKEN"


class Configuration(NamedTuple):
    """`place` says where the text goes."""

    client: str
    place: str
    text: str


def configurations(server_name: str, url: str, token: str | None) -> list[Configuration]:
    """Without a token, a client tries OAuth."""
    # Claude Code and Codex refuse any other character in a name, and Gemini CLI misreads `_`.
    name = "-".join(re.findall(r"[A-Za-z0-9]+", server_name))[:64] or "server"
    claude = f"claude mcp add --transport http {name} {shlex.quote(url)}"
    codex = f"codex mcp add {name} --url {shlex.quote(url)}"
    if token is not None:
        claude += f' --header "Authorization: Bearer {token}"'
        codex = f'export MCP_TOKEN="{token}"\n{codex} --bearer-token-env-var MCP_TOKEN'

    def file(member: str, variable: str, **about: object) -> str:
        if token is not None:
            shown = variable if token == FROM_THE_ENVIRONMENT else token
            about["headers"] = {"Authorization": f"Bearer {shown}"}
        return json.dumps({member: {name: about}}, indent=2)

    source = ""
    if token == FROM_THE_ENVIRONMENT:
        source = " First put a token of the site's in the environment variable TOKEN."
    gemini = file("mcpServers", "$TOKEN", httpUrl=url)
    cursor = file("mcpServers", "${env:TOKEN}", url=url)
    vs_code = file("servers", "${env:TOKEN}", type="http", url=url)
    return [
        Configuration("Claude Code", f"Run this in a terminal.{source}", claude),
        Configuration("Codex", f"Run this in a terminal.{source}", codex),
        Configuration("Gemini CLI", f"Add this to ~/.gemini/settings.json.{source}", gemini),
        Configuration("Cursor", f"Add this to ~/.cursor/mcp.json.{source}", cursor),
        Configuration("VS Code", f"Add this to .vscode/mcp.json.{source}", vs_code),
    ]
