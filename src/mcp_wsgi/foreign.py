"""Recognises other packages' classes by name, so that none of them has to be imported."""

import sys
from functools import lru_cache
from typing import Any

# The official SDK, in its first and second versions, and fastmcp.
MCP_PACKAGES = ("mcp", "mcp_types", "fastmcp")
PYDANTIC_PACKAGES = ("pydantic", "pydantic_core", "pydantic_extra_types")


def package_of(kind: Any) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def inherits(kind: Any, packages: tuple[str, ...], *names: str) -> bool:
    """Whether this is, or derives from, a class of one of these names in one of these packages."""
    bases = getattr(kind, "__mro__", ())
    return any(base.__name__ in names and package_of(base) in packages for base in bases)


@lru_cache(maxsize=512)
def is_ported(kind: Any) -> bool:
    """Whether a class is the SDK's or fastmcp's. Only then is `porting.py` worth importing."""
    return any(package_of(base) in MCP_PACKAGES for base in getattr(kind, "__mro__", ()))


def is_model(kind: type) -> bool:
    return hasattr(kind, "model_json_schema") and hasattr(kind, "model_validate_json")


def is_pydantic_type(kind: type) -> bool:
    has_hook = hasattr(kind, "__get_pydantic_core_schema__") and "pydantic" in sys.modules
    return (
        has_hook or hasattr(kind, "__pydantic_validator__") or package_of(kind) in PYDANTIC_PACKAGES
    )
