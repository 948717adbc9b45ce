"""Whether following the advice saves what it says. The saving is measured with nobody tracing."""

import json
import os
import subprocess

from benchmarks.figures import Figure, Settings, error_percent, within
from benchmarks.programs import BUILD, SYSCALL_SPLIT, BenchError

COUNT = 400_000


def dd(size: int, total: int = COUNT) -> list[str]:
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "status=none", "iflag=count_bytes"]
    return [*copy, f"bs={size}", f"count={total}"]


def habit(name: str, how: str) -> list[str]:
    return [str(BUILD / "workloads/habits"), name, str(2 * COUNT), how]


CASES = {
    "small-io: dd bs=1, then bs=64k": (dd(1), dd(65536)),
    "failing: EAGAIN polling, then poll": (habit("poll", "bad"), habit("poll", "good")),
    "vdso: clock_gettime as a call, then not": (habit("clock", "bad"), habit("clock", "good")),
    "batching: getuid, then one in 32": (habit("ask", "bad"), habit("ask", "good")),
}


def cpu_ns(command: list[str]) -> float:
    """User and system time together, since the kernel's tick charges part of a call to user."""
    _, _, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    return 1e9 * float(usage.ru_utime + usage.ru_stime)


def trace(command: list[str]) -> str:
    tool = [str(SYSCALL_SPLIT), "--format", "json", "-o", "-", "--", *command]
    done = subprocess.run(tool, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"a trace failed: {done.stderr.strip()}")
    return done.stdout


def run_once(bad: list[str], good: list[str]) -> tuple[float, float]:
    before_ns = cpu_ns(bad)
    predicted_ns = sum(finding["saves_ns"] for finding in json.loads(trace(bad))["advice"])
    return predicted_ns, (before_ns + cpu_ns(bad)) / 2 - cpu_ns(good)


def measure(settings: Settings) -> list[Figure]:
    """the saving that the advice predicts, against the one measured"""
    rounds = [[run_once(*pair) for pair in CASES.values()] for _ in range(settings.runs)]
    figures = []
    for title, runs in zip(CASES, zip(*rounds, strict=True), strict=True):
        errors = [error_percent(predicted, measured) for predicted, measured in runs]
        figures += [
            Figure(title, "predicted", "ms", [predicted / 1e6 for predicted, _ in runs]),
            Figure(title, "measured", "ms", [measured / 1e6 for _, measured in runs]),
            Figure(title, "error", "%", errors, within(25)),
        ]
    return figures
