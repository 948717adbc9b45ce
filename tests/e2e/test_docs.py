"""The docs' links lead somewhere, and the pages for developers name real files and functions."""

import re
from pathlib import Path

import pytest

from rig.host import TOP

PAGES = sorted([*TOP.glob("*.md"), *TOP.glob("docs/*.md"), *TOP.glob("[st]*/**/README.md")])
CODE_FOLDERS = ("bpf", "kmod", "src", "tests", "tools")


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=[str(page.relative_to(TOP)) for page in PAGES])
def test_links_lead_somewhere(page: Path) -> None:
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("name", ["CONTRIBUTING.md", "src/README.md"])
def test_named_code_exists(name: str) -> None:
    text = prose(TOP / name)
    paths = re.findall(rf"`((?:{'|'.join(CODE_FOLDERS)})/[\w./]*)`", text)
    assert [path for path in paths if not (TOP / path).exists()] == []

    sources = [file for folder in CODE_FOLDERS for file in (TOP / folder).rglob("*.[ch]")]
    code = "".join(file.read_text() for file in sources)
    assert [word for word in re.findall(r"`(\w+)\(\)`", text) if not mentions(code, word)] == []
    placed = re.findall(r"`(\w+)\(\)`\s+in\s+`([\w./]+)`", text)
    assert [word for word, path in placed if not mentions((TOP / path).read_text(), word)] == []


def mentions(code: str, function: str) -> bool:
    """BPF_PROG() takes a program's name as an argument."""
    return re.search(rf"\b{function}[(,)]", code) is not None
