"""django-tenants, which keeps each tenant in a PostgreSQL schema of its own.

Its middleware sets the schema on the database connection. That is read here, so the package itself
is never imported. The public schema is no tenant.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import connections

from .... import ProtocolError
from ....protocol import INTERNAL_ERROR


def _connection() -> Any:
    """The connection that has a schema, or `None` on a site without django-tenants."""
    if "django_tenants" not in apps.app_configs:
        return None
    return connections[getattr(settings, "TENANT_DB_ALIAS", "default")]


def current_schema() -> str | None:
    return getattr(_connection(), "schema_name", None)


def current_tenant() -> str | None:
    schema = current_schema()
    if schema is None or schema == _public_schema():
        return None
    return schema


def _public_schema() -> str:
    return str(getattr(settings, "PUBLIC_SCHEMA_NAME", "public"))


@contextmanager
def in_schema(schema: str | None) -> Iterator[None]:
    """Run a task in the schema where it was started, and in no other."""
    connection = _connection()
    if connection is None:
        yield
        return
    if schema is None:
        raise ProtocolError(INTERNAL_ERROR, "The task does not name its tenant. Start it again.")
    previous = connection.tenant
    try:
        connection.set_schema_to_public()
        if schema != _public_schema():
            tenants = apps.get_model(settings.TENANT_MODEL)._default_manager
            tenant = tenants.filter(schema_name=schema).first()
            if tenant is None:  # Its tables would be looked for in the public schema.
                raise ProtocolError(INTERNAL_ERROR, "The task's tenant no longer exists.")
            connection.set_tenant(tenant)
        yield
    finally:
        connection.set_tenant(previous)
