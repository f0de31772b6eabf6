"""`python -m tests.real_admins FOLDER [SITE ...]` compares the admin's tools with its pages.

It installs Django's source and the add-ons into FOLDER, which must be outside the project. The
site `addons` also needs Chromium. linkding needs the Python that its release names, and is on no
package index. So it is tried only by name, once it is in `FOLDER/linkding-source` and its
requirements are in the environment `FOLDER/linkding`.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
import venv
from collections import Counter
from pathlib import Path

from tests.support.places import ROOT
from tests.support.processes import environment

DJANGO = "django==5.2.*"
OURS = ["lxml", "time-machine", "pillow", "playwright", "pytest", "jsonschema"]
ADD_ONS = (
    "import-export reversion simple-history guardian mptt polymorphic parler nested-admin money "
    "celery-beat solo"
)


def prepare(folder, site):
    """Returns its Python, and where its applications are."""
    if site == "linkding":
        python = folder / "linkding/bin/python"
        subprocess.run([python, "-m", "pip", "install", "--quiet", *OURS[:3]], check=True)
        (folder / "linkding-source/data").mkdir(exist_ok=True)
        return python, folder / "linkding-source"
    python = folder / "admin/bin/python"
    if not python.exists():
        venv.create(folder / "admin", with_pip=True, symlinks=True)
        add_ons = [f"django-{name}" for name in ADD_ONS.split()]
        packages = [DJANGO, "docutils", *OURS, *add_ons]
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    if not any(folder.glob("django-*/tests")):
        source = "--no-deps", "--no-binary=django", DJANGO
        subprocess.run([python, "-m", "pip", "download", "-q", *source], cwd=folder, check=True)
        with tarfile.open(next(folder.glob("django-*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
    return python, next(folder.glob("django-*/tests"))


def main(folder, *sites):
    (folder := Path(folder).resolve()).mkdir(exist_ok=True)
    counts = Counter()
    for site in sites or ["admin_views", "admin_inlines", "addons"]:
        python, applications = prepare(folder, site)
        env = {"PYTHONPATH": f"{ROOT}:{ROOT / 'src'}:{applications}", "SITE": site}
        env["DJANGO_SETTINGS_MODULE"] = f"{__package__}.settings"
        with tempfile.TemporaryDirectory() as home:
            command = python, "-m", f"{__package__}.compare"
            env = environment(env | {"TMPDIR": home})
            subprocess.run(command, cwd=home, env=env, check=True)
            counts.update(json.loads(Path(home, "counts.json").read_text()))
    done = 1 - (counts["refused"] + counts["wrong"]) / counts.total()
    print(f"{done:.1%} of {counts.total():,} jobs are done, and {counts['wrong']} are wrong.")
    sys.exit(counts["wrong"] > 0 or done < 0.99)


main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
