"""The helpdesk example as the manual would have it, on PostgreSQL, with the two peers beside it.

Importing this sets Django up, so each part that uses it runs in a process of its own.
"""

import os
import sys

import django
from django.conf import settings

from mcp_wsgi.contrib.oauth_toolkit import provider_settings
from tests.contrib.notes import settings as notes
from tests.support.manual import EXAMPLES

sys.path.insert(0, str(EXAMPLES / "django_rest_framework"))
os.environ.pop("PGDATABASE", None)

from project import settings as helpdesk

ADDRESS = "http://127.0.0.1:8000"
_MORE_APPS = (
    "django.contrib.admin django.contrib.messages oauth2_provider mcp_wsgi.contrib.django_access "
    "tests.contrib.office django_mcpz.bearer_tokens django_admin_mcp"
)
given = {name: value for name, value in vars(helpdesk).items() if name.isupper()}
given["INSTALLED_APPS"] += _MORE_APPS.split()
given["MIDDLEWARE"] += ["django.contrib.messages.middleware.MessageMiddleware"]
given["DATABASES"] = {"default": notes.DATABASES["default"] | {"CONN_MAX_AGE": None}}
given |= {"TEMPLATES": notes.TEMPLATES, "OAUTH2_PROVIDER": provider_settings()}
settings.configure(**given | {"ROOT_URLCONF": __name__})
django.setup()

urlpatterns = []


def application():
    """Call this once the patterns are in."""
    from django.core.handlers.wsgi import WSGIHandler
    from django.urls import clear_url_caches

    clear_url_caches()
    return WSGIHandler()


def migrate():
    from django.core.management import call_command

    call_command("migrate", run_syncdb=False, verbosity=0, skip_checks=True)
    call_command("migrate", run_syncdb=True, verbosity=0, skip_checks=True)


def personal_token(user):
    from mcp_wsgi.contrib.django_access import models, tokens

    return tokens.issue(models.PersonalToken(user=user, name="benchmark"))


def queries_of(send, work):
    """How many one request makes, once its token has been used."""
    from django.db import connection

    made = []
    send(work, 1)
    with connection.execute_wrapper(lambda run, *query: made.append(query) or run(*query)):
        send(work, 1)
    return len(made)
