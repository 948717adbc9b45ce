"""What `auto` costs a busy machine, and whether intervals hold, where the truth is exact."""

import functools
import json
from dataclasses import dataclass
from statistics import mean

import pytest

from harness.guests import GuestMachine
from harness.result import Json, cpu_time
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

LAYERS = ("entry", "dispatch", "vfs", "op")

# A run takes seconds to emulate, so one kernel makes the twenty and the other only a reference.
INTERVAL_KERNEL = "6.1"
INTERVAL_RUNS = 20
on_one_kernel = pytest.mark.parametrize("exact_guest", [INTERVAL_KERNEL], indirect=True)


@dataclass(frozen=True)
class Round:
    """What one read cost in a round of `scenario timed-reads`."""

    wall_ns: float
    cpu_ns: float


def rounds(text: str) -> list[Round]:
    return [Round(*map(float, line.split())) for line in text.splitlines()]


def notes(run: Run) -> str:
    return " ".join(run.result.data["notes"])


@pytest.fixture(scope="module")
def truth(exact_guest: GuestMachine) -> Json:
    """The module's columns for a read of one byte of /dev/zero."""
    outcome = exact_guest.run(
        "insmod /lib/modules/syscall_split.ko && "
        "syscall-split verify --format json --engine sample --kind zero --calls 1 --uncorrected"
    )
    report = json.loads(outcome.stdout)
    assert report["reference"] == "module"
    return {row["column"]: row["reference"]["ns"] for row in report["rows"] if row["size"] == 1}


@functools.cache
def sample_runs(guest: GuestMachine) -> list[Run]:
    """Runs of `sample`, each with its own calibration. A bystander reads, and then the target."""
    script = "scenario timed-reads 1 2000 >out/bystander; exec scenario timed-reads 1 200000"
    tracer = Tracer(guest, "--no-children", engine="sample", copies_symbols=True)
    runs = INTERVAL_RUNS if guest.kernel == INTERVAL_KERNEL else 1
    return [succeeded(tracer.run(f"{SAVE_JSON} -- sh -c '{script}'")) for _ in range(runs)]


@pytest.fixture
def sampled(exact_guest: GuestMachine) -> list[Run]:
    """pytest would make a module's fixture again for the tests that choose their kernel."""
    return sample_runs(exact_guest)


@pytest.fixture(scope="module")
def hot_target(exact_guest: GuestMachine) -> Run:
    return succeeded(Tracer(exact_guest).run(f"{SAVE_JSON} -- scenario timed-reads 24 50000"))


def bystander_ns(sampled: list[Run]) -> float:
    return mean(rounds(run.files["bystander"])[0].cpu_ns for run in sampled)


@on_one_kernel
def test_the_interval_of_total_holds_the_truth_and_is_narrow(
    sampled: list[Run], truth: Json
) -> None:
    rows = [run.result.row("read") for run in sampled]
    totals = [(row["mean_ns"]["total"], row["ci95_ns"]["total"]) for row in rows]
    assert sum(abs(ns - truth["total"]) <= ci_ns for ns, ci_ns in totals) >= 17, totals
    assert all(ci_ns <= 0.1 * min(ns, truth["total"]) for ns, ci_ns in totals), totals


@on_one_kernel
def test_the_intervals_of_the_columns_hold_the_truth(sampled: list[Run], truth: Json) -> None:
    rows = [run.result.row("read") for run in sampled]
    held = [
        abs(row["mean_ns"][layer] - truth[layer]) <= row["ci95_ns"][layer]
        for row in rows
        for layer in LAYERS
    ]
    # These are little more than sampling error, so one in twenty misses, and often two together.
    assert mean(held) >= 0.75


def test_a_hot_target_costs_as_under_sample(hot_target: Run, sampled: list[Run]) -> None:
    assert "probe engine" in hot_target.tracing_line
    assert hot_target.result.data["engine"] == "mixed"
    assert "probes were taken off" in notes(hot_target)

    reference = [rounds(run.stdout)[0] for run in sampled]
    loop = rounds(hot_target.stdout)
    assert mean(one.cpu_ns for one in loop) <= 1.1 * mean(one.cpu_ns for one in reference)
    # With one CPU, the wall clock also shows the work of taking the idle probes off.
    later = loop[len(loop) // 2 :]
    assert mean(one.wall_ns for one in later) <= 1.1 * mean(one.wall_ns for one in reference)


def test_a_hot_targets_columns_agree_with_the_module(hot_target: Run, truth: Json) -> None:
    read = hot_target.result.row("read")
    assert read["calls"] == 24 * 50_000
    for layer in LAYERS:
        assert read["mean_ns"][layer] == pytest.approx(truth[layer], rel=0.1, abs=30), layer
    assert cpu_time(read["mean_ns"]) == pytest.approx(truth["total"], rel=0.05)


def test_a_bystander_that_turns_hot_is_relieved(
    exact_guest: GuestMachine, sampled: list[Run]
) -> None:
    command = "sh -c 'scenario timed-reads 12 50000; true'"
    run = succeeded(Tracer(exact_guest).run(f"{SAVE_JSON} --no-children -- {command}"))
    assert run.result.calls("read") < 10
    assert run.result.data["engine"] == "mixed"
    first, *_, last = rounds(run.stdout)
    assert last.cpu_ns <= 1.05 * bystander_ns(sampled) < first.cpu_ns


@pytest.mark.parametrize("exact_guest", ["6.12"], indirect=True)
def test_a_machine_that_is_hot_already_gets_no_probes(exact_guest: GuestMachine) -> None:
    bystander = "scenario timed-reads 1000 1000000 >/dev/null &"
    run = succeeded(Tracer(exact_guest).run(f"{SAVE_JSON} -- true", before=bystander))
    assert "sample engine" in run.tracing_line
    assert "busy machine" in notes(run)
