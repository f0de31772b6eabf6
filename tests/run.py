"""Builds a virtual environment in the checkout and runs the tests in it. Arguments go to pytest."""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".venv-{}.{}".format(*sys.version_info)


def python(*arguments):
    status = subprocess.run([FOLDER / "bin" / "python", "-m", *arguments], cwd=ROOT).returncode
    if status:
        sys.exit(status)


if not FOLDER.exists():
    venv.create(FOLDER, with_pip=True, symlinks=True)
python("pip", "install", "--quiet", "pip>=25.1")  # The first to know dependency groups.
python("pip", "install", "--quiet", "--group", "test", "--editable", ".")
python("pytest", "--numprocesses", "2", *sys.argv[1:])
