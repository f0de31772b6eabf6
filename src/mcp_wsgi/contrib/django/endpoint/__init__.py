"""The views: the MCP endpoint itself, and the pages that a site's users open in a browser."""
