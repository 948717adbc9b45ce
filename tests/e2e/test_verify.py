"""`verify`, and through it the engines' accuracy where an instruction is a nanosecond."""

import functools
import itertools
import json
import math
from dataclasses import dataclass
from typing import Any

import pytest

from harness.guests import GuestMachine
from harness.machine import Machine, Outcome
from harness.matrix import RUNS_ALL
from rig.kernels import KERNELS

LOAD = "insmod /lib/modules/syscall_split.ko"
FILES = ["null", "zero", "tmpfs", "pipe"]
SIZES = [0, 1, 4096]
MODULE_COLUMNS = ["entry", "dispatch", "vfs", "op", "total"]
LADDER_COLUMNS = ["entry", "dispatch+vfs", "op", "total"]
SLOW_GUEST_S = 1200
VERDICTS = ["ok", "inconclusive", "mismatch"]  # from the best to the worst

# A read that moves nothing has an `op` of 3 to 31 instructions, too few for some intervals.
FEW_INSTRUCTIONS_NS = 35


@dataclass(frozen=True)
class Engine:
    name: str
    flags: str
    share: float  # a column may be off by this much of it,
    floor_ns: float  # or by this, whichever is larger

    def allowed_ns(self, reference_ns: float) -> float:
        return max(self.share * reference_ns, self.floor_ns)


# With this many calls the standard error of `dispatch` is 4 ns, and a mismatch takes over 21.
SAMPLE = Engine("sample", "--engine sample --calls 1500000", 0.10, 30)
FENTRY = Engine("fentry", "--probe-type fentry --calls 5000", 0.10, 10)
KPROBE = Engine("kprobe", "--probe-type kprobe --calls 5000", 0.10, 10)

ENGINES = [SAMPLE, FENTRY, KPROBE]

each_engine = pytest.mark.parametrize("engine", ENGINES, ids=[engine.name for engine in ENGINES])


@dataclass(frozen=True)
class Report:
    status: int
    data: dict[str, Any]

    @classmethod
    def of(cls, outcome: Outcome) -> "Report":
        assert outcome.status in (0, 1), outcome.stderr
        return cls(outcome.status, json.loads(outcome.stdout))

    @property
    def rows(self) -> dict[tuple[str, int, str], Any]:
        return {(row["file"], row["size"], row["column"]): row for row in self.data["rows"]}

    def misses(self, engine: Engine) -> list[str]:
        """Judged here, by tolerances that owe nothing to the program's own verdicts."""
        found = []
        for key, row in self.rows.items():
            reference_ns, traced_ns = row["reference"]["ns"], row[engine.name]["ns"]
            if abs(traced_ns - reference_ns) > engine.allowed_ns(reference_ns):
                found.append(f"{key}: {traced_ns} against {reference_ns}")
        return found

    def with_verdict(self, verdict: str) -> list[Any]:
        return [row for row in self.rows.values() if row["verdict"] == verdict]

    def retried(self) -> list[Any]:
        return [
            row
            for row in self.rows.values()
            if any(row[engine.name]["attempts"] != 1 for engine in ENGINES if engine.name in row)
        ]


@functools.cache
def verify(guest: GuestMachine, flags: str, before: str = LOAD) -> Report:
    script = f"set -e\n{before}\nsyscall-split verify --format json {flags}"
    report = Report.of(guest.run(script, SLOW_GUEST_S))
    # `verify` traces a mismatch again, for the sake of noisy machines. Here there is no noise.
    assert report.retried() == []
    return report


def check_agreement(report: Report, engine: Engine) -> None:
    assert report.misses(engine) == []
    assert (report.with_verdict("mismatch"), report.status) == ([], 0)
    for row in report.with_verdict("inconclusive"):
        assert row["reference"]["ns"] < FEW_INSTRUCTIONS_NS, row


def files_for(guest: GuestMachine, engine: Engine) -> list[str]:
    """Samples need so many reads that, without ALL, each kernel takes half of the kinds."""
    if engine is not SAMPLE or RUNS_ALL:
        return FILES
    return ["zero", "pipe"] if guest.kernel == KERNELS[0] else ["null", "tmpfs"]


def with_module(guest: GuestMachine, engine: Engine) -> Report:
    kinds = (f"--kind {file}" for file in files_for(guest, engine))
    return verify(guest, " ".join([engine.flags, *kinds]))


@each_engine
def test_each_column_agrees_with_the_module(exact_guest: GuestMachine, engine: Engine) -> None:
    report = with_module(exact_guest, engine)
    files = files_for(exact_guest, engine)
    assert report.data["reference"] == "module"
    assert list(report.rows) == list(itertools.product(files, SIZES, MODULE_COLUMNS))
    check_agreement(report, engine)


@each_engine
@pytest.mark.any_kernel("6.1")
def test_the_figures_are_the_same_without_the_module(
    exact_guest: GuestMachine, engine: Engine
) -> None:
    loaded = with_module(exact_guest, engine).rows
    fewer = "--calls 400000" if engine is SAMPLE else ""
    alone = verify(
        exact_guest, f"{engine.flags} {fewer} --kind zero", "test ! -e /dev/syscall_split"
    )
    assert (alone.data["reference"], alone.status) == ("ladder", 0)
    assert list(alone.rows) == list(itertools.product(["zero"], SIZES, LADDER_COLUMNS))
    for (file, size, column), row in alone.rows.items():
        parts = [loaded[file, size, part][engine.name] for part in column.split("+")]
        # Five standard errors of the difference between two sampled runs.
        chance_ns = 2.6 * math.hypot(*(each["ci95_ns"] for each in [row[engine.name], *parts]))
        expected_ns = sum(part["ns"] for part in parts)
        allowed_ns = max(chance_ns, 10) if engine is SAMPLE else 10 + 0.02 * expected_ns
        assert row[engine.name]["ns"] == pytest.approx(expected_ns, abs=allowed_ns), (size, column)


@each_engine
@pytest.mark.any_kernel("6.1")
def test_without_the_correction_the_check_fails(exact_guest: GuestMachine, engine: Engine) -> None:
    calls = 100_000 if engine is SAMPLE else 10_000
    report = verify(exact_guest, f"{engine.flags} --kind null --calls {calls} --uncorrected")
    assert report.status == 1
    assert report.misses(engine) != []
    for size in SIZES:
        total = report.rows["null", size, "total"]
        assert total["verdict"] == total[engine.name]["verdict"] == "mismatch"
        assert total[engine.name]["difference_ns"] > 0


@pytest.mark.any_kernel("6.12")
def test_they_agree_where_neither_reaches_the_dispatcher(exact_guest: GuestMachine) -> None:
    flags = f"{FENTRY.flags} --kind zero --no-probe x64_sys_call"
    report = verify(exact_guest, flags, f"{LOAD} without=x64_sys_call")
    assert any("dispatcher" in note for note in report.data["notes"])
    check_agreement(report, FENTRY)


def test_on_this_machine_the_report_is_whole_and_consistent(tracing_host: Machine) -> None:
    """Which verdicts a noisy machine gives is for `tools/bench verify` to count."""
    script = "syscall-split verify -o out.json; status=$?; cat out.json; exit $status"
    report = Report.of(tracing_host.run(script))
    assert (report.data["schema"], report.data["kind"]) == (1, "verify")
    columns = {"module": MODULE_COLUMNS, "ladder": LADDER_COLUMNS}[report.data["reference"]]
    assert list(report.rows) == list(itertools.product(FILES, SIZES, columns))
    assert report.status == (1 if report.with_verdict("mismatch") else 0)
    for row in report.rows.values():
        verdicts = [row[engine.name]["verdict"] for engine in ENGINES if engine.name in row]
        assert row["verdict"] == max(verdicts, key=VERDICTS.index)
    for file, size in itertools.product(FILES, SIZES):
        total = report.rows[file, size, "total"]
        reference_ns, traced_ns = total["reference"]["ns"], total["sample"]["ns"]
        assert min(reference_ns, traced_ns) > 0
        assert total["sample"]["difference_ns"] == pytest.approx(traced_ns - reference_ns, abs=0.2)
    assert list(report.data["unavailable"]) == ["sample", "fentry", "kprobe"]
    for name, reason in report.data["unavailable"].items():
        assert all((name in row) == (reason is None) for row in report.rows.values())
    says_so = any("user-space ladder" in note for note in report.data["notes"])
    assert says_so == (report.data["reference"] == "ladder")


def test_the_table_and_the_help_fit_80_columns(tracing_host: Machine) -> None:
    outcome = tracing_host.run(
        "syscall-split --help; syscall-split verify --help;"
        " syscall-split verify --kind pipe --calls 100000"
    )
    assert "\n  verify  " in outcome.stdout
    assert "\npipe 0    entry " in outcome.stdout
    assert max(map(len, outcome.stdout.splitlines())) <= 80


def test_it_fails_when_no_engine_is_left(tracing_host: Machine) -> None:
    outcome = tracing_host.run(
        "syscall-split verify --probe-type kprobe --no-probe x64_sys_call,__x64_sys_read,vfs_read"
    )
    assert (outcome.status, outcome.stdout) == (125, "")
    assert outcome.stderr.startswith("syscall-split: cannot use kprobe probes")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("--kind disk", 2, "--kind needs"),
        ("--calls 0", 2, "--calls needs"),
        ("-p 1", 2, "unknown option"),
        ("-- true", 2, "unexpected argument"),
        ("-o missing/out.json", 125, "missing"),
    ],
)
def test_a_mistake_is_one_line(host: Machine, arguments: str, status: int, cause: str) -> None:
    outcome = host.run(f"syscall-split verify {arguments}")
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (status, "", 1)
    assert cause in outcome.stderr
