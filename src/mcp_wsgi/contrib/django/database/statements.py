"""Plain SQL, for the few statements that calls pay for all the time.

The ORM spends several times longer on writing such a statement than the driver does on running it.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from django.db import connections, transaction


def contained(alias: str) -> AbstractContextManager[Any]:
    """A failure must not break a transaction of the site's. Outside one, a statement is enough."""
    if connections[alias].in_atomic_block:
        return transaction.atomic(alias)
    return nullcontext()


def run(connection: Any, model: Any, template: str, values: Sequence[Any]) -> int:
    """Returns how many rows it has changed. `template` has `{table}`, and columns in braces."""
    with connection.cursor() as cursor:
        cursor.execute(_statement(connection, model, template), values)
        return int(cursor.rowcount)


def first_value(connection: Any, model: Any, template: str, values: Sequence[Any]) -> Any:
    """Of the first row, or `None` if there is none."""
    with connection.cursor() as cursor:
        cursor.execute(_statement(connection, model, template), values)
        row = cursor.fetchone()
    return None if row is None else row[0]


def insert(connection: Any, model: Any, values: dict[str, Any]) -> None:
    """`values` are as the database takes them."""
    run(connection, model, _insert_of(tuple(values)), list(values.values()))


@cache
def _insert_of(names: tuple[str, ...]) -> str:
    columns = ", ".join(f"{{{name}}}" for name in names)
    return f"INSERT INTO {{table}} ({columns}) VALUES ({', '.join(['%s'] * len(names))})"


_statements: dict[tuple[str, Any, str], str] = {}


def _statement(connection: Any, model: Any, template: str) -> str:
    key = connection.vendor, model, template
    if key not in _statements:
        quote = connection.ops.quote_name
        columns = {field.name: quote(field.column) for field in model._meta.concrete_fields}
        _statements[key] = template.format(table=quote(model._meta.db_table), **columns)
    return _statements[key]
