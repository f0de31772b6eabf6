"""`include_admin`: checks its options, and registers the eight tools."""

from collections.abc import Callable, Iterable
from typing import Any

from django.apps import apps

from ... import ConfigurationError, Identity, Server
from ...access import REACH, WILDCARD, scope_set
from ...bridge.registration import check_trust_caller, checked_options, fields_in
from ...features.tools.kinds import kind_of_tool
from ...registry import Registration, Registry
from ..django.callers import requests
from ..django.callers.cookies import set_user
from ..django.callers.identities import lists_its_permissions
from ..django.integration import install
from .rules import Rules

_OURS = ("confirm", "trust_caller", "hidden_fields", "shown_fields")
_DIFFER_BY_TOOL = ("name", "title", "description", "input_schema", "output_schema", "read_only")


def include_admin(
    server: Server,
    *models: Any,
    site: Any = None,
    exclude: Iterable[Any] = (),
    prefix: str = "",
    write: bool | Iterable[Any] = False,
    write_scopes: Iterable[str] = (),
    **options: Any,
) -> None:
    """Register tools with which staff can do what they can do in the Django admin, and no more.

    A call sends the admin's own views the requests that a browser would, as the calling user.

    Args:
        models: Model classes, or names such as `"shop.product"`. By default all that are
            registered, apart from tokens, sessions and other credentials.
        site: An `AdminSite`. By default it is `admin.site`.
        exclude: Models to leave out, also as inlines.
        prefix: Goes before each tool's name.
        write: `True` also allows adding, changing, deleting and actions, except on users, groups
            and permissions. A list allows them for just those models, which may be users.
        write_scopes: Scopes that a write needs as well.
        options: Those of `Server.tool`, for all the tools. Deletes and actions ask the user first:
            `confirm=True` makes every write ask, and `False` none. `hidden_fields` and
            `shown_fields` take names such as `"shop.supplier.iban"`. `trust_caller` lets in a
            caller who has a REST framework token.
    """
    if not apps.is_installed("django.contrib.admin"):
        raise ConfigurationError('include_admin needs "django.contrib.admin" in INSTALLED_APPS.')
    # These load the admin's models, which cannot be done while the settings are being read.
    from .secrets import SecretFields
    from .tools import KINDS, AdminTool, function_for, schema_of

    usual = _checked(options, prefix)
    if type(write) is not bool:
        write = _as_a_list(write, "write")
    rules = Rules(site, models, _as_a_list(exclude, "exclude"), write)
    fields = SecretFields(rules, fields_in(options))
    scopes = usual.pop("scopes", None) or frozenset()
    for_writes = scope_set(write_scopes)
    ours = {
        "rules": rules,
        "confirm": options.get("confirm"),
        "trust_caller": bool(options.get("trust_caller")),
        "write_scopes": for_writes,
        "needs_standard_scope": not scopes,
        "when": _who_may_use(rules, has_scopes=bool(scopes), also=usual.pop("when", None)),
    }
    install(server)
    names = {name: f"{prefix}admin_{name}" for name in KINDS}
    for name, kind in KINDS.items():
        only_reads = "read_only" in kind.hints
        if only_reads or write:
            given = {"open_world": False, **kind.hints, **usual, **ours, "name": names[name]}
            given["description"] = kind.description.format_map(names)
            given["input_schema"] = schema_of(kind)
            given["scopes"] = scopes if only_reads else scopes | for_writes
            function = function_for(kind, rules, fields)
            tool = kind_of_tool(given, AdminTool)
            server.engine.feature(Registry).add(
                Registration(tool, "", function, given, server.engine.settings)
            )
    server.engine.pending_checks += [rules.check, fields.check]
    server.engine.feature(Registry).url_checks.append(rules.check_urls)


def _checked(options: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Returns those that any tool takes."""
    for name in _DIFFER_BY_TOOL:
        if name in options:
            raise ConfigurationError(
                f"{name}= cannot be given, since it differs among the admin's tools."
            )
    check_trust_caller(options)
    return checked_options(options, _OURS, prefix)


def _as_a_list(models: Any, option: str) -> list[Any]:
    if isinstance(models, str) or not isinstance(models, Iterable):
        raise ConfigurationError(f'{option}= takes a list of models, such as ["shop.product"].')
    return list(models)


def _who_may_use(
    rules: Rules, has_scopes: bool, also: Callable[[Identity], object] | None
) -> Callable[[Identity], object]:
    def when(caller: Identity) -> object:
        user = caller.user
        if not getattr(user, "is_active", False) or not hasattr(user, "has_perm"):
            return False
        if not has_scopes and REACH not in caller.claims and not _is_all_of_its_user(caller):
            return False
        if not getattr(user, "is_staff", False) and not _is_admitted(rules.site, user):
            return False
        return also is None or also(caller)

    return when


def _is_all_of_its_user(caller: Identity) -> bool:
    """Otherwise a superuser's token for one small scope would open the whole admin."""
    if WILDCARD in caller.scopes_as_given() or WILDCARD in caller.scopes:
        return True
    user = caller.user
    if getattr(user, "is_superuser", False) or not lists_its_permissions(user):
        return False
    return caller.has(*user.get_all_permissions())


def _is_admitted(site: Any, user: Any) -> bool:
    """A site may let in others than staff. Each real request is checked again."""
    request = requests.derived(None, "GET")
    set_user(request, user)
    try:
        return bool(site.has_permission(request))
    except AttributeError:  # It needs something that only middleware gives a request.
        return False
