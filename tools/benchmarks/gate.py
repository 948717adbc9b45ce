"""Whether `diff --fail-above 10` gives the right verdict on real programs, with five runs a side.

Fresh runs for each verdict would take hours. So each variant of a program is traced into a pool,
the variants in turn, and the sides are drawn from the pools at random. No run is on both sides.
That stands for runs that were taken in turn. The figures "back to back" take five successive runs
and then the next five, as two uses of -r do, so a slow spell can fall on one side alone.

The last figures of each program record why `diff` does not correct for the machine's speed: they
give the spread of identical runs as measured, and divided by each run's mean `entry`.
"""

import json
import random
import re
import signal
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.advice_cases import trace
from benchmarks.figures import Figure, Settings, Target, at_most, rotated
from benchmarks.nginx import start_nginx
from benchmarks.programs import SYSCALL_SPLIT, BenchError
from rig.host import find_program

SIDE = 5
DRAWS = 200
FIND_ROUNDS = 40
NGINX_ROUNDS = 15

FOLDERS, FILES = 100, 100
WALKS = {"usual": 8, "a quarter more": 10}

# With a buffer of 512 bytes, nginx reads and sends its page in eight pieces.
SERVERS = {"usual": "", "no log": "access_log off;", "dearer": "output_buffers 1 512;"}

RARELY = at_most(5)
NEARLY_ALWAYS = Target("at least 95", 95, 100)

Json = dict[str, Any]


@dataclass(frozen=True)
class Run:
    path: Path
    requests: int = 1


Sides = tuple[Sequence[Run], Sequence[Run]]
Unit = Callable[[Sides], list[str]]


def no_unit(_sides: Sides) -> list[str]:
    return []


def counted_by_wrk(sides: Sides) -> list[str]:
    return ["--units", ",".join(str(run.requests) for side in sides for run in side)]


def counted_by_openat(_sides: Sides) -> list[str]:
    return ["--per", "call:openat"]


def diff(sides: Sides, unit: Unit) -> Json:
    old, new = ([str(run.path) for run in side] for side in sides)
    command = [str(SYSCALL_SPLIT), "diff", "--format", "json", "--fail-above", "10", *unit(sides)]
    done = subprocess.run([*command, *old, "--vs", *new], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise BenchError(f"diff failed: {done.stderr.strip()}")
    verdict: Json = json.loads(done.stdout)
    return verdict


def drawn(old: list[Run], new: list[Run]) -> list[Sides]:
    dice = random.Random(1)
    if old is new:
        picks = (dice.sample(old, 2 * SIDE) for _ in range(DRAWS))
        return [(runs[:SIDE], runs[SIDE:]) for runs in picks]
    return [(dice.sample(old, SIDE), dice.sample(new, SIDE)) for _ in range(DRAWS)]


def back_to_back(old: list[Run], new: list[Run]) -> list[Sides]:
    starts = range(SIDE, len(old) - SIDE + 1)
    return [(old[start - SIDE : start], new[start : start + SIDE]) for start in starts]


def percent_of(draws: list[Sides], unit: Unit, holds: Callable[[Json], bool]) -> list[float]:
    return [100 * statistics.mean(holds(diff(sides, unit)) for sides in draws)]


def fails(verdict: Json) -> bool:
    return bool(verdict["gate"] == "failed")


def asks_for_unit(verdict: Json) -> bool:
    return bool(verdict["unit_needed"])


def costs_ns(runs: list[Run]) -> list[float]:
    """The CPU time in calls, for each unit of work."""
    return [json.loads(run.path.read_text())["cpu_ns"]["syscalls"] / run.requests for run in runs]


def spread_percent(runs: list[Run], *, by_entry: bool) -> list[float]:
    """The standard deviation of the CPU time in calls, for each unit of work."""
    costs = []
    for run in runs:
        result = json.loads(run.path.read_text())
        rows = result["rows"]
        entry_ns = sum(row["sum_ns"]["entry"] or 0 for row in rows) / sum(r["calls"] for r in rows)
        costs.append(result["cpu_ns"]["syscalls"] / run.requests / (entry_ns if by_entry else 1))
    return [100 * statistics.stdev(costs) / statistics.mean(costs)]


def identical(group: str, runs: list[Run], unit: Unit) -> list[Figure]:
    alarms = percent_of(drawn(runs, runs), unit, fails)
    successive = percent_of(back_to_back(runs, runs), unit, fails)
    return [
        Figure(group, "identical: fails", "%", alarms, RARELY),
        Figure(group, "identical, back to back: fails", "%", successive),
        Figure(group, "in calls, for each unit", "ns", costs_ns(runs)),
        Figure(group, "spread of runs", "%", spread_percent(runs, by_entry=False)),
        Figure(group, "spread, corrected by entry", "%", spread_percent(runs, by_entry=True)),
    ]


def make_tree(top: Path) -> None:
    for index in range(FOLDERS):
        (top / str(index)).mkdir(parents=True)
        for name in range(FILES):
            (top / str(index) / str(name)).touch()


def measure_find(folder: Path) -> list[Figure]:
    tree = folder / "tree"
    make_tree(tree)
    pools: dict[str, list[Run]] = {name: [] for name in WALKS}
    for turn in range(FIND_ROUNDS):
        for name in rotated(list(WALKS), turn):
            path = folder / f"find {name} {turn}.json"
            path.write_text(
                trace(["find", *[str(tree)] * WALKS[name], "-type", "f", "-size", "+1"])
            )
            pools[name].append(Run(path))
    usual, more = pools.values()
    caught = percent_of(drawn(usual, more), no_unit, fails)
    successive = percent_of(back_to_back(usual, more), no_unit, fails)
    return [
        Figure("find", "25% more work: fails", "%", caught, NEARLY_ALWAYS),
        Figure("find", "25% more, back to back: fails", "%", successive),
        *identical("find", usual, no_unit),
    ]


def serve(pid: int, address: str, path: Path) -> Run:
    """The trace spans the whole load, so that it holds just the requests that wrk counts."""
    command = [str(SYSCALL_SPLIT), "-p", str(pid), "-d", "10", "-o", str(path)]
    wrk = [str(find_program("wrk")), "-t1", "-c32", "-d1s", address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
        try:
            assert tracer.stderr
            if not (line := tracer.stderr.readline()).startswith("Tracing"):
                raise BenchError(f"a trace failed: {line.strip()}")
            load = subprocess.run(wrk, capture_output=True, text=True)
        finally:
            tracer.send_signal(signal.SIGINT)
    requests = re.search(r"(\d+) requests in", load.stdout)
    if tracer.returncode or not requests or "Non-2xx" in load.stdout:
        raise BenchError(f"a run of nginx failed: {load.stdout}{load.stderr}".strip())
    return Run(path, int(requests[1]))


def signs(name: str, draws: list[Sides], sign: int) -> list[Figure]:
    figures = []
    for how, unit in (("--units", counted_by_wrk), ("call:openat", counted_by_openat)):
        changes = [diff(sides, unit)["change_percent"] for sides in draws]
        right = 100 * statistics.mean(sign * change > 0 for change in changes)
        figures += [
            Figure("nginx", f"{name}, {how}: change", "%", changes),
            Figure("nginx", f"{name}, {how}: right sign", "%", [right], NEARLY_ALWAYS),
        ]
    return figures


def measure_nginx(folder: Path) -> list[Figure]:
    pools: dict[str, list[Run]] = {name: [] for name in SERVERS}
    with ExitStack() as stack:
        servers = {}
        for name, directives in SERVERS.items():
            (folder / name).mkdir()
            servers[name] = stack.enter_context(start_nginx(folder / name, directives))
        for turn in range(NGINX_ROUNDS):
            for name in rotated(list(SERVERS), turn):
                pools[name].append(serve(*servers[name], folder / name / f"{turn}.json"))
    usual, no_log, dearer = pools.values()
    warned = percent_of(drawn(usual, dearer), no_unit, asks_for_unit)
    return [
        *signs("log off", drawn(usual, no_log), -1),
        *signs("dearer", drawn(usual, dearer), 1),
        Figure("nginx", "dearer, no unit: asks for one", "%", warned, NEARLY_ALWAYS),
        *identical("nginx", usual, counted_by_wrk),
    ]


def measure(_settings: Settings) -> list[Figure]:
    """verdicts of diff --fail-above 10 on find and nginx, five runs a side"""
    with tempfile.TemporaryDirectory() as folder:
        return [*measure_find(Path(folder)), *measure_nginx(Path(folder))]
