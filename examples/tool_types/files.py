"""Receiving and returning files, with Django's storage."""

import base64
import binascii
import mimetypes
from typing import Annotated

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.text import get_valid_filename

from mcp_wsgi import EmbeddedResource, NotFound, Param, Server, ToolError
from mcp_wsgi.contrib.django import install

if not settings.configured:
    settings.configure(MEDIA_ROOT="uploads")
server = Server("files", "1.0.0")
install(server)

FileName = Annotated[str, Param(pattern=r"^\w[\w .-]*$", max_length=100)]
Base64 = Annotated[str, Param(description="The file's bytes, in base64.", max_length=700_000)]


@server.tool(scopes=["files"], destructive=False)
def upload(name: FileName, content: Base64) -> str:
    """Keep a small file, and return the name that it got."""
    try:
        data = base64.b64decode(content, validate=True)
    except binascii.Error:
        raise ToolError("content must be base64.") from None
    return default_storage.save(get_valid_filename(name), ContentFile(data))


@server.tool(read_only=True)
def download(name: FileName) -> EmbeddedResource:
    """Get a file that was uploaded."""
    if not default_storage.exists(name):
        raise NotFound(f"There is no file {name}.")
    with default_storage.open(name) as file:
        return EmbeddedResource(f"files://{name}", file.read(), mimetypes.guess_type(name)[0])
