"""How the test client gives and takes files: through links where there are any, as a user would."""

import base64
from collections.abc import Callable
from typing import TypeVar

from ..jsonschema import Path
from ..protocol import FILE_KEY, UPLOADS_KEY, File, JSONObject, with_files_as

R = TypeVar("R", bound=JSONObject)

_MOST_BYTES_INLINE = 64 * 1024


def call_with_files(
    call: Callable[[JSONObject], R],
    arguments: JSONObject,
    upload: Callable[[str, bytes], object] | None,
) -> R:
    """Calls once more if it has had to upload. Without `upload`, every file is sent inline."""
    large: dict[Path, File] = {}
    links: dict[Path, str] = {}
    room = _MOST_BYTES_INLINE

    def describe(path: Path, file: File) -> JSONObject:
        nonlocal room
        if path in links:
            return {"upload": links[path]}
        room -= len(file.data)
        if room >= 0 or upload is None:
            return {"name": file.name, "base64": base64.b64encode(file.data).decode()}
        large[path] = file
        return {"name": file.name}

    result = call(with_files_as(describe, arguments))
    wanted = result.get("_meta", {}).get(UPLOADS_KEY, ())
    if upload is None or not large or len(wanted) != len(large):
        return result
    for each, (path, file) in zip(wanted, large.items(), strict=True):
        upload(each["link"], file.data)
        links[path] = each["link"]
    room = _MOST_BYTES_INLINE
    return call(with_files_as(describe, arguments))


def files_in(content: list[JSONObject], download: Callable[[str], bytes]) -> list[File]:
    """The blocks of one file follow each other, and the first of them is its sentence."""
    found: list[tuple[JSONObject, list[JSONObject]]] = []
    for block in content:
        about = block.get("_meta", {}).get(FILE_KEY)
        if about is not None and block.get("text", "").startswith("The file “"):
            found.append((about, []))
        elif about is not None:
            found[-1][1].append(block)
    return [
        File(about["name"], _bytes_of(about, blocks, download), about["mimeType"])
        for about, blocks in found
    ]


def _bytes_of(
    about: JSONObject, blocks: list[JSONObject], download: Callable[[str], bytes]
) -> bytes:
    for block in blocks:
        resource = block.get("resource", {})
        if "text" in resource:
            return str(resource["text"]).encode()
        if "blob" in resource or "data" in block:
            return base64.b64decode(resource.get("blob", block.get("data")))
    assert "link" in about, f"{about['name']} did not come with the result, and has no link."
    return download(about["link"])
