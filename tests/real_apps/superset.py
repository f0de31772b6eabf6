"""Runs in Superset's environment. Each job is done by REST and by a tool, from the same database.

Superset is a Flask-AppBuilder site. Its tools come from its OpenAPI document, and its users are a
reader with the role Gamma and an admin.
"""

import contextlib
import io
import json
import logging
import re
import sqlite3
import sys
import warnings
import zipfile
from collections import Counter
from pathlib import Path

from superset import db, security_manager
from superset.app import create_app

from mcp_wsgi import File, Identity, Server, WSGIApp
from mcp_wsgi.contrib.flask import mcp_blueprint
from mcp_wsgi.openapi import include_openapi
from mcp_wsgi.testing import Client

from .questions import Questions
from .replies import Rest, difference, steady

CHARTS = 131
# Every request adds to these, with its own duration.
LOGS = "logs", "key_value", "sqlite_sequence"
# These describe the API at great length, or are for a browser.
NO_JOBS = "_openapi|csrf_token|/log/|/export|/screenshot|/thumbnail|/async_event"

app = create_app()
logging.disable(logging.ERROR)


def find_caller(token):
    from flask_jwt_extended import decode_token

    user = security_manager.get_user_by_id(decode_token(token)["sub"])
    return Identity(str(user.id), label=user.username, user=user)


def document():
    return json.loads(Path("openapi.json").read_text())


def endpoint(**options):
    server = Server("superset", "1", secret="s" * 32)
    include_openapi(server, document, "* /api/*", defer_loading=True, **options)
    return WSGIApp(server, authenticator=find_caller)


plain, asking = endpoint(), endpoint(confirm=True)
app.register_blueprint(mcp_blueprint(plain))
app.register_blueprint(mcp_blueprint(asking, "/asking", name="asking"))


class User:
    def __init__(self, name, role):
        with app.app_context():
            role = security_manager.find_role(role)
            security_manager.add_user(name, name, "Lee", f"{name}@b.example", role, "pw")
        self.name, self.browser = name, app.test_client()
        given = {"username": name, "password": "pw", "provider": "db"}
        self.token = self.browser.post("/api/v1/security/login", json=given).json["access_token"]
        self.headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/json"}
        self.headers["X-CSRFToken"] = self.rest("GET", "/api/v1/security/csrf_token/").json[
            "result"
        ]

    def rest(self, method, path, body=None):
        if method == "GET" and body:
            sent = {"query_string": {name: json.dumps(value) for name, value in body.items()}}
        elif any(isinstance(each, File) for each in (body or {}).values()):
            sent = {"data": {name: as_a_part(value) for name, value in body.items()}}
        else:
            sent = {"json": body}
        return self.browser.open(path, method=method, headers=self.headers, **sent)

    def client(self, **options):
        return Client(app, token=self.token, headers={"Host": "localhost"}, **options)


def as_a_part(value):
    return (io.BytesIO(value.data), value.name) if isinstance(value, File) else str(value).lower()


def attempt(function):
    """What it returned, and every table afterwards. The database is then put back."""
    with contextlib.closing(sqlite3.connect("superset.db")) as database:
        database.backup(before := sqlite3.connect(":memory:"))
        reply = function()
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = {
            steady([name, [each for each in row if type(each) is not bytes]])
            for (name,) in tables
            if name not in LOGS
            for row in database.execute(f'SELECT * FROM "{name}"')
        }
        before.backup(database)
    return reply, rows


def unzipped(data):
    """An archive has the time in its names."""
    files = zipfile.ZipFile(io.BytesIO(data))
    return {name.partition("/")[2]: steady(files.read(name).decode()) for name in files.namelist()}


class Comparison:
    def __init__(self, tools):
        self.counts, self.questions = Counter(), Questions()
        places = (re.search(r"\(([A-Z]+) (/\S*)\)$", e["description"]).groups() for e in tools)
        self.tools = sorted(zip(places, tools, strict=True), key=lambda e: e[0][1].count("{"))

    def call_for(self, method, path, body):
        for (its_method, template), tool in self.tools:
            found = re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template), path)
            if found and its_method == method:
                given = dict(zip(tool["inputSchema"]["properties"], found.groups(), strict=False))
                return {"name": tool["name"], "arguments": given | (body or {})}
        raise LookupError(f"No tool is {method} {path}")

    def run(self, user, method, path, body=None):
        rest, rest_rows = attempt(lambda: user.rest(method, path, body))
        call = self.call_for(method, path, body)
        result, rows = attempt(lambda: user.client().call_tool("call_write_tool", call))
        if rest.mimetype == "application/zip":
            files = result.files
            problem = not (files and unzipped(files[0].data) == unzipped(rest.data)) and result.text
        elif '"skip_rows"' in result.text:
            is_alike = steady(self.rows_of(user, call)) == steady(rest.json["result"])
            problem = not is_alike and "The rows differ."
        else:
            problem = difference(Rest(rest.status_code, rest.data), rest.json, result)
        problem = problem or rows ^ rest_rows
        has_files = bool(result.files) or "File(" in repr(body)
        self.counts.update(
            jobs=1, matching=not problem, refused=rest.status_code >= 400, files=has_files
        )
        if problem:
            print(f"{user.name}: {method} {path}: {rest.status}: {problem!s:.900}", file=sys.stderr)

    def rows_of(self, user, call):
        """Follows `next`. The last reply must say that the API has more."""
        rows = []
        while call["arguments"] is not None:
            result = user.client().call_tool("call_read_tool", call)
            page = json.loads(result["content"][0]["text"])
            rows += page["result"]
            call = call | {"arguments": page.get("next")}
        assert len(rows) == page["count"] or f"other {page['count'] - len(rows)} are" in result.text
        return rows

    def ask(self, user, method, path, body):
        call = self.call_for(method, path, body)
        answer = self.questions.hear(call["name"], bool(re.search(r"/\d", path)))
        user.client(path="/asking", answer=answer).call_tool("call_write_tool", call)


def jobs_after_setting_up(root):
    with contextlib.closing(sqlite3.connect("sales.db")) as sales:
        sales.execute("CREATE TABLE IF NOT EXISTS sales (month TEXT, euros INTEGER)")
    source = {"database_name": "Shop", "sqlalchemy_uri": f"sqlite:///{Path.cwd()}/sales.db"}
    chart = {"datasource_id": 1, "datasource_type": "table", "viz_type": "table", "params": "{}"}
    made = [
        ("/api/v1/database/", source),
        ("/api/v1/dataset/", {"database": 1, "table_name": "sales"}),
        ("/api/v1/dashboard/", {"dashboard_title": "Sales", "published": True}),
        *(("/api/v1/chart/", chart | {"slice_name": f"Chart {n}"}) for n in range(CHARTS)),
    ]
    assert all(root.rest("POST", *each).status_code == 201 for each in made)
    export = File("export.zip", root.rest("GET", "/api/v1/chart/export/", {"q": [1]}).data)
    return [
        ("POST", "/api/v1/chart/", chart | {"slice_name": "New"}),
        ("POST", "/api/v1/chart/", chart | {"slice_name": "New", "datasource_id": 9}),
        ("PUT", "/api/v1/chart/1", {"slice_name": "Renamed", "cache_timeout": 60}),
        ("PUT", "/api/v1/dashboard/1", {"published": False}),
        ("POST", "/api/v1/dataset/", {"database": 1, "table_name": "missing"}),
        ("POST", "/api/v1/css_template/", {"template_name": "Dark", "css": "a {}"}),
        ("POST", "/api/v1/chart/1/favorites/", None),
        ("PUT", "/api/v1/dataset/1/refresh", None),
        ("DELETE", "/api/v1/chart/2", None),
        ("DELETE", "/api/v1/dashboard/1", None),
        ("DELETE", "/api/v1/dataset/1", None),
        ("DELETE", "/api/v1/database/1", None),
        ("GET", "/api/v1/chart/", {"q": {"page_size": 100}}),
        ("GET", "/api/v1/chart/", {"q": {"page": 1, "page_size": 100}}),
        ("GET", "/api/v1/chart/", {"q": {"filters": [{"col": "no", "opr": "eq", "value": 1}]}}),
        ("GET", "/api/v1/chart/export/", {"q": [1, 3]}),
        ("POST", "/api/v1/chart/import/", {"formData": export, "overwrite": True}),
    ]


def main():
    users = [User("ann", "Gamma"), root := User("root", "Admin")]
    Path("openapi.json").write_bytes(root.rest("GET", "/api/v1/_openapi").data)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        tools = [each for each in plain.server.describe_tools() if "defer_loading" in each]
    skipped = [str(each.message) for each in warned if "cannot be a tool" in str(each.message)]
    print(*skipped, sep="\n", file=sys.stderr)
    comparison, jobs = Comparison(tools), jobs_after_setting_up(root)
    for (method, template), tool in comparison.tools:
        needs_more = len(tool["inputSchema"].get("required", ())) > template.count("{")
        if method == "GET" and not needs_more and not re.search(NO_JOBS, template):
            jobs.append((method, re.sub(r"\{\w+\}", "1", template), None))
    for job in jobs:
        if job[0] != "GET":
            comparison.ask(root, *job)
        for user in users:
            comparison.run(user, *job)
    with app.app_context():
        db.engine.dispose()
    Path("questions.txt").write_text(str(comparison.questions))
    counts = {"tools": len(tools), "skipped": len(skipped)} | comparison.counts
    print(json.dumps(counts | comparison.questions.counts()))


main()
