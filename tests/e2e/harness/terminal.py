"""Runs syscall-split on a pseudo-terminal, on this machine."""

import contextlib
import os
import pty
import re
import subprocess
import termios
from collections.abc import Sequence
from pathlib import Path

from harness.machine import PROGRAM, TIMEOUT_S

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def run_on_a_terminal(
    arguments: Sequence[str | bytes],
    *,
    height: int = 24,
    width: int = 80,
    folder: Path | None = None,
    environment: dict[str, str] | None = None,
    stop_after: tuple[bytes, int] | None = None,
) -> str:
    """Returns what it printed. `stop_after` ends it once a text has come so many times."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (height, width))
    with subprocess.Popen(
        ["timeout", "--foreground", "--signal=KILL", str(TIMEOUT_S), PROGRAM, *arguments],
        env={"TERM": "xterm", "LC_ALL": "C.UTF-8", **(environment or {})},
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=theirs,
        stderr=theirs,
    ) as tool:
        assert tool.stdin
        os.close(theirs)
        output = b""
        # A terminal ends with EIO.
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                output += chunk
                # The launched command is one that ends with its input.
                if stop_after and output.count(stop_after[0]) >= stop_after[1]:
                    tool.stdin.close()
        os.close(ours)
    assert tool.returncode == 0, output
    return output.decode()
