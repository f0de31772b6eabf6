"""Runs the tests that need another Django site, each under its own name.

Django takes its settings once in a process. So the tests in the folders below are only listed
here, from their source. When the first of a site's tests is due, a second pytest runs all of them
that were selected, and each then reports its own outcome. `-k`, `-m` and node ids work as usual.
"""

import ast
import os
import tempfile
from collections import defaultdict
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from .places import ROOT
from .postgres import POOL_VARIABLE, PORT_VARIABLE, postgres_server
from .processes import python


class Site(NamedTuple):
    name: str
    folder: str
    arguments: tuple = ()
    has_pool: bool = False


WITH_DESK = ("-o", "addopts=--import-mode=importlib", "--ds=tests.contrib.desk.settings")
SITES = [
    Site("postgresql", "django"),
    Site("pool", "django", has_pool=True),
    Site("desk", "rest_framework", WITH_DESK),
    Site("desk-pool", "rest_framework", WITH_DESK, has_pool=True),
    Site("tenants", "django_tenants"),
]
# These also run in the first process, on SQLite.
ALSO_HERE = {"django"}


def sites_of(path):
    if PORT_VARIABLE in os.environ or not path.match("tests/contrib/*/test_*.py"):
        return []
    return [site for site in SITES if site.folder == path.parent.name]


def is_only_elsewhere(path):
    return bool(sites_of(path)) and path.parent.name not in ALSO_HERE


class SiteFile(pytest.File):
    def collect(self):
        for node in ast.parse(self.path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
                for site in sites_of(self.path):
                    test = SiteTest.from_parent(self, name=f"{node.name}[{site.name}]")
                    test.site, test.test_name = site, node.name
                    test.add_marker(pytest.mark.slow)
                    test.add_marker(pytest.mark.xdist_group(site.name))
                    yield test


class SiteTest(pytest.Item):
    problems = {}  # By site, and then by file and function.

    def runtest(self):
        if self.site not in self.problems:
            chosen = [each for each in self.session.items if getattr(each, "site", 0) == self.site]
            self.problems[self.site] = _run(self.site, chosen)
        found, output = self.problems[self.site]
        if problems := found.get((self.path.stem, self.test_name), [output]):
            pytest.fail("\n\n".join(problems), pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name


def _run(site, tests):
    names = [f"{test.path.relative_to(ROOT)}::{test.test_name}" for test in tests]
    with postgres_server() as port, tempfile.NamedTemporaryFile(suffix=".xml") as report:
        flags = "-q", "-p", "no:cacheprovider", "--tb=short", f"--junit-xml={report.name}"
        env = {PORT_VARIABLE: port, POOL_VARIABLE: "1" * site.has_pool}
        done = python("-m", "pytest", *flags, *site.arguments, *names, env=env, check=False)
        text = report.read()
    found = defaultdict(list)
    for case in ElementTree.fromstring(text).iter("testcase") if text else ():
        key = case.get("classname").rpartition(".")[2], case.get("name").partition("[")[0]
        failures = [*case.findall("failure"), *case.findall("error")]
        found[key] += [f"{case.get('name')}\n{each.text}" for each in failures]
    return found, done.stdout + done.stderr
