"""Whether the first advice on a real server is the one whose cure gains most.

Each server is traced under load, alone and beside two spinners. Then each cure that the report
names is applied alone. Advice on what a call costs has no cure in a server as it is shipped.
"""

import json
import math
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from benchmarks.causes import Json
from benchmarks.figures import Figure, Settings, at_least
from benchmarks.stores import STORES, Setup
from benchmarks.tracers import DEFAULT

LOAD_S = 3
SPINNERS = 2
CPUS = len(os.sched_getaffinity(0))

# The cure for a neighbour is that the spinners go.
CURES = {
    "sync": Setup(syncs=False),
    "run-queue": Setup(clients=CPUS, writers=CPUS),
    "backoff": Setup(writers=1),
    "neighbour": Setup(),
}


@contextmanager
def spinning(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            spinner = stack.enter_context(subprocess.Popen(["sha256sum", "/dev/zero"]))
            stack.callback(spinner.kill)
        yield


def diagnose(title: str, spinners: int) -> tuple[Json, float]:
    """The report, and the untraced pace."""
    with STORES[title](Setup()) as store, spinning(spinners):
        store.load(1)
        with DEFAULT.attach(store.pid) as attached:
            store.load(LOAD_S)
        return json.loads(attached.report), store.load(LOAD_S)


def cured_pace(title: str, kind: str, spinners: int) -> float:
    with STORES[title](CURES[kind]) as store, spinning(0 if kind == "neighbour" else spinners):
        store.load(1)
        return store.load(LOAD_S)


def try_cures(title: str, spinners: int) -> dict[str, float]:
    """The figures of one run, by name."""
    result, pace = diagnose(title, spinners)
    kinds = [one["kind"] for one in result["advice"]]
    gains = {kind: cured_pace(title, kind, spinners) / pace for kind in kinds if kind in CURES}
    first = result["advice"][0] if kinds else {"kind": None}
    best = max(gains.values(), default=math.nan)
    figures = {"the first cure, of the best": gains.get(first["kind"], math.nan) / best}
    figures |= {f"{kind}, cured": gain for kind, gain in gains.items()}
    if "most_speedup" in first:
        figures["the first one's bound"] = first["most_speedup"]
    return figures


def measure(settings: Settings) -> list[Figure]:
    """what each cure that a report names gains, on five servers, alone and beside spinners"""
    figures = []
    for title in STORES:
        for spinners in (0, SPINNERS):
            runs = [try_cures(title, spinners) for _ in range(settings.runs)]
            figures += [
                Figure(
                    f"{title}, {'beside spinners' if spinners else 'alone'}",
                    name,
                    "times",
                    [run[name] for run in runs if name in run],
                    at_least(0.9) if name.startswith("the first cure") else None,
                )
                for name in dict.fromkeys(name for run in runs for name in run)
            ]
    return figures
