"""Files and processes that come and go under -i: whether the tool stays small, cheap and exact."""

import csv
import json
import re
import select
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks import tracers
from benchmarks.figures import Figure, Settings, at_most, under, within
from benchmarks.memory import MIB, map_bytes, mapped_map_bytes, status_bytes
from benchmarks.programs import CROWD, SYSCALL_SPLIT, BenchError
from benchmarks.scale import CALLS_EACH, Case, advance

CASES = (
    Case("files", 1_000_000, "pread64", "file"),
    Case("children", 100_000, "getuid", "process"),
)
IN_MEMORY = "/dev/shm"
TIMEOUT_S = 600
WARM_UP = 0.4  # the share of a run in which the table and the running sum fill
ALLOWED_GROWTH_MIB = 2

LIGHT_SECONDS = 31  # three intervals
LIGHT_FILES_PER_S = 1000


def calls_in_json(path: Path, syscall: str) -> int:
    with path.open() as lines:
        rows = (row for line in lines for row in json.loads(line)["rows"])
        return sum(row["calls"] for row in rows if row["syscall"] == syscall)


def calls_in_csv(path: Path, syscall: str) -> int:
    with path.open() as lines:
        return sum(int(row["calls"]) for row in csv.DictReader(lines) if row["syscall"] == syscall)


def calls_in_prometheus(path: Path, syscall: str) -> int:
    series = rf'^syscall_split_calls_total{{.*syscall="{syscall}".* (\d+)$'
    return sum(map(int, re.findall(series, path.read_text(), re.MULTILINE)))


# A table rounds its counts.
COUNTERS: dict[str, Callable[[Path, str], int] | None] = {
    "json": calls_in_json,
    "csv": calls_in_csv,
    "table": None,
    "prometheus": calls_in_prometheus,
}


def attach(options: list[str], pid: int) -> AbstractContextManager[tracers.Attached]:
    return tracers.attach([str(SYSCALL_SPLIT), *options, "-p", str(pid)], timeout_s=TIMEOUT_S)


def peak_mib(pid: int) -> float:
    return (status_bytes(pid, "VmHWM") + map_bytes(pid) - mapped_map_bytes(pid)) / MIB


def peaks_until_answer(crowd: "subprocess.Popen[bytes]", pid: int) -> list[float]:
    """Lets the workload do its work, and looks at the tool's peak so far at even steps."""
    assert crowd.stdin
    assert crowd.stdout
    crowd.stdin.write(b"\n")
    peaks = []
    while not select.select([crowd.stdout], [], [], 0.1)[0]:
        peaks.append(peak_mib(pid))
    if not crowd.stdout.read(1):
        raise BenchError("the workload failed")
    return peaks


def flood(case: Case, form: str) -> list[Figure]:
    title = f"{case.title}, -i 0.2, {form}"
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory(dir=IN_MEMORY) as files,
        subprocess.Popen(
            [CROWD, case.what, str(case.count)],
            cwd=files,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        ) as crowd,
    ):
        report = Path(folder, "report")
        options = ["-i", "0.2", "--by", str(case.by), "--format", form, "-o", str(report)]
        advance(crowd)
        with attach(options, crowd.pid) as ours:
            peaks = peaks_until_answer(crowd, ours.pid)
        growth = peaks[-1] - peaks[int(len(peaks) * WARM_UP)]
        figures = [
            Figure(title, "peak resident set and maps", "MiB", [peaks[-1]]),
            Figure(title, "growth of that peak", "MiB", [growth], at_most(ALLOWED_GROWTH_MIB)),
        ]
        if count := COUNTERS[form]:
            miscount = count(report, case.syscall) - case.count * CALLS_EACH
            figures.append(Figure(title, "calls miscounted", "", [miscount], within(0)))
        if form == "prometheus":
            figures.append(Figure(title, "the file", "MiB", [report.stat().st_size / MIB]))
    return figures


def cpu_ns(pid: int) -> int:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def own_cost(by: str) -> Figure:
    script = f"""
        for round in $(seq {LIGHT_SECONDS * 10}); do
            (mkdir $round && cd $round && echo x | {CROWD} files {LIGHT_FILES_PER_S // 10})
            sleep 0.1
        done >/dev/null
    """
    with (
        tempfile.TemporaryDirectory(dir=IN_MEMORY) as folder,
        subprocess.Popen(["sh", "-c", script], cwd=folder) as shell,
    ):
        options = ["--light", "-i", "10", "--by", by, "-o", f"{folder}/report.prom"]
        with attach(options, shell.pid) as ours:
            began_ns, used_ns = time.monotonic_ns(), cpu_ns(ours.pid)
            time.sleep(LIGHT_SECONDS - 0.5)
            share = (cpu_ns(ours.pid) - used_ns) / (time.monotonic_ns() - began_ns)
    title = f"about {LIGHT_FILES_PER_S:,} files a second, --light -i 10 --by {by}, prometheus"
    return Figure(title, "the tool's own share of a CPU", "%", [100 * share], under(1))


def measure(_: Settings) -> list[Figure]:
    """memory and the tool's own CPU time as files and processes come and go; only on request"""
    floods = [figure for case in CASES for form in COUNTERS for figure in flood(case, form)]
    return [*floods, own_cost("call"), own_cost("file")]
