"""The targets for what tracing costs: many short trials on a loop, for a steady ratio."""

import math
import statistics
from dataclasses import dataclass, replace

from benchmarks.figures import Figure, Settings, at_most, error_percent, rotated, under, within
from benchmarks.tracers import CLASSIC, FLOOR, SAMPLE, SYSCOUNT
from benchmarks.trial import Pair, by_cpu, start_pair, steadiest, try_each
from benchmarks.workloads import PING_PONG, READ, Workload, scratch

ROUNDS = 9
CONTENDERS = [replace(tracer, turns=5, turn_ms=5) for tracer in (FLOOR, SAMPLE, CLASSIC, SYSCOUNT)]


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
    def whole_share_of_syscount(self) -> float:
        return (self.target[SAMPLE.name] - 1) / (self.target[SYSCOUNT.name] - 1)

    @property
    def bystander_over_floor(self) -> float:
        return error_percent(self.bystander[SAMPLE.name], self.floor)


def run_once(pair: Pair) -> Run:
    # All do their work inside the target's calls, so its CPU time holds the whole cost.
    rounds = [try_each(pair, rotated(CONTENDERS, index), by_cpu) for index in range(ROUNDS)]
    kept = {name: steadiest(one[name] for one in rounds) for name in rounds[0]}
    return Run(
        statistics.median(trial.untraced_ns for one in rounds for trial in one.values()),
        {name: statistics.median(trial.target for trial in kept[name]) for name in kept},
        {name: statistics.median(trial.bystander for trial in kept[name]) for name in kept},
        sum(abs(one[SAMPLE.name].miscount) for one in rounds),
    )


def run_all(workload: Workload, settings: Settings) -> list[Run]:
    with scratch() as folder, start_pair(workload, folder) as pair:
        return [run_once(pair) for _ in range(settings.runs)]


def added_times(title: str, runs: list[Run]) -> list[Figure]:
    figures = [Figure(title, "untraced", "ns", [run.untraced_ns for run in runs])]
    for name in (tracer.name for tracer in CONTENDERS):
        target = [(run.target[name] - 1) * run.untraced_ns for run in runs]
        bystander = [(run.bystander[name] - 1) * run.untraced_ns for run in runs]
        figures += [
            Figure(title, f"{name}: added to the target", "ns", target),
            Figure(title, f"{name}: added to a bystander", "ns", bystander),
        ]
    return figures


def measure(settings: Settings) -> list[Figure]:
    """time added to a call, against syscount -L and the floor: tracepoints that do nothing"""
    runs, rallies = run_all(READ, settings), run_all(PING_PONG, settings)
    title = READ.title
    shares = [run.share_of_syscount for run in runs]
    over_floor = [run.bystander_over_floor for run in runs]
    # A sum, since a median would hide one wrong run.
    miscount = sum(run.miscount for run in runs)
    whole_shares = [run.whole_share_of_syscount for run in rallies]
    return [
        *added_times(title, runs),
        Figure(title, "sample/syscount, above the floor", "", shares, at_most(0.05)),
        Figure(title, "a bystander's call, over the floor", "%", over_floor, at_most(10)),
        Figure(title, "calls miscounted, all runs", "", [miscount], within(0)),
        *added_times(PING_PONG.title, rallies),
        Figure(PING_PONG.title, "sample/syscount, in all", "", whole_shares, under(1)),
    ]
