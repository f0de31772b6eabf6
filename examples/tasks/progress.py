import time

from mcp_wsgi import Context, Server, WSGIApp
from mcp_wsgi.testing import Client

server = Server("importer", "1.0.0")


@server.tool
def import_files(names: list[str], ctx: Context) -> str:
    """Import files, one after another."""
    for done, name in enumerate(names):
        ctx.progress(done, len(names), f"Importing {name}")
        time.sleep(0.1)
    ctx.log("info", "No row was skipped.")
    return f"Imported {len(names)} files."


app = WSGIApp(server)

if __name__ == "__main__":
    client = Client(app)
    result = client.call_tool("import_files", names=["a.csv", "b.csv"])
    print(*client.progress, *client.logs, result.text, sep="\n")
