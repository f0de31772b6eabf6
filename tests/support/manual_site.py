"""A Django site that is made by following a page of the manual, from `startproject`."""

import contextlib

from .manual import ACTIVATED, EXAMPLES, blocks
from .processes import free_port, run, running

# The toolkit would fetch a client's document from the internet, and a test stays on this machine.
STAND_IN = """
from oauth2_provider.cimd import SafeMetadataFetcher

def fetch(self, url):
    paths = ["callback", "cimd/callback", f"callback/{url.split('/')[-2]}"]
    places = [f"http://{host}/{path}" for host in ("127.0.0.1", "localhost") for path in paths]
    return {"client_id": url, "client_name": "A client", "redirect_uris": places}, 300

SafeMetadataFetcher.fetch = fetch
"""


@contextlib.contextmanager
def manual_site(folder, more_settings="", more_urls=""):
    """Yields its address. Its superuser is `ann`, with the password `pw`."""
    page, port = EXAMPLES / "django_access" / "README.md", free_port()
    start, migrate, add_user, serve = "".join(blocks(page, "sh")).splitlines()
    settings, tools, urls, _ = blocks(page, "python")
    run("bash", "-c", start, cwd=folder, env=ACTIVATED)
    with (folder / "mysite/settings.py").open("a") as file:
        file.write(settings + more_settings)
    (folder / "mysite/tools.py").write_text(tools)
    (folder / "mysite/urls.py").write_text(urls.replace("8000", str(port)) + STAND_IN + more_urls)
    commands = f"{migrate} && {add_user} --noinput --username ann --email a@b.example"
    run("bash", "-c", commands, cwd=folder, env=ACTIVATED | {"DJANGO_SUPERUSER_PASSWORD": "pw"})
    command = "bash", "-c", f"exec {serve.replace('8000', str(port))} --noreload"
    with running(*command, port=port, cwd=folder, env=ACTIVATED):
        yield f"http://127.0.0.1:{port}"
