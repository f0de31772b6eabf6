"""How the test client gives and takes files: through links where there are any, as a user would."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

from ..protocol import FILE_KEY, File, JSONObject

Path = tuple[Any, ...]


def with_files_as(describe: Callable[[Path, File], JSONObject], value: Any, path: Path = ()) -> Any:
    if isinstance(value, File):
        return describe(path, value)
    if isinstance(value, Mapping):
        return {key: with_files_as(describe, inner, (*path, key)) for key, inner in value.items()}
    if type(value) in (list, tuple):
        return [with_files_as(describe, inner, (*path, index)) for index, inner in enumerate(value)]
    return value


def inline(_: Path, file: File) -> JSONObject:
    return {"name": file.name, "base64": base64.b64encode(file.data).decode()}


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
