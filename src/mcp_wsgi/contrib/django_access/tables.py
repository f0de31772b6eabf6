"""The app's models, for the modules that are imported before Django has loaded them."""

from typing import Any

from django.apps import apps

from ... import ConfigurationError


def model(name: str) -> Any:
    if not apps.is_installed(__package__):
        raise ConfigurationError(f'Add "{__package__}" to INSTALLED_APPS, and migrate.')
    return apps.get_model("mcp_access", name)
