"""Very many threads, children and files: whether counts stay exact and memory stays bounded."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks import tracers
from benchmarks.figures import Figure, Settings, at_most, within
from benchmarks.programs import CROWD, SYSCALL_SPLIT, BenchError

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


def run_once(case: Case) -> Run:
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [CROWD, case.what, str(case.count)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        ) as crowd,
    ):
        saved = Path(folder, "result.json")
        command = [str(SYSCALL_SPLIT), "-o", str(saved), "-p", str(crowd.pid)]
        advance(crowd)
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
    return [
        Figure(case.title, "calls miscounted, all runs", "", [miscount], within(0)),
        Figure(case.title, "lost, all runs", "", [lost], at_most(0)),
        Figure(case.title, "rows", "", [run.rows for run in runs]),
        Figure(
            case.title, "peak resident set and maps", "MiB", [r.mib for r in runs], at_most(100)
        ),
    ]


def measure(settings: Settings) -> list[Figure]:
    """counts and memory with very many threads, children and files"""
    rounds = [{case: run_once(case) for case in CASES} for _ in range(settings.runs)]
    return [figure for case in CASES for figure in figures(case, [one[case] for one in rounds])]
