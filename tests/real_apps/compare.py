"""Runs in an application's own environment, and does each job twice: over REST, and with a tool.

Both start from the same rows, since each is rolled back. They must agree in their reply and in
every statement that writes. Besides the written jobs, every GET is tried, with the keys that lists
reveal. A job with a file is sent to REST as a form, and the stored bytes must agree too.

Each write is then put to a second server, which has `confirm=True`. Its questions are written to
`questions.txt` in the application's folder.
"""

import json
import logging
import random
import re
import sys
import time
import warnings
import zlib
from collections import Counter
from importlib import import_module
from pathlib import Path
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

from mcp_wsgi import File, Server

from .questions import Questions
from .replies import Rest, difference, steady

# Rows that only the first of two requests writes.
CACHES = "django_session|constance_constance"


# These describe the API or the process, at great length, or name a row in a second way.
NO_JOBS = r"swagger|/status/|/docs|/redoc|settings-schema|{name}"


def attempt(function):
    """What it returned, and what it wrote."""
    from django.core.files.storage import Storage
    from django.db import connection, transaction

    written = []

    def note(execute, sql, values, many, context):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and not re.search(CACHES, sql):
            written.append(steady([sql, [getattr(each, "adapted", each) for each in values or ()]]))
        return execute(sql, values, many, context)

    def save(storage, name, content, max_length=None):
        content.seek(0)
        data = content.read()
        saved.append((storage, usual_save(storage, name, content, max_length)))
        written.append(steady([name, zlib.crc32(data if type(data) is bytes else data.encode())]))
        return saved[-1][1]

    random.seed(1)  # Baby Buddy gives a tag a colour by chance.
    saved, usual_save = [], Storage.save
    with (
        transaction.atomic(),
        connection.execute_wrapper(note),
        patch.object(Storage, "save", save),
    ):
        reply = function()
        for storage, name in saved:
            storage.delete(name)
        transaction.set_rollback(True)
    return reply, sorted(written)


def has_files(body):
    values = body.values() if type(body) is dict else ()
    return any(isinstance(v[0] if type(v) is list and v else v, File) for v in values)


def as_uploads(value):
    from django.core.files.uploadedfile import SimpleUploadedFile

    if isinstance(value, File):
        return SimpleUploadedFile(value.name, value.data, value.media_type)
    return list(map(as_uploads, value)) if type(value) is list else value


class Comparison:
    def __init__(self, tools, tokens, asking):
        from django.core.handlers.wsgi import WSGIHandler
        from django.test import Client

        self.site, self.browser = WSGIHandler(), lambda: Client(raise_request_exception=False)
        self.tokens, self.counts = tokens, Counter()
        self.asking, self.questions = asking, Questions()
        places = (
            re.search(r"\(([A-Z]+) (/\S*)\)$", each["description"]).groups() for each in tools
        )
        self.tools = sorted(
            zip(places, tools, strict=True), key=lambda e: (e[0][1].count("{"), "{name}" in e[0][1])
        )

    def call_for(self, method, url, body):
        """The tool and the arguments that an assistant would choose, from the schema alone."""
        for (its_method, template), tool in self.tools:
            found = re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template), urlsplit(url).path)
            if found and its_method == method:
                names = tool["inputSchema"]["properties"]
                given = dict(zip(names, found.groups(), strict=False))
                for key, texts in parse_qs(urlsplit(url).query).items():
                    given[key] = texts if names.get(key, {}).get("type") == "array" else texts[0]
                return tool["name"], given | ({"body": body} if type(body) is list else body or {})
        raise LookupError(f"No tool is {method} {url}")

    def rest(self, user, method, url, body):
        from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

        sent = {"Authorization": f"Token {self.tokens[user]}", "Accept": "application/json, */*"}
        if has_files(body):
            form = encode_multipart(BOUNDARY, {k: as_uploads(v) for k, v in body.items()})
            return self.browser().generic(method, url, form, MULTIPART_CONTENT, headers=sent)
        data = "" if body is None else json.dumps(body)
        return self.browser().generic(method, url, data, "application/json", headers=sent)

    def for_good(self, *job):
        return self.rest(*job).status_code < 300

    def run(self, user, method, url, body):
        """Returns what REST answered, as JSON."""
        from mcp_wsgi.testing import Client

        token, (rest, rest_rows) = (
            self.tokens[user],
            attempt(lambda: self.rest(user, method, url, body)),
        )
        name, given = self.call_for(method, url, body)
        through = "call_read_tool" if method == "GET" else "call_write_tool"
        result, rows = attempt(
            lambda: Client(self.site, token=token).call_tool(through, name=name, arguments=given)
        )
        content = b"".join(rest) if rest.streaming else rest.content
        answer = json.loads(content) if "json" in rest.get("Content-Type", "") and content else None
        self.counts.update(files=has_files(body) or bool(result.files))
        problem = difference(Rest(rest.status_code, content), answer, result) or (
            rows != rest_rows and set(rows) ^ set(rest_rows)
        )
        self.counts.update(
            jobs=1, matching=not problem, refused=rest.status_code >= 400, writing=bool(rows)
        )
        if problem:
            print(f"{user}: {method} {url}: {rest.status_code}: {problem!s:.900}", file=sys.stderr)
        return answer

    def ask(self, method, url, body):
        from mcp_wsgi.contrib.django import identity_for
        from mcp_wsgi.testing import Client

        name, given = self.call_for(method, url, body)
        template = next(place[1] for place, tool in self.tools if tool["name"] == name)
        answer = self.questions.hear(name, "{" in template)
        client = Client(self.asking, identity_for(self.root), answer=answer)
        client.call_tool("call_write_tool", name=name, arguments=given)

    def sweep(self, user):
        keys = {}
        for (method, template), tool in self.tools:
            start, brace, _ = template.partition("{")
            needs_more = len(tool["inputSchema"].get("required", ())) > template.count("{")
            if method == "GET" and not needs_more and not re.search(NO_JOBS, template):
                key = keys.get(start, "1" if "nautobot" not in sys.modules else None)
                if key or not brace:
                    answer = self.run(user, "GET", re.sub(r"\{\w+\}", key or "", template), None)
                    rows = answer.get("results") if type(answer) is dict else answer
                    if type(rows) is list and rows and type(rows[0]) is dict and "id" in rows[0]:
                        keys[template] = str(rows[0]["id"])
        for (method, template), _ in self.tools if user == "root" else ():
            key = keys.get(template.partition("{")[0])
            if method == "DELETE" and key and template.count("{") == 1:
                self.ask(method, re.sub(r"\{\w+\}", key, template), None)


def main(name, settings=None):
    if name == "nautobot":
        import_module("nautobot").setup(settings)
    else:
        import_module("django").setup()
    from django.conf import settings
    from django.contrib.auth import get_user_model
    from django.core.management import call_command
    from django.db import transaction

    logging.disable(logging.ERROR)
    import_module(settings.SITE_URLS)
    from mcp_wsgi.contrib.rest_framework import include_api
    from mcp_wsgi.testing import Client

    started = time.process_time()
    server = import_module(settings.ROOT_URLCONF).server
    registering = time.process_time() - started
    if name != "nautobot":  # Its database is in memory, and empty. The system checks run first.
        call_command("migrate", verbosity=0, skip_checks=False)
        call_command("createcachetable")
    site = import_module(f"tests.real_apps.{name}_site")
    with transaction.atomic():
        make = get_user_model().objects.create_user
        users = {each: make(each, f"{each}@b.example", "pw") for each in ("ann", "bo")}
        users["root"] = make("root", "root@b.example", "pw", is_staff=True, is_superuser=True)
        jobs = site.prepare(users)
        started = time.process_time()
        assert Client(server).call_tool("search_tools", query="list users").structured["tools"]
        searching = time.process_time() - started
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            tools = [each for each in server.describe_tools() if "defer_loading" in each]
        skipped = [str(each.message) for each in warned if "cannot be a tool" in str(each.message)]
        print(*skipped, sep="\n", file=sys.stderr)
        token_for = getattr(site, "token_for", usual_token)
        asking = Server("asking", "1", secret="s" * 32)
        include_api(asking, *settings.PATTERNS, confirm=True, defer_loading=True, trust_caller=True)
        tokens = {each: token_for(user) for each, user in users.items()}
        comparison = Comparison(tools, tokens, asking)
        comparison.root = users["root"]
        for job in jobs:
            if job[0] != "GET":
                comparison.ask(*job)
            for user in "bo", "root", "ann":
                comparison.run(user, *job)
            # Later jobs build on what the first of these was allowed to do.
            any(comparison.for_good(user, *job) for user in ("ann", "root"))
        for user in users:
            comparison.sweep(user)
        transaction.set_rollback(True)
    Path(sys.prefix, "questions.txt").write_text(str(comparison.questions))
    counts = {"tools": len(tools), "skipped": len(skipped)} | comparison.counts
    times = {"registering": registering, "searching": searching}
    print(json.dumps(counts | comparison.questions.counts() | times))


def usual_token(user):
    from rest_framework.authtoken.models import Token

    return Token.objects.create(user=user).key


if __name__ == "__main__":
    main(*sys.argv[1:])
