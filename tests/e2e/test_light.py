"""--light: estimated counts and waits, and its cost where an instruction is a nanosecond."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from harness.guests import SERVERS, GuestMachine
from harness.machine import Machine
from harness.result import MS, Result
from harness.tracer import SAVE_JSON, Tracer, succeeded
from harness.users import as_nobody
from rig.machine import Config

pytestmark = pytest.mark.any_kernel("6.1")

# The calls in one round of each of the `steady` scenario's paces.
ROUNDS = {
    "flat-out": {"read": 90, "getppid": 9, "fchdir": 1},
    "by-clock": {"getgid": 200},
    "no-files": {"getegid": 99, "getpgrp": 1},
    "bursty": {"getsid": 1000},
    "ping-pong": {"readv": 2, "writev": 2},
}
UNTRACED_MS = 500  # the scenario's start must be a small part of the cost that is measured
# The tool looks more often in its first second, in case the target is brief.
SETTLING_MS = 1000
TRACED_MS = 2000


def on(kernel: str) -> pytest.MarkDecorator:
    """For a test that takes long to emulate."""
    return pytest.mark.parametrize("exact_guest", [kernel], indirect=True)


def printed(output: str) -> list[tuple[str, int]]:
    return [(name, int(number)) for name, number in map(str.split, output.splitlines())]


@dataclass(frozen=True)
class Steady:
    result: Result
    rounds: list[tuple[str, int]]

    @property
    def made(self) -> dict[str, int]:
        pace, rounds = self.rounds[0][0], sum(count for _, count in self.rounds)
        return {call: rounds * each for call, each in ROUNDS[pace].items()}

    def check_counts(self) -> None:
        for call, made in self.made.items():
            assert self.result.calls(call) == pytest.approx(made, rel=0.10), call

    def check_intervals(self) -> None:
        """Half as wide again as a 95% interval, which chance exceeds 3 times in 1,000."""
        for call, made in self.made.items():
            row = self.result.row(call)
            assert abs(row["calls"] - made) <= 1.5 * row["calls_ci95"], call


def steady(machine: Machine, pace: str, *stretches_ms: int, options: str = "") -> Steady:
    scenarios = " + ".join(f"steady {ms} {pace}" for ms in stretches_ms)
    run = Tracer(machine, f"--light {options}", copies_symbols=True).launched(scenarios)
    return Steady(run.result, printed(run.stdout))


def untraced_pace(machine: Machine, pace: str) -> float:
    """Rounds a millisecond. For a while after a trace, the kernel is still busy cleaning up."""
    [(_, rounds)] = printed(machine.run(f"sleep 3; scenario steady {UNTRACED_MS} {pace}").stdout)
    return rounds / UNTRACED_MS


def slowdown(traced: Steady, rounds_per_ms: float) -> float:
    """With one CPU, it includes the tool's own CPU time."""
    return rounds_per_ms * TRACED_MS / traced.rounds[-1][1] - 1


@pytest.fixture(scope="module")
def flat_out(exact_guest: Machine) -> Steady:
    return steady(exact_guest, "flat-out", SETTLING_MS, TRACED_MS)


@pytest.fixture(scope="module")
def untraced_rounds_per_ms(exact_guest: Machine) -> float:
    return untraced_pace(exact_guest, "flat-out")


@pytest.mark.any_kernel("6.1", "6.12")
def test_counts_down_to_one_call_in_a_hundred_are_within_a_tenth(flat_out: Steady) -> None:
    assert flat_out.result.data["estimated"]
    flat_out.check_counts()


@pytest.mark.any_kernel("6.1", "6.12")
def test_bytes_and_errors_are_scaled_with_the_calls(flat_out: Steady) -> None:
    read, fchdir = flat_out.result.row("read"), flat_out.result.row("fchdir")
    assert read["bytes"] == pytest.approx(read["calls"], rel=0.01)
    assert fchdir["errnos"] == {"EBADF": pytest.approx(fchdir["calls"], rel=0.01)}
    assert 0 < read["calls_ci95"] < 0.1 * read["calls"]


def test_a_hot_loop_slows_by_at_most_one_percent(
    flat_out: Steady, untraced_rounds_per_ms: float
) -> None:
    assert slowdown(flat_out, untraced_rounds_per_ms) <= 0.01


def test_the_stated_cost_and_the_tools_own_time_are_all_that_was_lost(
    flat_out: Steady, untraced_rounds_per_ms: float
) -> None:
    data = flat_out.result.data
    whole_ms = SETTLING_MS + TRACED_MS
    lost_ms = whole_ms - sum(count for _, count in flat_out.rounds) / untraced_rounds_per_ms
    [percent] = re.findall(r"itself used ([0-9.]+)%", " ".join(data["notes"]))
    stated_ms = data["cpu_ns"]["tracer"] / MS + whole_ms * float(percent) / 100
    assert stated_ms == pytest.approx(lost_ms, rel=0.25)


@on("6.12")
def test_a_ping_pong_slows_by_at_most_two_percent(exact_guest: Machine) -> None:
    traced = steady(exact_guest, "ping-pong", SETTLING_MS, TRACED_MS)
    assert slowdown(traced, untraced_pace(exact_guest, "ping-pong")) <= 0.02
    traced.check_counts()


REDIS = """
redis-server --port 0 --unixsocket redis.sock --save '' --logfile redis.log &
server=$!
await redis-cli -s redis.sock ping
load() { redis-benchmark -s redis.sock -t get -c 10 -n $1 --csv | tail -n 1; }
# Its clock counts whole milliseconds, so the reference is as long as the traced load.
sleep 3; load 16000 >out/untraced
"""


def test_redis_beside_its_client_slows_by_at_most_two_percent(
    boot_guest: Callable[[Config], GuestMachine],
) -> None:
    guest = boot_guest(Config("6.1", icount=True, module=False, programs=SERVERS))
    run = Tracer(guest, "--light", copies_symbols=True).run(
        f"{SAVE_JSON} -p $server",
        before=REDIS,
        meanwhile="load 8000 >/dev/null; load 16000 >out/traced; stop",
    )
    untraced, traced = (float(run.files[n].split('"')[3]) for n in ("untraced", "traced"))
    assert untraced / traced <= 1.02
    assert succeeded(run).result.calls("write") == pytest.approx(24_000, rel=0.05)


@on("6.1")
def test_a_bystander_pays_at_most_half_a_percent(exact_guest: Machine) -> None:
    """In its own CPU time. The last figure of each line is that of a read."""
    run = Tracer(exact_guest, "--light", copies_symbols=True).run(
        f"{SAVE_JSON} --no-children -- sh -c 'scenario timed-reads 2 1500000; true'",
        before="sleep 3; scenario timed-reads 1 100000 >out/untraced",
    )
    untraced_ns = float(run.files["untraced"].split()[-1])
    assert float(succeeded(run).stdout.split()[-1]) <= 1.005 * untraced_ns


@pytest.mark.any_kernel("6.12")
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
    steady(exact_guest, "by-clock", 3000).check_counts()


@on("6.1")
@pytest.mark.parametrize("key", ["comm", "cgroup"])
def test_the_cost_of_finding_a_calls_group_is_not_taken_for_the_calls_own(
    exact_guest: Machine, key: str
) -> None:
    steady(exact_guest, "no-files", 1500, options=f"--by {key}").check_counts()


@on("6.1")
def test_a_thread_without_reads_or_writes_is_counted_within_its_intervals(
    exact_guest: Machine,
) -> None:
    steady(exact_guest, "no-files", 400).check_intervals()
    longer = steady(exact_guest, "no-files", 1500)
    longer.check_intervals()
    longer.check_counts()


@on("6.12")
def test_bursts_are_counted_within_their_intervals(exact_guest: Machine) -> None:
    steady(exact_guest, "bursty", 5000).check_intervals()


@on("6.12")
def test_a_sixteenth_of_a_threads_short_waits_is_within_a_tenth(exact_guest: Machine) -> None:
    run = Tracer(exact_guest, "--light", copies_symbols=True).launched("two-waits 15000 200")
    for (call, spent_ns), reason in zip(printed(run.stdout), ("timer", "poll"), strict=True):
        row = run.result.row(call)
        assert row["wait_parts"][0]["reason"] == reason
        assert row["wait_parts"][0]["sum_ns"] == pytest.approx(spent_ns, rel=0.1), call
        assert row["wakers"][0]["by"] == "timer"
        assert row["waited_calls"] is None


STALL = """
scenario steady 1150 ping-pong >/dev/null &
sleep 0.1; dd if=/dev/zero bs=100k count=1 | (sleep 1; cat >/dev/null); wait
"""


@on("6.1")
def test_a_stall_of_a_second_is_found_on_a_busy_machine(exact_guest: Machine) -> None:
    run = Tracer(exact_guest, "--light", copies_symbols=True).run(f"{SAVE_JSON} -- sh -c '{STALL}'")
    row = succeeded(run).result.row("write")
    assert row["wait_parts"][0]["reason"] == "full"
    assert row["wait_parts"][0]["sum_ns"] == pytest.approx(1000 * MS, rel=0.1)


@on("6.1")
def test_processes_that_come_and_go_between_scans_are_all_there(exact_guest: Machine) -> None:
    script = "for i in $(seq 600); do scenario compute 1; done"
    tracer = Tracer(exact_guest, "--light", copies_symbols=True)
    result = succeeded(tracer.run(f"{SAVE_JSON} -- sh -c '{script}'")).result
    cpu_ns = sum(ns or 0 for ns in result.data["cpu_ns"].values())
    assert cpu_ns == pytest.approx(result.data["duration_ns"], rel=0.1)
    assert result.calls("execve") == pytest.approx(600, rel=0.25)


def test_a_thread_that_joins_a_cgroup_is_found_while_it_is_there(exact_guest: Machine) -> None:
    run = Tracer(exact_guest, "--light", copies_symbols=True).run(
        f"{SAVE_JSON} -G $group",
        before="group=/sys/fs/cgroup/light; mkdir $group; sleep 100 & sleeper=$!",
        meanwhile="sleep 1; echo $sleeper >$group/cgroup.procs; sleep 2;"
        "echo $sleeper >$group/../cgroup.procs; sleep 1; stop",
        after="rmdir $group",
    )
    row = succeeded(run).result.row("clock_nanosleep")
    assert row["sum_ns"]["wait"] == pytest.approx(2000 * MS, rel=0.1)
    assert (row["calls"], row["calls_ci95"], row["errors"]) == (None, None, None)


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


@pytest.mark.any_kernel("6.12")
def test_each_interval_has_windows_without_any_capability_kept(machine: Machine) -> None:
    run = Tracer(machine, "--light").run(
        "-i 1 -d 2 --format json -o - -- scenario steady 60000 by-clock",
        before=as_nobody("bpf", "perfmon"),
    )
    results = Result.parse_intervals(succeeded(run).stdout)
    assert [result.calls("getgid") > 0 for result in results] == [True, True]


def test_the_tool_declines_huge_pages_but_not_for_the_command(host_tracer: Tracer) -> None:
    show = "grep -h THP_enabled /proc/$PPID/status /proc/$$/status | cut -f 2"
    run = host_tracer.run(f"--light -r 2 -- sh -c '{show}'", before=f"{show} >out/before")
    inherited = run.files["before"].split()[-1]
    assert succeeded(run).stdout.split() == ["0", inherited] * 2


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
