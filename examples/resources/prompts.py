from typing import Literal

from mcp_wsgi import Message, Server
from mcp_wsgi.testing import Client

server = Server("support", "1.0.0")
CUSTOMERS = ["Ada", "Alan", "Grace"]


def customers(typed: str) -> list[str]:
    return [name for name in CUSTOMERS if name.startswith(typed)]


@server.prompt(complete={"customer": customers})
def apology(customer: str, tone: Literal["formal", "friendly"] = "formal") -> list[str | Message]:
    """Draft an apology for a late order."""
    return [f"Write a {tone} apology to {customer}.", Message("assistant", f"Dear {customer},")]


if __name__ == "__main__":
    client = Client(server)
    for message in client.get_prompt("apology", customer="Ada"):
        print(f"{message['role']}: {message['content']['text']}")
    print(client.complete("apology", "customer", "A"), client.complete("apology", "tone", "fr"))
