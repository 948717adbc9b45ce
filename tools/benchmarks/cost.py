"""What each tracer adds to a call of its target."""

import math

from benchmarks import tracers
from benchmarks.figures import Figure, Settings, at_most, rotated
from benchmarks.loop import ONE_BYTE_READ, Loop, start_loop

WINDOW_MS = 1000

CONTENDERS = {"floor": tracers.floor, "ours": tracers.ours, "syscount -L": tracers.syscount}


def run_once(loop: Loop, order: list[str]) -> dict[str, float]:
    """Returns the untraced ns per call, and what each contender adds to it."""
    untraced = loop.compare([ONE_BYTE_READ])
    slowdown = {}
    for name in order:
        with tracers.attach(CONTENDERS[name](loop.pid)):
            traced_ns = loop.run(ONE_BYTE_READ, WINDOW_MS)
        untraced += loop.compare([ONE_BYTE_READ])
        # Against its own neighbours, since the machine's speed drifts between windows.
        slowdown[name] = traced_ns / (sum(untraced[-2:]) / 2)
    untraced_ns = sum(untraced) / len(untraced)
    return {"untraced": untraced_ns} | {name: (slowdown[name] - 1) * untraced_ns for name in order}


def share_of_syscount(run: dict[str, float]) -> float:
    theirs_ns = run["syscount -L"] - run["floor"]
    return (run["ours"] - run["floor"]) / theirs_ns if theirs_ns > 0 else math.nan


def measure(settings: Settings) -> list[Figure]:
    """time added to each call; the floor is tracepoints that do nothing"""
    with start_loop() as loop:
        runs = [run_once(loop, rotated(list(CONTENDERS), run)) for run in range(settings.runs)]
    title = "1-byte read of /dev/zero"
    shares = [share_of_syscount(run) for run in runs]
    return [
        Figure(title, "untraced", "ns", [run["untraced"] for run in runs]),
        *(
            Figure(title, f"added by {name}", "ns", [run[name] for run in runs])
            for name in CONTENDERS
        ),
        Figure(title, "ours/syscount, over floor", "", shares, at_most(0.35)),
    ]
