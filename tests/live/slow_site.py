"""A write that takes as long as it is told to. Its doses are the lines of a file."""

import time
from pathlib import Path

from mcp_wsgi import Identity, Server, WSGIApp

server = Server("clinic", "1")


@server.tool(deduplicate=True)
def give(seconds: float) -> str:
    with Path("doses").open("a") as doses:
        doses.write("dose\n")
    time.sleep(seconds)
    return "Given."


app = WSGIApp(server, authenticator=Identity)
