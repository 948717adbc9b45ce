"""One tracer on one workload, once: what it costs, and how right its report is.

The machine's speed drifts, so a trial is short, lies between two untraced stretches, and gives
ratios to those. An untraced twin of the target takes turns with it on its CPU, as the bystander.
"""

import math
import statistics
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import reports
from benchmarks.figures import error_percent
from benchmarks.loop import Turn, joined
from benchmarks.tracers import Tracer
from benchmarks.workloads import Running, Workload, system_share

UNTRACED_TURNS, UNTRACED_TURN_MS = 4, 10
# Also after a tracer attaches: for some 60 ms even the floor costs a quarter more than later.
WARM_UP_MS = 100
# Long enough for some hundreds of ticks.
SYSTEM_SHARE_MS = 2000


@dataclass(frozen=True)
class Pair:
    workload: Workload
    target: Running
    bystander: Running
    share_in_calls: float  # of the target's untraced CPU time

    def take_turns(self, count: int, turn_ms: int) -> tuple[list[Turn], list[Turn]]:
        turns = [(self.target.turn(turn_ms), self.bystander.turn(turn_ms)) for _ in range(count)]
        return [target for target, _ in turns], [bystander for _, bystander in turns]

    def untraced(self) -> tuple[list[Turn], list[Turn]]:
        return self.take_turns(UNTRACED_TURNS, UNTRACED_TURN_MS)


@contextmanager
def start_pair(workload: Workload, folder: Path) -> Iterator[Pair]:
    with workload.start(folder) as target:
        # A loop does nothing but call. Of another program, only the tick can tell.
        target.turn(WARM_UP_MS if workload.syscalls else SYSTEM_SHARE_MS)
        share = 1.0 if workload.syscalls else system_share(target.pid)
        with workload.start(folder) as bystander:
            bystander.turn(WARM_UP_MS)
            yield Pair(workload, target, bystander, share)


@dataclass(frozen=True)
class Trial:
    """Errors are in percent, and NaN where the tracer makes no claim or nothing can check it."""

    untraced_ns: float  # per unit of work
    drift: float  # percent between the untraced stretches, either way
    target: float  # traced time over untraced time
    bystander: float
    elapsed_error: float
    cpu_error: float
    miscount: float  # calls reported, less calls made
    work: int
    startup_ms: float
    mib: float


Clock = Callable[[Turn], float]


def by_wall(turn: Turn) -> float:
    return turn.pace_ns


def by_cpu(turn: Turn) -> float:
    return turn.cpu_pace_ns


def pace_ns(clock: Clock, *stretches: list[Turn]) -> float:
    """The median leaves out turns that another process broke into."""
    return statistics.fmean(statistics.median(map(clock, turns)) for turns in stretches)


def judge(
    pair: Pair, rows: list[reports.Row], work: int, untraced: tuple[list[Turn], list[Turn]]
) -> tuple[float, float, float]:
    """Returns the errors of the elapsed and of the CPU time, and the miscount."""
    workload = pair.workload
    reported = reports.total(rows, workload.syscalls or None)
    cpu_ns = pair.share_in_calls * pace_ns(by_cpu, *untraced)
    if workload.syscalls:
        # By the tracer's own count, so that events it dropped are not held against its times.
        units, miscount = reported.calls, float(reported.calls - work)
        elapsed_ns = pace_ns(by_wall, *untraced)
    else:
        units, miscount = work, math.nan
        elapsed_ns = cpu_ns if workload.elapsed_is_known else math.nan
    return (
        error_percent(reported.elapsed_ns / units, elapsed_ns),
        error_percent(reported.cpu_ns / units, cpu_ns),
        miscount,
    )


def try_each(pair: Pair, tracers: Iterable[Tracer], clock: Clock = by_wall) -> dict[str, Trial]:
    """Gives a trial for each tracer's name. Neighbours share the untraced stretch between them."""
    trials = {}
    before = pair.untraced()
    for tracer in tracers:
        with tracer.attach(pair.target.pid) as attached:
            warm_up = pair.target.turn(WARM_UP_MS)
            target, bystander = pair.take_turns(tracer.turns, tracer.turn_ms)
        after = pair.untraced()
        work = joined([warm_up, *target]).work
        errors = (math.nan, math.nan, math.nan)
        if tracer.read:
            errors = judge(pair, tracer.read(attached.report), work, (before[0], after[0]))
        untraced_ns = pace_ns(clock, before[0], after[0])
        trials[tracer.name] = Trial(
            untraced_ns,
            abs(error_percent(pace_ns(clock, after[0]), pace_ns(clock, before[0]))),
            pace_ns(clock, target) / untraced_ns,
            pace_ns(clock, bystander) / pace_ns(clock, before[1], after[1]),
            *errors,
            work,
            1000 * attached.startup_s,
            attached.mib,
        )
        before = after
    return trials


def steadiest(trials: Iterable[Trial]) -> list[Trial]:
    """The half in which the machine's speed changed least. Their results play no part in that."""
    ranked = sorted(trials, key=lambda trial: trial.drift)
    return ranked[: (len(ranked) + 1) // 2]
