"""`wait` by reason and waker. Lengths are judged in the exact guests, and names everywhere."""

import shlex

import pytest

from harness.machine import Machine
from harness.result import MS, Json, Result
from harness.tracer import SAVE_JSON, Tracer, succeeded

SLEEP_MS = 40

# The calls of the scenarios `waits` and `parked`: how many sleeps each has for a reason, and the
# call that ends them.
SLEEPS = {
    ("readv", "input"): (1, "write"),
    ("recvfrom", "input"): (1, "write"),
    ("recvmsg", "input"): (1, "write"),
    ("writev", "full"): (1, "read"),
    ("sendmsg", "full"): (1, "read"),
    ("epoll_pwait", "poll"): (1, "write"),
    ("pselect6", "poll"): (1, "write"),
    ("flock", "lock"): (1, "flock"),
    ("ioctl", "lock"): (1, "splice"),
    ("semop", "lock"): (1, "semctl"),
    ("futex", "mutex"): (2, "futex"),
    ("futex", "futex"): (1, "futex"),
    ("waitid", "child"): (1, "exit_group"),
    ("pause", "signal"): (1, "kill"),
    ("exit", "stopped"): (1, "ptrace"),
}
NAPS = sum(count for count, _ in SLEEPS.values())


def parts(result: Result, call: str) -> dict[str, Json]:
    return {one["reason"]: one for one in result.row(call)["wait_parts"]}


def waited_ns(result: Result, call: str, reason: str) -> float:
    return float(parts(result, call).get(reason, {"sum_ns": 0})["sum_ns"])


def stakes(result: Result) -> dict[str, float]:
    """The advice about stalls."""
    return {one["kind"]: one["stall_ns"] for one in result.data["advice"] if one["stall_ns"]}


@pytest.fixture(scope="module")
def sleeping(tracer: Tracer) -> Result:
    return tracer.launch(f"waits {SLEEP_MS} + starved")


@pytest.mark.exact
@pytest.mark.also_arm64
def test_each_sleep_gets_its_reason_and_waker(tracer: Tracer, sleeping: Result) -> None:
    for (name, reason), (count, waking_call) in SLEEPS.items():
        call = "rt_sigsuspend" if (name, sleeping.abi) == ("pause", "arm64") else name
        assert waited_ns(sleeping, call, reason) > 0.9 * count * SLEEP_MS * MS, call
        if tracer.machine.emulated:
            assert waited_ns(sleeping, call, reason) < 1.1 * count * SLEEP_MS * MS, call
        waker = parts(sleeping, call)[reason]["wakers"][0]
        assert (waker["by"], waker["comm"], waker["in_target"]) == ("task", "scenario", True), call
        assert waker["syscall"] == waking_call, call
    assert waited_ns(sleeping, "clock_nanosleep", "timer") > 0.9 * NAPS * SLEEP_MS * MS
    assert sleeping.row("clock_nanosleep")["wakers"][0]["by"] == "timer"
    assert sleeping.row("clock_nanosleep")["waited_calls"] == NAPS


@pytest.mark.exact
@pytest.mark.engine("sample")
def test_a_timer_and_the_run_queue_get_their_lengths(sleeping: Result) -> None:
    naps_ns = NAPS * SLEEP_MS * MS
    assert waited_ns(sleeping, "clock_nanosleep", "timer") == pytest.approx(naps_ns, rel=0.1)
    assert waited_ns(sleeping, "ppoll", "cpu") == pytest.approx(100 * MS, rel=0.1)
    assert waited_ns(sleeping, "ppoll", "poll") == pytest.approx(100 * MS, rel=0.1)


@pytest.mark.exact
@pytest.mark.engine("sample")
def test_a_mutex_and_a_slow_reader_get_advice(sleeping: Result) -> None:
    expected = dict.fromkeys(("mutex", "slow-reader"), 2 * SLEEP_MS * MS)
    assert {kind: stakes(sleeping).get(kind) for kind in expected} == pytest.approx(
        expected, rel=0.1
    )


@pytest.mark.parametrize("options", ["", "--light"])
@pytest.mark.any_kernel("6.1")
def test_a_sleep_from_before_the_trace_gets_its_reason(machine: Machine, options: str) -> None:
    run = Tracer(machine, engine="sample", copies_symbols=machine.emulated).run(
        f"{SAVE_JSON} {options} -d 0.3 -p $target",
        before="hold parked",
        after="release; wait $workload",
    )
    result = succeeded(run).result
    for (call, reason), (count, _) in SLEEPS.items():
        whole_ns = count * result.data["duration_ns"]
        assert waited_ns(result, call, reason) == pytest.approx(whole_ns, rel=0.1), call
        assert result.row(call)["wakers"] == []
        if not options:
            assert waited_ns(result, call, reason) <= whole_ns, call


@pytest.mark.any_kernel("6.1")
def test_a_waker_outside_the_target_is_named_and_no_more(machine: Machine) -> None:
    run = Tracer(machine, engine="sample", copies_symbols=machine.emulated).run(
        f"{SAVE_JSON} -p $target",
        before="hold blocked; release; await grep -q '^0 ' /proc/$target/syscall",
        meanwhile="sh -c 'echo $$ >out/pid; kill $0' $target",
    )
    result = succeeded(run).result
    (waker,) = result.row("read")["wakers"]
    assert (waker["by"], waker["comm"], waker["syscall"]) == ("task", "sh", "kill")
    assert (waker["pid"], waker["in_target"]) == (int(run.files["pid"]), False)
    assert result.names == ["read"]


@pytest.mark.parametrize("options", ["", "--by thread"])
def test_ten_thousand_threads_that_wake_each_other(host_tracer: Tracer, options: str) -> None:
    script = "scenario ring 10000 20 && grep VmHWM /proc/$PPID/status"
    run = succeeded(host_tracer.run(f"{SAVE_JSON} {options} -e futex -- sh -c '{script}'"))
    assert int(run.stdout.split()[1]) < 48 * 1024, "KiB"
    rows = Result.parse(run.files["result.json"], may_lose=True).rows("futex")
    reasons = [(one["reason"], one["sum_ns"]) for row in rows for one in row["wait_parts"]]
    wait_ns = sum(ns for _, ns in reasons)
    assert sum(ns for reason, ns in reasons if reason == "futex") > 0.9 * wait_ns


def test_the_table_leads_with_stalls_and_gives_idle_time_one_line(host_tracer: Tracer) -> None:
    lines = succeeded(host_tracer.run(f"-- scenario waits {SLEEP_MS}")).stderr.splitlines()
    (stalls,) = (at for at, line in enumerate(lines) if line.startswith("Stalls held work up"))
    (idle,) = (at for at, line in enumerate(lines) if line.startswith("Idle for"))
    (mutex,) = (line for line in lines[stalls + 1 : idle] if " mutex " in line)
    assert mutex.split()[:2] == ["futex", "mutex"]
    assert "ended by scenario in futex" in mutex


def test_a_flame_graph_has_the_reason_and_can_leave_idle_waits_out(host_tracer: Tracer) -> None:
    def reasons(option: str) -> set[str]:
        run = host_tracer.run(f"flame {option} -o out/w.folded -- scenario waits {SLEEP_MS}")
        stacks = [line.split(";") for line in succeeded(run).files["w.folded"].splitlines()]
        return {one[one.index("[wait]") + 1].split()[0] for one in stacks if "[wait]" in one}

    stalls = {"[full]", "[lock]", "[mutex]"}
    assert reasons("--wait") >= {*stalls, "[input]", "[poll]", "[futex]", "[timer]"}
    assert reasons("--stalls") - {"[cpu]"} == stalls


# A job runs one level below the cgroup that has the limit.
LIMITED = """
    cd /sys/fs/cgroup
    echo +cpu +io +memory >cgroup.subtree_control
    mkdir -p $$/inner
    echo +cpu +io +memory >$$/cgroup.subtree_control
    echo {value} >$$/{limit}
    echo $$ >$$/inner/cgroup.procs
    {job}
"""


def limited(limit: str, value: str, job: str) -> str:
    return LIMITED.format(limit=limit, value=value, job=job)


def on_slow_disk(rate: str, job: str) -> str:
    """The guest's disk answers so soon that waking up would be a fifth of each wait."""
    return limited("io.max", f"$(cat /sys/block/nvme0n1/dev) {rate}", job)


DIRTYING = "echo 262144 >/proc/sys/vm/dirty_bytes; scenario dirtying /var/tmp/dirty 500"
CROWD = "scenario long-calls 2 >/dev/null & scenario long-calls 2; wait"

# Each job prints how long it was off the CPU. Its call, the reason, and the advice that it earns.
JOBS = (
    (on_slow_disk("riops=200", "scenario direct-reads /dev/nvme0n1 100"), "pread64", "disk", None),
    (
        on_slow_disk("wiops=100", "scenario synced-writes /var/tmp/log 40"),
        "fdatasync",
        "disk",
        "sync",
    ),
    (on_slow_disk("wbps=4000000", DIRTYING), "pwrite64", "memory", None),
    (limited("cpu.max", "20000 50000", "scenario long-calls 2"), "getrandom", "throttled", "quota"),
    (CROWD, "getrandom", "cpu", "run-queue"),
)


@pytest.mark.any_kernel("6.12")
def test_the_disk_dirty_pages_a_quota_and_a_crowd_get_their_lengths(disk_guest: Machine) -> None:
    tracer = Tracer(disk_guest, "--by process", engine="sample", copies_symbols=True)
    for script, call, reason, advice in JOBS:
        run = succeeded(tracer.run(f"{SAVE_JSON} -- sh -ec {shlex.quote(script)}"))
        waits = [one for row in run.result.rows(call) for one in row["wait_parts"]]
        found = min(waits, key=lambda one: abs(int(one["sum_ns"]) - int(run.stdout)))
        assert found["reason"] == reason, waits
        assert found["sum_ns"] == pytest.approx(int(run.stdout), rel=0.1), waits
        if call == "pread64":
            assert found["wakers"][0]["by"] == "interrupt"
        assert set(stakes(run.result)) == {advice} - {None}, reason
