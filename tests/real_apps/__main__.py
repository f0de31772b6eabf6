"""`python -m tests.real_apps FOLDER [NAME ...]` tries published applications and documents.

It installs each application, unchanged, into an environment of its own in FOLDER, which must be
outside the project. Nautobot needs PostgreSQL and Redis, and about twenty minutes for its
migrations. Baby Buddy is on no package index, so it is cloned to `FOLDER/babybuddy-source`.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from tests.support.places import ROOT
from tests.support.postgres import postgres_server
from tests.support.processes import environment, redis_server

from . import documents, recording

APPS = {
    "oscar": ["django-oscar-api==3.3.*", "sorl-thumbnail"],
    "helpdesk": ["django-helpdesk==2.6.*", "djoser==2.3.*"],
    "nautobot": ["nautobot==3.3.*"],
    "babybuddy": ["--requirement", "babybuddy-source/unindexed.txt"],
    "superset": ["apache-superset==6.1.*", "cachetools", "flask-caching==2.3.*", "rich"],
}
BABY_BUDDY = "--depth=1", "--branch=v2.10.0", "https://github.com/babybuddy/babybuddy"


def fetch_baby_buddy(source):
    if not source.exists():
        subprocess.run(["git", "clone", "--quiet", *BABY_BUDDY, source], check=True)
    lines = (source / "requirements.txt").read_text().splitlines()
    (source / "unindexed.txt").write_text("\n".join(each for each in lines if each[:2] != "-i"))


def compare(folder, name):
    home = folder / name
    if name == "babybuddy":
        fetch_baby_buddy(folder / "babybuddy-source")
    if not home.exists():
        venv.create(home, with_pip=True, symlinks=True)
        subprocess.run(
            [home / "bin/pip", "install", "--quiet", *APPS[name]], cwd=folder, check=True
        )
    env, command = (
        {"PYTHONPATH": f"{ROOT}:{ROOT / 'src'}:{folder / name}-source"},
        ["-m", f"{__package__}.compare", name],
    )

    def run(program, *arguments):
        given = {"env": environment(env), "cwd": home, "check": True, "stdout": subprocess.PIPE}
        return subprocess.run([home / "bin" / program, *arguments], **given).stdout

    with contextlib.ExitStack() as stack:
        if name == "nautobot":
            command.append(Path(__file__).with_name("nautobot_settings.py"))
            redis = stack.enter_context(redis_server()).url.rpartition(":")[2]
            env |= {"NAUTOBOT_REDIS_PORT": redis, "NAUTOBOT_ROOT": home / "files"}
            if "PGPORT" not in os.environ:  # Otherwise a server of yours keeps the migrated tables.
                env["PGPORT"] = stack.enter_context(postgres_server())
            run("nautobot-server", "--config", command[-1], "migrate")
        elif name == "superset":
            command = ["-m", f"{__package__}.superset"]
            env |= {"SUPERSET_CONFIG_PATH": Path(__file__).with_name("superset_config.py")}
            env |= {"SUPERSET_HOME": home}
            if not (home / "empty.db").exists():
                run("superset", "db", "upgrade")
                run("superset", "init")
                shutil.copy(home / "superset.db", home / "empty.db")
            shutil.copy(home / "empty.db", home / "superset.db")
        else:
            env["DJANGO_SETTINGS_MODULE"] = f"{__package__}.{name}_settings"
        return json.loads(run("python", *command).splitlines()[-1])


def main(folder, *names):
    (folder := Path(folder).resolve()).mkdir(exist_ok=True)
    is_right = True
    for name in names or [*APPS, *documents.SOURCES]:
        if name in APPS:
            counts = compare(folder, name)
            is_right &= counts["jobs"] == counts["matching"] and not counts["skipped"]
        else:
            found, wrong = recording.check(documents.load(folder, name))
            counts = dict(zip(("operations", "tools", "right requests"), found, strict=True))
            print(*wrong, sep="\n", file=sys.stderr)
            is_right &= not wrong
        print(f"{name}: {', '.join(f'{round(v, 2):,} {k}' for k, v in counts.items())}", flush=True)
    sys.exit(not is_right)


main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
