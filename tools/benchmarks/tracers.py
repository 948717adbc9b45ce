"""The contenders, and how each is started and stopped."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import programs, reports
from benchmarks.memory import interrupt_and_weigh
from benchmarks.programs import SYSCALL_SPLIT, BenchError

TIMEOUT_S = 60

# The kernel finishes taking a tracer off its tracepoints a little after the tracer has exited.
DETACH_S = 0.05

# Nothing reads a report until the tracer has exited.
PIPE_BYTES = 2**20

# In a mount namespace of its own, so that the machine's mounts stay as they were.
MOUNT_TRACEFS = """
    PATH=$PATH:/usr/sbin
    test -d /sys/kernel/tracing/events || mount -t tracefs tracefs /sys/kernel/tracing
    exec "$@"
"""
WITH_TRACEFS = ("unshare", "-m", "sh", "-c", MOUNT_TRACEFS, "sh")

# What syscount -L does. $1 is the pid.
BPFTRACE_SCRIPT = """
    tracepoint:raw_syscalls:sys_enter /pid == $1/ { @start[tid] = nsecs; }
    tracepoint:raw_syscalls:sys_exit /pid == $1/ {
        $start = @start[tid];
        if ($start) { @ns[args->id] = stats(nsecs - $start); delete(@start[tid]); }
    }
"""


@dataclass(frozen=True)
class Ready:
    """How a tracer shows that it is counting."""

    line: str | None = "Tracing"  # the start of a line that it prints
    sleeps_in: str = ""  # part of the name of the kernel function in which it then first sleeps


@dataclass
class Attached:
    startup_s: float
    pid: int
    # Once it has stopped:
    report: str = ""  # all that it printed after it was ready
    mib: float = 0


def wait_until(ready: Ready, process: "subprocess.Popen[str]") -> None:
    assert process.stdout
    said = ""
    while ready.line and not (line := process.stdout.readline()).startswith(ready.line):
        if not line:
            raise BenchError(f"a tracer did not start: {said.strip() or process.args!r}")
        said += line
    while ready.sleeps_in not in Path(f"/proc/{process.pid}/wchan").read_text():
        if process.poll() is not None:
            raise BenchError(f"a tracer did not start: {process.stdout.read().strip()}")
        time.sleep(0.002)


@contextmanager
def attach(
    command: list[str], ready: Ready | None = None, timeout_s: float = TIMEOUT_S
) -> Iterator[Attached]:
    """Enters when the tracer is counting, and stops it after."""
    started = time.monotonic()
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "LC_ALL": "C"},
        pipesize=PIPE_BYTES,
        text=True,
    ) as process:
        assert process.stdout
        watchdog = threading.Timer(timeout_s, process.kill)
        watchdog.start()
        try:
            wait_until(ready or Ready(), process)
            attached = Attached(time.monotonic() - started, process.pid)
            yield attached
            if process.poll() is None:
                attached.mib = interrupt_and_weigh(process)
            attached.report = process.stdout.read()
            # strace ends by raising the signal again.
            if process.wait() not in (0, -signal.SIGINT):
                raise BenchError(f"a tracer failed: {attached.report.strip() or command}")
        finally:
            watchdog.cancel()
            process.kill()
    time.sleep(DETACH_S)


@dataclass(frozen=True)
class Tracer:
    name: str
    command: tuple[str, ...]  # less the target's pid, which comes last
    read: Callable[[str], list[reports.Row]] | None
    ready: Ready | None = None
    # It is timed in this many turns of its target, each followed by one of a bystander.
    turns: int = 10
    turn_ms: int = 10

    def attach(self, pid: int) -> AbstractContextManager[Attached]:
        return attach([*self.command, str(pid)], self.ready)


OURS = (str(SYSCALL_SPLIT), "--format", "json")

FLOOR = Tracer("floor", (str(programs.FLOOR),), None)
DEFAULT = Tracer("default", (*OURS, "-p"), reports.ours)
# For longer than the peers, because its times come from samples.
SAMPLE = Tracer("sample", (*OURS, "--engine", "sample", "-p"), reports.ours, turns=40)
# What a kernel that preempts programs gets by default.
CLASSIC = Tracer(
    "classic",
    (*WITH_TRACEFS, *OURS, "--engine", "sample", "--tracepoints", "classic", "-p"),
    reports.ours,
    turns=40,
)
# Its turns are long, since the median of short ones would leave its windows out.
LIGHT = Tracer("--light", (*OURS, "--light", "-p"), reports.ours, turns=2, turn_ms=400)
SYSCOUNT = Tracer(
    "syscount -L",
    # Into a pipe, its first line would stay in a buffer until it exits.
    (*WITH_TRACEFS, "stdbuf", "-oL", "syscount", "-L", "-T", "500", "-p"),
    reports.syscount,
)
BPFTRACE = Tracer(
    "bpftrace",
    (*WITH_TRACEFS, "bpftrace", "-B", "line", "-e", BPFTRACE_SCRIPT),
    reports.bpftrace,
    Ready("Attaching", sleeps_in="poll"),
)
PERF_TRACE = Tracer(
    "perf trace -s",
    (*WITH_TRACEFS, "perf", "trace", "-s", "-p"),
    reports.perf_trace,
    Ready(None, sleeps_in="poll"),
)
STRACE = Tracer("strace -c", ("strace", "-c", "-f", "-p"), reports.strace, Ready("strace: Process"))
# It follows switches only, so it is no contender for the time of calls.
OFFCPUTIME = Tracer("offcputime", ("offcputime", "-p"), None, Ready(None, sleeps_in="nanosleep"))

ALL = (FLOOR, SAMPLE, LIGHT, SYSCOUNT, BPFTRACE, PERF_TRACE, STRACE)
