"""One user and one token come to the same scopes, whichever way they sign in."""

import io
import json

import pytest
from django.contrib.auth.models import Permission
from django.core.management import call_command

from mcp_wsgi import Context, WSGIApp
from mcp_wsgi.contrib import django_access, oauth_toolkit
from mcp_wsgi.contrib.django import identity_for
from mcp_wsgi.contrib.django_access import tokens
from mcp_wsgi.contrib.django_access.models import PersonalToken

from .test_sign_in import RESOURCE, oauth_token

HELD = "desk.view_ticket"
LACKED = "desk.delete_ticket"


@pytest.mark.parametrize(
    ("asked", "expected"),
    [([HELD], {HELD}), ([LACKED], set()), ([HELD, LACKED, "reports:read"], {HELD})],
)
def test_a_permission_counts_only_while_the_user_has_it(server, route, ann, asked, expected):
    asked, expected = [*asked, "read"], expected | {"read"}

    @server.tool(read_only=True)
    def scopes(ctx: Context) -> list[str]:
        return sorted(ctx.identity.scopes)

    ann.user_permissions.add(Permission.objects.get(codename="view_ticket"))
    route(WSGIApp(server))
    printed = io.StringIO()
    call_command(
        "mcp", "call", "scopes", "--user=ann", f"--scope={','.join(asked)}", stdout=printed
    )
    personal = tokens.issue(PersonalToken(user=ann, name="a", scopes=" ".join(asked)))
    oauth = oauth_token(ann, scope=" ".join(asked))
    of_tokens = [
        django_access.authenticator()(personal).scopes,
        oauth_toolkit.authenticator(resource=RESOURCE).authenticate(oauth, {}).scopes,
        set(json.loads(printed.getvalue())),
    ]
    # The site chooses which other scopes those tokens may have. `identity_for` only narrows.
    assert of_tokens == [expected | ({"reports:read"} & set(asked))] * 3
    assert identity_for(ann, asked).scopes == expected - {"read"}
