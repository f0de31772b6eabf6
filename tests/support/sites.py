"""Runs the tests that need another Django site, each under its own name.

Django takes its settings once in a process. So the tests in the folders below are only listed
here, from their source. When the first of a site's tests is due, a second pytest runs all of them
that were selected, and each then reports its own outcome. `-k`, `-m` and node ids work as usual.
"""

import ast
import contextlib
import os
import tempfile
from collections import defaultdict
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from . import mariadb
from .places import ROOT
from .postgres import POOL_VARIABLE, PORT_VARIABLE, postgres_server
from .processes import python


class Site(NamedTuple):
    name: str
    folder: str
    arguments: tuple = ()
    has_pool: bool = False
    database: str = "postgresql"
    only: tuple = ()  # The files to run, if not all of the folder.


SITE_VARIABLE = "MCP_WSGI_TEST_SITE"  # It is set in the second process.
WITH_DESK = ("-o", "addopts=--import-mode=importlib", "--ds=tests.contrib.desk.settings")
WITH_NOTES = ("-o", "addopts=--import-mode=importlib", "--ds=tests.contrib.notes.settings")
WITH_OFFICE = ("-o", "addopts=--import-mode=importlib", "--ds=tests.contrib.office.settings")
WITH_OFFICE += ("--nomigrations",)
ON_MARIADB = (
    "test_database_stores",
    "test_deadlocks",
    "test_files",
    "test_refreshing",
    "test_admin_pages",
    "test_lost_updates",
)
SITES = [
    Site("postgresql", "django"),
    Site("pool", "django", has_pool=True),
    Site("desk-sqlite", "rest_framework", WITH_DESK, database="sqlite"),
    Site("desk", "rest_framework", WITH_DESK),
    Site("desk-pool", "rest_framework", WITH_DESK, has_pool=True),
    Site("desk-mariadb", "rest_framework", WITH_DESK, database="mariadb", only=ON_MARIADB),
    Site("notes-mariadb", "access", WITH_NOTES, database="mariadb", only=ON_MARIADB),
    Site("notes-sqlite", "access", WITH_NOTES, database="sqlite"),
    Site("notes", "access", WITH_NOTES),
    Site("office-sqlite", "django_admin", WITH_OFFICE, database="sqlite"),
    Site("office", "django_admin", WITH_OFFICE),
    Site("office-mariadb", "django_admin", WITH_OFFICE, database="mariadb", only=ON_MARIADB),
    Site("tenants", "django_tenants"),
]
# These also run in the first process, on SQLite.
ALSO_HERE = {"django"}


def sites_of(path):
    if SITE_VARIABLE in os.environ or not path.match("tests/contrib/*/test_*.py"):
        return []
    of_the_folder = [site for site in SITES if site.folder == path.parent.name]
    return [site for site in of_the_folder if not site.only or path.stem in site.only]


def is_only_elsewhere(path):
    return bool(sites_of(path)) and path.parent.name not in ALSO_HERE


class SiteFile(pytest.File):
    def collect(self):
        for node in ast.parse(self.path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
                for site in sites_of(self.path):
                    test = SiteTest.from_parent(self, name=f"{node.name}[{site.name}]")
                    test.site, test.test_name = site, node.name
                    if site.database != "sqlite":
                        test.add_marker(pytest.mark.slow)
                    test.add_marker(pytest.mark.xdist_group(site.name))
                    yield test


class SiteTest(pytest.Item):
    runs = {}  # By site.

    def runtest(self):
        if self.site not in self.runs:
            chosen = [each for each in self.session.items if getattr(each, "site", 0) == self.site]
            self.runs[self.site] = _run(self.site, chosen)
        cases, output = self.runs[self.site]
        report(cases[self.path.stem, self.test_name], output)

    def reportinfo(self):
        return self.path, None, self.name


def report(cases, output):
    """Ends as the inner test did.

    `cases` are its JUnit elements, one for each set of parameters.
    """
    if not cases:
        pytest.fail(f"It did not run.\n{output}", pytrace=False)
    problems = [
        f"{case.get('name')}\n{problem.text}"
        for case in cases
        for problem in [*case.findall("failure"), *case.findall("error")]
    ]
    if problems:
        pytest.fail("\n\n".join(problems), pytrace=False)
    skips = [skip.get("message") for case in cases for skip in case.findall("skipped")]
    if skips:
        pytest.skip(f"{len(skips)} of {len(cases)} cases: {skips[0]}")


@contextlib.contextmanager
def _database(site):
    """Yields the variables by which the second process finds it."""
    if site.database == "sqlite":
        yield {}
        return
    if site.database == "mariadb":
        with mariadb.mariadb_server() as port:
            yield {mariadb.PORT_VARIABLE: port}
        return
    with postgres_server() as port:
        yield {PORT_VARIABLE: port, POOL_VARIABLE: "1" if site.has_pool else ""}


def _run(site, tests):
    names = [f"{test.path.relative_to(ROOT)}::{test.test_name}" for test in tests]
    with _database(site) as env, tempfile.NamedTemporaryFile(suffix=".xml") as file:
        flags = "-q", "-p", "no:cacheprovider", "--tb=short", f"--junit-xml={file.name}"
        env[SITE_VARIABLE] = site.name
        done = python("-m", "pytest", *flags, *site.arguments, *names, env=env, check=False)
        text = file.read()
    cases = defaultdict(list)
    for case in ElementTree.fromstring(text).iter("testcase") if text else ():
        key = case.get("classname").rpartition(".")[2], case.get("name").partition("[")[0]
        cases[key].append(case)
    return cases, done.stdout + done.stderr
