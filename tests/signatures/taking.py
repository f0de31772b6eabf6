from mcp_wsgi import Server
from mcp_wsgi.testing import Client


class Taking:
    """A tool with one parameter, `value`."""

    def __init__(self, hint, *default, **options):
        def take(value):
            self.received = value

        take.__annotations__, take.__defaults__ = {"value": hint}, default
        server = Server("test", "1", **options)
        server.tool(take)
        self.client = Client(server)
        self.schema = self.client.list_tools()[0]["inputSchema"]["properties"]["value"]

    def __call__(self, value):
        """What the handler received, or the text of the tool error."""
        result = self.client.request("tools/call", {"name": "take", "arguments": {"value": value}})
        return result["content"][0]["text"] if result["isError"] else self.received
