"""Drives tests/workloads/loop.c, the process that the benchmarks trace."""

import socket
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmarks.programs import LOOP, BenchError

SLICE_MS = 20


@dataclass(frozen=True)
class Call:
    syscall: str
    path: str
    size: int


UNKNOWN_NUMBER = Call("unknown", "/dev/null", 0)
ONE_BYTE_READ = Call("read", "/dev/zero", 1)


@dataclass(frozen=True)
class Loop:
    pid: int
    channel: socket.socket

    def run(self, call: Call, duration_ms: int) -> float:
        """Returns the mean ns per call, in CPU time, which leaves out other processes' turns."""
        self.channel.send(f"{call.syscall} {call.path} {call.size} {duration_ms}".encode())
        answer = self.channel.recv(100)
        if not answer:
            raise BenchError(f"the loop ended on {call}")
        calls, cpu_ns, _wall_ns = map(int, answer.split())
        return cpu_ns / calls

    def compare(self, calls: list[Call], rounds: int = 5) -> list[float]:
        """Returns each call's ns, from short slices taken in turn so that all share any drift."""
        slices = [[self.run(call, SLICE_MS) for call in calls] for _ in range(rounds)]
        return [statistics.median(costs) for costs in zip(*slices, strict=True)]


@contextmanager
def start_loop() -> Iterator[Loop]:
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    # Closing our end is what ends the loop, so it comes before the wait for the process.
    with subprocess.Popen([LOOP], stdin=theirs.fileno()) as process, ours:
        theirs.close()
        yield Loop(process.pid, ours)
