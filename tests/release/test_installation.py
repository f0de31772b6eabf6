"""A new user's first steps, as the README gives them."""

import json
import re
import shutil
import sys
import venv
import zipfile

import pytest

from tests.support.manual import EXAMPLES, blocks
from tests.support.messages import call, request
from tests.support.places import ROOT, program
from tests.support.processes import as_written, eventually, python, run, running
from tests.support.web import post

README = ROOT / "README.md"
COMMANDS = "".join(blocks(README, "sh")).replace("\\\n", "").splitlines()


def command(start):
    [line] = [line for line in COMMANDS if line.startswith(start)]
    return line.partition(" #")[0]


def check_the_first_tool(env, folder):
    program("curl")
    shutil.copy(EXAMPLES / "tools/smallest.py", folder / "app.py")
    with as_written(command("mcp-wsgi serve") + " --port 8000", cwd=folder, env=env) as url:
        reply = run("bash", "-c", command("curl").replace("http://127.0.0.1:8000/mcp", url)).stdout
    assert json.loads(reply) == json.loads(blocks(README, "json")[0])


def check_the_first_screen(env, folder):
    def shell(line):
        return run("bash", "-ec", line, cwd=folder, env=env).stdout

    shell(command("django-admin"))
    for name, lines in zip(("settings", "urls"), blocks(README, "python"), strict=False):
        with (folder / f"mysite/{name}.py").open("a") as file:
            file.write(lines)
    shell("python manage.py migrate")
    shell("python manage.py createsuperuser --noinput --username ann --email a@b.example")
    assert "no issues" in shell("python manage.py check")
    assert "8 tools, 0 problems" in shell("python manage.py mcp check")
    token = shell("python manage.py mcp token --user ann --scope read").strip()
    with as_written("python manage.py runserver 8000 --noreload", cwd=folder, env=env) as url:
        assert "resource_metadata" in post(url, request("tools/list")).headers["WWW-Authenticate"]
        listed = post(url, call("admin_list", {"model": "auth.user"}), token=token).result
    assert listed["structuredContent"]["rows"][0]["username"] == "ann"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_needs_nothing_else(source, tmp_path):
    project, bin = tmp_path / "project", tmp_path / "venv" / "bin"
    shutil.copytree(ROOT / "src", project / "src")
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, project)
    if source == "wheel":
        python("-m", "pip", "wheel", "--wheel-dir", tmp_path, project)
        [package] = tmp_path.glob("*.whl")
        with zipfile.ZipFile(package) as wheel:
            assert "mcp_wsgi/py.typed" in wheel.namelist()
    else:
        git = program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"
        for step in ["init"], ["add", "."], ["commit", "--message", "All"]:
            run(*git, *step, cwd=project)
        package = f"git+{project.as_uri()}"
    venv.create(bin.parent, symlinks=True)
    python("-m", "pip", "--python", bin / "python", "install", package)
    shutil.rmtree(project)
    assert len(list(bin.parent.rglob("*.dist-info"))) == 1
    env = {"PATH": f"{bin}:/usr/bin:/bin"}
    check_the_first_tool(env, tmp_path)
    _, _, _, *others = command("pip install").split()
    python("-m", "pip", "--python", bin / "python", "install", *others)
    check_the_first_screen(env, tmp_path)


def test_the_shop_starts_with_nothing_installed():
    _, *arguments = command("python3 examples/shop").split()
    with running(sys.executable, "-S", *arguments, "--port", "0") as process:
        line = (
            r'claude mcp add --transport http shop (\S+) --header "Authorization: Bearer \$TOKEN"'
        )
        url = eventually(lambda: re.search(line, process.output()))[1]
        tokens = re.findall(r"TOKEN=(\w+)", process.output())
        lists = [post(url, request("tools/list"), token=token).result["tools"] for token in tokens]
    assert list(map(len, lists)) == [4, 5]


def test_ci_calls_the_readmes_test_command():
    assert command("python3 tests/run.py").strip() in (ROOT / ".ci" / "run").read_text()
