"""`bench gates` against perf's own timing of a trivial call."""

import json
import re
import statistics
import subprocess

from benchmarks.figures import Figure, Settings, at_most, within
from benchmarks.programs import SYSCALL_SPLIT, BenchError


def ours_ns() -> float:
    text = subprocess.check_output([str(SYSCALL_SPLIT), "bench", "gates", "--format", "json"])
    return float(json.loads(text)["rows"][0]["ns"])


def perfs_ns() -> float:
    command = ["env", "LC_ALL=C", "perf", "bench", "syscall", "basic", "-l", "1500000"]
    match = re.search(r"([\d.]+) usecs/op", subprocess.check_output(command, text=True))
    if not match:
        raise BenchError("perf bench gave no figure")
    return 1000 * float(match[1])


def measure(settings: Settings) -> list[Figure]:
    """the syscall row of bench gates, against perf bench syscall basic"""
    runs = [(perfs_ns(), ours_ns()) for _ in range(settings.runs)]
    perfs, ours = ([run[side] for run in runs] for side in (0, 1))

    def furthest(values: list[float]) -> list[float]:
        return [100 * max(abs(value / statistics.median(values) - 1) for value in values)]

    title = "a trivial call"
    return [
        Figure(title, "ours", "ns", ours),
        Figure(title, "perf", "ns", perfs),
        Figure(title, "difference", "%", [100 * (b / a - 1) for a, b in runs], within(15)),
        Figure(title, "ours: furthest from median", "%", furthest(ours), at_most(10)),
        Figure(title, "perf: furthest from median", "%", furthest(perfs)),
    ]
