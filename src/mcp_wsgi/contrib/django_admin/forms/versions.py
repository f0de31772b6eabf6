"""Keeps a save from overwriting somebody else's.

A form sends back every field, as the page had it. Whatever another user has changed since the page
was made would be changed back. So the columns that the page shows are read from the database once
it has been made. Around the POST those rows are locked and read again, and must be the same.

They are read raw, and not from the form's instances, which an admin may alter as it loads them.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.db import router, transaction
from django.db.models import ManyToManyField
from django.utils.crypto import salted_hmac

from .... import ToolError
from .filling import is_stored
from .sheets import OF_THE_FORMSET, FormPage, Sheet

HAS_CHANGED = (
    "Somebody else has changed this record meanwhile, so nothing was saved. Get it again, and then "
    "repeat your change if it is still right."
)


@dataclass
class _Rows:
    """Some rows of one model, and those of their fields that a form has."""

    model: Any
    # The field by which they are found: the primary key, or the key of the row that they extend.
    key: str
    columns: list[str]
    many_to_many: list[Any] = field(default_factory=list)
    keys: list[Any] = field(default_factory=list)

    @property
    def database(self) -> str:
        return router.db_for_write(self.model)

    def read(self, is_locked: bool) -> dict[Any, Any]:
        """By `(key, field)`."""
        rows = self.model._base_manager.using(self.database).filter(
            **{f"{self.key}__in": self.keys}
        )
        rows = rows.order_by("pk")  # Two writers then take their locks in one order.
        found: dict[Any, Any] = {}
        own = rows.select_for_update() if is_locked else rows
        for key, *values in own.values_list("pk", *self.columns):
            found[key, "pk"] = key
            found |= {
                (key, column): value for column, value in zip(self.columns, values, strict=True)
            }
        for relation in self.many_to_many:
            if is_locked and isinstance(relation, ManyToManyField):
                self._lock_links(relation)
            for key, other in rows.values_list("pk", relation.name):
                found.setdefault((key, relation.name), []).append(str(other))
                found[key, relation.name].sort()
        return found

    def _lock_links(self, relation: Any) -> None:
        links = relation.remote_field.through._base_manager.using(self.database)
        own = links.filter(**{f"{relation.m2m_field_name()}__in": self.keys})
        list(own.order_by("pk").select_for_update().values_list("pk"))


class Version:
    """What the database holds for the rows of one page, just after that was made."""

    def __init__(self, page: FormPage) -> None:
        self._rows: dict[Any, _Rows] = {}
        sheets = [sheet for sheet in page.sheets() if is_stored(sheet)]
        for sheet in sheets:
            self._add(sheet)
        self._held = self._read(is_locked=False)
        # If not, the admin has altered an instance, or somebody has saved while the page was made.
        self.is_as_shown = all(map(self._is_as_shown, sheets))

    def __str__(self) -> str:
        return salted_hmac(
            "mcp_wsgi admin version", _as_text(self._held), algorithm="sha256"
        ).hexdigest()[:16]

    def _add(self, sheet: Sheet) -> None:
        meta, names = sheet.model._meta, sheet.form.fields.keys()
        columns = [each.attname for each in meta.concrete_fields if each.name in names]
        many = [each for each in meta.many_to_many if each.name in names]
        rows = self._rows.setdefault(_group_of(sheet), _Rows(sheet.model, "pk", columns, many))
        rows.keys.append(_key_of(sheet))
        # A form may show fields of another table, as django-parler's shows a translation.
        others = names - {each.name for each in meta.get_fields()} - set(OF_THE_FORMSET)
        for relation in meta.related_objects if others else ():
            model = relation.related_model
            theirs = [each.attname for each in model._meta.concrete_fields if each.name in others]
            if theirs and not relation.many_to_many:
                beside = _Rows(model, f"{relation.field.name}__pk", theirs)
                self._rows.setdefault(relation, beside).keys.append(_key_of(sheet))

    def _read(self, is_locked: bool) -> dict[Any, dict[Any, Any]]:
        return {group: rows.read(is_locked) for group, rows in self._rows.items()}

    def _is_as_shown(self, sheet: Sheet) -> bool:
        rows, held, key = self._rows[_group_of(sheet)], self._held[_group_of(sheet)], _key_of(sheet)
        if (key, "pk") not in held:
            return False
        for relation in rows.many_to_many:
            shown = sheet.form.initial.get(relation.name) or [None]
            if sorted(str(getattr(each, "pk", each)) for each in shown) != held[key, relation.name]:
                return False
        is_whole = all(each.key == "pk" for each in self._rows.values())
        return is_whole and all(
            _is_equal(getattr(sheet.instance, column), held[key, column]) for column in rows.columns
        )

    @contextmanager
    def held(self) -> Iterator[None]:
        """Encloses the view that saves."""
        with ExitStack() as stack:
            for database in sorted({rows.database for rows in self._rows.values()}):
                stack.enter_context(transaction.atomic(database))
            if _as_text(self._read(is_locked=True)) != _as_text(self._held):
                raise ToolError(HAS_CHANGED)
            yield


def _group_of(sheet: Sheet) -> Any:
    return sheet.model, tuple(sheet.form.fields)


def _key_of(sheet: Sheet) -> Any:
    return getattr(sheet.instance, sheet.model._meta.pk.attname)


def _as_text(held: dict[Any, dict[Any, Any]]) -> str:
    """Unlike the values themselves, this is equal for two NaNs."""
    return repr([[(str(key), value) for key, value in each.items()] for each in held.values()])


def _is_equal(shown: Any, stored: Any) -> bool:
    return bool(shown == stored) or (not shown and not stored)
