"""Does each job of one site twice from the same rows, and prints how many ended alike.

A job is *done* if every table then matches, and the tool has told rightly whether it worked. It is
*refused* if the tool gave an error and changed nothing, where a person could. All else is *wrong*.
"""

import collections
import datetime
import json
import logging
import sys
import warnings
from importlib import import_module
from pathlib import Path

import django
import time_machine

django.setup()

from django.conf import settings  # noqa: E402
from django.contrib import admin  # noqa: E402
from django.contrib.auth import get_user_model  # noqa: E402
from django.contrib.contenttypes.models import ContentType  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.test import Client as Browser  # noqa: E402

from mcp_wsgi import Server  # noqa: E402
from mcp_wsgi.contrib.django import identity_for  # noqa: E402
from mcp_wsgi.contrib.django_admin import include_admin  # noqa: E402
from mcp_wsgi.testing import Client  # noqa: E402

from . import rows  # noqa: E402
from .jobs import jobs_for  # noqa: E402
from .tables import Tables  # noqa: E402


def sites():
    if settings.SITE == "addons":
        return [admin.site]
    if settings.SITE == "linkding":
        return [import_module("bookmarks.admin").linkding_admin_site]
    module = vars(import_module(f"{settings.SITE}.admin"))
    names = ["site", "site2", "site3", "site4", "site6", "site7", "site9", "site10"]
    return [module[name] for name in names if name in module]


def queries_for(model):
    if hasattr(model, "set_current_language"):
        return [{}, {"language": "de"}]
    if model.__name__ == "Animal":
        return [{}, {"ct_id": ContentType.objects.get(model="dog").pk}]
    return [{}]


def verdict(tables, client, model, job):
    response, by_hand = tables.changes_by(job.by_hand)
    arguments = {"model": model._meta.label_lower, **job.arguments}
    result, by_tool = tables.changes_by(lambda: client.call_tool(f"admin_{job.tool}", arguments))
    has_worked = bool(by_hand)
    is_alike = by_hand == by_tool
    if isinstance(response, bytes):
        has_worked = True
        is_alike = is_alike and [file.data for file in result.files] == [response]
    elif job.tool == "list":
        listed = (getattr(response, "context_data", None) or {}).get("cl")
        has_worked = listed is not None
        if has_worked and not result.is_error:
            keys = [str(row.pk) for row in listed.result_list][:25]
            shown = [str(row["id"]) for row in result.structured["rows"]]
            is_alike = is_alike and keys == shown
    elif job.tool == "act":
        has_worked = response.status_code < 400 and (has_worked or not result.is_error)
    if "incident" in result.text:
        is_alike = is_alike and response.status_code == 500
    if is_alike and has_worked != result.is_error:
        if not has_worked:
            print(f"Both refuse: {arguments['model']}: {result.text[:200]!r}", file=sys.stderr)
        return "done" if has_worked else "done, with the admin's own refusal"
    print(f"{job.tool} {str(arguments)[:300]}\n  {result.text[:400]}", file=sys.stderr)
    for line in sorted({*by_hand} ^ {*by_tool})[:6]:
        print(f"  {'hand' if line in by_hand else 'tool'} {line[:300]}", file=sys.stderr)
    return "refused" if result.is_error and not by_tool else "wrong"


@time_machine.travel(datetime.datetime(2026, 7, 1, 12, tzinfo=datetime.UTC), tick=False)
def main():
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    call_command("migrate", run_syncdb=True, verbosity=0, skip_checks=True)
    root = get_user_model().objects.create_superuser("root")
    rows.fill()
    browser = Browser(raise_request_exception=False)
    browser.force_login(root, "django.contrib.auth.backends.ModelBackend")
    tables = Tables()
    counts, models = collections.Counter(), set()
    for site in sites():
        every = [model for model in django.apps.apps.get_models() if site.is_registered(model)]
        every = [model for model in every if "Token" not in model.__name__]
        server = Server("site", "1", secret="for this comparison only, and long enough")
        include_admin(server, *every, site=site, write=every)
        client = Client(server, identity_for(root), answer=lambda question: True)
        jobs = []
        for model in every:
            found = jobs_for(browser, site, model, queries_for(model))
            jobs += [(model, job) for job in found]
        if settings.SITE == "addons":
            jobs += import_module(f"{__package__}.in_chromium").jobs(browser)
        tables.changes_by(lambda: None)  # Opening a page may have made a row.
        counts.update(verdict(tables, client, model, job) for model, job in jobs)
        models.update(every)
    told = "; ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
    print(f"{settings.SITE}: {len(models)} models, {counts.total():,} jobs: {told}")
    Path("counts.json").write_text(json.dumps(counts))


main()
