"""Front matter as YAML writers make it, and folders as people keep them."""

import os
import random

import pytest
import yaml

from mcp_wsgi import ConfigurationError
from mcp_wsgi.features.skills.frontmatter import frontmatter_of


@pytest.mark.parametrize(
    "lines",
    [
        'metadata: {"shop":{"always":true},"n":[1,"a:b"]}',
        "description: |2\n    indented\n  plain\n",
        "a:\n  - >-1\n    one\n   two\n",
        "description: Note:\xa0this",
        "description: >\n  one\n  \u3000two\n",
        "description: one\n  \u3000two\xa0",
        'a: "\\x41\\N\\_\\U0001F600 b\\\n  \\ c\n\n  d"',
    ],
)
def test_valid_yaml_is_read_as_yaml_reads_it(lines):
    assert frontmatter_of(f"--- \n{lines}\n---\n") == yaml.safe_load(f"{lines}\n")


def test_whatever_safe_dump_writes_is_read():
    chance = random.Random(1)
    pieces = [
        "é",
        "😀",
        " ",
        "  ",
        "\n",
        ": ",
        "#",
        "'",
        '"',
        "\\",
        "\xa0",
        "\u3000",
        "word",
        "-",
        "\t",
    ]
    for _ in range(500):
        texts = ["w" + "".join(chance.choices(pieces, k=chance.randrange(60))) for _ in range(2)]
        members = {"description": texts[0], "metadata": {"list": texts}}
        options = {
            "allow_unicode": chance.random() < 0.5,
            "default_style": chance.choice([None, "|", ">"]),
        }
        assert (
            frontmatter_of(
                f"---\n{yaml.safe_dump(members, **options).removesuffix('...' + chr(10))}---\n"
            )
            == members
        )


@pytest.fixture
def skill(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/SKILL.md").write_text("---\nname: shop\ndescription: Sell.\n---\n")
    return tmp_path / "shop"


def test_a_script_is_text_and_a_loop_of_links_is_passed_over(server, client, skill):
    (skill / "run.ts").write_text("run()")
    (skill / "loop").symlink_to("loop")
    with pytest.warns(UserWarning, match="loop is not served"):
        server.skills(skill)
    [read] = client.request("resources/read", {"uri": "skill://shop/run.ts"})["contents"]
    assert (read["mimeType"], read["text"]) == ("text/plain", "run()")


def test_a_name_that_is_not_utf_8_is_refused_by_name(server, skill):
    (skill / os.fsdecode(b"caf\xe9.txt")).write_text("")
    with pytest.raises(ConfigurationError, match=r"caf.*not UTF-8"):
        server.skills(skill)


@pytest.mark.parametrize(
    "value", ["[" * 3000 + "]" * 3000, "\n" + "- " * 3000], ids=["flow", "block"]
)
def test_absurd_nesting_is_refused_by_name(server, skill, value):
    (skill / "SKILL.md").write_text(f"---\nname: shop\ndescription: Sell.\na: {value}\n---\n")
    with pytest.raises(ConfigurationError, match=r"shop/SKILL\.md: it is nested"):
        server.skills(skill)
