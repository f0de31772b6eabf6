"""Files for the jobs. They are large enough to go through links."""

import io
from random import Random

from mcp_wsgi import File

LOG = File("Füße 1.txt", b"A line.\r\n" * 30_000)


def photo():
    from PIL import Image

    Image.frombytes("RGB", (300, 300), Random(1).randbytes(270_000)).save(
        png := io.BytesIO(), "PNG"
    )
    return File("photo.png", png.getvalue())
