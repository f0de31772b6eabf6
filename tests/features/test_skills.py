"""Agent Skills: what is listed is what is served, and nothing else in the folder is."""

import base64
import hashlib

import pytest
import yaml

from mcp_wsgi import ConfigurationError, Identity, ProtocolError, Server
from mcp_wsgi.features.skills.frontmatter import frontmatter_of
from mcp_wsgi.testing import Client

MANIFEST = "---\nname: refunds\ndescription: How to refund.\n---\n\nFind the order first.\n"
URI = "skill://billing/refunds/SKILL.md"


@pytest.fixture
def folder(tmp_path):
    files = {
        "SKILL.md": MANIFEST.encode(),
        "notes/é {1}.md": b"a\r\n",
        "a.png": b"\xff",
        ".env": b"k",
    }
    for name, data in files.items():
        (path := tmp_path / "skills/billing/refunds" / name).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(data)
    return tmp_path / "skills"


def serving(folder, **options):
    (inner := Server("inner", "1")).skills(folder, **options)
    (server := Server("shop", "1")).include(inner, "shop_")
    return server


@pytest.mark.parametrize("saved", [MANIFEST, "\ufeff" + MANIFEST.replace("\n", "\r\n")])
def test_each_file_has_the_digest_that_is_listed(folder, saved):
    (folder / "billing/refunds/SKILL.md").write_bytes(saved.encode())
    client = Client(serving(folder))
    [skill] = client.request("skills/list")["skills"]
    assert skill == client.request("skills/get", {"uri": URI})["skill"]
    assert skill["frontmatter"] == {"name": "refunds", "description": "How to refund."}
    assert len(skill["resources"]) == 3 and client.read_resource(URI)["text"].startswith("---")
    for listed in skill["resources"]:
        read = client.read_resource(listed["uri"])
        data = read["text"].encode() if "text" in read else base64.b64decode(read["blob"])
        assert (f"sha256:{hashlib.sha256(data).hexdigest()}", len(data)) == (
            listed["digest"],
            listed["size"],
        )
    assert [(each["uri"], each["name"]) for each in client.list_resources()] == [(URI, "refunds")]


def test_a_folder_lists_what_is_directly_inside(folder):
    client = Client(serving(folder / "billing/refunds"))
    inside = client.request("resources/directory/read", {"uri": "skill://refunds"})["resources"]
    assert {e["mimeType"] for e in inside} == {"text/markdown", "image/png", "inode/directory"}


@pytest.mark.parametrize(
    "options", [{"scopes": ["a"]}, {"when": lambda caller: caller.id == "ann"}]
)
def test_scopes_and_when_apply(folder, options):
    server = serving(folder, **options)
    ann, bo = Client(server, Identity("ann", scopes=["a"])), Client(server, Identity("bo"))
    assert bo.request("skills/list")["skills"] == bo.list_resources() == []
    places = {
        "skills/get": URI,
        "resources/directory/read": URI[:-9],
        "resources/read": URI[:-8] + "a.png",
    }
    for method, uri in places.items():
        assert ann.request(method, {"uri": uri})["cacheScope"] == "private"
        with pytest.raises(ProtocolError, match="-32602"):
            bo.request(method, {"uri": uri})


def test_no_path_leaves_the_folder(folder):
    (folder.parent / "secret").write_text("secret")
    for name, target in {
        "out": folder.parent / "secret",
        "up": folder.parent,
        "env": ".env",
    }.items():
        (folder / "billing/refunds" / name).symlink_to(target)
    with pytest.warns(UserWarning, match="is not served"):
        client = Client(serving(folder))
    for name in "out", "up/secret", "env", ".env", "../../../secret", "%2e%2e/%2e%2e/%2e%2e/secret":
        with pytest.raises(ProtocolError, match="not found"):
            client.read_resource(f"skill://billing/refunds/{name}")


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (MANIFEST.replace("refunds", "other").encode(), "the name of its folder"),
        (b"---\nname: refunds\n---\n", "needs a description"),
        (b"# Refunds", "must begin with a line ---"),
        (MANIFEST.encode("utf-16"), "not UTF-8"),
        (MANIFEST.replace("How to", "Use when: a").encode(), "must be put in quotes"),
        (None, "There is no SKILL.md"),
    ],
)
def test_a_mistake_names_the_file(folder, data, told):
    path = folder / "billing/refunds/SKILL.md"
    path.write_bytes(data) if data else path.unlink()
    with pytest.raises(ConfigurationError, match=told):
        serving(folder)


@pytest.mark.parametrize(
    "text",
    [
        "a: plain, with a:b and c#d  # comment\n# another\nb:\nc: 1.5\nd: 1.2.3\ne: true\nf: 12",
        "a: one\n  two\n\n  three\nb:\n  on the\n  next line",
        "a: 'it''s: #1'\n\"b c\": \"x\\ty\n  z\" # comment\nd: ''",
        "a: |\n  one\n    # two\n\n  three\n\nb: |+\n  kept\n\nc: |-\n  x\n# comment\nd: 1",
        "a: >\n  one\n  two\n\n  three\n    four\n  five\nb: >-\n\n  x\n  y",
        "a:\n  b:\n    c: 1\n  d: [x, 'y, z', {k: v, 'l': [1, 2]}, http://a/b]",
        "e: {}\nf: [\n  a b,\n  c, # d\n  ]",
        "a:\n- one\n- k: v\n  l: w\n-\n  - x\nb:\n  - |\n    text\nallowed-tools: Bash(git:*) Read",
    ],
)
def test_frontmatter_is_read_as_yaml_reads_it(text):
    assert frontmatter_of(f"---\n{text}\n---\n") == yaml.safe_load(text + "\n")


@pytest.mark.parametrize(
    "text",
    [
        "a: &x 1",
        "a: !!str 1",
        "a: [1",
        "a: 'x",
        "a: 1\na: 2",
        "a:\n\tb: 1\n c",
        "a: 'x' y",
        "a: {b}",
        'a: "\\q"',
        "a: [x}",
    ],
)
def test_yaml_that_is_not_understood_is_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        frontmatter_of(f"---\n{text}\n---\n")
