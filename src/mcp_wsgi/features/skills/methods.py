"""`skills/list`, `skills/get` and `resources/directory/read`. Each file is an ordinary resource."""

import hashlib
import mimetypes
import os
from collections import defaultdict
from typing import Any
from urllib.parse import quote, unquote

from ...engine import Call, Engine, Lookup, Method, Settings
from ...protocol import (
    INVALID_PARAMS,
    JSONObject,
    ProtocolError,
    Result,
    Revision,
    clip,
    text_param,
)
from ...registry import Catalogue, Entry, Registration, Registry, check_options, invalid_cursor
from ...signatures import Handler
from ..resources.methods import Resource
from .folder import MANIFEST, Found, skills_in

_EXTENSION = {"io.modelcontextprotocol/skills": {"directoryRead": True}}
_PYTHONS_OWN_TYPES = mimetypes.MimeTypes().types_map[True]


def register(engine: Engine, folder: str | os.PathLike[str], options: Any) -> None:
    check_options("skill", options)
    skills, registry = skills_in(folder), engine.feature(Registry)
    files = {name: data for each in skills for name, data in each.files.items()}  # Skills can nest.
    manifests = {f"{each.path}/{MANIFEST}": each for each in skills}
    for name, data in files.items():
        about = _about(name, data, manifests.get(name))
        own = {"name": about["name"], "description": about.get("description"), "size": len(data)}
        own |= {"mime_type": about["mimeType"], **options}
        kind = _Manifest if name in manifests else _File
        registry.add(Registration(kind, about["uri"], _reader(data), own, engine.settings))
    for name, found in manifests.items():
        registry.add(
            Registration(
                Skill, _uri(name), _reader(b""), {**options, "found": found}, engine.settings
            )
        )


def _uri(path: str) -> str:
    return f"skill://{quote(path)}"


def _content(data: bytes) -> str | bytes:
    """Text is sent as it is, line ends and all, so that its digest holds."""
    try:
        return data if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return data


def _reader(data: bytes) -> Any:
    def read() -> Any:
        return _content(data)

    return read


def _media_type(path: str, data: bytes) -> str:
    """The same on every machine. Many have a table in which `run.ts` is a video."""
    if path.endswith(".md"):
        return "text/markdown"
    guessed = _PYTHONS_OWN_TYPES.get(os.path.splitext(path)[1].lower())
    if type(_content(data)) is not str:
        return guessed or "application/octet-stream"
    if guessed is None or guessed.startswith(("video/", "audio/", "application/octet-stream")):
        return "text/plain"
    return guessed


def _about(path: str, data: bytes, skill: Found | None = None) -> JSONObject:
    about = {
        "uri": _uri(path),
        "name": path.rpartition("/")[2],
        "mimeType": _media_type(path, data),
        "size": len(data),
    }
    return about | ({k: skill.frontmatter[k] for k in ("name", "description")} if skill else {})


class _Manifest(Resource):
    """A `SKILL.md`. It is listed, so that a client that knows nothing of skills can offer it."""

    standard_scope = None

    @classmethod
    def with_prefix(cls, options: Any, function: Any, prefix: str) -> dict[str, Any]:
        return dict(options)  # Its name must be that of its folder.


class _File(_Manifest):
    """Any other file. Only its skill lists it."""

    is_deferred = True


class Skill(Entry):
    """The entry of one skill, and its folders."""

    kind = "skill"
    standard_scope = None

    def __init__(self, uri: str, handler: Handler, options: Any, settings: Settings) -> None:
        super().__init__(uri, handler, options, settings)
        found: Found = options["found"]
        files = [
            {
                "uri": _uri(name),
                "digest": f"sha256:{hashlib.sha256(data).hexdigest()}",
                "size": len(data),
            }
            for name, data in found.files.items()
        ]
        self.described = {"uri": uri, "frontmatter": found.frontmatter, "resources": files}
        # By a folder's URI: what is directly inside it, by URI.
        self.folders: dict[str, JSONObject] = defaultdict(dict)
        for name, data in found.files.items():
            about = _about(name, data, found if _uri(name) == uri else None)
            while name != found.path:
                name, _, _ = name.rpartition("/")
                self.folders[_uri(name)][about["uri"]] = about
                about = {
                    "uri": _uri(name),
                    "name": name.rpartition("/")[2],
                    "mimeType": "inode/directory",
                }

    def describe(self, revision: Revision) -> JSONObject:
        return self.described

    def join(self, engine: Engine) -> None:
        engine.feature(_Skills).catalogue.add(self)

    def run(self, call: Call) -> Result:
        hints = self.settings.cache_hints(call, self.settings.cache_ttl_ms, self.is_restricted)
        if call.method == "skills/get":
            return {"skill": self.described, **hints}
        if call.params.get("cursor"):  # A skill has too few files to need a second page.
            raise invalid_cursor()
        return {"resources": list(self.folders[_spelled(call.name)].values()), **hints}


def _spelled(uri: str) -> str:
    """As we spell it. Clients differ in what they escape."""
    return (
        _uri(
            unquote(uri.removeprefix("skill://"), errors="replace")
            .encode(errors="replace")
            .decode()
        )
        if uri.startswith("skill://")
        else ""
    )


class _Skills:
    """One server's skills."""

    def __init__(self, engine: Engine) -> None:
        self.catalogue: Catalogue[Skill] = Catalogue("skills", "skill", engine.settings)
        methods: dict[str, Method] = {
            "skills/list": self.catalogue.list_page,
            "skills/get": Lookup(self._find_skill, lambda call: _unknown("skill", call)),
            "resources/directory/read": Lookup(self._find_folder, lambda c: _unknown("folder", c)),
        }
        engine.offer({"extensions": _EXTENSION}, methods)

    def _find_skill(self, params: JSONObject) -> tuple[str, JSONObject, list[Skill]]:
        uri = text_param(params, "uri")
        return uri, {}, list(filter(None, [self.catalogue.entries.get(_spelled(uri))]))

    def _find_folder(self, params: JSONObject) -> tuple[str, JSONObject, list[Skill]]:
        uri, skills = text_param(params, "uri"), self.catalogue.entries.values()
        spelled = _spelled(uri)
        return uri, {}, [each for each in skills if spelled in each.folders]


def _unknown(noun: str, call: Call) -> ProtocolError:
    return ProtocolError(INVALID_PARAMS, f"No such {noun}.", {"uri": clip(call.name, 512)})
