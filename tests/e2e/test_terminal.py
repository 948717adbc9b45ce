"""Colour and redrawing, which need a terminal and so are tested on this machine alone."""

import re

import pytest

from harness.terminal import COLOUR, run_on_a_terminal
from rig.host import BUILD

pytestmark = pytest.mark.usefixtures("tracing_host")

SCENARIO = str(BUILD / "workloads/scenario")
TOP_LEFT = "\x1b[H"
ERASE_LINE = "\x1b[K"
ERASE_BELOW = "\x1b[J"

# Makes some forty rows, and then waits for the end of its input.
BUSY_THEN_IDLE = ["--by", "process", "--", "sh", "-c", f"{SCENARIO} mixed; cat"]


def on_a_terminal(*options: str, **environment: str) -> str:
    output = run_on_a_terminal(
        ["--full", *options, "--", SCENARIO, "mixed"], environment=environment
    )
    assert "getuid" in output
    return output


def test_a_terminal_gets_colour_and_80_columns() -> None:
    output = on_a_terminal()
    assert COLOUR.search(output)
    assert [line for line in COLOUR.sub("", output).splitlines() if len(line) > 80] == []


def test_no_color_turns_it_off() -> None:
    assert "\x1b" not in on_a_terminal(NO_COLOR="1")


def test_json_is_never_coloured() -> None:
    assert "\x1b" not in on_a_terminal("--format", "json")


@pytest.mark.parametrize("height", [24, 6])
def test_intervals_redraw_in_place_within_the_height(height: int) -> None:
    output = run_on_a_terminal(
        ["--full", "-i", "0.1", *BUSY_THEN_IDLE], height=height, stop_after=(TOP_LEFT.encode(), 3)
    )
    _, *frames, whole = COLOUR.sub("", output).split(TOP_LEFT)
    assert len(frames) >= 3
    for frame in frames:
        *lines, end = frame.split("\r\n")
        assert 0 < len(lines) < height, frame
        assert end == ERASE_BELOW
        # After a full line, xterm would erase its last character.
        assert all(line.rfind(ERASE_LINE) == 0 for line in lines), frame
        assert all(len(line.removeprefix(ERASE_LINE)) <= 80 for line in lines), frame
    assert whole.startswith(ERASE_BELOW + "The whole run:")
    assert "getuid" in whole


def test_a_dumb_terminal_gets_appended_tables() -> None:
    output = run_on_a_terminal(
        ["-i", "0.1", *BUSY_THEN_IDLE], environment={"TERM": "dumb"}, stop_after=(b"target used", 2)
    )
    assert "\x1b" not in output
    assert output.partition("The whole run:")[0].count("target used") >= 2


@pytest.mark.parametrize("width", [80, 100])
@pytest.mark.parametrize("options", ["", "--by path", "--by process,file --sort wait", "--light"])
def test_the_default_report_fits_one_screen(options: str, width: int) -> None:
    script = f"{SCENARIO} mixed + sleeps; {BUILD}/workloads/rings single 200000 2>/dev/null"
    output = run_on_a_terminal([*options.split(), "--", "sh", "-c", script], width=width)
    lines = COLOUR.sub("", output).splitlines()
    assert len(lines) < 40
    assert max(map(len, lines)) <= width
    assert re.match(r"In \S+, sh used \S+ of CPU time: \d+% in system calls", lines[1])
    assert "--full shows everything" in output
    if width == 100:
        assert re.search(r"\x1b\[4\dm {2,}", output)


def test_without_colour_it_has_no_bars_and_is_still_brief() -> None:
    output = run_on_a_terminal(["--", SCENARIO, "mixed"], environment={"NO_COLOR": "1"})
    assert "\x1b" not in output
    assert "ovhd" in output
    assert re.search(r"\d+ made once \(", output)


@pytest.mark.parametrize("option", ["--full", "--format=table"])
def test_the_full_table_is_one_flag_away(option: str) -> None:
    output = run_on_a_terminal([option, "--", SCENARIO, "mixed"])
    assert "set_tid_address" in output
    assert "Engine: " in output
