"""`top`, on a pseudo-terminal whose output goes through a terminal emulator."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pyte
import pytest

from harness.machine import PROGRAM, Machine
from rig.host import BUILD

pytestmark = pytest.mark.usefixtures("tracing_host")

PATIENCE_S = 30
DOWN, ENTER = "\x1bOB", "\r"
OTHER_SCREEN, OWN_SCREEN, CURSOR_SHOWN = b"\x1b[?1049h", b"\x1b[?1049l", b"\x1b[?25h"
# Most of its CPU time is in read, and most of its wait in clock_nanosleep.
WORK = f"""
{BUILD}/workloads/scenario hot-read /dev/zero 1 60000 &
while :; do echo noise; sleep 0.03 & sleep 0.03 & sleep 0.03; done
"""


class Screen(pyte.Screen):  # type: ignore[misc]
    """Adds the two sequences that scroll, which ncurses uses when lines move."""

    def scroll(self, count: int, edge: int, step: Callable[[], None]) -> None:
        line, self.cursor.y = self.cursor.y, (self.margins or (0, self.lines - 1))[edge]
        for _ in range(count or 1):
            step()
        self.cursor.y = line

    def scroll_up(self, count: int = 1) -> None:
        self.scroll(count, 1, self.index)

    def scroll_down(self, count: int = 1) -> None:
        self.scroll(count, 0, self.reverse_index)


class Stream(pyte.ByteStream):  # type: ignore[misc]
    csi = pyte.ByteStream.csi | {"S": "scroll_up", "T": "scroll_down"}


class Top:
    def __init__(self, arguments: list[str], environment: dict[str, str]) -> None:
        self.ours, self.theirs = pty.openpty()
        termios.tcsetwinsize(self.theirs, (40, 100))
        self.modes = termios.tcgetattr(self.theirs)
        self.screen = Screen(100, 40)
        self.stream, self.output = Stream(self.screen), b""
        self.tool = subprocess.Popen(
            ["setsid", "--ctty", "env", "--default-signal", PROGRAM, "top", *arguments],
            # The emulator lacks some of xterm's sequences, which screen's entry has no use for.
            env={"TERM": "screen", "LC_ALL": "C.UTF-8", "PATH": os.defpath, **environment},
            stdin=self.theirs,
            stdout=self.theirs,
            stderr=self.theirs,
        )

    def read(self) -> bool:
        if not select.select([self.ours], [], [], 0.05)[0]:
            return False
        chunk = os.read(self.ours, 65536)
        self.output += chunk
        self.stream.feed(chunk)
        return True

    @property
    def text(self) -> str:
        return "\n".join(line.rstrip() for line in self.screen.display)

    def shows(self, pattern: str) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while self.read() or not re.search(pattern, self.text, re.MULTILINE):
            assert time.monotonic() < deadline, f"no {pattern} in:\n{self.text}"

    def press(self, keys: str) -> None:
        os.write(self.ours, keys.encode())

    def end(self) -> int:
        """Waits for its exit, and checks that the terminal is as it was."""
        deadline = time.monotonic() + PATIENCE_S
        while self.read() or self.tool.poll() is None:
            assert time.monotonic() < deadline, self.text
        while self.read():
            pass
        assert termios.tcgetattr(self.ours) == self.modes
        farewell = self.output.rpartition(OTHER_SCREEN)[2]
        assert OWN_SCREEN in farewell
        assert CURSOR_SHOWN in farewell
        return self.tool.returncode

    def colours(self) -> set[str]:
        return {cell.bg for line in self.screen.buffer.values() for cell in line.values()}


@contextlib.contextmanager
def watching(*options: str, work: str = WORK, **environment: str) -> Iterator[Top]:
    top = Top(["-i", "0.3", *options, "--", "sh", "-c", work], environment)
    try:
        top.shows(r"^call .*\nread ")
        yield top
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(top.tool.pid, signal.SIGKILL)
        top.tool.wait()
        os.close(top.ours)
        os.close(top.theirs)


def test_it_sorts_opens_a_row_and_leaves_a_report() -> None:
    with watching() as top:
        top.shows(r"^In \S+, sh used")
        assert "blue" in top.colours()
        top.press(ENTER)
        top.shows(r"parts[\s\S]* entry [\s\S]* op [\s\S]*files\n.* /dev/zero$")
        top.press(ENTER + "w")
        top.shows(r"^call .*\nclock_nanosleep [\s\S]*Sorted by wait")
        top.press(ENTER)
        top.shows(r"reasons of waits.*\n  timer .* an event, ended by a timer")
        top.press(ENTER + DOWN + ENTER)
        top.shows(r"^call .*\n(?!clock_nanosleep)\w+ [\s\S]*reasons of waits")
        assert b"noise" not in top.output
        top.press("q")
        assert top.end() == 0
        assert re.search(rb"sh used [\s\S]*--full", top.output.rpartition(OWN_SCREEN)[2])


def test_a_call_that_is_spread_over_many_files_has_parts(tmp_path: Path) -> None:
    for number in range(400):
        (tmp_path / str(number)).write_bytes(bytes(32768))
    work = f"while :; do cat {tmp_path}/*; done"
    with watching("-e", "read", "-i", "1", work=work) as top:
        top.press(ENTER)
        top.shows(r"^  op .*\n(    (?!other).*\n)*    copy ")


def test_by_chooses_what_a_row_opens_to() -> None:
    with watching("--by", "comm", NO_COLOR="1") as top:
        assert top.colours() == {"default"}
        top.press(ENTER)
        top.shows(r" comm\n.* scenario$")


def test_space_holds_the_figures_still() -> None:
    with watching() as top:
        top.press(" ")
        top.shows("PAUSED")
        held = top.text
        time.sleep(0.7)
        top.shows("PAUSED")
        assert top.text == held


@pytest.mark.parametrize(("height", "width"), [(12, 60), (3, 20), (50, 160)])
def test_it_follows_the_size_of_the_terminal(height: int, width: int) -> None:
    with watching() as top:
        top.screen.resize(height, width)
        termios.tcsetwinsize(top.theirs, (height, width))
        top.shows(r"Enter open.*\Z" if height > 4 else r"\AIn ")
        top.press(ENTER + DOWN * 50 + "q")
        assert top.end() == 0


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "ABRT", "SEGV", "USR1"])
def test_a_signal_leaves_the_terminal_as_it_was(name: str) -> None:
    number = signal.Signals[f"SIG{name}"]
    with watching() as top:
        top.tool.send_signal(number)
        assert top.end() == (128 + number if name in ("INT", "TERM", "HUP") else -number)


def test_it_ends_when_the_time_is_up() -> None:
    with watching("-d", "2") as top:
        assert top.end() == 0


def test_it_needs_a_terminal(host: Machine) -> None:
    outcome = host.run("syscall-split top -- touch ran; echo $? $(ls)")
    assert outcome.stdout == "125\n"
    assert outcome.stderr == "syscall-split: top needs a terminal; elsewhere, use -i 1\n"
