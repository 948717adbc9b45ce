"""Drives tests/workloads/loop/, the process that most benchmarks trace."""

import socket
import statistics
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.programs import LOOP, BenchError

SLICE_MS = 20

# As in tests/workloads/loop/loops.c.
MIXED_CALLS = (
    *("openat", "fstat", "fcntl", "poll", "pread64"),
    *("lseek", "close", "read", "write", "getpid"),
)


@dataclass(frozen=True)
class Call:
    """A request to the loop: one system call by its name, or a loop of several."""

    name: str
    path: str
    size: int

    def request(self, duration_ms: int) -> str:
        return f"{self.name} {self.path} {self.size} {duration_ms}"


UNKNOWN_NUMBER = Call("unknown", "/dev/null", 0)
ONE_BYTE_READ = Call("read", "/dev/zero", 1)


def mix_on(cached: Path | str) -> Call:
    return Call("mix", str(cached), 64)


@dataclass(frozen=True)
class Turn:
    """A stretch of a workload. Times are summed over its threads."""

    work: int  # calls, requests or files
    cpu_ns: float
    wall_ns: float
    typical_ns: float  # wall_ns, had all of the stretch gone at its median pace

    @property
    def pace_ns(self) -> float:
        return self.wall_ns / self.work

    @property
    def cpu_pace_ns(self) -> float:
        return self.cpu_ns / self.work

    @property
    def typical_pace_ns(self) -> float:
        return self.typical_ns / self.work

    @staticmethod
    def parse(answer: str) -> "Turn":
        return Turn(*map(int, answer.split()))


def joined(turns: Iterable[Turn]) -> Turn:
    parts = [(turn.work, turn.cpu_ns, turn.wall_ns, turn.typical_ns) for turn in turns]
    return Turn(*map(sum, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Loop:
    pid: int
    channel: socket.socket

    def turn(self, call: Call, duration_ms: int) -> Turn:
        self.channel.send(call.request(duration_ms).encode())
        answer = self.channel.recv(100)
        if not answer:
            raise BenchError(f"the loop ended on {call}")
        return Turn.parse(answer.decode())

    def compare(self, calls: list[Call], rounds: int = 5) -> list[float]:
        """Returns each call's CPU ns, from short slices taken in turn so that all share drift."""
        slices = [[self.turn(call, SLICE_MS).cpu_pace_ns for call in calls] for _ in range(rounds)]
        return [statistics.median(costs) for costs in zip(*slices, strict=True)]


@contextmanager
def start_loop(*wrapper: str) -> Iterator[Loop]:
    """`wrapper` is a command that ends by executing its last argument."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    # Closing our end is what ends the loop, so it comes before the wait for the process.
    with subprocess.Popen([*wrapper, LOOP], stdin=theirs.fileno()) as process, ours:
        theirs.close()
        yield Loop(process.pid, ours)
