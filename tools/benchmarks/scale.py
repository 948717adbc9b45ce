"""Very many threads, children and files: whether counts stay exact and memory stays bounded."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import tracers
from benchmarks.figures import Figure, Settings, at_most, within
from benchmarks.programs import CROWD, SYSCALL_SPLIT, BenchError
from benchmarks.workloads import process_cpu_ns

SLEEPERS, LIGHT_S = 10_000, 15
CALLS_EACH = 3  # as in tests/workloads/crowd.c


@dataclass(frozen=True)
class Case:
    what: str
    count: int
    syscall: str
    by: str | None = None

    @property
    def title(self) -> str:
        return f"{self.count:,} {self.what}" + (f", --by {self.by}" if self.by else "")


CASES = (
    Case("threads", 10_000, "getuid"),
    Case("threads", 10_000, "getuid", "thread"),
    Case("children", 20_000, "getuid"),
    Case("children", 20_000, "getuid", "process"),
    Case("files", 200_000, "pread64", "file"),
)


@dataclass(frozen=True)
class Run:
    miscount: int
    lost: int
    rows: int
    mib: float


def advance(crowd: "subprocess.Popen[bytes]") -> None:
    """Lets the workload take its next step, and waits until it has."""
    assert crowd.stdin
    assert crowd.stdout
    crowd.stdin.write(b"\n")
    if not crowd.stdout.read(1):
        raise BenchError("the workload failed")


@contextmanager
def start_crowd(what: str, count: int) -> Iterator[tuple["subprocess.Popen[bytes]", Path]]:
    """Gives it once it is ready, with its folder."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [CROWD, what, str(count)], cwd=folder, stdin=pipe, stdout=pipe, bufsize=0
        ) as crowd,
    ):
        advance(crowd)
        yield crowd, Path(folder)


def run_once(case: Case) -> Run:
    with start_crowd(case.what, case.count) as (crowd, folder):
        saved = folder / "result.json"
        command = [str(SYSCALL_SPLIT), "-o", str(saved), "-p", str(crowd.pid)]
        with tracers.attach(command + (["--by", case.by] if case.by else [])) as ours:
            # Its memory is taken next, while every thread is alive and has state in the kernel.
            advance(crowd)
        result = json.loads(saved.read_text())
    calls = sum(row["calls"] for row in result["rows"] if row["syscall"] == case.syscall)
    miscount = abs(calls - case.count * CALLS_EACH)
    return Run(miscount, result["lost"], len(result["rows"]), ours.mib)


def figures(case: Case, runs: list[Run]) -> list[Figure]:
    # Sums, since a median would hide one wrong run.
    miscount, lost = sum(run.miscount for run in runs), sum(run.lost for run in runs)
    memory = at_most(150 if case.by else 100)
    return [
        Figure(case.title, "calls miscounted, all runs", "", [miscount], within(0)),
        Figure(case.title, "lost, all runs", "", [lost], at_most(0)),
        Figure(case.title, "rows", "", [run.rows for run in runs]),
        Figure(case.title, "peak resident set and maps", "MiB", [r.mib for r in runs], memory),
    ]


def lightly(runs: int) -> list[Figure]:
    """The tool's own CPU time under --light, from its first line until it is told to stop."""
    shares = []
    with start_crowd("sleepers", SLEEPERS) as (crowd, _):
        advance(crowd)
        time.sleep(1)
        for _ in range(runs):
            with tracers.LIGHT.attach(crowd.pid) as light:
                before_ns = process_cpu_ns(light.pid)
                time.sleep(LIGHT_S)
                shares.append(100 * (process_cpu_ns(light.pid) - before_ns) / (1e9 * LIGHT_S))
    title = f"{SLEEPERS:,} threads that wake twice a second, --light"
    return [Figure(title, "the tool's share of a CPU", "%", shares, at_most(2))]


def measure(settings: Settings) -> list[Figure]:
    """counts and memory with very many threads, children and files"""
    rounds = [{case: run_once(case) for case in CASES} for _ in range(settings.runs)]
    exact = [figure for case in CASES for figure in figures(case, [one[case] for one in rounds])]
    return exact + lightly(settings.runs)
