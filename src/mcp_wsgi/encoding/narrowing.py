"""Holds a returned value to its declared type, before it is encoded.

The encoder goes by what a value *is*. A tool that is declared `-> PublicUser` may return a `User`
that also has a password hash, and the encoder would send that too. So a return annotation yields a
*narrower*: a function that replaces each record with a dict of its declared fields, at any depth.
An annotation with no record and no `dict` in it needs none.

What does not fit is passed on as it is, for `Returns` to catch. Only a record where a `dict` is
declared is refused here: as JSON it would fit, with every field that it has.
"""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from ..foreign import inherits
from ..jsonschema import REFERENCE, Validator
from ..protocol import JSONObject, WrongShape
from .converters import may_be_a_collection
from .encoder import Encoder

Narrow = Callable[[Any], Any]


class Declared(Protocol):
    """What an annotation says of a returned value. `signatures` makes these."""

    @property
    def schema(self) -> JSONObject: ...
    @property
    def narrow(self) -> Narrow | None: ...
    @property
    def declared(self) -> type | None: ...


def for_record(kind: type, fields: Mapping[str, tuple[str, Declared]], encoder: Encoder) -> Narrow:
    """`fields` has each field's key in JSON and its shape, by its name in Python."""
    is_typed_dict = issubclass(kind, dict)
    is_flat = all(key == name and not shape.narrow for name, (key, shape) in fields.items())

    def narrow(value: Any) -> Any:
        if type(value) is kind and is_flat:
            return value
        if (
            not is_typed_dict
            and isinstance(value, kind)
            and not encoder.registered_for(type(value))
        ):
            members = {name: getattr(value, name) for name in fields}
        elif type(members := encoder.unwrapped(value)) is not dict:
            return members
        narrowed = {}
        for name, member in members.items():
            key, shape = fields.get(name, (name, None))
            narrowed[key] = shape.narrow(member) if shape and shape.narrow else member
        return narrowed

    vars(narrow)["leaves_alone"] = kind if is_flat else None  # So a list can skip the calls.
    return narrow


def for_array(places: Sequence[Declared], encoder: Encoder) -> Narrow:
    """One shape stands for every item, and several for the places of a tuple."""
    narrowers = [place.narrow for place in places]
    as_it_is = getattr(narrowers[0], "leaves_alone", None) if len(narrowers) == 1 else None

    def narrow(value: Any) -> Any:
        if type(value) is not list:
            # The annotation vouches for what the encoder would not dare to guess.
            is_row = hasattr(value, "_asdict") or inherits(type(value), ("sqlite3",), "Row")
            is_vouched = may_be_a_collection(type(value)) and not encoder.knows(type(value))
            value = list(value) if is_row or is_vouched else encoder.unwrapped(value)
        if type(value) is not list or not any(narrowers):
            return value
        if as_it_is is not None and set(map(type, value)) == {as_it_is}:
            return value
        each = narrowers * len(value) if len(narrowers) == 1 else narrowers
        if len(each) != len(value):
            return value
        return [one(item) if one else item for one, item in zip(each, value, strict=True)]

    return narrow


def for_mapping(values: Declared, encoder: Encoder) -> Narrow:
    narrow_value = values.narrow

    def narrow(value: Any) -> Any:
        if type(value) is not dict:
            if encoder.is_record(type(value)):
                raise _undeclared(value)
            value = encoder.unwrapped(value)
        if narrow_value is None or type(value) is not dict:
            return value
        return {key: narrow_value(inner) for key, inner in value.items()}

    vars(narrow)["is_for_a_mapping"] = True
    vars(narrow)["leaves_alone"] = dict if narrow_value is None else None
    return narrow


def leaves_dicts_alone(narrow: Narrow | None) -> bool:
    return narrow is None or getattr(narrow, "leaves_alone", None) is dict


def _undeclared(record: Any) -> WrongShape:
    name = type(record).__qualname__
    return WrongShape(
        f"The result has a {name} where its return annotation says dict, so all its fields would "
        f"be sent. Declare the type that may be sent, or make a dict of the fields that you want."
    )


def for_union(branches: Sequence[Declared], encoder: Encoder) -> Narrow | None:
    """A record goes by its nearest declared class. A container takes the first branch that fits."""
    if not any(branch.narrow for branch in branches):
        return None
    by_class = {branch.declared: branch.narrow for branch in branches if branch.declared}
    validators: list[Validator] = []  # Made late, when any recursive type is complete.

    def narrow(value: Any) -> Any:
        for base in type(value).__mro__:
            if (narrow_record := by_class.get(base)) is not None:
                return narrow_record(value)
        if encoder.is_opaque(type(value)):
            return value
        validators[:] = validators or [Validator(branch.schema) for branch in branches]
        pairs = list(zip(branches, validators, strict=True))
        # A branch that is a `dict` would take a record with all its fields, so it is left out.
        record = None
        if encoder.is_record(type(value)) and any(map(_is_a_mapping, branches)):
            record = value
            pairs = [pair for pair in pairs if not _is_a_mapping(pair[0])]
        value = encoder.unwrapped(value)  # A generator can be read only once.
        candidates = []
        for branch, validator in pairs:
            if branch.narrow and not _is_open(branch) and validator.root.admits(type(value)):
                candidates.append((validator, branch.narrow(value)))
        if len(candidates) > 1 or (candidates and type(value) is dict):
            # A dict that some branch takes whole, such as `dict[str, Any]`, is not a record.
            open_ones = [(validator, value) for branch, validator in pairs if _is_open(branch)]
            for validator, candidate in [*open_ones, *candidates]:
                with contextlib.suppress(TypeError):  # It has kept a field with no JSON form.
                    if validator.accepts(plain := encoder.plain(candidate)):
                        return plain
        if record is not None:
            raise _undeclared(record)
        return candidates[0][1] if candidates else value

    return narrow


def _is_a_mapping(branch: Declared) -> bool:
    return hasattr(branch.narrow, "is_for_a_mapping")


def _is_open(branch: Declared) -> bool:
    return branch.narrow is None or (_is_a_mapping(branch) and leaves_dicts_alone(branch.narrow))


def pruned(plain: Any, schema: Any) -> Any:
    """JSON less the keys that a pydantic model's schema does not declare."""
    if type(schema) is not dict or type(plain) not in (dict, list):
        return plain
    if REFERENCE in schema:
        return pruned(plain, schema[REFERENCE].schema)
    for branch in schema.get("anyOf") or schema.get("oneOf") or ():
        if Validator(branch).accepts(plain):
            return pruned(plain, branch)
    if type(plain) is list:
        return [pruned(item, schema.get("items")) for item in plain]
    known, others = schema.get("properties"), schema.get("additionalProperties")
    return {
        key: pruned(item, (known or {}).get(key, others))
        for key, item in plain.items()
        if known is None or others or key in known
    }
