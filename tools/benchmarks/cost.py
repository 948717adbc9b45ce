"""The targets for what tracing costs: many short trials on the read loop, for a steady ratio."""

import math
import statistics
from dataclasses import dataclass, replace

from benchmarks.figures import Figure, Settings, at_most, error_percent, rotated, within
from benchmarks.tracers import FLOOR, SAMPLE, SYSCOUNT
from benchmarks.trial import Pair, by_cpu, start_pair, steadiest, try_each
from benchmarks.workloads import READ, scratch

ROUNDS = 9
CONTENDERS = [replace(tracer, turns=5, turn_ms=5) for tracer in (FLOOR, SAMPLE, SYSCOUNT)]


@dataclass(frozen=True)
class Run:
    """Slowdowns by the tracer's name, each the median of its steadiest trials."""

    untraced_ns: float
    target: dict[str, float]
    bystander: dict[str, float]
    miscount: float

    @property
    def floor(self) -> float:
        """It has no target, so both twins measure the same thing."""
        return (self.target[FLOOR.name] + self.bystander[FLOOR.name]) / 2

    @property
    def share_of_syscount(self) -> float:
        theirs = self.target[SYSCOUNT.name] - self.floor
        return (self.target[SAMPLE.name] - self.floor) / theirs if theirs > 0 else math.nan

    @property
    def bystander_over_floor(self) -> float:
        return error_percent(self.bystander[SAMPLE.name], self.floor)


def run_once(pair: Pair) -> Run:
    # All three do their work inside the target's calls, so its CPU time holds the whole cost.
    rounds = [try_each(pair, rotated(CONTENDERS, index), by_cpu) for index in range(ROUNDS)]
    kept = {name: steadiest(one[name] for one in rounds) for name in rounds[0]}
    return Run(
        statistics.median(trial.untraced_ns for one in rounds for trial in one.values()),
        {name: statistics.median(trial.target for trial in kept[name]) for name in kept},
        {name: statistics.median(trial.bystander for trial in kept[name]) for name in kept},
        sum(abs(one[SAMPLE.name].miscount) for one in rounds),
    )


def measure(settings: Settings) -> list[Figure]:
    """time added to a read, against syscount -L and the floor: tracepoints that do nothing"""
    with scratch() as folder, start_pair(READ, folder) as pair:
        runs = [run_once(pair) for _ in range(settings.runs)]
    title = READ.title
    figures = [Figure(title, "untraced", "ns", [run.untraced_ns for run in runs])]
    for name in (tracer.name for tracer in CONTENDERS):
        target = [(run.target[name] - 1) * run.untraced_ns for run in runs]
        bystander = [(run.bystander[name] - 1) * run.untraced_ns for run in runs]
        figures += [
            Figure(title, f"{name}: added to the target", "ns", target),
            Figure(title, f"{name}: added to a bystander", "ns", bystander),
        ]
    shares = [run.share_of_syscount for run in runs]
    over_floor = [run.bystander_over_floor for run in runs]
    # A sum, since a median would hide one wrong run.
    miscount = sum(run.miscount for run in runs)
    return [
        *figures,
        Figure(title, "sample/syscount, above the floor", "", shares, at_most(0.2)),
        Figure(title, "a bystander's call, over the floor", "%", over_floor, at_most(10)),
        Figure(title, "calls miscounted, all runs", "", [miscount], within(0)),
    ]
