"""Reads the skills in a folder, once. Nothing is opened later, so no request can name a path."""

import os
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from ...protocol import ConfigurationError, JSONObject
from .frontmatter import frontmatter_of

MANIFEST = "SKILL.md"
_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
_MOST_FILES, _MOST_BYTES = 512, 16 * 1024 * 1024
_LITTER = ("__pycache__", "Thumbs.db", "desktop.ini")


class Found(NamedTuple):
    """One skill. Its `path` and the keys of `files` are as in its URIs, but not escaped."""

    path: str
    frontmatter: JSONObject
    files: dict[str, bytes]


def skills_in(folder: str | os.PathLike[str]) -> list[Found]:
    """The folder may be one skill, or hold any number at any depth."""
    root = Path(folder).resolve()
    start = root.parent if (root / MANIFEST).is_file() else root
    files = {path.relative_to(start).as_posix(): path for path in _files_in(root)}
    paths = [name.removesuffix(f"/{MANIFEST}") for name in files if name.endswith(f"/{MANIFEST}")]
    if not paths:
        raise ConfigurationError(f"There is no {MANIFEST} in {os.fspath(folder)!r} or below it.")
    return [
        _read(path, {k: v for k, v in files.items() if k.startswith(f"{path}/")}) for path in paths
    ]


def _files_in(root: Path) -> list[Path]:
    """Not those that are hidden, such as `.env`, and none that a link leads to from outside."""

    def is_wanted(path: Path) -> bool:
        return not any(
            each.startswith(".") or each in _LITTER for each in path.relative_to(root).parts
        )

    found = []
    for path in filter(is_wanted, sorted(root.rglob("*"))):
        real = Path(os.path.realpath(path))  # Unlike `resolve`, this takes a loop of links.
        leads_outside = not real.is_relative_to(root) or not is_wanted(real)
        if leads_outside or (path.is_symlink() and not os.path.isfile(real)):
            warnings.warn(
                f"{path} is not served: it is a link to no file of a skill.", stacklevel=5
            )
        elif re.search("[\ud800-\udfff]", str(path.relative_to(root.parent))):
            raise ConfigurationError(f"The name of {os.fsencode(path)!r} is not UTF-8. Rename it.")
        elif real.is_file():
            found.append(path)
    return found


def _read(path: str, files: dict[str, Path]) -> Found:
    manifest = f"{path}/{MANIFEST}"
    if (
        len(files) > _MOST_FILES
        or sum(each.stat().st_size for each in files.values()) > _MOST_BYTES
    ):
        raise ConfigurationError(
            f"The skill {path} may have {_MOST_FILES} files, of 16 MiB in all."
        )
    contents = {name: each.read_bytes() for name, each in files.items()}
    for key in (each for each in contents if each.endswith(f"/{MANIFEST}")):
        contents[key] = contents[key].removeprefix(b"\xef\xbb\xbf")  # It must begin with `---`.
    try:
        frontmatter = frontmatter_of(contents[manifest].decode())
    except UnicodeDecodeError:
        raise ConfigurationError(f"{manifest} is not UTF-8. Save it as that.") from None
    except ValueError as error:
        raise ConfigurationError(f"{manifest}: {error}.") from None
    name, description = frontmatter.get("name"), frontmatter.get("description")
    if name != path.rpartition("/")[2] or not _NAME.fullmatch(str(name)):
        raise ConfigurationError(
            f"{manifest}: its name is {name!r}. It must be the name of its folder, made of up to "
            "64 small letters, digits and single hyphens."
        )
    if type(description) is not str or not 0 < len(description.strip()) <= 1024:
        raise ConfigurationError(f"{manifest} needs a description of up to 1,024 characters.")
    return Found(path, frontmatter, contents)
