"""`manage.py mcp`."""
