"""Where things are, and what a test does when one is missing."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NODE = ROOT / "tests" / "node"
DATA = Path(given) if (given := os.environ.get("MCP_WSGI_TEST_DATA")) else None


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=search) or missing(f"{name} is not installed")


def node():
    if not (NODE / "node_modules").is_dir():
        missing("run `npm install` in tests/node, with Node 22 or later")
    return program("node")


def data(name):
    if DATA is None or not (DATA / name).is_dir():
        missing(f"MCP_WSGI_TEST_DATA does not name a folder that holds {name}")
    return DATA / name
