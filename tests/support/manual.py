"""Reads the manual's code blocks, so that tests run what the pages say."""

import os
import re
import shutil
import sys

from .places import ROOT

EXAMPLES = ROOT / "examples"
# As in an activated virtual environment.
ACTIVATED = {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def shell_lines(topic):
    return "".join(blocks(EXAMPLES / topic / "README.md", "sh")).splitlines()


def copy_of(topic, folder):
    """The example in a place where it may write."""
    unwanted = shutil.ignore_patterns("*.sqlite3*", "__pycache__")
    return shutil.copytree(EXAMPLES / topic, folder / topic, ignore=unwanted)
