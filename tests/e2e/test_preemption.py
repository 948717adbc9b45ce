"""Kernels that preempt BPF programs, and threads that compete for one CPU."""

from collections import Counter

import pytest

from harness.guests import GuestMachine
from harness.machine import Machine
from harness.matrix import on_newest
from harness.result import Result
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded
from harness.users import as_nobody

CALLS = 100_000
BYTES = 3


def contend(guest: GuestMachine, options: str, workload: str, before: str = "") -> Run:
    tracer = Tracer(guest, copies_symbols=not before, uses_rings=True)
    return succeeded(tracer.run(f"{SAVE_JSON} {options} -- contenders {workload}", before=before))


def by_file(results: list[Result], key: str) -> Counter[str]:
    """Sums over the reads of the threads' own files."""
    sums: Counter[str] = Counter()
    for result in results:
        for row in result.rows("pread64"):
            if "/file" in (row["path"] or ""):
                sums[row["path"].rpartition("/")[2]] += row[key]
    return sums


def each_file(threads: int, count: int) -> dict[str, int]:
    return {f"file{thread}": count for thread in range(threads)}


def check_failures_and_intrusions(run: Run, results: list[Result], rounds: int) -> None:
    failures = [row["errnos"] for result in results for row in result.rows("chdir")]
    assert sum(map(Counter, failures), Counter()) == {"ENOENT": rounds // 10}
    assert sum(result.calls("getgid") for result in results) == int(run.stdout.split()[0])
    assert not [result for result in results if result.data["estimated"]]


@on_newest
@pytest.mark.parametrize(("threads", "rival"), [(2, ""), (50, "real-time")])
def test_counts_are_exact_and_cpu_time_is_right(
    exact_guest: GuestMachine, threads: int, rival: str
) -> None:
    workload = f"{threads} {CALLS // threads} {rival}"
    untraced_ns = int(exact_guest.run(f"contenders {workload}").stdout.split()[1])
    run = contend(exact_guest, "", workload)
    result, loader_reads = run.result, 2
    assert result.calls("pread64") == CALLS + loader_reads
    check_failures_and_intrusions(run, [result], CALLS)
    own_ns = sum(ns or 0 for part, ns in result.data["cpu_ns"].items() if part != "tracer")
    assert own_ns == pytest.approx(untraced_ns, rel=0.1)


@on_newest
def test_keys_are_exact_beside_single_calls(exact_guest: GuestMachine) -> None:
    run = contend(exact_guest, "--engine sample --by thread,file --slowest 3", "5 10000")
    assert by_file([run.result], "calls") == each_file(5, 10_000)
    assert by_file([run.result], "bytes") == each_file(5, BYTES * 10_000)
    assert run.result.calls_by("comm", "chdir") == {f"c{thread}": 1000 for thread in range(5)}
    check_failures_and_intrusions(run, [run.result], 50_000)


@on_newest
@pytest.mark.any_kernel("newest")
def test_our_own_use_of_maps_hides_no_call(exact_guest: GuestMachine) -> None:
    """Each interval looks up labels and frees rows, while a real-time thread preempts the tool."""
    run = contend(exact_guest, "--engine sample --by file -i 0.02", "50 1000 real-time")
    results = Result.parse_intervals(run.files["result.json"])
    assert by_file(results, "calls") == each_file(50, 1000)
    assert by_file(results, "bytes") == each_file(50, BYTES * 1000)
    check_failures_and_intrusions(run, results, 50_000)


@on_newest
@pytest.mark.any_kernel("newest")
def test_a_starved_tool_raises_its_priority_and_the_command_cannot(
    exact_guest: GuestMachine,
) -> None:
    run = Tracer(exact_guest, engine="sample", copies_symbols=True).run(
        "-o /dev/null -- sh -c 'cat /proc/self/limits; exec sleep 1000'",
        meanwhile="""
            raised() { [ "$(cut -d ' ' -f 19 "/proc/$(cat tool.pid)/stat")" = -10 ]; }
            stop STOP; sleep 0.2; stop CONT
            await raised
            stop TERM
        """,
    )
    [limit] = [line for line in run.stdout.splitlines() if "nice" in line]
    assert limit.split()[-2:] == ["0", "0"]


@on_newest
def test_requests_are_exact(exact_guest: GuestMachine) -> None:
    result = contend(exact_guest, "--engine sample", "10 1000 ring real-time").result
    [row] = result.data["io_uring"]
    assert (row["requests"], row["bytes"]) == (11_000, BYTES * 10_000)
    assert (row["errnos"], result.data["estimated"]) == ({"EBADF": 1000}, False)


@on_newest
@pytest.mark.any_kernel("newest")
def test_every_child_is_traced(exact_guest: GuestMachine) -> None:
    result = contend(exact_guest, "--engine sample", "20 50 forks real-time").result
    assert result.calls("getuid") == result.calls("vfork") == 1000


@on_newest
@pytest.mark.any_kernel("newest")
def test_without_privileges_counts_are_estimates_that_hold(exact_guest: GuestMachine) -> None:
    copy = '\ncp "$(command -v contenders)" bin; chmod 777 .'
    run = contend(exact_guest, "--by file", "5 20000", as_nobody("bpf", "perfmon") + copy)
    result = Result.parse(run.files["result.json"], may_lose=True)
    calls, margins = by_file([result], "calls"), by_file([result], "calls_ci95")
    assert result.data["estimated"]
    assert 0 < result.data["lost"] < CALLS * 1.1
    assert [note for note in result.data["notes"] if "as root" in note]
    assert sum(calls.values()) == pytest.approx(CALLS, rel=0.01)
    assert sum(by_file([result], "bytes").values()) == pytest.approx(BYTES * CALLS, rel=0.1)
    assert [name for name in calls if abs(calls[name] - 20_000) > margins[name]] == []


def links_to_raw_sys_enter(machine: Machine) -> bool:
    """A classic tracepoint has a link of the type `perf`."""
    tracer = Tracer(machine, engine="sample", copies_symbols=True)
    raw_links = "grep -ls ^link_type:.raw_tracepoint /proc/$PPID/fdinfo/*"
    run = tracer.run(f"{SAVE_JSON} -- sh -c 'grep -h ^tp_name $({raw_links})'")
    names = succeeded(run).stdout.split()
    assert "sched_switch" in names
    return "sys_enter" in names


@on_newest
@pytest.mark.any_kernel("newest")
def test_a_kernel_that_preempts_gets_classic_tracepoints(exact_guest: GuestMachine) -> None:
    assert not links_to_raw_sys_enter(exact_guest)


@pytest.mark.any_kernel("6.12")
def test_another_kernel_pays_nothing_for_that(exact_guest: GuestMachine) -> None:
    assert links_to_raw_sys_enter(exact_guest)
