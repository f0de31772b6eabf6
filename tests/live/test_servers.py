"""The lines of the deployment page, and what only a real server can show."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.manual import EXAMPLES, shell_lines
from tests.support.messages import OLDER, call
from tests.support.places import ROOT, program
from tests.support.processes import as_written, eventually, free_port, gunicorn, running, served
from tests.support.web import headers_for, opened, post, send

TOKEN = "t" * 5000  # As long as a large JWT.
UWSGI = shell_lines("deployment")[-1]


def deployed(line):
    if line == UWSGI:
        program("uwsgi")
    env = {"MCP_TOKEN": TOKEN, "PYTHONPATH": ROOT / "src"}
    return as_written(line, cwd=EXAMPLES / "deployment", env=env)


def chunked(url):
    body = iter([json.dumps(call("whoami")).encode()])
    return send(url, "POST", body, headers_for(call("whoami"), TOKEN))


@pytest.mark.parametrize("line", shell_lines("deployment"), ids=lambda line: line[:50])
def test_each_server_line(line):
    with deployed(line) as url, ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: post(url, call("whoami", id=n), token=TOKEN), range(40))
        assert [(r.json["id"], r.result["content"][0]["text"]) for r in replies] == [
            (n, "ci") for n in range(40)
        ]
        assert post(url + "/", call("whoami", version=None), token=TOKEN, version=OLDER[1]).result
        assert (post(url, call("whoami")).status, send(url, "GET").status) == (401, 401)
        assert send(url, "GET", path="/").body == b"The rest of the site\n"
        assert chunked(url).status == (411 if line == UWSGI else 200)


def nginx(upstream, folder):
    port = free_port()
    block = (EXAMPLES / "deployment" / "nginx.conf").read_text()
    block = block.replace("http://127.0.0.1:8000", upstream.removesuffix("/mcp"))
    paths = "".join(
        f"{k}_temp_path {folder};" for k in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f"http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port};\n{block} }} }}"
    )
    command = program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"
    return running(*command, port=port), f"http://127.0.0.1:{port}/mcp"


def test_nginx_in_front_of_uwsgi(tmp_path):
    with deployed(UWSGI) as upstream:
        proxy, url = nginx(upstream, tmp_path)
        with proxy:
            assert chunked(url).result["content"][0]["text"] == "ci"


STREAMING = {
    "gunicorn": "gunicorn --no-control-socket -b 127.0.0.1:{port} tests.live.site:app",
    "gthread": "gunicorn --no-control-socket -b 127.0.0.1:{port} --threads 2 tests.live.site:app",
    "waitress": "waitress --listen 127.0.0.1:{port} tests.live.site:app",
    "django": "gunicorn --no-control-socket -b 127.0.0.1:{port} tests.live.site:django_site()",
    "flask": "waitress --listen 127.0.0.1:{port} --call tests.live.site:flask_site",
}


def stream(url, **arguments):
    message = call("wait_for", arguments, meta={"progressToken": 1})
    return opened(url, "POST", json.dumps(message), headers_for(message))


def next_event(response):
    return next(json.loads(line[6:]) for line in response if line.startswith(b"data: "))


def check_streaming(url, folder):
    with stream(url, name="release") as response:
        assert next_event(response)["method"] == "notifications/progress"
        (folder / "release").touch()
        assert next_event(response)["result"]["content"][0]["text"] == "released"
    assert not (folder / "rolled back").exists()
    with stream(url, name="never", chatter=True) as response:
        next_event(response)
    eventually((folder / "rolled back").exists, 20)


@pytest.mark.parametrize("name", STREAMING)
def test_progress_arrives_early_and_a_disconnect_rolls_back(name, tmp_path):
    with served(STREAMING[name], env={"DATA_DIR": tmp_path}) as url:
        check_streaming(url, tmp_path)


def test_progress_through_nginx_and_uwsgi(tmp_path):
    program("uwsgi")
    line = UWSGI.replace("app:app", "tests.live.site:app")
    with as_written(line, env={"DATA_DIR": tmp_path, "PYTHONPATH": ROOT / "src"}) as upstream:
        proxy, url = nginx(upstream, tmp_path)
        with proxy:
            check_streaming(url, tmp_path)


def test_40_confirmations_across_four_workers(tmp_path):
    def converse(number):
        message = call("confirm", {"number": number}, capabilities={"elicitation": {}})
        asked = post(url, message).result
        responses = {key: {"action": "accept"} for key in asked["inputRequests"]}
        message["params"] |= {"inputResponses": responses, "requestState": asked["requestState"]}
        return post(url, message).result["structuredContent"]

    # Each worker retires after 10 requests, so the work cannot stay with one of them.
    with (
        gunicorn("tests.live.site:app", 4, "--max-requests 10", env={"DATA_DIR": tmp_path}) as url,
        ThreadPoolExecutor(8) as pool,
    ):
        approvals, workers = zip(*pool.map(converse, range(40)), strict=True)
    assert sum(approvals) == 40 and len(set(workers)) >= 4
