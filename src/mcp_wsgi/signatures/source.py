"""What shows only in a function's source, and is read from there with `ast`.

That is what a wrapper puts into its `**kwargs`, and what a module imports for type checkers alone.
Where the source is not on disk, it says nothing.
"""

import ast
import contextlib
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any

from .hints import underlying


def keys_added(wrapper: Any, kwargs: str, names: dict[str, Any]) -> set[str]:
    """The keys that it puts into its parameter named `kwargs`, given the `names` that it sees."""
    return set(_Additions(kwargs, names).keys(_syntax(wrapper.__code__)))


class _Additions:
    """Finds what one wrapper adds to `kwargs`. `names` are those that its decorator has set."""

    def __init__(self, kwargs: str, names: dict[str, Any]) -> None:
        self._kwargs, self._names = kwargs, names

    def keys(self, tree: ast.AST) -> Iterator[str]:
        nodes = list(ast.walk(tree))
        calls = [each for each in nodes if isinstance(each, ast.Call)]
        # A dict that is handed to something whole, as to a logger, is not passed on.
        whole = {id(e) for c in calls for e in [*c.args, *(k.value for k in c.keywords if k.arg)]}
        for node in (each for each in nodes if id(each) not in whole or type(each) is ast.Call):
            yield from (key for key in self._added_by(node) if isinstance(key, str))

    def _added_by(self, node: ast.AST) -> Iterator[Any]:
        is_kwargs = self._is_kwargs
        match node:
            case ast.Call(ast.Attribute(holder, "setdefault"), [key, *_]) if is_kwargs(holder):
                yield self._value(key)
            case ast.Assign([ast.Subscript(holder, key)], value) if is_kwargs(holder):
                # `kwargs["q"] = kwargs["q"].strip()` only tidies what the caller has sent.
                has_fallback = isinstance(value, ast.IfExp | ast.BoolOp)
                name = re.escape(ast.unparse(key))
                its_own = rf"{self._kwargs}(\[{name}\]|\.get\({name}(, '')?\))"
                if has_fallback or not re.search(its_own, ast.unparse(value)):
                    yield self._value(key)
            case ast.For(_, ast.Call(ast.Attribute(source, "items")) | source, body):
                sets = rf"\b{self._kwargs}(\.setdefault\(|\[\w+\] =)"
                if any(re.search(sets, ast.unparse(each)) for each in body):
                    yield from self._keys_in(source)
            case ast.Call(called, given, keywords):
                is_update = isinstance(called, ast.Attribute) and is_kwargs(called.value)
                is_copy = ast.unparse(called) == "dict" and any(map(is_kwargs, given))
                passes_on = any(each.arg is None and is_kwargs(each.value) for each in keywords)
                if is_update or is_copy or (passes_on and ast.unparse(called) == "dict"):
                    yield from (key for each in given for key in self._keys_in(each))
                if is_update or is_copy or passes_on:
                    yield from self._keys_in(ast.Call(ast.Name("dict"), [], keywords))
            case ast.Dict(keys, values) if any(
                k is None and is_kwargs(v) for k, v in zip(keys, values, strict=True)
            ):
                yield from self._keys_in(node)
            case ast.BinOp(one, ast.BitOr(), other) | ast.AugAssign(one, ast.BitOr(), other):
                if is_kwargs(one) or is_kwargs(other):
                    yield from (*self._keys_in(one), *self._keys_in(other))

    def _is_kwargs(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == self._kwargs

    def _keys_in(self, node: ast.AST) -> Iterator[Any]:
        """Those of a dict, as far as they can be known now."""
        match node:
            case ast.Dict(keys, values):
                for key, value in zip(keys, values, strict=True):
                    yield from self._keys_in(value) if key is None else [self._value(key)]
            case ast.Call(ast.Name("dict"), _, keywords):
                for each in keywords:
                    yield from self._keys_in(each.value) if each.arg is None else [each.arg]
            case _ if not self._is_kwargs(node) and isinstance(found := self._value(node), dict):
                yield from found

    def _value(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._names.get(name)
            case ast.Attribute(ast.Name("self"), name):
                return getattr(self._names["self"], name, None)
        return None


def names_for_type_checkers(function: Any) -> dict[str, Any]:
    """What the function's module imports under `if TYPE_CHECKING:`, imported now."""
    module, names = inspect.getmodule(underlying(function)), {}
    blocks = [each for each in ast.walk(_syntax(module)) if isinstance(each, ast.If)]
    for node in (n for b in blocks if "TYPE_CHECKING" in ast.unparse(b.test) for n in b.body):
        for alias in getattr(node, "names", ()):
            with contextlib.suppress(ImportError, AttributeError):  # It may exist only as a stub.
                names[alias.asname or alias.name.partition(".")[0]] = _imported(node, alias, module)
    return names


def _imported(node: Any, alias: ast.alias, module: Any) -> Any:
    if isinstance(node, ast.Import):
        whole = importlib.import_module(alias.name)
        return whole if alias.asname else sys.modules[alias.name.partition(".")[0]]
    source = importlib.import_module("." * node.level + (node.module or ""), module.__package__)
    if not hasattr(source, alias.name):
        importlib.import_module(f"{source.__name__}.{alias.name}")
    return getattr(source, alias.name)


def _syntax(code_or_module: Any) -> ast.AST:
    try:
        source = inspect.getsource(code_or_module)
        return ast.parse(f"if True:\n{source}" if source[:1].isspace() else source)
    except (OSError, TypeError, SyntaxError):
        return ast.Module([], [])
