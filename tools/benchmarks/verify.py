"""What `verify` finds on this machine, whose timings are too noisy for a test."""

import json
import subprocess
from collections import Counter

from benchmarks.figures import Figure, Settings, at_most
from benchmarks.programs import SYSCALL_SPLIT, BenchError

RETRIED = "traced again after a mismatch"
TARGETS = {"ok": None, "inconclusive": None, "mismatch": at_most(0), RETRIED: None}


def run_once() -> dict[str, Counter[str]]:
    """The counts of rows for each engine that ran, under a title that names the reference."""
    command = [str(SYSCALL_SPLIT), "verify", "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise BenchError(f"verify failed: {done.stderr.strip()}")
    report = json.loads(done.stdout)
    counts = {}
    for engine, why_not in report["unavailable"].items():
        if why_not is None:
            figures = [row[engine] for row in report["rows"]]
            count = Counter(figure["verdict"] for figure in figures)
            count[RETRIED] = sum(figure["attempts"] > 1 for figure in figures)
            counts[f"{engine} against the {report['reference']}"] = count
    return counts


def measure(settings: Settings) -> list[Figure]:
    """the verdicts of verify on this machine"""
    runs = [run_once() for _ in range(settings.runs)]
    if any(run.keys() != runs[0].keys() for run in runs):
        raise BenchError("verify did not run the same engines each time")
    return [
        Figure(title, name, "rows", [run[title][name] for run in runs], target)
        for title in runs[0]
        for name, target in TARGETS.items()
    ]
