"""Colour, which needs a terminal and so is tested on this machine alone."""

import contextlib
import os
import pty
import re
import subprocess
import termios

import pytest

from harness.machine import PROGRAM, TIMEOUT_S
from rig.host import BUILD

pytestmark = pytest.mark.usefixtures("tracing_host")

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def on_a_terminal(*options: str, **environment: str) -> str:
    """Returns what a trace prints on a terminal of 80 columns."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [str(PROGRAM), *options, "--", str(BUILD / "workloads/scenario"), "mixed"]
    with subprocess.Popen(
        ["timeout", "--signal=KILL", str(TIMEOUT_S), *command],
        env={"TERM": "xterm", "LC_ALL": "C.UTF-8", **environment},
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
    ) as tool:
        os.close(theirs)
        output = b""
        # A terminal ends with EIO.
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                output += chunk
        os.close(ours)
    assert tool.returncode == 0, output
    assert b"getuid" in output
    return output.decode()


def test_a_terminal_gets_colour_and_80_columns() -> None:
    output = on_a_terminal()
    assert COLOUR.search(output)
    assert [line for line in COLOUR.sub("", output).splitlines() if len(line) > 80] == []


def test_no_color_turns_it_off() -> None:
    assert "\x1b" not in on_a_terminal(NO_COLOR="1")


def test_json_is_never_coloured() -> None:
    assert "\x1b" not in on_a_terminal("--format", "json")
