"""Waits followed to their roots, in small programs whose bottleneck is known, or that have none."""

import shlex
from pathlib import Path

import pytest

from harness.machine import Machine
from harness.result import MS, Json, Result
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

PROGRAMS = Path(__file__).with_name("programs")

# The guest's disk answers so soon that a sync would hardly wait.
SLOW_DISK = """
    echo +io >/sys/fs/cgroup/cgroup.subtree_control
    mkdir -p /sys/fs/cgroup/syncs
    echo "$(cat /sys/block/nvme0n1/dev) wiops=200" >/sys/fs/cgroup/syncs/io.max
    echo $$ >/sys/fs/cgroup/syncs/cgroup.procs
"""


def trace(tracer: Tracer, job: str, options: str = "", before: str = "") -> Run:
    return succeeded(
        tracer.run(
            f"{SAVE_JSON} {options} -- {job}",
            before=before,
            after="syscall-split report --brief out/result.json >out/table",
        )
    )


def sampling(guest: Machine) -> Tracer:
    return Tracer(guest, engine="sample", copies_symbols=True)


def answer(run: Run) -> str:
    return " ".join(run.files["table"].partition("\n\n")[0].split())


def first(result: Result, *keys: str) -> tuple[object, ...]:
    return tuple(result.data["bottlenecks"][0][key] for key in keys)


def others(result: Result) -> float:
    """How many threads were behind the first bottleneck, while any was."""
    root: Json = result.data["bottlenecks"][0]
    return float(root["queued_ns"] / root["busy"] / result.data["duration_ns"])


def waited_ns(result: Result, call: str, reason: str) -> float:
    waits = [one for row in result.rows(call) for one in row["wait_parts"]]
    return float(sum(one["sum_ns"] for one in waits if one["reason"] == reason))


@pytest.mark.parametrize("disk_guest", ["6.12"], indirect=True)
@pytest.mark.parametrize(("job", "count"), [("behind-sync", 7), ("backing-off", 3)])
def test_a_sync_under_a_lock_is_the_root_and_the_first_advice(
    disk_guest: Machine, job: str, count: int
) -> None:
    run = trace(sampling(disk_guest), f"scenario {job} 1000 /var/tmp/audit.log", before=SLOW_DISK)
    result = run.result
    assert first(result, "what", "syscall", "reason") == ("wait", "fsync", "disk")
    assert result.data["bottlenecks"][0]["busy"] > 0.75
    assert others(result) == pytest.approx(count, rel=0.2)
    assert "of the time a thread was in fsync of /var/tmp/audit.log, with" in answer(run)
    assert result.data["advice"][0]["kind"] == "sync"
    if job == "behind-sync":
        assert "queued behind it on log_lock." in answer(run)
    else:
        assert waited_ns(result, "clock_nanosleep", "backoff") > 2 * result.data["duration_ns"]


@pytest.mark.parametrize("exact_guest", ["6.1", "6.12-arm64", "newest"], indirect=True)
@pytest.mark.any_kernel("6.1")
def test_a_chain_of_five_processes_ends_in_the_one_that_computes(exact_guest: Machine) -> None:
    result = trace(sampling(exact_guest), "scenario relay 500").result
    assert first(result, "what", "syscall", "reason", "comm") == ("cpu", None, None, "last")
    assert result.data["bottlenecks"][0]["busy"] > 0.75
    assert others(result) == pytest.approx(4, rel=0.1)
    chain = [one["syscall"] for one in result.data["bottlenecks"][0]["chain"]]
    assert chain[0] in ("semop", "semtimedop")
    assert chain[1:] == ["rt_sigtimedwait", "recvfrom", "read"]


@pytest.mark.any_kernel("6.1")
def test_a_sleep_is_no_idleness_while_it_holds_a_lock(exact_guest: Machine) -> None:
    run = trace(sampling(exact_guest), "scenario behind-sleep 300 lock")
    assert first(run.result, "syscall", "reason") == ("clock_nanosleep", "timer")
    assert "with 3 others queued behind it on a file lock." in answer(run)


@pytest.mark.parametrize(
    "job",
    ["scenario trickle-of-work 500", "sh -c 'x=$(scenario computing 200); scenario computing 200'"],
    ids=["a pool with a trickle of work", "a parent"],
)
@pytest.mark.any_kernel("6.1")
def test_it_is_silent(exact_guest: Machine, job: str) -> None:
    assert trace(sampling(exact_guest), job).result.data["bottlenecks"] == []


def test_it_is_silent_on_threads_that_yield(host_tracer: Tracer) -> None:
    run = trace(host_tracer, "taskset 1 scenario yielding 200")
    assert run.result.data["bottlenecks"] == []
    assert "run-queue" not in [one["kind"] for one in run.result.data["advice"]]


def test_light_says_that_it_cannot_follow_them(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --light -- scenario trickle-of-work 300",
        after="syscall-split report --brief out/result.json >out/table",
    )
    assert succeeded(run).result.data["bottlenecks"] is None
    assert "--light cannot follow" in answer(run)
    assert "Idle for" not in run.files["table"]


def test_a_rwlock_is_a_mutex_and_a_condition_variable_is_not(host_tracer: Tracer) -> None:
    locked = host_tracer.launch("rwlock 50")
    assert waited_ns(locked, "futex", "mutex") > 0.9 * waited_ns(locked, "futex", "futex")
    assert waited_ns(locked, "futex", "mutex") > 100 * MS
    assert waited_ns(host_tracer.launch("idle-worker 350"), "futex", "mutex") < 25 * MS


def test_so_it_is_in_rust(host_tracer: Tracer) -> None:
    before = f"/usr/bin/rustc {PROGRAMS}/locks.rs"
    result = trace(host_tracer, "./locks", before=before).result
    assert 50 * MS < waited_ns(result, "futex", "mutex") < 175 * MS


@pytest.mark.any_kernel("6.12")
def test_nagle_no_requests_and_a_restarted_sleep_get_their_reasons(exact_guest: Machine) -> None:
    restarted = "sleep 0.2 & sleep 0.05; kill -STOP $!; sleep 0.01; kill -CONT $!; wait"
    script = f"scenario nagle 400 + no-requests 100; {restarted}"
    result = trace(sampling(exact_guest), f"sh -c {shlex.quote(script)}").result
    for call in ("read", "recvfrom"):
        assert waited_ns(result, call, "network") == pytest.approx(400 * MS, rel=0.2), call
    assert waited_ns(result, "io_getevents", "poll") == pytest.approx(100 * MS, rel=0.1)
    assert waited_ns(result, "restart_syscall", "timer") > 100 * MS


@pytest.mark.any_kernel("6.1")
def test_the_page_and_the_flame_graph_show_the_queue(exact_guest: Machine) -> None:
    run = sampling(exact_guest).run(
        f"{SAVE_JSON} --stalls -- scenario relay 100",
        after="for x in html folded; do syscall-split report out/result.json -o out/r.$x; done",
    )
    drawn = succeeded(run).files["r.html"].split('class="chain"')[1]
    assert drawn.count('aria-label="holds up"') == 4
    lines = [line.rsplit(" ", 1) for line in run.files["r.folded"].splitlines()]
    drawn_ns = sum(int(ns) for stack, ns in lines if ";recvfrom;[wait];[input]" in stack)
    assert drawn_ns > 0.7 * waited_ns(run.result, "recvfrom", "input")
