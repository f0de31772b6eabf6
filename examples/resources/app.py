from pathlib import Path

from mcp_wsgi import ProtocolError, Server
from mcp_wsgi.testing import Client

server = Server("shop", "1.0.0")
PRODUCTS = {1: {"name": "Teapot"}}
PAGES = Path(__file__).parent


@server.resource("shop://about", mime_type="text/markdown", cache_ttl=3600)
def about():
    """Who we are."""
    return "# The shop"


@server.resource("shop://products/{id}")
def product(id: int):
    """One product."""
    return PRODUCTS.get(id)


@server.resource("shop://pages/{+path}.md")
def page(path: str):
    """A page of the manual."""
    file = PAGES / f"{path}.md"
    return file.read_text("utf-8") if file.is_file() else None


if __name__ == "__main__":
    for rest in "about", "products/1", "products/2", "pages/README.md", "pages/%2e%2e/README.md":
        try:
            print(Client(server).read_resource(f"shop://{rest}")["text"].splitlines()[0])
        except ProtocolError as error:
            print(error)
