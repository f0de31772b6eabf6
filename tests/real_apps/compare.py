"""Runs in an application's own environment, and does each job twice: over REST, and with a tool.

Both start from the same rows, since each is rolled back. They must agree in their reply and in
every statement that writes. Besides the written jobs, every GET is tried, with the keys that lists
reveal.
"""

import json
import logging
import re
import sys
import time
import warnings
from collections import Counter
from importlib import import_module
from urllib.parse import parse_qs, urlsplit

CHANGING = re.compile(
    r"[0-9a-f]{8}-?([0-9a-f]{4}-?){3}[0-9a-f]{12}|\d{4}-\d\d-\d\d[T -][\d:.-]+|datetime\([^)]*\)|"
    r"0x[0-9a-f]+|md5\$[\w$]+|(?<=[a-z0-9]_)[0-9a-f]{4}(?![\w-])"
)


# Rows that only the first of two requests writes.
CACHES = "django_session|constance_constance"


# These describe the API or the process, at great length, or name a row in a second way.
NO_JOBS = r"swagger|/status/|/docs|/redoc|settings-schema|{name}"


def steady(value):
    """Without what differs from one run to the next: new keys, times and salts."""
    return CHANGING.sub("~", json.dumps(value, sort_keys=True, default=repr))


def attempt(function):
    """What it returned, and what it wrote."""
    from django.db import connection, transaction

    written = []

    def note(execute, sql, values, many, context):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")) and not re.search(CACHES, sql):
            written.append(steady([sql, [getattr(each, "adapted", each) for each in values or ()]]))
        return execute(sql, values, many, context)

    with transaction.atomic(), connection.execute_wrapper(note):
        reply = function()
        transaction.set_rollback(True)
    return reply, sorted(written)


class Comparison:
    def __init__(self, tools, tokens):
        from django.core.handlers.wsgi import WSGIHandler
        from django.test import Client

        self.site, self.browser = WSGIHandler(), lambda: Client(raise_request_exception=False)
        self.tokens, self.counts = tokens, Counter()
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
        sent = {"Authorization": f"Token {self.tokens[user]}", "Accept": "application/json, */*"}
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
        answer = rest.json() if "json" in rest.get("Content-Type", "") and rest.content else None
        problem = difference(rest, answer, result) or (
            rows != rest_rows and set(rows) ^ set(rest_rows)
        )
        self.counts.update(
            jobs=1, matching=not problem, refused=rest.status_code >= 400, writing=bool(rows)
        )
        if problem:
            print(f"{user}: {method} {url}: {rest.status_code}: {problem!s:.900}", file=sys.stderr)
        return answer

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


def difference(rest, answer, result):
    if result.is_error != (rest.status_code >= 300):
        return f"REST: {rest.content[:300]} The tool: {result.text[:500]}"
    if result.is_error:
        messages = re.findall(
            r'(?<=[\[:] ")[^"\\]{4,100}|(?<=\[")[^"\\]{4,100}',
            json.dumps(answer, ensure_ascii=False),
        )
        return (
            rest.status_code < 500
            and [each for each in messages if each not in result.text]
            and f"{answer} / {result.text}"
        )
    if answer is None:
        return False
    ours = json.loads(result["content"][0]["text"])
    if type(ours) is dict and "results" in ours:  # Links have become arguments.
        theirs = answer if type(answer) is dict else {"count": len(answer), "results": answer}
        shown = len(ours["results"]) if "skip_rows" in ours.get("next", ()) else None
        if bool(theirs.get("next") or shown) != ("next" in ours):
            return "They differ on the next page."
        ours, answer = (
            [ours.get("count"), ours["results"]],
            [theirs.get("count"), theirs["results"][:shown]],
        )
    return steady(ours) != steady(answer) and f"{steady(ours)[:400]} / {steady(answer)[:400]}"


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
    import mcp_wsgi.contrib.rest_framework  # noqa: F401
    from mcp_wsgi.testing import Client

    started = time.process_time()
    server = import_module(settings.ROOT_URLCONF).server
    registering = time.process_time() - started
    if name != "nautobot":  # Its database is in memory, and empty. The system checks run first.
        call_command("migrate", verbosity=0, skip_checks=False)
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
        comparison = Comparison(tools, {each: token_for(user) for each, user in users.items()})
        for job in jobs:
            for user in "bo", "root", "ann":
                comparison.run(user, *job)
            # Later jobs build on what the first of these was allowed to do.
            any(comparison.for_good(user, *job) for user in ("ann", "root"))
        for user in users:
            comparison.sweep(user)
        transaction.set_rollback(True)
    uploads = sum("file" in each for each in skipped)
    times = {"registering": registering, "searching": searching}
    print(
        json.dumps(
            {"tools": len(tools), "uploads": uploads, "others": len(skipped) - uploads}
            | comparison.counts
            | times
        )
    )


def usual_token(user):
    from rest_framework.authtoken.models import Token

    return Token.objects.create(user=user).key


if __name__ == "__main__":
    main(*sys.argv[1:])
