"""How close the reported figures are to what a call costs when nobody is tracing.

A machine's speed drifts over seconds, so the references are taken directly before and after each
traced window, and an error is worked out within a run before any median is taken.
"""

import itertools
import json
import math
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmarks import reports, tracers
from benchmarks.figures import Figure, Settings, at_most, error_percent, within
from benchmarks.loop import (
    MIXED_CALLS,
    ONE_BYTE_READ,
    UNKNOWN_NUMBER,
    Call,
    Loop,
    mix_on,
    start_loop,
)
from benchmarks.programs import SYSCALL_SPLIT

OUR_WINDOW_MS = 2000
SYSCOUNT_WINDOW_MS = 400
DD = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=1000000", "status=none")
LAYERS = ("entry", "dispatch", "vfs", "op")


@dataclass(frozen=True)
class Ladder:
    """What user space can tell with no probes, in ns."""

    total: float
    entry: float  # a call with an unknown number
    op: float  # what the real file adds to /dev/null

    def midway_to(self, other: "Ladder") -> "Ladder":
        return Ladder(
            (self.total + other.total) / 2, (self.entry + other.entry) / 2, (self.op + other.op) / 2
        )


@dataclass(frozen=True)
class Run:
    ladder: Ladder
    mean_ns: dict[str, float]
    own_code_ns: float  # of the loop, for each call
    total_ci95_ns: float
    syscount_ns: float
    syscount_untraced_ns: float


def climb(loop: Loop, call: Call) -> Ladder:
    total, entry, null = loop.compare([call, UNKNOWN_NUMBER, replace(call, path="/dev/null")])
    return Ladder(total, entry, 0.0 if call.path == "/dev/null" else total - null)


def number(value: float | None) -> float:
    return math.nan if value is None else value


def run_once(loop: Loop, call: Call) -> Run:
    before = climb(loop, call)
    with tracers.SAMPLE.attach(loop.pid) as ours:
        loop.turn(call, OUR_WINDOW_MS)
    between = climb(loop, call)
    with tracers.SYSCOUNT.attach(loop.pid) as syscount:
        loop.turn(call, SYSCOUNT_WINDOW_MS)
    [after_ns] = loop.compare([call])

    row = reports.our_row(ours.report, call.name)
    theirs = reports.total(reports.syscount(syscount.report), [call.name])
    return Run(
        ladder=before.midway_to(between),
        mean_ns={column: number(ns) for column, ns in row["mean_ns"].items()},
        own_code_ns=json.loads(ours.report)["cpu_ns"]["user"] / row["calls"],
        total_ci95_ns=number(row["ci95_ns"]["total"]),
        syscount_ns=theirs.elapsed_ns / theirs.calls,
        syscount_untraced_ns=(between.total + after_ns) / 2,
    )


def mix_once(loop: Loop, mix: Call) -> tuple[float, float]:
    """Returns the untraced and the reported ns of the mean call."""
    [before_ns] = loop.compare([mix])
    with tracers.SAMPLE.attach(loop.pid) as ours:
        loop.turn(mix, OUR_WINDOW_MS)
    [after_ns] = loop.compare([mix])
    reported = reports.total(reports.ours(ours.report), MIXED_CALLS)
    return (before_ns + after_ns) / 2, reported.elapsed_ns / reported.calls


def summarise_mix(runs: list[tuple[float, float]]) -> list[Figure]:
    title = "mix of ten calls"
    errors = [error_percent(reported, untraced) for untraced, reported in runs]
    return [
        Figure(title, "untraced", "ns", [untraced for untraced, _ in runs]),
        Figure(title, "ours: total", "ns", [reported for _, reported in runs]),
        Figure(title, "error of total", "%", errors, within(15)),
    ]


def summarise(title: str, runs: list[Run]) -> list[Figure]:
    def each(value: Callable[[Run], float]) -> list[float]:
        return [value(run) for run in runs]

    ladder_op = each(lambda r: r.ladder.op)
    total_error = each(lambda r: error_percent(r.mean_ns["total"] + r.own_code_ns, r.ladder.total))
    entry_error = each(lambda r: error_percent(r.mean_ns["entry"], r.ladder.entry))
    op_error = each(lambda r: r.mean_ns["op"] - r.ladder.op)
    op_limit_ns = max(15, 0.2 * statistics.median(ladder_op))
    unsplit = each(lambda r: 100 * r.mean_ns["unsplit"] / r.mean_ns["total"])
    interval = each(lambda r: 100 * r.total_ci95_ns / r.mean_ns["total"])
    syscount_error = each(lambda r: error_percent(r.syscount_ns, r.syscount_untraced_ns))
    return [
        Figure(title, "untraced", "ns", each(lambda r: r.ladder.total)),
        Figure(title, "ladder: entry", "ns", each(lambda r: r.ladder.entry)),
        Figure(title, "ladder: op", "ns", ladder_op),
        *(
            Figure(title, f"ours: {column}", "ns", [run.mean_ns[column] for run in runs])
            for column in ("entry", "dispatch", "vfs", "op", "wait", "total")
        ),
        Figure(title, "syscount -L", "ns", each(lambda r: r.syscount_ns)),
        Figure(title, "error, with the loop's own code", "%", total_error, within(5)),
        Figure(title, "error of entry", "%", entry_error, within(25)),
        Figure(title, "error of op", "ns", op_error, within(op_limit_ns)),
        Figure(title, "unsplit, of total", "%", unsplit, at_most(5)),
        Figure(title, "95% interval, of total", "%", interval, at_most(10)),
        Figure(title, "error of syscount -L", "%", syscount_error),
    ]


def printed(*arguments: str) -> str:
    command = [str(SYSCALL_SPLIT), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def ladder_columns() -> dict[str, float]:
    rows = json.loads(printed("bench", "read", "--file", "/dev/zero", "--format", "json"))["rows"]
    return dict(next(row["columns_ns"] for row in rows if row["size"] == 1))


def beside_bench_read(count: int) -> list[Figure]:
    """`bench read` times single calls between fences, and dd's overlap with its own code."""
    ladders, traces = [ladder_columns()], []
    for _ in range(count):
        report = printed("--engine", "sample", "--format", "json", "-o", "-", "--", *DD)
        traces.append(reports.our_row(report, "read")["mean_ns"])
        ladders.append(ladder_columns())
    figures = []
    for layer in LAYERS:
        theirs = [(a[layer] + b[layer]) / 2 for a, b in itertools.pairwise(ladders)]
        gaps = [trace[layer] - ns for trace, ns in zip(traces, theirs, strict=True)]
        limit = within(max(8, 0.1 * statistics.median(theirs)))
        figures += [
            Figure("dd's 1-byte read", f"{layer}: by bench read", "ns", theirs),
            Figure("dd's 1-byte read", f"{layer}: ours, less that", "ns", gaps, limit),
        ]
    return figures


def measure(settings: Settings) -> list[Figure]:
    """reported figures against the untraced cost and the ladder"""
    # /tmp is often a tmpfs, and /var/tmp seldom.
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as cached, start_loop() as loop:
        cached.write(b"x" * 4096)
        cached.flush()
        calls = {
            "1-byte read of /dev/zero": ONE_BYTE_READ,
            "16 KiB read of /dev/zero": Call("read", "/dev/zero", 16384),
            "4 KiB pread of a cached file": Call("pread64", cached.name, 4096),
            "64-byte read of /dev/urandom": Call("read", "/dev/urandom", 64),
            "1-byte write to /dev/null": Call("write", "/dev/null", 1),
        }
        runs: dict[str, list[Run]] = {title: [] for title in calls}
        mixes = []
        for _ in range(settings.runs):
            for title, call in calls.items():
                runs[title].append(run_once(loop, call))
            mixes.append(mix_once(loop, mix_on(cached.name)))
    singles = [figure for title in calls for figure in summarise(title, runs[title])]
    return singles + summarise_mix(mixes) + beside_bench_read(3 * settings.runs)
