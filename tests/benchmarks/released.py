"""The last release, loaded from git under another name, so that it can race in the same process."""

import importlib.util
import io
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

COMMIT = "408692e"
NAME = "mcp_wsgi_released"

_folder = TemporaryDirectory()


def library():
    command = ["git", "archive", COMMIT, "src/mcp_wsgi"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(_folder.name, filter="data")
    spec = importlib.util.spec_from_file_location(NAME, f"{_folder.name}/src/mcp_wsgi/__init__.py")
    sys.modules[NAME] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
