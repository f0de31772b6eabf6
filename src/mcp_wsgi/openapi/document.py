"""`Document`: an OpenAPI document of any version, read where it lies and never copied whole.

One that was loaded from YAML, or made by a framework, has more than JSON in it: numbers as keys,
dates, tuples, lazy translations. `as_json` mends those in the small parts that we publish.
"""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from ..protocol import ConfigurationError, clip


class Document:
    """`root` is the document as it was given."""

    def __init__(self, root: Any) -> None:
        is_mapping = isinstance(root, Mapping)
        version = str(root.get("openapi") or root.get("swagger")) if is_mapping else ""
        if not re.match(r"2|3\.[012]|3$", version) or not isinstance(root.get("paths"), Mapping):
            raise ConfigurationError(
                "The document must be a dict of Swagger 2.0, OpenAPI 3.0 or 3.1. It needs the "
                'members "paths", and "openapi" or "swagger".'
            )
        self.root: Mapping[str, Any] = root
        self.is_swagger = version.startswith("2")

    @classmethod
    def empty(cls) -> "Document":
        """For a schema that stands alone."""
        return cls({"openapi": "3.0", "paths": {}})

    def target(self, reference: Any) -> Any:
        """What a `$ref` points to, or `None`. Nothing is fetched."""
        if not isinstance(reference, str) or not reference.startswith("#/"):
            return None
        found: Any = self.root
        for step in unquote(reference[2:]).split("/"):
            key = step.replace("~1", "/").replace("~0", "~")
            if isinstance(found, Mapping):
                found = found.get(key, found.get(int(key)) if key.isdecimal() else None)
            elif isinstance(found, list | tuple) and key.isdecimal() and int(key) < len(found):
                found = found[int(key)]
            else:
                return None
        return found

    def followed(self, part: Any) -> Mapping[str, Any]:
        """A parameter, a body or a path, which may be given by reference and must be known."""
        for _ in range(20):
            if not isinstance(part, Mapping):
                raise ConfigurationError(f"expected an object, and found {clip(repr(part))}.")
            if "$ref" not in part:
                return part
            if (target := self.target(part["$ref"])) is None:
                raise ConfigurationError(
                    f"its $ref {part['$ref']!r} leads nowhere in the document."
                )
            part = target
        raise ConfigurationError("one of its $refs leads back to itself.")

    def base_path(self, *holders: Mapping[str, Any]) -> str:
        """What stands before a key of `paths`. An operation may have servers of its own."""
        base = str(self.root.get("basePath") or "")
        servers = next(filter(None, (each.get("servers") for each in (*holders, self.root))), None)
        if servers:
            variables = servers[0].get("variables") or {}
            url = re.sub(
                r"\{([^{}]*)\}",
                lambda found: str(variables.get(found[1], {}).get("default", "")),
                str(servers[0].get("url", "")),
            )
            base = unquote(urlsplit(url).path)
        return "".join(f"/{step}" for step in base.split("/") if step not in ("", "."))

    def credentials(self) -> set[tuple[str, str]]:
        """Where each API key goes, and its name in lower case."""
        schemes = (self.root.get("components") or {}).get("securitySchemes")
        every = (schemes or self.root.get("securityDefinitions") or {}).values()
        keys = (each for each in map(self.followed, every) if each.get("type") == "apiKey")
        return {(each["in"], each["name"].lower()) for each in keys} | {("query", "access_token")}


def as_json(value: Any) -> Any:
    """Raises `ValueError` for an infinity or a NaN."""
    if type(value) in (str, int, bool) or value is None:
        return value
    if isinstance(value, Mapping):
        return {key_of(key): as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(as_json, value))
    return json.loads(json.dumps(value, default=_spelled, allow_nan=False))


def key_of(key: Any) -> str:
    plain = as_json(key)
    return plain if type(plain) is str else json.dumps(plain)


def _spelled(value: Any) -> Any:
    if hasattr(value, "as_integer_ratio"):  # A `Decimal`.
        return float(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
