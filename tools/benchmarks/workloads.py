"""What the tracers are compared on. Each stands still until it is given a turn.

All run on the last CPU, apart from the second of two readers.
"""

import math
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.loop import MIXED_CALLS, ONE_BYTE_READ, Call, Turn, mix_on, start_loop
from benchmarks.nginx import start_nginx
from benchmarks.programs import BenchError
from benchmarks.redis import start_redis

FOLDERS, FILES_EACH = 200, 100
PASSES = 20_000  # far more than any run gets through
LINE_BYTES = 64
LOOK_S = 0.002
STALL_S = 10


@dataclass(frozen=True)
class Running:
    pid: int
    turn: Callable[[int], Turn]  # runs for about that many ms
    client: int = 0  # the pid of what drives a server


@dataclass(frozen=True)
class Workload:
    title: str
    unit: str  # of its work
    start: Callable[[Path], AbstractContextManager[Running]]  # in a scratch folder
    # A loop's calls, of which it makes equally many. Its work is their count.
    syscalls: tuple[str, ...] = ()
    # Whether the time that elapses in its calls can be known with no tracer.
    elapsed_is_known: bool = True


@contextmanager
def scratch() -> Iterator[Path]:
    # /tmp is often a tmpfs, and /var/tmp seldom.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def io_count(pid: int, key: str) -> int:
    """The kernel's own count, from /proc/PID/io, which needs no tracer."""
    return int(re.findall(rf"{key}: (\d+)", Path(f"/proc/{pid}/io").read_text())[0])


def cpu_ns(pid: int) -> int:
    """Of its main thread. Exact only while that is off the CPU."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def process_cpu_ns(pid: int) -> int:
    """Of all its threads: this is the id that clock_getcpuclockid(3) gives."""
    return time.clock_gettime_ns(~pid << 3 | 2)


def system_share(pid: int) -> float:
    """Of the process's CPU time so far, as the kernel's tick found it."""
    user, system = map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])
    return system / (user + system) if user + system else math.nan


def pin(pid: int) -> None:
    os.sched_setaffinity(pid, {max(os.sched_getaffinity(0))})


class Paced:
    """Gives turns to a program that would run without a break, by SIGCONT and SIGSTOP."""

    def __init__(self, driver: "subprocess.Popen[bytes]", pid: int, done: Callable[[], int]):
        self.driver, self.pid, self.done = driver, pid, done
        self.counted, self.cpu_ns = done(), cpu_ns(pid)

    def look(self, since_ns: int) -> tuple[int, int]:
        """Waits for progress. Returns how much there was, and the time."""
        while True:
            time.sleep(LOOK_S)
            work, now_ns = self.done() - self.counted, time.monotonic_ns()
            if work:
                self.counted += work
                return work, now_ns
            if now_ns - since_ns > STALL_S * 1e9:
                raise BenchError(f"{self.driver.args!r:.40} makes no progress")

    def turn(self, duration_ms: int) -> Turn:
        if self.driver.poll() is not None:
            raise BenchError(f"{self.driver.args!r:.40} has ended")
        self.driver.send_signal(signal.SIGCONT)
        start_ns = last_ns = time.monotonic_ns()
        work, paces = 0, []
        while last_ns - start_ns < duration_ms * 1e6:
            more, now_ns = self.look(last_ns)
            paces.append((now_ns - last_ns) / more)
            work, last_ns = work + more, now_ns
        self.driver.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.driver.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        before_ns, self.cpu_ns = self.cpu_ns, cpu_ns(self.pid)
        typical_ns = work * statistics.median(paces)
        return Turn(work, self.cpu_ns - before_ns, last_ns - start_ns, typical_ns)


@contextmanager
def driving(command: list[str], folder: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            pin(process.pid)
            yield process
        finally:
            process.kill()


@contextmanager
def looping(call: Call, _folder: Path) -> Iterator[Running]:
    with start_loop() as loop:
        yield Running(loop.pid, partial(loop.turn, call))


def mixing(folder: Path) -> AbstractContextManager[Running]:
    cached = folder / "cached"
    cached.write_bytes(b"x" * 4096)
    return looping(mix_on(cached), folder)


@contextmanager
def serving(clients: int, folder: Path) -> Iterator[Running]:
    """The client shares the server's CPU. On another, it would set the pace and hide any cost."""
    with start_redis(Path(tempfile.mkdtemp(dir=folder))) as (pid, connection):
        pin(pid)
        client = ["redis-benchmark", "-s", connection.getpeername(), "-c", str(clients)]
        with driving([*client, "-t", "get", "-q", "-n", str(2**31 - 1)], folder) as driver:
            # It answers each request with one write.
            yield Running(pid, Paced(driver, pid, lambda: io_count(pid, "syscw")).turn, driver.pid)


@contextmanager
def serving_pages(folder: Path) -> Iterator[Running]:
    with start_nginx(Path(tempfile.mkdtemp(dir=folder))) as (pid, address):
        pin(pid)
        with driving(["wrk", "-t1", "-c10", "-d1h", address], folder) as driver:
            # A request takes two writes: the answer, and a line of the log.
            yield Running(
                pid, Paced(driver, pid, lambda: io_count(pid, "syscw") // 2).turn, driver.pid
            )


def plant(tree: Path) -> None:
    for branch in range(FOLDERS):
        (tree / f"d{branch}").mkdir(parents=True)
        for leaf in range(FILES_EACH):
            os.mknod(tree / f"d{branch}/f{leaf}")


@contextmanager
def finding(folder: Path) -> Iterator[Running]:
    """One find goes over the tree again and again, since syscount follows no children."""
    if not (folder / "tree").exists():
        plant(folder / "tree")
    # The size makes it stat each file, and lines of one length let us count them.
    command = ["find", *["tree"] * PASSES, "-printf", f"%10s %-{LINE_BYTES - 12}p\\n"]
    with driving(command, folder) as find:
        paced = Paced(find, find.pid, lambda: io_count(find.pid, "wchar") // LINE_BYTES)
        yield Running(find.pid, paced.turn)


def of_loop(title: str, call: Call, *syscalls: str) -> Workload:
    return Workload(title, "call", partial(looping, call), syscalls)


READ = of_loop("1-byte read loop", ONE_BYTE_READ, "read")
TWO_READERS = of_loop("read loop in two threads", Call("two-readers", "/dev/zero", 1), "read")
MIX = Workload("mix of ten calls", "call", mixing, MIXED_CALLS)
PING_PONG = of_loop("pipe ping-pong", Call("ping-pong", "/dev/null", 1), "read", "write")
FAULTS = of_loop("loop of page faults", Call("fault", "/dev/null", 1), "madvise")
REDIS = Workload("redis-server", "request", partial(serving, 10), elapsed_is_known=False)
NGINX = Workload("nginx", "request", serving_pages, elapsed_is_known=False)
FIND = Workload("find", "file", finding)

ALL = (READ, TWO_READERS, MIX, PING_PONG, REDIS, FIND)
