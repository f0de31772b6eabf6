"""Receiving and returning files, with Django's storage."""

from typing import Annotated

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.text import get_valid_filename

from mcp_wsgi import File, NotFound, Param, Server
from mcp_wsgi.contrib.django import install

if not settings.configured:
    settings.configure(MEDIA_ROOT="uploads")
server = Server("files", "1.0.0")
install(server)


@server.tool(destructive=False)
def keep_receipt(receipt: File) -> str:
    """Keep a receipt, and return the name that it got."""
    return default_storage.save(get_valid_filename(receipt.name), ContentFile(receipt.data))


@server.tool(read_only=True)
def get_receipt(name: Annotated[str, Param(pattern=r"^\w[\w.-]*$")]) -> File:
    """Get a receipt that was kept."""
    if not default_storage.exists(name):
        raise NotFound(f"There is no receipt {name}.")
    with default_storage.open(name) as stored:
        return File(name, stored.read())
