"""A place to run syscall-split. All that a test can do to one is run a shell script on it."""

import contextlib
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from typing import Protocol

import pytest

from rig.host import BUILD

PROGRAM = BUILD / "syscall-split"

# Only a hang should reach this.
TIMEOUT_S = 120


@dataclass(frozen=True)
class Outcome:
    stdout: str
    stderr: str
    status: int


class Machine(Protocol):
    emulated: bool

    def run(self, script: str) -> Outcome:
        """Runs a POSIX sh script as root, in an empty scratch folder, with no standard input.

        syscall-split and the workloads are on PATH. Beyond them, a script may count only on what
        busybox has. Whatever it leaves running is killed. A hang fails the test.
        """


class LocalMachine:
    """The machine that pytest runs on."""

    emulated = False

    def run(self, script: str) -> Outcome:
        path = f"{BUILD}:{BUILD}/workloads:{os.environ['PATH']}:/usr/sbin"
        # Files, since a process left in the background would hold a pipe open.
        with (
            tempfile.TemporaryDirectory(prefix="syscall-split-") as scratch,
            tempfile.TemporaryFile("w+", errors="replace") as stdout,
            tempfile.TemporaryFile("w+", errors="replace") as stderr,
        ):
            shell = subprocess.Popen(
                ["/bin/sh", "-c", script],
                cwd=scratch,
                env={"PATH": path, "LC_ALL": "C.UTF-8", "TERM": "xterm"},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    shell.wait(TIMEOUT_S)
                hung = shell.returncode is None
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
                shell.wait()
            stdout.seek(0)
            stderr.seek(0)
            outcome = Outcome(stdout.read(), stderr.read(), shell.returncode)
        if hung:
            pytest.fail(f"still running after {TIMEOUT_S} s: {outcome}")
        return outcome
