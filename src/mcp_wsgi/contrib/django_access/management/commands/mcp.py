"""`manage.py mcp`, for a site that has installed only this app."""

from ....django.management.commands.mcp import Command

__all__ = ["Command"]
