"""A thread's or a file's name is the target's to choose, and must stay text in every output."""

import json
import unicodedata
from itertools import pairwise
from pathlib import Path

import pytest

from harness.result import Json
from harness.terminal import COLOUR, run_on_a_terminal

pytestmark = pytest.mark.usefixtures("tracing_host")

# Each name, and how it is shown. All fit in the 15 bytes of a thread's name.
NAMES = {
    b"a;b \"c\" 'd'": "a;b \"c\" 'd'",
    b"<script>": "<script>",
    b"=cmd()": "=cmd()",
    b"%s%n": "%s%n",
    b"two\nlines\r": r"two\x0alines\x0d",
    b"\x1b[2Jesc\x07": r"\x1b[2Jesc\x07",
    b"csi\xc2\x9b2J": r"csi\xc2\x9b2J",
    b"bad\xff\xc3": r"bad\xff\xc3",
    b"rtl\xe2\x80\xae": r"rtl\xe2\x80\xae",
    "日本語の名".encode(): "日本語の名",
}
# These are cut short in a table.
LONG_NAMES = {b"\x01" * 200: r"\x01" * 200, "語".encode() * 80: "語" * 80}

WORKLOADS = {
    "file": 'for name; do echo >"$name"; done',
    "thread": 'for name; do (printf %s "$name" >/proc/self/comm; echo >/dev/null); done',
}


def trace(folder: Path, by: str, *options: str) -> str:
    names = [*NAMES, *(LONG_NAMES if by == "file" else ())]
    command: list[str | bytes] = ["sh", "-c", WORKLOADS[by], "sh", *names]
    return run_on_a_terminal([*options, "-e", "write", "--by", by, "--", *command], folder=folder)


def saved_rows(folder: Path, by: str) -> list[Json]:
    trace(folder, by, "-o", "result.json")
    rows: list[Json] = json.loads((folder / "result.json").read_bytes().decode())["rows"]
    return rows


def columns(line: str) -> int:
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in line)


def check_table(lines: list[str]) -> None:
    assert [line for line in lines if columns(line) > 80 or not line.isprintable()] == []
    for shown in NAMES.values():
        assert any(
            shown in title and line.startswith("  write ") for title, line in pairwise(lines)
        ), shown


@pytest.mark.parametrize("by", WORKLOADS)
def test_names_in_a_table(tmp_path: Path, by: str) -> None:
    trace(tmp_path, by, "-o", "table")
    check_table((tmp_path / "table").read_bytes().decode().split("\n"))


@pytest.mark.parametrize("by", WORKLOADS)
def test_names_on_a_terminal(tmp_path: Path, by: str) -> None:
    check_table(COLOUR.sub("", trace(tmp_path, by, "--full")).split("\r\n"))


@pytest.mark.parametrize("by", WORKLOADS)
def test_names_in_the_brief_report(tmp_path: Path, by: str) -> None:
    trace(tmp_path, by, "-o", "result.json")
    saved = json.loads((tmp_path / "result.json").read_bytes().decode())
    shown = []
    for row in saved["rows"]:
        alone = saved | {"rows": [row | {"calls": 1000}], "calls": 1000}
        (tmp_path / "alone.json").write_text(json.dumps(alone))
        text = run_on_a_terminal(["report", "alone.json"], folder=tmp_path)
        shown += COLOUR.sub("", text).split("\r\n")
    check_table(shown)


def test_file_names_in_json(tmp_path: Path) -> None:
    rows = saved_rows(tmp_path, "file")
    expected = [f"{tmp_path.resolve()}/{shown}" for shown in (NAMES | LONG_NAMES).values()]
    assert {row["path"]: row["calls"] for row in rows} == dict.fromkeys(expected, 1)


def test_thread_names_in_json(tmp_path: Path) -> None:
    rows = saved_rows(tmp_path, "thread")
    assert {row["comm"]: row["calls"] for row in rows} == dict.fromkeys(NAMES.values(), 2)
