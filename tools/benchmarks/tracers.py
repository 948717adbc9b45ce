"""The contenders: how each is started and stopped, and how its report is read."""

import json
import re
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from benchmarks.programs import FLOOR, SYSCALL_SPLIT, BenchError

TIMEOUT_S = 60

# The kernel finishes taking a tracer off its tracepoints a little after the tracer has exited.
DETACH_S = 0.05

# In a mount namespace of its own, so that the machine's mounts stay as they were.
WITH_TRACEFS = """
    PATH=$PATH:/usr/sbin
    test -d /sys/kernel/tracing/events || mount -t tracefs tracefs /sys/kernel/tracing
    exec "$@"
"""


def ours(pid: int) -> list[str]:
    return [str(SYSCALL_SPLIT), "--format", "json", "-p", str(pid)]


def floor(_pid: int) -> list[str]:
    return [str(FLOOR)]


def syscount(pid: int) -> list[str]:
    # Into a pipe, its first line would stay in a buffer until it exits.
    command = ["stdbuf", "-oL", "syscount", "-L", "-p", str(pid)]
    return ["unshare", "-m", "sh", "-c", WITH_TRACEFS, "sh", *command]


@dataclass
class Attached:
    process: "subprocess.Popen[str]"
    startup_s: float
    report: str = ""  # all that it printed after its Tracing line, once it has stopped


@contextmanager
def attach(command: list[str], timeout_s: float = TIMEOUT_S) -> Iterator[Attached]:
    """Enters when the tracer has printed a line that starts with `Tracing`, and stops it after."""
    started = time.monotonic()
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        assert process.stdout
        watchdog = threading.Timer(timeout_s, process.kill)
        watchdog.start()
        try:
            said = ""
            while not (line := process.stdout.readline()).startswith("Tracing"):
                if not line:
                    raise BenchError(f"a tracer did not start: {said.strip() or command}")
                said += line
            attached = Attached(process, time.monotonic() - started)
            yield attached
            process.send_signal(signal.SIGINT)
            attached.report = process.stdout.read()
            if process.wait() != 0:
                raise BenchError(f"a tracer failed: {attached.report.strip() or command}")
        finally:
            watchdog.cancel()
            process.kill()
    time.sleep(DETACH_S)


def our_row(report: str, syscall: str) -> dict[str, Any]:
    rows: list[dict[str, Any]] = json.loads(report)["rows"]
    for row in rows:
        if row["syscall"] == syscall:
            return row
    raise BenchError(f"syscall-split saw no {syscall}")


def syscount_mean_ns(report: str, syscall: str) -> float:
    match = re.search(rf"^{syscall} +(\d+) +([\d.]+)$", report, re.MULTILINE)
    if not match:
        raise BenchError(f"syscount saw no {syscall}: {report}")
    return float(match[2]) * 1000 / int(match[1])
