"""How often `diff --fail-above 25` raises an alarm, when it should and when it should not."""

import subprocess
import tempfile
from pathlib import Path

from benchmarks.advice import dd, trace
from benchmarks.figures import Figure, Settings, Target, at_most
from benchmarks.programs import SYSCALL_SPLIT

PAIRS = 20
CALLS = 100_000
ALWAYS = Target(f"all {PAIRS}", PAIRS, PAIRS)


def hashing(size: int) -> list[str]:
    """Nearly all of this read is `op`, so twice the size is twice the cost."""
    return ["dd", "if=/dev/urandom", "of=/dev/null", "status=none", f"bs={size}", "count=2000"]


def alarms(before: str, after: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        old.write_text(before)
        new.write_text(after)
        diff = [str(SYSCALL_SPLIT), "diff", "--fail-above", "25", str(old), str(new)]
        return subprocess.run(diff, stdout=subprocess.DEVNULL).returncode == 1


def run_once() -> tuple[bool, bool, bool, bool]:
    base = trace(dd(1, CALLS))
    return (
        alarms(base, trace(dd(1, CALLS))),
        alarms(base, trace(dd(1, 2 * CALLS))),
        alarms(trace(hashing(16384)), trace(hashing(32768))),
        alarms(base, trace(dd(65536, CALLS))),
    )


def measure(_settings: Settings) -> list[Figure]:
    """alarms of diff --fail-above 25, in 20 pairs of runs"""
    counts = map(sum, zip(*(run_once() for _ in range(PAIRS)), strict=True))
    cases = {
        "identical runs": at_most(1),
        "twice as many calls": ALWAYS,
        "calls twice as costly": ALWAYS,
        "dd bs=1, then bs=64k": at_most(0),
    }
    return [
        Figure("alarms", name, "", [count], target)
        for (name, target), count in zip(cases.items(), counts, strict=True)
    ]
