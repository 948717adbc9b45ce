"""Servers as users run them: unpinned, on CPUs that go idle.

Each cost is the server's CPU time for a request, against the stretches just before and after. A
trace samples less as it goes on, so ours is taken in its first second and again once it is old.
"""

import json
import math
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import tracers
from benchmarks.figures import Figure, Settings, at_most, error_percent, within
from benchmarks.nginx import start_nginx
from benchmarks.postgres import start_postgres
from benchmarks.program_times import program_times, timing_programs
from benchmarks.programs import BenchError
from benchmarks.redis import start_redis
from benchmarks.stores import SOURCES, home, listening, spare_port
from benchmarks.workloads import STALL_S, io_count, process_cpu_ns, scratch

TURN_S = 0.05
TURNS = 8
WARM_UP_TURNS, FIRST_TURNS, AGEING_TURNS = 40, 20, 240
SLEEPER = """
import ctypes
sleep = ctypes.CDLL(None).usleep
with open("/dev/null", "wb", buffering=0) as out:
    while out.write(b"x"):
        sleep(1)
"""


@dataclass
class Server:
    """Its load stands still between turns."""

    pid: int
    driver: "subprocess.Popen[bytes]"
    requests: Callable[[], int]  # so far
    done: list[int] = field(default_factory=list)  # in each turn

    def turn(self) -> float:
        requests, cpu_ns = self.requests(), process_cpu_ns(self.pid)
        self.driver.send_signal(signal.SIGCONT)
        time.sleep(TURN_S)
        self.driver.send_signal(signal.SIGSTOP)
        time.sleep(TURN_S / 20)
        self.done.append(self.requests() - requests)
        return (process_cpu_ns(self.pid) - cpu_ns) / max(1, self.done[-1])

    def pace_ns(self, turns: int = TURNS) -> float:
        return statistics.median(self.turn() for _ in range(turns))


@contextmanager
def running(command: list[str], folder: Path) -> Iterator["subprocess.Popen[bytes]"]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def under_wrk(pid: int, address: str, folder: Path) -> Iterator[Server]:
    with running(["wrk", "-t1", "-c10", "-d1h", address], folder) as wrk:
        yield Server(pid, wrk, lambda: io_count(wrk.pid, "syscw"))


@contextmanager
def nginx(folder: Path) -> Iterator[Server]:
    with start_nginx(folder) as (pid, address), under_wrk(pid, address, folder) as server:
        yield server


@contextmanager
def proxy(folder: Path) -> Iterator[Server]:
    (folder / "behind").mkdir()
    with (
        start_nginx(folder / "behind") as (_, page),
        start_nginx(folder, f"location / {{ proxy_pass {page.rpartition('/')[0]}; }}") as front,
        under_wrk(*front, folder) as server,
    ):
        yield server


@contextmanager
def node(folder: Path) -> Iterator[Server]:
    port, script = spare_port(), (SOURCES / "hello.js").read_text()
    with (
        home() as its_own,
        listening(["node", "-e", script, str(port)], its_own, port) as pid,
        under_wrk(pid, f"http://127.0.0.1:{port}/", folder) as server,
    ):
        yield server


@contextmanager
def redis(folder: Path) -> Iterator[Server]:
    with start_redis(folder) as (pid, connection):
        client = ["redis-benchmark", "-s", connection.getpeername(), "-c", "10", "-t", "get"]
        with running([*client, "-q", "-n", str(2**31 - 1)], folder) as driver:
            yield Server(pid, driver, lambda: io_count(pid, "syscw"))


def find_backend(postmaster: int) -> int:
    deadline = time.monotonic() + STALL_S
    while time.monotonic() < deadline:
        time.sleep(0.5)
        for child in Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split():
            if "127.0.0.1" in Path(f"/proc/{child}/cmdline").read_text():
                return int(child)
    raise BenchError("pgbench did not connect")


@contextmanager
def postgres(folder: Path) -> Iterator[Server]:
    """One backend, since syscount follows no children. Its client logs a line for each query."""
    with (
        start_postgres() as server,
        running(server.pgbench("-n", "-S", "-T3600", "--log"), folder) as driver,
    ):
        backend, lines = find_backend(server.pid), [0]
        with (folder / f"pgbench_log.{driver.pid}").open("rb") as log:

            def queries() -> int:
                lines[0] += log.read().count(b"\n")
                return lines[0]

            yield Server(backend, driver, queries)


@contextmanager
def sleeper(folder: Path) -> Iterator[Server]:
    with running(["/usr/bin/python3", "-c", SLEEPER], folder) as process:
        yield Server(process.pid, process, lambda: io_count(process.pid, "syscw"))


SERVERS: dict[str, Callable[[Path], AbstractContextManager[Server]]] = {
    "nginx": nginx,
    "redis": redis,
    "PostgreSQL": postgres,
    "a proxy": proxy,
    "Node": node,
    "a thread that polls between sleeps of 1 µs": sleeper,
}


def under(tracer: tracers.Tracer, server: Server) -> float:
    with tracer.attach(server.pid):
        server.turn()
        return server.pace_ns()


def try_short(server: Server) -> dict[str, float]:
    untraced = [server.pace_ns()]
    floors = [under(tracers.FLOOR, server)]
    theirs_ns = under(tracers.SYSCOUNT, server)
    floors.append(under(tracers.FLOOR, server))
    untraced.append(server.pace_ns())
    with tracers.DEFAULT.attach(server.pid) as attached:
        ours_ns = server.pace_ns(FIRST_TURNS)
    requests = sum(server.done[-FIRST_TURNS:])
    untraced.append(server.pace_ns())
    parts = json.loads(attached.report)["cpu_ns"]
    reported_ns = sum(ns or 0 for part, ns in parts.items() if part != "tracer") / requests
    return {
        "untraced": untraced[1],
        "floor": error_percent(sum(floors), sum(untraced[:2])),
        "syscount -L": error_percent(theirs_ns, statistics.fmean(untraced[:2])),
        "ours, first second": error_percent(ours_ns, statistics.fmean(untraced[1:])),
        "error": error_percent(reported_ns, statistics.fmean(untraced[1:])),
    }


def programs_ns(server: Server, tool: int) -> dict[str, float]:
    """The time in each of our programs, for a request. The client's passes are in it too."""
    with timing_programs():
        before = program_times(tool)
        server.pace_ns()
        after = program_times(tool)
    return {name: (after[name] - before[name]) / sum(server.done[-TURNS:]) for name in after}


def try_long(server: Server) -> tuple[float, dict[str, dict[str, float]]]:
    with tracers.DEFAULT.attach(server.pid) as attached:
        first = programs_ns(server, attached.pid)
        server.pace_ns(AGEING_TURNS)
        later = programs_ns(server, attached.pid)
        ours_ns = server.pace_ns(2 * TURNS)
    return error_percent(ours_ns, server.pace_ns(2 * TURNS)), {"first": first, "later": later}


def share_of_syscount(ours: list[float], short: list[dict[str, float]]) -> list[float]:
    floor, theirs = (statistics.median(one[k] for one in short) for k in ("floor", "syscount -L"))
    return [(one - floor) / (theirs - floor) if theirs > floor else math.nan for one in ours]


def measure_server(title: str, server: Server, runs: int) -> list[Figure]:
    server.pace_ns(WARM_UP_TURNS)
    short = [try_short(server) for _ in range(3 * runs)]
    long = [try_long(server) for _ in range(runs)]
    aged = [cost for cost, _ in long]
    each = {name: [one[name] for one in short] for name in short[0]}
    shares = share_of_syscount(each["ours, first second"], short), share_of_syscount(aged, short)
    return [
        Figure(title, "untraced CPU time per request", "ns", each.pop("untraced")),
        Figure(title, "error", "%", each.pop("error"), within(5)),
        *(Figure(title, f"cost of {name}", "%", costs) for name, costs in each.items()),
        Figure(title, "cost of ours, later", "%", aged),
        Figure(title, "of syscount's, above floor: first", "", shares[0], at_most(0.5)),
        Figure(title, "of syscount's, above floor: later", "", shares[1], at_most(0.5)),
        *(
            Figure(title, f"in {name}, {when}", "ns", [times[when][name] for _, times in long])
            for name in ("on_enter", "on_exit", "on_switch", "on_waking", "on_sample")
            for when in ("first", "later")
        ),
    ]


def measure(settings: Settings) -> list[Figure]:
    """the cost and the error on servers that may use any CPU, and where the cost goes"""
    figures = []
    for title, start in SERVERS.items():
        with scratch() as folder, start(folder) as server:
            figures += measure_server(title, server, settings.runs)
    return figures
