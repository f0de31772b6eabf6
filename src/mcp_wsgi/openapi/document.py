"""`Document`: an OpenAPI document of any version, read where it lies and never copied whole.

One that was loaded from YAML, or made by a framework, has more than JSON in it: numbers as keys,
dates, tuples, lazy translations. `as_json` mends those in the small parts that we publish.
"""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urlsplit

from ..bridge.selection import shape_of
from ..protocol import ConfigurationError, clip

_WRITES = ("post", "put", "patch", "delete")


class Document:
    """`root` is the document as it was given."""

    def __init__(self, root: Any) -> None:
        is_mapping = isinstance(root, Mapping)
        version = str(root.get("openapi") or root.get("swagger")) if is_mapping else ""
        if not re.match(r"2|3\.[012]|3$", version) or not isinstance(root.get("paths"), Mapping):
            raise ConfigurationError(
                "The document must be a dict of Swagger 2.0, or OpenAPI 3.0 to 3.2. It needs the "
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

    def children_of(self, parent: Mapping[str, Any]) -> dict[str, str]:
        """For a schema with a `discriminator`: the `$ref` of each of its kinds, by that
        kind's name.
        """
        prefix = "#/definitions/" if self.is_swagger else "#/components/schemas/"
        discriminator = parent["discriminator"]
        mapping = discriminator.get("mapping") if isinstance(discriminator, Mapping) else None
        found = {}
        for name, reference in (mapping or {}).items():
            found[key_of(name)] = (
                str(reference) if "#" in str(reference) else f"{prefix}{reference}"
            )
        family = [parent]
        for member in family:
            for name, child in self._extensions.get(id(member), ()):
                if not any(child is each for each in family):
                    family.append(child)
                    if prefix + name not in found.values():
                        found.setdefault(name, prefix + name)
        return found

    @cached_property
    def _extensions(self) -> dict[int, list[tuple[str, Any]]]:
        """By the `id` of a schema: the named schemas that have it in their `allOf`."""
        named = self.target("#/definitions" if self.is_swagger else "#/components/schemas") or {}
        found = defaultdict(list)
        for name, schema in named.items():
            for part in (schema.get("allOf") or ()) if isinstance(schema, Mapping) else ():
                if isinstance(part, Mapping) and "$ref" in part:
                    found[id(self.target(part["$ref"]))].append((str(name), schema))
        return found

    @cached_property
    def paths_with_if_match(self) -> list[str]:
        """Those that have a write which takes that header, each with `{}` for a parameter."""
        found = []
        for key, item in self.root["paths"].items():
            with contextlib.suppress(ConfigurationError):
                item = self.followed(item)
                holders = [item, *(self.followed(item[name]) for name in _WRITES if name in item)]
                listed = [each for holder in holders for each in holder.get("parameters") or ()]
                if any(str(self.followed(e).get("name")).lower() == "if-match" for e in listed):
                    found.append(shape_of(str(key)))
        return found

    def credentials(self) -> set[tuple[str, str]]:
        """Where each API key goes, and its name in lower case."""
        schemes = (self.root.get("components") or {}).get("securitySchemes")
        every = (schemes or self.root.get("securityDefinitions") or {}).values()
        keys = (each for each in map(self.followed, every) if each.get("type") == "apiKey")
        return {(each["in"], each["name"].lower()) for each in keys} | {("query", "access_token")}


def name_in(given: Any) -> str:
    """The name of a parameter or a member.

    YAML reads `on` and `no` as booleans, and forgets how.
    """
    if type(given) is bool:
        words = "on, yes or true" if given else "off, no or false"
        raise ConfigurationError(
            f"it has the name {given}, which YAML has made of {words}. Put that word in quotes."
        )
    return key_of(given)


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
