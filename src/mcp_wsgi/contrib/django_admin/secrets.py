"""`Secrets`: which fields are never shown, and taking their values out of other text.

A secret also turns up outside its field. A token's `str()` is its key, so that stands in a list's
column, in a success message, and in the preview of deleting the token's user. So each row that is
loaded during a call adds its secret values here, and all text passes through `scrubbed` on its way
out.
"""

import contextlib
import html
import json
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from django import forms
from django.apps import apps
from django.conf import settings
from django.contrib.admin.utils import get_fields_from_path
from django.db import models
from django.db.models.signals import post_init

from ... import ConfigurationError
from ...bridge.credentials import MARK, names_a_credential
from .rules import Rules, holds_credentials, label_of, model_named

# Taking a shorter value out of other text would only garble that.
_SHORTEST_TO_LOOK_FOR = 4
_TEXTS = (
    models.CharField,
    models.TextField,
    models.UUIDField,
    models.BinaryField,
    models.JSONField,
)
_KEYS_OF_CREDENTIALS = ("key", "code", "digest", "session_data")

_of_this_call: "ContextVar[Secrets | None]" = ContextVar("secrets", default=None)


def is_for_a_password(widget: Any) -> bool:
    kind = widget if isinstance(widget, type) else type(widget)
    return issubclass(kind, forms.PasswordInput) or "PasswordHash" in kind.__name__


class SecretFields:
    """One call of `include_admin`'s rule."""

    def __init__(self, rules: Rules, options: Mapping[str, Any]) -> None:
        self._rules = rules
        self._hidden = {name.lower() for name in options["hidden_fields"]}
        self._shown = {name.lower() for name in options["shown_fields"]}
        self._by_model: dict[Any, list[Any]] = {}
        self._is_watching = False

    def check(self) -> None:
        for name in self._hidden | self._shown:
            label, _, field = name.rpartition(".")
            if label.count(".") != 1:
                raise ConfigurationError(f'A field is named as "app.model.field", not {name!r}.')
            model = model_named(label, "A field's name")
            # A mistyped name would leave the real field in view.
            if name in self._hidden and field not in map(str.lower, self._names_in(model)):
                raise ConfigurationError(f"hidden_fields names {name!r}, which {label} lacks.")

    def _names_in(self, model: Any) -> list[str]:
        names = [*dir(model), *(field.name for field in model._meta.get_fields())]
        if self._rules.site.is_registered(model):
            admin = self._rules.site.get_model_admin(model)
            names += [*dir(admin), *admin.form.declared_fields]
        return names

    def told_of(self, model: Any, name: str) -> bool | None:
        """What the author has said of this name, of this model or of one that it extends."""
        names = {
            f"{label_of(each)}.{name.lower()}" for each in model.__mro__ if hasattr(each, "_meta")
        }
        if names & self._hidden:
            return True
        return False if names & self._shown else None

    def of(self, model: Any, request: Any) -> list[Any]:
        """A model's own fields that are secret."""
        if model not in self._by_model:
            passwords = self._with_a_password_widget(model, request)
            fields = model._meta.concrete_fields
            self._by_model[model] = [f for f in fields if self._is_secret(model, f, passwords)]
        return self._by_model[model]

    def watch(self, request: Any) -> None:
        """The receivers stay connected. Outside a call they cost a look at `_of_this_call`."""
        for model in () if self._is_watching else apps.get_models():
            if self.of(model, request):
                post_init.connect(_note_a_loaded_row, model)
        self._is_watching = True

    def _is_secret(self, model: Any, field: Any, passwords: set[str]) -> bool:
        told = self.told_of(model, field.name)
        if told is not None:
            return told
        if field.is_relation:  # It holds the other row's key, which may be a token.
            target = field.target_field
            return self._is_secret(target.model, target, set())
        if field.name in passwords:
            return True
        is_a_key = holds_credentials(model) and field.name in _KEYS_OF_CREDENTIALS
        return isinstance(field, _TEXTS) and (is_a_key or names_a_credential(field.name))

    def _with_a_password_widget(self, model: Any, request: Any) -> set[str]:
        if not self._rules.site.is_registered(model):
            return set()
        admin = self._rules.site.get_model_admin(model)
        fields = dict(admin.form.base_fields)
        with contextlib.suppress(Exception):  # A site's own `get_form` may need a row.
            fields |= admin.get_form(request).base_fields
        return {name for name, field in fields.items() if is_for_a_password(field.widget)}


def _note_a_loaded_row(instance: Any, **_: Any) -> None:
    secrets = _of_this_call.get()
    if secrets is not None and secrets.request is not None:
        secrets.note(instance, depth=0)


def _is_a_users_password(field: Any) -> bool:
    """Nearly every model points to users, and no `str()` shows their hash."""
    return field.name == "password" and issubclass(
        apps.get_model(settings.AUTH_USER_MODEL), field.model
    )


class Secrets:
    """The secret values of the rows that one call has touched."""

    def __init__(self, fields: SecretFields) -> None:
        self._secret_fields = fields
        self._values: set[str] = set()
        # The latest request. The admin makes a form only for one.
        self.request: Any = None

    @contextlib.contextmanager
    def noting_loaded_rows(self) -> Iterator[None]:
        token = _of_this_call.set(self)
        try:
            yield
        finally:
            _of_this_call.reset(token)

    def begin(self, request: Any) -> None:
        """Called before each view."""
        self.request = request
        self._secret_fields.watch(request)

    def may_be_in_the_text_of(self, model: Any) -> bool:
        """Whether a row's `str()` could show one of its own, or of a row that it points to."""
        related = [each.related_model for each in model._meta.concrete_fields if each.is_relation]
        fields = [field for each in [model, *related] for field in self.fields_of(each)]
        return not all(map(_is_a_users_password, fields))

    def fields_of(self, model: Any) -> list[Any]:
        return self._secret_fields.of(model, self.request)

    def hides(self, model: Any, name: str, widget: Any = None) -> bool:
        """`name` is that of a field, a column or a lookup, such as `user__password__startswith`."""
        told = self._secret_fields.told_of(model, name)
        if told is not None:
            return told
        if widget is not None and is_for_a_password(widget):
            return True
        steps = name.split("__")
        for count in range(len(steps), 0, -1):
            with contextlib.suppress(Exception):  # It is a lookup's name, or no field at all.
                path = "__".join(steps[:count])
                if path == "pk":
                    path = model._meta.pk.name
                field = get_fields_from_path(model, path)[-1]
                return field in self.fields_of(field.model) or field in self.fields_of(model)
        return names_a_credential(name) and not isinstance(widget, forms.CheckboxInput)

    def searchable(self, model: Any, search_fields: Iterable[Any] | None) -> list[str]:
        """Their names. There are none if a search could probe a secret."""
        names = [str(each).lstrip("^=@") for each in search_fields or ()]
        if any(self.hides(model, name) for name in names):
            return []
        return names

    def note(self, row: Any, depth: int = 2) -> None:
        """Also the related rows that have been loaded, as they are once `str()` has used them."""
        self.add(*(vars(row).get(field.attname) for field in self.fields_of(row._meta.model)))
        for field in row._meta.get_fields() if depth else ():
            is_to_one = field.many_to_one or field.one_to_one
            if is_to_one and field.is_cached(row) and field.get_cached_value(row) is not None:
                self.note(field.get_cached_value(row), depth - 1)

    def note_all(self, rows: Any, most: int = 5000) -> None:
        """For a queryset whose rows are not loaded."""
        columns = [field.attname for field in self.fields_of(rows.model)]
        for values in rows.values_list(*columns)[:most] if columns else ():
            self.add(*values)

    def add(self, *values: Any) -> None:
        for value in values:
            if isinstance(value, dict | list):  # A `JSONField`'s, which has no one spelling.
                self.add(*(value.values() if isinstance(value, dict) else value))
            elif (
                value is not None
                and type(value) is not bool
                and len(text := str(value)) >= _SHORTEST_TO_LOOK_FOR
            ):
                self._values.add(text)

    def text_of(self, row: Any) -> str:
        text = str(row)
        self.note(row)
        return self.scrubbed(text)

    def scrubbed(self, text: str, is_a_download: bool = False) -> str:
        spellings: Iterable[str] = self._values
        if is_a_download:  # As JSON, HTML and CSV write it.
            spellings = {
                spelling
                for each in self._values
                for spelling in (
                    each,
                    json.dumps(each)[1:-1],
                    html.escape(each),
                    each.replace('"', '""'),
                )
            }
        for value in sorted((each for each in spellings if each in text), key=len, reverse=True):
            text = text.replace(value, MARK)
        return text
