from typing import Annotated

from mcp_wsgi import Param, Server

server = Server("notes", "1.0.0")
NOTES = ["Buy tea", "Call the bank"]


@server.tool(read_only=True)
def search(
    text: Annotated[str, "A word to look for."], limit: Annotated[int, Param(minimum=1)] = 10
) -> list[str]:
    """Find notes."""
    return [note for note in NOTES if text in note][:limit]


@server.tool(scopes=["write"], destructive=False)
def add(text: str) -> str:
    """Keep a note."""
    print("Even this cannot corrupt stdio.")
    NOTES.append(text)
    return "Kept."


@server.tool
def tidy() -> None:
    NOTES.sort()
