"""Which models one call of `include_admin` opens, and which of those for writing."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django import urls
from django.apps import apps
from django.conf import settings
from django.db.models import Model

from ... import ConfigurationError
from ...bridge.credentials import names_a_credential
from ...jsonschema import suggestion
from ...signatures import Invalid
from ..django.callers.requests import without_script_prefix

# Their rows are what somebody signs in with. Ours hold tokens, the call log and waiting calls. The
# admin's log, auditlog and reversion quote other models' rows, with their secrets.
_CREDENTIAL_PACKAGES = (
    "allauth.mfa",
    "auditlog",
    "django.contrib.admin",
    "django.contrib.sessions",
    "django_otp",
    "knox",
    "mcp_wsgi",
    "oauth2_provider",
    "rest_framework.authtoken",
    "rest_framework_api_key",
    "rest_framework_simplejwt",
    "reversion.models",
    "social_django",
    "two_factor",
)


def label_of(model: Any) -> str:
    return str(model._meta.label_lower)


def holds_credentials(model: Any) -> bool:
    """By its package or a base's, or by its name, such as `ApiToken`."""
    modules = [f"{base.__module__}." for base in model.__mro__]
    if any(each.startswith(f"{name}.") for each in modules for name in _CREDENTIAL_PACKAGES):
        return True
    return names_a_credential(model._meta.concrete_model.__name__)


def gives_rights(model: Any) -> bool:
    """Whoever may change users, groups or permissions may make themselves a superuser."""
    owner = model._meta.auto_created or model  # The table behind `User.groups` belongs to `User`.
    group, permission = apps.get_model("auth.Group"), apps.get_model("auth.Permission")
    user = apps.get_model(settings.AUTH_USER_MODEL)
    if issubclass(owner, (user, group, permission)):
        return True
    if any(
        field.related_model is permission for field in owner._meta.get_fields() if field.concrete
    ):
        return True
    throughs = [field.remote_field.through for field in user._meta.many_to_many]
    return owner in throughs and any(f.related_model is group for f in owner._meta.fields)


def model_named(given: Any, option: str) -> Any:
    if isinstance(given, type) and issubclass(given, Model):
        return given
    try:
        return apps.get_model(given)
    except (LookupError, ValueError, AttributeError):
        hint = suggestion(str(given), map(label_of, apps.get_models()))
        raise ConfigurationError(
            f'{option} takes models, or names such as "shop.product". {given!r} is neither{hint}.'
        ) from None


class Rules:
    """It looks nothing up until it is used, since the admin may still be registering its models."""

    def __init__(
        self, site: Any, named: Iterable[Any], excluded: Iterable[Any], write: bool | list[Any]
    ) -> None:
        self._site = site
        self._given_names = list(named)
        self._given_exclusions = list(excluded)
        self._given_write = write

    @cached_property
    def site(self) -> Any:
        if self._site is not None:
            return self._site
        from django.contrib import admin

        return admin.site

    @cached_property
    def _named(self) -> list[Any]:
        return [model_named(each, "include_admin") for each in self._given_names]

    @cached_property
    def _excluded(self) -> list[Any]:
        return [model_named(each, "exclude=") for each in self._given_exclusions]

    @cached_property
    def _named_for_writing(self) -> list[Any]:
        given = self._given_write if isinstance(self._given_write, list) else []
        return [model_named(each, "write=") for each in given]

    def check(self) -> None:
        for model in self._named:
            if not self.site.is_registered(model):
                raise ConfigurationError(f"{label_of(model)} is not registered in the admin.")
        for model in self._named_for_writing:
            is_only_an_inline = gives_rights(model) and not self.site.is_registered(model)
            if not self.is_open(model) and not is_only_an_inline:
                raise ConfigurationError(
                    f"write= names {label_of(model)}, which include_admin does not include."
                )
        both = set(self._named) & set(self._excluded)
        if both:
            raise ConfigurationError(f"{min(map(label_of, both))} is both named and excluded.")

    def check_urls(self) -> None:
        """A site with an `AdminSite` of its own may also have models in `admin.site`, unserved."""
        try:
            index = urls.reverse("admin:index", current_app=self.site.name)
            view = urls.resolve(without_script_prefix(index)).func
        except (urls.NoReverseMatch, urls.Resolver404):  # Each host may have its own URLconf.
            return
        served = getattr(view, "admin_site", self.site)
        if self.site != served:
            raise ConfigurationError(
                f"The URLconf serves another admin site, a {type(served).__name__}. Give that one "
                "to include_admin, as site=."
            )

    def is_kept_back(self, model: Any) -> bool:
        """Such a model is not even shown as an inline. A proxy or a child has the same rows."""
        if model in self._named:
            return False
        return self.is_excluded(model) or holds_credentials(model)

    def is_excluded(self, model: Any) -> bool:
        return model not in self._named and issubclass(model, tuple(self._excluded))

    def is_open(self, model: Any) -> bool:
        if not self.site.is_registered(model) or self.is_kept_back(model):
            return False
        return not self._named or model in self._named

    def may_write(self, model: Any) -> bool:
        if model in self._named_for_writing:
            return True
        return self._given_write is True and not gives_rights(model)

    def may_write_inside(self, model: Any) -> bool:
        """For an inline of a form that may be saved, or a row that a delete would take along."""
        if not gives_rights(model):
            return True
        return (model._meta.auto_created or model) in self._named_for_writing

    def may_write_as_an_inline(self, model: Any) -> bool:
        """A model that may only be read on its own pages stays so on another's."""
        if self.is_open(model) and not self.may_write(model):
            return False
        return self.may_write_inside(model)

    def offered(self) -> dict[str, Any]:
        return {label_of(model): model for model in apps.get_models() if self.is_open(model)}

    def find(self, label: str) -> Any:
        """The model that an assistant names."""
        every = self.offered()
        if label.lower() not in every:
            text = 'no such model; admin_models lists them, with names such as "shop.product"'
            raise Invalid([(("model",), text)])
        return every[label.lower()]
