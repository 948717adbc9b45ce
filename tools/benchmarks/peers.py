"""Every tracer on every workload."""

import math
import statistics
from collections.abc import Callable
from contextlib import ExitStack

from benchmarks import guest, tracers, workloads
from benchmarks.figures import Figure, Settings, rotated
from benchmarks.trial import Pair, Trial, start_pair, steadiest, try_each

DRIFT_PERCENT = 10

TARGET_SLOWDOWN = "target's slowdown"
BYSTANDER_SLOWDOWN = "bystander's slowdown"
ELAPSED_ERROR = "error of elapsed time"
CPU_ERROR = "error of CPU time"

COLUMNS: dict[str, tuple[str, Callable[[Trial], float]]] = {
    "added to the target": ("ns", lambda t: (t.target - 1) * t.untraced_ns),
    TARGET_SLOWDOWN: ("times", lambda t: t.target),
    "added to a bystander": ("ns", lambda t: (t.bystander - 1) * t.untraced_ns),
    BYSTANDER_SLOWDOWN: ("times", lambda t: t.bystander),
    ELAPSED_ERROR: ("%", lambda t: t.elapsed_error),
    CPU_ERROR: ("%", lambda t: t.cpu_error),
    "error of the count": ("%", lambda t: 100 * t.miscount / t.work),
    "start-up": ("ms", lambda t: t.startup_ms),
    "memory": ("MiB", lambda t: t.mib),
}


def run_once(pair: Pair, run: int) -> dict[str, Trial]:
    """There is time to repeat one trial, if the machine changed speed under it."""
    trials = try_each(pair, rotated(tracers.ALL, run))
    worst = max(tracers.ALL, key=lambda tracer: trials[tracer.name].drift)
    if trials[worst.name].drift > DRIFT_PERCENT:
        [trials[worst.name]] = steadiest([trials[worst.name], *try_each(pair, [worst]).values()])
    return trials


def summarise(workload: workloads.Workload, runs: list[dict[str, Trial]]) -> list[Figure]:
    """A figure is named `TRACER: COLUMN`. One that no run gave is left out."""
    title = f"{workload.title}, per {workload.unit}"
    untraced = [statistics.median(trial.untraced_ns for trial in run.values()) for run in runs]
    figures = [Figure(title, "untraced", "ns", untraced)]
    for tracer in tracers.ALL:
        for column, (unit, value) in COLUMNS.items():
            values = [value(run[tracer.name]) for run in runs]
            if not all(map(math.isnan, values)):
                figures.append(Figure(title, f"{tracer.name}: {column}", unit, values))
    return figures


def measure(settings: Settings) -> list[Figure]:
    """cost and error beside syscount, bpftrace, perf trace, strace and funclatency"""
    with workloads.scratch() as folder, ExitStack() as stack:
        pairs = [stack.enter_context(start_pair(one, folder)) for one in workloads.ALL]
        rounds = [[run_once(pair, run) for pair in pairs] for run in range(settings.runs)]
    figures = []
    for workload, runs in zip(workloads.ALL, zip(*rounds, strict=True), strict=True):
        figures += summarise(workload, list(runs))
    return figures + guest.measure()
