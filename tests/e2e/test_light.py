"""--light: estimated counts, whole waits, and its cost where an instruction is a nanosecond."""

import json
from dataclasses import dataclass

import pytest

from harness.machine import Machine
from harness.result import MS, Result
from harness.tracer import SAVE_JSON, Tracer, succeeded
from harness.users import as_nobody

# The calls in one round of each of the `steady` scenario's paces.
ROUNDS = {
    "flat-out": {"read": 90, "getppid": 9, "fchdir": 1},
    "by-clock": {"getgid": 200},
}
UNTRACED_MS = 100
TRACED_MS = 2500


def rounds_made(output: str) -> dict[str, int]:
    return {pace: int(rounds) for pace, rounds in map(str.split, output.splitlines())}


@dataclass(frozen=True)
class Steady:
    result: Result
    rounds: dict[str, int]

    def check_counts(self) -> None:
        for pace, rounds in self.rounds.items():
            for call, each in ROUNDS[pace].items():
                assert self.result.calls(call) == pytest.approx(rounds * each, rel=0.10), call


def steady(machine: Machine, arguments: str) -> Steady:
    run = Tracer(machine, "--light").launched(f"steady {arguments}")
    return Steady(run.result, rounds_made(run.stdout))


@pytest.fixture(scope="module")
def flat_out(exact_guest: Machine) -> Steady:
    return steady(exact_guest, f"{TRACED_MS} flat-out")


@pytest.fixture(scope="module")
def untraced_rounds_per_ms(exact_guest: Machine, flat_out: Steady) -> float:
    """After the traced run, when the guest has finished its own start."""
    output = exact_guest.run(f"scenario steady {UNTRACED_MS} flat-out").stdout
    return rounds_made(output)["flat-out"] / UNTRACED_MS


def test_counts_down_to_one_call_in_a_hundred_are_within_a_tenth(flat_out: Steady) -> None:
    assert flat_out.result.data["estimated"]
    flat_out.check_counts()


def test_bytes_and_errors_are_scaled_with_the_calls(flat_out: Steady) -> None:
    read, fchdir = flat_out.result.row("read"), flat_out.result.row("fchdir")
    assert read["bytes"] == pytest.approx(read["calls"], rel=0.01)
    assert fchdir["errnos"] == {"EBADF": pytest.approx(fchdir["calls"], rel=0.01)}
    assert 0 < read["calls_ci95"] < 0.1 * read["calls"]


def test_a_hot_loop_slows_by_at_most_five_percent(
    flat_out: Steady, untraced_rounds_per_ms: float
) -> None:
    assert untraced_rounds_per_ms * TRACED_MS / flat_out.rounds["flat-out"] <= 1.05


def test_the_columns_add_up_to_the_untraced_time(
    flat_out: Steady, untraced_rounds_per_ms: float
) -> None:
    result = flat_out.result
    means = result.row("read")["mean_ns"]
    round_ns = sum(
        n * result.row(call)["mean_ns"]["total"] for call, n in ROUNDS["flat-out"].items()
    )
    assert round_ns == pytest.approx(MS / untraced_rounds_per_ms, rel=0.10)
    assert min(means["entry"], means["dispatch"], means["vfs"], means["op"]) > 0
    assert means["unsplit"] < 0.05 * means["total"]
    assert result.row("read")["latency_ns"]["p50"] is None


def test_a_thread_that_tracing_does_not_hold_back_is_not_scaled_up(exact_guest: Machine) -> None:
    steady(exact_guest, "3000 by-clock").check_counts()


def test_waits_are_whole_though_no_window_holds_them(machine: Machine) -> None:
    result = Tracer(machine, "--light").launch("sleeps + stall 10")
    assert result.row("clock_nanosleep")["sum_ns"]["wait"] >= 190 * MS
    assert result.row("read")["sum_ns"]["wait"] >= 40 * MS


def test_a_period_without_a_window_says_so(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --light -d 0.01 -p $target", before="hold blocked", meanwhile=":"
    )
    assert any("too short" in note for note in succeeded(run).result.data["notes"])


@pytest.mark.parametrize("by", ["kind", "file", "thread", "process"])
def test_rows_can_be_grouped(host_tracer: Tracer, by: str) -> None:
    result = host_tracer.launch("hot-read /dev/zero 1 700", f"--light --by {by}")
    top = result.data["rows"][0]
    assert (top["syscall"], top["calls"] > 0, top["mean_ns"]["op"] is not None) == (
        "read",
        True,
        True,
    )
    assert {top.get("file_kind"), top.get("comm")} & {"device", "scenario"}


def test_close_is_not_split_over_two_rows(host_tracer: Tracer) -> None:
    close = host_tracer.launch("steady 700 closing", "--light --by kind").row("close")
    assert (close["file_kind"], close["calls"] > 0) == (None, True)
    assert close["mean_ns"]["op"] > 0


def test_each_interval_has_windows_without_any_capability_kept(machine: Machine) -> None:
    run = Tracer(machine, "--light").run(
        "-i 1 -d 2 --format json -o - -- scenario steady 60000 by-clock",
        before=as_nobody("bpf", "perfmon"),
    )
    results = [Result.parse(line) for line in succeeded(run).stdout.splitlines()]
    assert [result.calls("getgid") > 0 for result in results] == [True, True]


def test_a_saved_estimate_stays_one(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --light -- scenario hot-read /dev/zero 1 500",
        after="syscall-split report out/result.json -o out/again.json",
    )
    assert json.loads(run.files["again.json"]) == run.result.data


@pytest.mark.parametrize("option", ["--engine probe", "--probe-type kprobe", "--stacks", "-i 0.5"])
def test_what_it_cannot_do_is_refused(host: Machine, option: str) -> None:
    outcome = host.run(f"syscall-split --light {option} -- true")
    [line] = outcome.stderr.splitlines()
    assert (outcome.status, "--light" in line) == (2, True)
