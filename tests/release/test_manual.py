"""A page cannot drift: its Python is cut from its programs, and its transcripts are replayed."""

import re

import pytest

from tests.support.manual import ACTIVATED, EXAMPLES, blocks, copy_of
from tests.support.places import ROOT
from tests.support.processes import run

TOPICS = sorted(page.parent.name for page in EXAMPLES.glob("*/README.md"))
PAGES = [*ROOT.glob("*.md"), *EXAMPLES.glob("*/README.md"), *ROOT.glob("tests/*/README.md")]
PAGES += [*ROOT.glob("src/*/README.md"), EXAMPLES / "README.md"]


def lines_of(text):
    return "\n".join(line.strip() for line in text.splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_python_blocks_are_excerpts_and_links_lead_somewhere(page):
    programs = [lines_of(path.read_text("utf-8")) for path in EXAMPLES.rglob("*.py")]
    for block in blocks(page, "python"):
        for paragraph in lines_of(block).split("\n\n"):
            assert any(paragraph in program for program in programs), paragraph
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not path or target.resolve() not in (page, page.parent), f"{path} is this page"
        if anchor := re.sub(r"-\d$", "", anchor):  # The number is for a heading that repeats.
            text = (target / "README.md" if target.is_dir() else target).read_text("utf-8")
            assert f"#-{anchor}\n" in re.sub(r"[^\w #\n-]", "", text.lower()).replace(" ", "-"), (
                anchor
            )


@pytest.mark.parametrize(
    "topic", [t for t in TOPICS if blocks(EXAMPLES / t / "README.md", "console")]
)
def test_a_transcript_is_what_its_commands_print(topic, tmp_path):
    lines = "".join(blocks(EXAMPLES / topic / "README.md", "console")).splitlines(keepends=True)
    script = "".join(line[2:] for line in lines if line.startswith("$ "))
    expected = "".join(line for line in lines if not line.startswith("$ "))
    done = run("bash", "-c", script, cwd=copy_of(topic, tmp_path), env=ACTIVATED, check=False)
    pattern = ".+".join(map(re.escape, expected.split("...")))
    assert re.fullmatch(pattern, done.stdout), done.stdout + done.stderr


def test_the_index_lists_every_topic():
    index = (EXAMPLES / "README.md").read_text("utf-8")
    assert [topic for topic in TOPICS if f"]({topic})" not in index] == []


def test_each_security_claim_names_a_test_that_exists():
    claims = re.findall(r"\| `(test_\w+)` \|", (ROOT / "SECURITY.md").read_text("utf-8"))
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    assert claims and [name for name in claims if f"def {name}(" not in tests] == []
