"""How close the reported figures are to the truth on real programs, and whether intervals hold it.

Each trace lies between two untraced stretches of the same process, which give the truth.
"""

import json
import math
import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from benchmarks import tracers, workloads
from benchmarks.figures import Figure, Settings, at_least, at_most, error_percent, within
from benchmarks.loop import joined
from benchmarks.programs import REQUESTS, BenchError
from benchmarks.workloads import Running, Workload, pin, scratch

TRACES_PER_RUN = 3
TRACED_TURNS, UNTRACED_TURNS = 30, 6
TURN_MS = 50
REQUESTS_PER_TURN = 5000
LARGE_ROW = 0.05  # of the time in calls

Json = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Claim:
    """A reported figure beside the truth."""

    ns: float
    ci95_ns: float
    before_ns: float
    after_ns: float

    @property
    def true_ns(self) -> float:
        return (self.before_ns + self.after_ns) / 2

    @property
    def error(self) -> float:
        return error_percent(self.ns, self.true_ns)

    @property
    def holds(self) -> bool:
        return abs(self.ns - self.true_ns) <= self.ci95_ns


def bracketed(pid: int, turn: Callable[[], T]) -> tuple[list[T], list[T], list[T], Json]:
    """The turns before, under and after one trace with the default options, and its result."""
    before = [turn() for _ in range(UNTRACED_TURNS)]
    with tracers.DEFAULT.attach(pid) as attached:
        traced = [turn() for _ in range(TRACED_TURNS)]
    after = [turn() for _ in range(UNTRACED_TURNS)]
    return before, traced, after, json.loads(attached.report)


@contextmanager
def request_loop(folder: Path) -> Iterator[tuple[int, Callable[[], Json]]]:
    pipe = subprocess.PIPE
    with subprocess.Popen([REQUESTS], cwd=folder, stdin=pipe, stdout=pipe, text=True) as loop:

        def turn() -> Json:
            assert loop.stdin
            assert loop.stdout
            print(REQUESTS_PER_TURN, file=loop.stdin, flush=True)
            if not (answer := loop.stdout.readline()):
                raise BenchError("the request loop ended")
            return dict(json.loads(answer))

        pin(loop.pid)
        turn()
        yield loop.pid, turn


def trace_requests(pid: int, turn: Callable[[], Json]) -> dict[str, Claim]:
    """A claim for each call, in ns per request."""
    before, _, after, result = bracketed(pid, turn)
    claims = {}
    for row in result["rows"]:
        name = row["syscall"]
        if name in before[0]["mean_ns"]:
            each = round(row["calls"] / (TRACED_TURNS * REQUESTS_PER_TURN))
            truths = (statistics.median(t["mean_ns"][name] for t in ts) for ts in (before, after))
            figures = (row["mean_ns"]["total"], row["ci95_ns"]["total"], *truths)
            claims[name] = Claim(*(each * ns for ns in figures))
    return claims


def total(claims: dict[str, Claim]) -> Claim:
    figures = [(one.ns, one.ci95_ns, one.before_ns, one.after_ns) for one in claims.values()]
    return Claim(*map(sum, zip(*figures, strict=True)))


def summarise_requests(traces: list[dict[str, Claim]]) -> list[Figure]:
    title = "request loop"
    claims = [claim for trace in traces for claim in trace.values()]
    widths = [
        100 * claim.ci95_ns / claim.ns
        for trace in traces
        for claim in trace.values()
        if claim.true_ns >= LARGE_ROW * total(trace).true_ns
    ]
    held = 100 * statistics.fmean(claim.holds for claim in claims)
    return [
        Figure(title, "untraced, in calls", "ns", [total(trace).true_ns for trace in traces]),
        *(
            Figure(title, f"error of {name}", "%", [t[name].error for t in traces], within(8))
            for name in traces[0]
        ),
        Figure(title, "error of the sum", "%", [total(t).error for t in traces], within(4)),
        Figure(title, "95% interval, of large rows", "%", widths, at_most(10)),
        Figure(title, "intervals that held, all runs", "%", [held], at_least(90)),
    ]


def take_whole_turns(running: Running) -> None:
    """Keeps a server and its client from preempting each other when they wake.

    Otherwise their batches would change under tracing. The truth would be wrong too: after such a
    wake-up the scheduler bills the rest of the waker's call to the thread that it woke.
    """
    for pid in (running.pid, running.client):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            os.sched_setscheduler(int(thread.name), os.SCHED_BATCH, os.sched_param(0))


def trace_program(running: Running) -> Claim:
    """In ns of CPU time for a unit of work."""
    before, traced, after, result = bracketed(running.pid, lambda: running.turn(TURN_MS))
    cpu_ns = sum(ns or 0 for part, ns in result["cpu_ns"].items() if part != "tracer")
    truths = (statistics.median(turn.cpu_pace_ns for turn in turns) for turns in (before, after))
    return Claim(cpu_ns / joined(traced).work, math.nan, *truths)


def summarise_program(workload: Workload, claims: list[Claim]) -> list[Figure]:
    name = f"untraced CPU time per {workload.unit}"
    return [
        Figure(workload.title, name, "ns", [claim.true_ns for claim in claims]),
        Figure(workload.title, "error", "%", [claim.error for claim in claims], within(5)),
    ]


def measure(settings: Settings) -> list[Figure]:
    """a request loop, nginx, redis and find, against their untraced CPU time"""
    count = TRACES_PER_RUN * settings.runs
    with scratch() as folder:
        with request_loop(folder) as (pid, turn):
            figures = summarise_requests([trace_requests(pid, turn) for _ in range(count)])
        for workload in (workloads.NGINX, workloads.REDIS, workloads.FIND, workloads.PING_PONG):
            with workload.start(folder) as running:
                running.turn(TURN_MS)
                if running.client:
                    take_whole_turns(running)
                running.turn(4 * TURN_MS)
                claims = [trace_program(running) for _ in range(count)]
            figures += summarise_program(workload, claims)
    return figures
