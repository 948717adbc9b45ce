"""A wasteful program for each kind of advice, and how its fix and its saving are measured."""

import json
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import tracers
from benchmarks.loop import joined
from benchmarks.nginx import PAGE_BYTES, start_nginx
from benchmarks.programs import BUILD, ROOT, SYSCALL_SPLIT, BenchError
from benchmarks.real import take_whole_turns
from benchmarks.workloads import Paced, Running, driving, io_count, pin
from rig.host import find_program

HABITS = str(BUILD / "workloads/habits")
TURN_MS = 40
TRACED_TURNS, UNTRACED_TURNS = 25, 16
GUEST_KERNEL = "6.12"


@dataclass(frozen=True)
class Outcome:
    predicted_ns: float
    measured_ns: float
    fires_when_fixed: bool


def trace(command: Sequence[str], folder: Path | None = None, prefix: Sequence[str] = ()) -> str:
    tool = [*prefix, str(SYSCALL_SPLIT), "--format", "json", "-o", "-", "--", *command]
    done = subprocess.run(tool, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"a trace failed: {done.stderr.strip()}")
    return done.stdout


def promised_ns(result: str, kind: str) -> float:
    return float(
        sum(one["saves_ns"] for one in json.loads(result)["advice"] if one["kind"] == kind)
    )


def cpu_ns(command: Sequence[str], folder: Path) -> float:
    """User and system time together, since the kernel's tick charges part of a call to user."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise BenchError(f"{command[0]} failed: {done.stderr.strip()}")
    # habits gives its own figure, which leaves out whatever set its network up.
    if done.stderr:
        return float(done.stderr)
    return 1e9 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def in_own_network(rules: str) -> list[str]:
    """Goes before a command. The namespace and its firewall end when the command does."""
    script = 'ip link set lo up && echo "$2" | "$1" -f - && shift 2 && exec "$@"'
    return ["unshare", "-n", "sh", "-c", script, "sh", str(find_program("nft")), rules]


@dataclass(frozen=True)
class Commands:
    """Figures are for one run."""

    kind: str
    bad: Sequence[str]
    good: Sequence[str]
    firewalls: tuple[str, str] | None = None  # for each, in a network of its own
    unit = "ms"

    def measure(self, folder: Path) -> Outcome:
        bad_net, good_net = [in_own_network(one) for one in self.firewalls or ()] or [[], []]

        def saved_ns() -> float:
            return cpu_ns([*bad_net, *self.bad], folder) - cpu_ns([*good_net, *self.good], folder)

        before_ns = saved_ns()
        predicted_ns = promised_ns(trace(self.bad, folder, bad_net), self.kind)
        measured_ns = (before_ns + saved_ns()) / 2
        fixed = trace(self.good, folder, good_net)
        return Outcome(predicted_ns, measured_ns, promised_ns(fixed, self.kind) > 0)


@contextmanager
def loaded_nginx(folder: Path, directives: str, page_bytes: int) -> Iterator[Running]:
    with start_nginx(Path(tempfile.mkdtemp(dir=folder)), directives, page_bytes) as (pid, address):
        pin(pid)
        with driving(["wrk", "-t1", "-c10", "-d1h", address], folder) as wrk:
            # The kernel counts the page's bytes as read, by pread and by sendfile alike.
            paced = Paced(wrk, pid, lambda: io_count(pid, "rchar") // page_bytes)
            running = Running(pid, paced.turn, wrk.pid)
            running.turn(TURN_MS)
            take_whole_turns(running)
            running.turn(TURN_MS)
            yield running


def trace_turns(running: Running, count: int) -> tuple[str, int]:
    """The result, and the requests in it."""
    with tracers.DEFAULT.attach(running.pid) as attached:
        requests = joined(running.turn(TURN_MS) for _ in range(count)).work
    return attached.report, requests


@dataclass(frozen=True)
class Nginx:
    """Figures are for one request. The two servers take turns, so that they share any drift."""

    kind: str
    bad: str
    good: str
    page_bytes: int = PAGE_BYTES
    unit = "us"

    def measure(self, folder: Path) -> Outcome:
        with (
            loaded_nginx(folder, self.bad, self.page_bytes) as bad,
            loaded_nginx(folder, self.good, self.page_bytes) as good,
        ):

            def savings_ns() -> list[float]:
                return [
                    bad.turn(TURN_MS).cpu_pace_ns - good.turn(TURN_MS).cpu_pace_ns
                    for _ in range(UNTRACED_TURNS)
                ]

            before = savings_ns()
            result, requests = trace_turns(bad, TRACED_TURNS)
            measured_ns = statistics.median(before + savings_ns())
            fixed, _ = trace_turns(good, TRACED_TURNS // 2)
        predicted_ns = promised_ns(result, self.kind) / requests
        return Outcome(predicted_ns, measured_ns, promised_ns(fixed, self.kind) > 0)


@dataclass(frozen=True)
class InGuest:
    """For what needs a kernel of its own. A nanosecond there is an instruction."""

    kind: str
    job: str
    append: str = ""
    unit = "ms"

    def measure(self, _folder: Path) -> Outcome:
        script = f"""
            set -e
            cd /tmp
            for how in bad good; do
                habits {self.job} $how 2>&1
                syscall-split --engine sample -o $how.json -- habits {self.job} $how 2>/dev/null
                tr -d '\\n' <$how.json; echo
            done
        """
        guest = ["tools/guest", "--icount", "--no-module", "--append", self.append, GUEST_KERNEL]
        done = subprocess.run(
            [*guest, "--", "sh", "-c", script], cwd=ROOT, capture_output=True, text=True
        )
        if done.returncode:
            raise BenchError(f"the guest failed: {done.stdout[:200]}{done.stderr}".strip())
        bad_ns, result, good_ns, fixed = done.stdout.splitlines()
        return Outcome(
            promised_ns(result, self.kind),
            float(bad_ns) - float(good_ns),
            promised_ns(fixed, self.kind) > 0,
        )
