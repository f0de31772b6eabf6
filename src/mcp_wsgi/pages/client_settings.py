"""What to paste into each client, so that it connects to an endpoint."""

import json
import re
import shlex
from typing import NamedTuple


class Configuration(NamedTuple):
    """`place` says where the text goes."""

    client: str
    place: str
    text: str


def configurations(server_name: str, url: str, token: str | None) -> list[Configuration]:
    """`token` may be `$TOKEN`, for the shell to fill in. Without one, a client tries OAuth."""
    # Claude Code and Codex refuse any other character in a name.
    name = "-".join(re.findall(r"[A-Za-z0-9_]+", server_name))[:64] or "server"
    claude = f"claude mcp add --transport http {name} {shlex.quote(url)}"
    codex = f"codex mcp add {name} --url {shlex.quote(url)}"
    headers = {} if token is None else {"headers": {"Authorization": f"Bearer {token}"}}
    if token is not None:
        claude += f' --header "Authorization: Bearer {token}"'
        codex = f'export MCP_TOKEN="{token}"\n{codex} --bearer-token-env-var MCP_TOKEN'

    def file(member: str, **about: str) -> str:
        return json.dumps({member: {name: about | headers}}, indent=2)

    return [
        Configuration("Claude Code", "Run this in a terminal.", claude),
        Configuration("Codex", "Run this in a terminal.", codex),
        Configuration(
            "Gemini CLI", "Add this to ~/.gemini/settings.json.", file("mcpServers", httpUrl=url)
        ),
        Configuration("Cursor", "Add this to ~/.cursor/mcp.json.", file("mcpServers", url=url)),
        Configuration(
            "VS Code", "Add this to .vscode/mcp.json.", file("servers", type="http", url=url)
        ),
    ]
