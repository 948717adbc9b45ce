"""What --light costs its target, and how well it estimates counts.

The cost is about 1%, and the machine's speed drifts by more than that between a traced and an
untraced stretch of seconds. So it is measured in two parts, each of which cancels the drift:

- Bursts: what comes and goes, such as the windows. It makes a turn take longer than the median pace
  within that same turn would. Untraced turns, which have bursts of their own, are the baseline.
- Steady: what slows even the median pace. It shows in a short trial, so it gets many of them.
"""

import statistics
from contextlib import ExitStack
from dataclasses import dataclass, replace

from benchmarks import reports
from benchmarks.figures import Figure, Settings, at_most, error_percent, within
from benchmarks.loop import Turn, joined
from benchmarks.tracers import LIGHT
from benchmarks.trial import Pair, start_pair, steadiest, try_each
from benchmarks.workloads import (
    MIX,
    PING_PONG,
    READ,
    REDIS,
    Workload,
    io_count,
    scratch,
)

TURN_MS = 100  # many times a window, so that the median pace is one from between windows
SETTLING_TURNS = 10  # the tool looks more often in its first second
TRACED_TURNS, UNTRACED_TURNS = 30, 10
STEADY_TRIALS = 5
BRIEF = replace(LIGHT, read=None, turns=5, turn_ms=10)

WORKLOADS = (READ, MIX, PING_PONG, REDIS)
SLOWDOWN_TARGETS = {READ: within(1), PING_PONG: within(2), REDIS: within(2)}
BYSTANDER_PERCENT = 0.5
COUNT_ERROR_PERCENT = 10


@dataclass(frozen=True)
class Slowdown:
    """Traced time over untraced time."""

    bursts: float
    first_bursts: float  # in the first second
    steady: float
    plain: float  # the whole stretches against each other, drift and all
    bystander: float  # bursts and steady together, while an idle twin is traced


def stretch(pair: Pair, turns: int) -> Turn:
    return joined(pair.target.turn(TURN_MS) for _ in range(turns))


def reads_and_writes(pid: int) -> dict[str, int]:
    return {"read": io_count(pid, "syscr"), "write": io_count(pid, "syscw")}


def trace(pair: Pair) -> tuple[Turn, Turn, float]:
    """Returns the first second, the rest, and the greatest error of a count that can be checked."""
    pid, syscalls = pair.target.pid, pair.workload.syscalls
    before = reads_and_writes(pid)
    with LIGHT.attach(pid) as light:
        settling = stretch(pair, SETTLING_TURNS)
        traced = stretch(pair, TRACED_TURNS)
    if syscalls:
        made = dict.fromkeys(syscalls, (settling.work + traced.work) // len(syscalls))
    else:
        made = {name: count - before[name] for name, count in reads_and_writes(pid).items()}
    estimated = {row.syscall: row.calls for row in reports.ours(light.report)}
    errors = (error_percent(estimated.get(name, 0), made[name]) for name in made)
    return settling, traced, max(errors, key=abs)


def stand_by(pair: Pair) -> Turn:
    with LIGHT.attach(pair.bystander.pid):
        stretch(pair, SETTLING_TURNS)
        return stretch(pair, TRACED_TURNS)


def steady_slowdowns(pair: Pair) -> tuple[float, float]:
    """The target's and the bystander's."""
    rounds = (try_each(pair, [BRIEF], lambda t: t.typical_pace_ns) for _ in range(STEADY_TRIALS))
    kept = steadiest(r[BRIEF.name] for r in rounds)
    return statistics.median(t.target for t in kept), statistics.median(t.bystander for t in kept)


def burstiness(turn: Turn) -> float:
    return turn.wall_ns / turn.typical_ns


def run_once(pair: Pair) -> tuple[float, Slowdown | None]:
    if pair.workload not in SLOWDOWN_TARGETS:
        return trace(pair)[2], None
    before = stretch(pair, UNTRACED_TURNS)
    settling, traced, count_error = trace(pair)
    untraced = joined([before, stretch(pair, UNTRACED_TURNS)])
    steady, steady_beside = steady_slowdowns(pair)
    return count_error, Slowdown(
        bursts=burstiness(traced) / burstiness(untraced),
        first_bursts=burstiness(settling) / burstiness(untraced),
        steady=steady,
        plain=traced.pace_ns / untraced.pace_ns,
        bystander=steady_beside * burstiness(stand_by(pair)) / burstiness(untraced),
    )


def summarise(workload: Workload, runs: list[tuple[float, Slowdown | None]]) -> list[Figure]:
    title = workload.title
    errors = [error for error, _ in runs]
    # The target is on the size, since errors of both signs could have a median of zero.
    sizes = [abs(error) for error in errors]
    figures = [
        Figure(title, "worst error of a count", "%", sizes, at_most(COUNT_ERROR_PERCENT)),
        Figure(title, "the same, with its sign", "%", errors),
    ]
    if slowdowns := [slowdown for _, slowdown in runs if slowdown]:
        both = [error_percent(one.bursts * one.steady, 1) for one in slowdowns]
        first = [error_percent(one.first_bursts * one.steady, 1) for one in slowdowns]
        beside = [error_percent(one.bystander, 1) for one in slowdowns]
        figures += [
            # Either way: a speed-up as large shows that the machine was too noisy to tell.
            Figure(title, "slowdown", "%", both, SLOWDOWN_TARGETS[workload]),
            Figure(title, "slowdown, first second", "%", first, within(3)),
            Figure(title, "a bystander's slowdown", "%", beside, within(BYSTANDER_PERCENT)),
            *(
                Figure(title, name, "%", [error_percent(ratio, 1) for ratio in ratios])
                for name, ratios in (
                    ("its part in bursts", [one.bursts for one in slowdowns]),
                    ("its steady part", [one.steady for one in slowdowns]),
                    ("slowdown, with drift left in", [one.plain for one in slowdowns]),
                )
            ),
        ]
    return figures


def measure(settings: Settings) -> list[Figure]:
    """the slowdown under --light, and the error of its estimated counts"""
    with scratch() as folder, ExitStack() as stack:
        pairs = [stack.enter_context(start_pair(workload, folder)) for workload in WORKLOADS]
        rounds = [[run_once(pair) for pair in pairs] for _ in range(settings.runs)]
    figures = []
    for workload, runs in zip(WORKLOADS, zip(*rounds, strict=True), strict=True):
        figures += summarise(workload, list(runs))
    return figures
