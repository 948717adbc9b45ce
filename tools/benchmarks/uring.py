"""io_uring under fio: what tracing costs, how right a request's CPU time is, and the advice."""

import json
import os
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import tracers
from benchmarks.advice_cases import promised_ns
from benchmarks.figures import Figure, Settings, at_most, error_percent, within
from benchmarks.programs import FLOOR, BenchError
from benchmarks.workloads import STALL_S, process_cpu_ns, scratch, system_share
from rig.host import find_program

TURN_S = 0.05
UNTRACED_TURNS, TRACED_TURNS, SETTLING_TURNS = 6, 16, 40
JOB = "--name=job --thread --ioengine=io_uring --rw=randread --bs=4k --size=64m --invalidate=0"
BATCHES = "--iodepth=32 --iodepth_batch=32 --iodepth_batch_complete_min=32"
# Each has fio's options, and the advice that it should get, with the options that follow that.
CASES = {
    "32 a call": (BATCHES, None),
    "1 a call": ("", ("ring-batching", BATCHES)),
    "on workers": ("--force_async=1", ("ring-workers", "")),
    "SQPOLL, 1,000 a second": (
        "--sqthread_poll=1 --thinktime=1000",
        ("ring-spinning", "--thinktime=1000"),
    ),
}


@dataclass(frozen=True)
class Fio:
    """It stands still between turns."""

    process: "subprocess.Popen[bytes]"

    def requests(self) -> int:
        """The ring's own count, which needs no tracer. It is 0 until there is a ring."""
        for info in Path(f"/proc/{self.process.pid}/fdinfo").iterdir():
            if found := re.search(r"^SqHead:\s*(\d+)", info.read_text(), re.M):
                return int(found[1])
        return 0

    def run(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        time.sleep(TURN_S)
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def pace_ns(self, turns: int) -> float:
        """The median CPU time of a request."""
        paces = []
        for _ in range(turns):
            requests, cpu_ns = self.requests(), process_cpu_ns(self.process.pid)
            self.run()
            paces.append(
                (process_cpu_ns(self.process.pid) - cpu_ns) / max(1, self.requests() - requests)
            )
        return statistics.median(paces)


@contextmanager
def start_fio(options: str, folder: Path) -> Iterator[Fio]:
    command = [str(find_program("fio")), *f"{JOB} {options} --time_based --runtime=1h".split()]
    (folder / "job.0.0").write_bytes(os.urandom(2**20) * 64)
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            fio, deadline = Fio(process), time.monotonic() + STALL_S
            fio.run()
            while not fio.requests():
                if time.monotonic() > deadline:
                    raise BenchError("fio submits nothing to io_uring")
                fio.run()
            yield fio
        finally:
            process.kill()


@dataclass(frozen=True)
class Trial:
    """In CPU time for a request."""

    untraced_ns: float
    traced_ns: float
    floor_ns: float  # under programs that do nothing
    reported_ns: float
    whole_ns: float  # as reported, with fio's own code
    miscount: int
    result: str
    requests: int


def try_once(fio: Fio) -> Trial:
    with tracers.attach([str(FLOOR), "rings"]):
        floor_ns = fio.pace_ns(UNTRACED_TURNS)
    before_ns, first = fio.pace_ns(UNTRACED_TURNS), fio.requests()
    with tracers.DEFAULT.attach(fio.process.pid) as attached:
        traced_ns = fio.pace_ns(TRACED_TURNS)
    requests = fio.requests() - first
    result = json.loads(attached.report)
    [row] = result["io_uring"]
    whole_ns = sum(ns or 0 for part, ns in result["cpu_ns"].items() if part != "tracer") / requests
    untraced_ns = (before_ns + fio.pace_ns(UNTRACED_TURNS)) / 2
    miscount = abs(row["requests"] - requests)
    times = (untraced_ns, traced_ns, floor_ns, row["cpu_mean_ns"], whole_ns)
    return Trial(*times, miscount, attached.report, requests)


def judge_advice(title: str, kind: str, bad: Fio, good: Fio, trials: list[Trial]) -> Figure:
    """The two take turns, so that they share any drift."""
    saved_ns = statistics.median(bad.pace_ns(1) - good.pace_ns(1) for _ in range(TRACED_TURNS))
    errors = [
        error_percent(promised_ns(one.result, kind) / one.requests, saved_ns) for one in trials
    ]
    return Figure(title, f"error of {kind}'s saving", "%", errors, within(30))


def measure_case(name: str, runs: int, folder: Path) -> list[Figure]:
    title, (options, cure) = f"fio, cached 4 KiB reads, {name}", CASES[name]
    with start_fio(options, folder) as fio:
        fio.pace_ns(SETTLING_TURNS)
        share = system_share(fio.process.pid)
        trials = [try_once(fio) for _ in range(runs)]
        costs = [error_percent(one.traced_ns, one.untraced_ns) for one in trials]
        floors = [error_percent(one.floor_ns, one.untraced_ns) for one in trials]
        errors = [error_percent(one.reported_ns, share * one.untraced_ns) for one in trials]
        wholes = [error_percent(one.whole_ns, one.untraced_ns) for one in trials]
        figures = [
            Figure(title, "untraced, in the kernel", "ns", [share * t.untraced_ns for t in trials]),
            Figure(title, "error of a request's CPU time", "%", errors, within(10)),
            Figure(title, "the same, with fio's own code", "%", wholes, within(10)),
            Figure(title, "cost of tracing", "%", costs, at_most(10)),
            Figure(title, "cost of empty programs", "%", floors),
            Figure(title, "miscounted, all runs", "", [sum(t.miscount for t in trials)], within(0)),
        ]
        if cure:
            with start_fio(cure[1], folder) as cured:
                figures.append(judge_advice(title, cure[0], fio, cured, trials))
    return figures


def measure(settings: Settings) -> list[Figure]:
    """fio on io_uring: the cost of tracing, and the error of a request's CPU time"""
    with scratch() as folder:
        return [figure for name in CASES for figure in measure_case(name, settings.runs, folder)]
