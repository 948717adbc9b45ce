"""A thread's whole time: whether its parts add up, and what page faults cost and are said to."""

import json
import statistics
import subprocess
from dataclasses import replace

from benchmarks import parts
from benchmarks.causes import Json
from benchmarks.figures import Figure, Settings, at_most, error_percent, rotated, within
from benchmarks.programs import SCENARIO
from benchmarks.tracers import LIGHT, OURS, SAMPLE
from benchmarks.trial import Pair, by_cpu, start_pair, steadiest, try_each
from benchmarks.workloads import FAULTS, scratch

ROUNDS = 9
PROGRAMS = ("nginx under wrk", "PostgreSQL under pgbench", "a compiler")
KINDS = ("anonymous", "copy-anonymous", "copy-file", "file", "shared-write")
FAULTS_IN_A_RUN = 100_000
CONTENDERS = [replace(one, read=None, turns=10, turn_ms=10) for one in (SAMPLE, LIGHT)]

# Samples of CPU time may take 2% of any program, and what is done for faults 3% more.
MOST_PERCENT = {SAMPLE.name: 5, LIGHT.name: 1}


def excess_percent(result: Json) -> float:
    time = result["thread_ns"]
    return error_percent(time["cpu"] + time["wait_in_calls"] + time["wait_outside"], time["total"])


def measure_sums(title: str, runs: int) -> list[Figure]:
    with scratch() as folder, parts.PROGRAMS[title](folder) as pid:
        return [
            Figure(
                "the parts against the threads' lifetimes",
                f"{title.split(' under')[0]}, {tracer.name}",
                "%",
                [excess_percent(parts.trace(pid, tracer)) for _ in range(runs)],
                within(1),
            )
            for tracer in (SAMPLE, LIGHT)
        ]


def try_kind(kind: str) -> tuple[float, float]:
    """The errors of the count and of the CPU time, against untraced runs before and after."""
    with scratch() as folder:
        job = [str(SCENARIO), "minor-faults", kind, str(FAULTS_IN_A_RUN), str(folder / "file")]
        saved = folder / "result.json"
        before, _, after = (
            subprocess.run(command, capture_output=True, check=True).stdout.split()
            for command in (job, [*OURS, "-o", str(saved), "--", *job], job)
        )
        found = json.loads(saved.read_text())["faults"][0]
    untraced_ns = (int(before[1]) + int(after[1])) / 2
    return error_percent(found["count"], int(before[0])), error_percent(
        found["cpu_ns"], untraced_ns
    )


def measure_kind(kind: str, runs: int) -> list[Figure]:
    counts, times = zip(*(try_kind(kind) for _ in range(3 * runs)), strict=True)
    return [
        Figure("error of a kind of fault", f"{kind}: count", "%", list(counts), within(10)),
        Figure("error of a kind of fault", f"{kind}: CPU time", "%", list(times), within(10)),
    ]


def slowdowns(pair: Pair) -> dict[str, tuple[float, float]]:
    """Of the target and of a bystander, in percent, by the tracer's name."""
    rounds = [try_each(pair, rotated(CONTENDERS, index), by_cpu) for index in range(ROUNDS)]
    kept = {name: steadiest(one[name] for one in rounds) for name in rounds[0]}
    return {
        name: (
            100 * statistics.median(one.target - 1 for one in trials),
            100 * statistics.median(one.bystander - 1 for one in trials),
        )
        for name, trials in kept.items()
    }


def measure_cost(runs: int) -> list[Figure]:
    with scratch() as folder, start_pair(FAULTS, folder) as pair:
        all_runs = [slowdowns(pair) for _ in range(runs)]
    figures = []
    for name, most in MOST_PERCENT.items():
        target, bystander = zip(*(run[name] for run in all_runs), strict=True)
        figures += [
            Figure(FAULTS.title, f"{name}: slower by", "%", list(target), at_most(most)),
            Figure(FAULTS.title, f"{name}: a bystander", "%", list(bystander)),
        ]
    return figures


def measure(settings: Settings) -> list[Figure]:
    """a thread's whole time: whether it adds up, and the error and the cost of page faults"""
    return [
        *(figure for title in PROGRAMS for figure in measure_sums(title, settings.runs)),
        *(figure for kind in KINDS for figure in measure_kind(kind, settings.runs)),
        *measure_cost(settings.runs),
    ]
