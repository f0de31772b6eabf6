"""`manage.py mcp`: the `mcp-wsgi` command, for the server that the URLconf serves."""

import contextlib
import sys
from argparse import ArgumentParser, Namespace
from datetime import timedelta
from functools import partial
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import BaseCommand, CommandError
from django.utils import timezone
from django.utils.module_loading import import_string

from ..... import ConfigurationError, Identity, WSGIApp, streaming
from .....access import REACH, WILDCARD, reach_of_token
from .....cli import add_commands, parse, run
from .....cli.sites import Site
from .....cli.targets import UsageError, scoped_identity
from .....forwarding import at_host
from ...callers.connecting import VOUCHED_FOR
from ...callers.credentials import CHOSEN_BY_NAME
from ...callers.identities import identity_of
from ...callers.requests import usual_host
from ...routes import endpoints


class Command(BaseCommand):
    """Finds the endpoint and the caller, and leaves the rest to `mcp-wsgi`'s own code."""

    help = "Try, list, call or check the site's MCP tools, or serve them over stdio."
    requires_system_checks = []  # They import the URLconf, whose prints would corrupt stdio.

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> Any:
        parser: Any = super().create_parser(prog_name, subcommand, **kwargs)
        parser.parse_args = partial(parse, parser)
        return parser

    def add_arguments(self, parser: ArgumentParser) -> None:
        target = ArgumentParser(add_help=False)
        target.add_argument("--server", help="the server's name, if the URLconf has several")
        target.add_argument("--user", help="act as the user with this username")
        commands = add_commands(parser, target, ("serve", "stdio", "list", "call", "check"))
        token = commands.add_parser("token", help="make a personal token, and print it last")
        token.add_argument("--user", required=True, help="the username of its owner")
        token.add_argument(
            "--scope",
            action="append",
            default=[],
            help="by default all that the user could give it",
        )
        token.add_argument("--name", default="From the command line", help="where it is used")
        token.add_argument("--days", type=int, default=90, help="for how long it works")
        token.set_defaults(run=_issue_token, server=None)

    def handle(self, *args: Any, **given: Any) -> None:
        options = Namespace(**given)
        options.load = partial(_endpoint, options.server)
        options.site = partial(_site, options.server)
        if options.user is not None:
            scopes = sorted(scoped_identity(options).scopes) if "scope" in options else []
            options.find_caller = partial(_identity, options.user, scopes)
        try:
            with contextlib.redirect_stdout(given.get("stdout") or sys.stdout):
                status = run(options)
        except (UsageError, ConfigurationError) as error:
            raise CommandError(str(error), returncode=2) from None
        if status:
            sys.exit(status)


def _endpoint(name: str | None) -> WSGIApp:
    every = list(endpoints())
    found = [app for app in every if name in (None, app.server.name)]
    if not every:
        raise UsageError("The URLconf has no mcp_urls(...).")
    if len({app.server for app in found}) != 1:
        names = ", ".join(app.server.name for app in every)
        raise UsageError(f"Give --server, with one of: {names}.")
    return found[0]


def _issue_token(options: Namespace) -> int:
    from ....django_access import scopes, tables, tokens

    if not 0 < options.days <= 36_500 or not 0 < len(options.name) <= 100:
        raise UsageError("--days must be from 1 to 36500, and --name have 1 to 100 characters.")
    user = _identity(options.user, []).user
    expires = timezone.now() + timedelta(days=options.days)
    row = tables.model("PersonalToken")(user=user, name=options.name, expires=expires)
    row.scopes = " ".join(tokens.scopes_in(" ".join(options.scope) or scopes.every_scope()))
    row.verified_with = VOUCHED_FOR
    if reason := tokens.why_turned_away(row):
        raise UsageError(f"{options.user} may not connect an assistant: {reason}")
    token = tokens.issue(row)
    print(
        f"A token for {options.user}, until {expires:%Y-%m-%d}. It will not be shown again.",
        file=sys.stderr,
    )
    print(token)
    return 0


def _site(name: str | None) -> Site:
    endpoint = _endpoint(name)
    dotted = getattr(settings, "WSGI_APPLICATION", None)
    application = import_string(dotted) if dotted else WSGIHandler()
    site = Site(endpoint, streaming(application), endpoints()[endpoint])
    # The settings may be production's, which would refuse or redirect a request for 127.0.0.1.
    hosts = settings.ALLOWED_HOSTS
    takes_local_requests = not hosts or "*" in hosts or "127.0.0.1" in hosts
    if not takes_local_requests or settings.SECURE_SSL_REDIRECT:
        site.environ = at_host(usual_host())
    if apps.is_installed("django.contrib.auth"):
        site.users = _usernames
        site.find_user = _identity
    return site


def _usernames() -> list[str]:
    model: Any = get_user_model()
    names = model._default_manager.order_by(model.USERNAME_FIELD).values_list(model.USERNAME_FIELD)
    return [str(name) for (name,) in names[:200]]


def _identity(username: str, scopes: list[str]) -> Identity:
    """`scopes` stand for a token's, which need not be permissions."""
    model: Any = get_user_model()
    user = model._default_manager.filter(**{model.USERNAME_FIELD: username}).first()
    claims: dict[str, Any] = {CHOSEN_BY_NAME: True}
    if scopes:
        claims[REACH] = reach_of_token(scopes)
    identity = identity_of(user, scopes or [WILDCARD], claims, keeps_other_scopes=bool(scopes))
    if identity is None:
        raise UsageError(f"There is no active user {username}.")
    return identity.settled()
