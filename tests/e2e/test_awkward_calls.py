"""Calls and processes that tracers are known to get wrong."""

import pytest

from harness.machine import Machine
from harness.result import MS, Result, cpu_time
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

pytestmark = pytest.mark.any_engine


# No two of these share a call that a test looks at. The last one replaces the program.
SCENARIOS = " + ".join(
    [
        "int80",
        "spawn ia32_calls",
        "odd-numbers",
        "ring-write",
        "huge-writes",
        "restarted",
        "resumed",
        "moved",
        "starved",
        "denied",
        "thread-exec scenario leader-exits",
    ]
)


@pytest.fixture(scope="module")
def run(tracer: Tracer) -> Run:
    return tracer.launched(SCENARIOS)


@pytest.fixture(scope="module")
def result(run: Run) -> Result:
    return run.result


def test_int_0x80_takes_its_names_from_the_32_bit_table(result: Result) -> None:
    row = result.row("getpid", "ia32")
    assert (row["calls"], row["errors"]) == (300, 0)
    assert "writev" not in result.names


def test_a_32_bit_program(result: Result) -> None:
    rows = [row for row in result.data["rows"] if row["abi"] == "ia32"]
    assert {row["syscall"]: (row["calls"], row["errnos"]) for row in rows} == {
        "getppid": (400, {}),
        "write": (6, {"EBADF": 6}),
        "exit": (1, {}),
        "getpid": (300, {}),  # from int80
    }


def test_negative_numbers_have_rows(result: Result) -> None:
    for name, calls in (("syscall_-1", 11), ("syscall_-101", 12)):
        row = result.row(name)
        assert (row["abi"], row["calls"], row["errnos"]) == ("x64", calls, {"ENOSYS": calls})


def test_a_call_newer_than_libseccomp_has_its_name(result: Result) -> None:
    assert result.calls("mseal") == 13


def test_e_still_takes_such_a_call_by_its_number(host_tracer: Tracer) -> None:
    result = host_tracer.launch("odd-numbers", "-e syscall_462")
    assert (result.names, result.calls("mseal")) == (["mseal"], 13)


def test_an_x32_number(run: Run) -> None:
    row = run.result.row("read", "x32")
    assert (row["calls"], row["errnos"]) == (14, {run.stdout.strip(): 14})


def test_an_operation_on_a_ring_is_no_call(result: Result) -> None:
    assert (result.calls("io_uring_enter"), result.calls("writev")) == (1, 0)


def test_bytes_past_32_bits(result: Result) -> None:
    row = result.row("pwrite64")
    assert (row["calls"], row["bytes"]) == (300, 300 << 30)


def test_a_restarted_call_counts_each_entry(result: Result) -> None:
    row = result.row("recvmsg")
    assert (row["calls"], row["interrupted"], row["errors"], row["bytes"]) == (10, 5, 0, 5)


def test_a_stopped_sleep_goes_on_as_restart_syscall(result: Result) -> None:
    for name in ("nanosleep", "restart_syscall"):
        row = result.row(name)
        assert (row["calls"], row["interrupted"], row["errors"]) == (1, 1, 0), name


def test_a_call_that_wakes_on_another_cpu(result: Result) -> None:
    row = result.row("recvfrom")
    assert (row["calls"], row["errors"], row["bytes"]) == (300, 0, 1500)
    # Every call that waits is timed, and one thread cannot take longer than the run.
    assert sum(calls for _, _, calls in row["latency_ns"]["histogram"]) == 300
    assert 0 < row["sum_ns"]["wait"] < row["sum_ns"]["total"] < result.data["duration_ns"]


def test_a_starved_sleeper_shows_its_wait_for_a_cpu(result: Result) -> None:
    row = result.row("ppoll")
    assert row["calls"] == 5
    # Each sleeps for 20 ms and starves for 20. The kernel's relief for starved tasks, 50 ms in
    # a second, can cut two of the five short.
    assert row["runq_ns"] >= 55 * MS
    assert row["sum_ns"]["wait"] - row["runq_ns"] >= 95 * MS


def test_calls_that_seccomp_denies(result: Result) -> None:
    row = result.row("getpgid")
    assert (row["calls"], row["errnos"]) == (100, {"EACCES": 100})
    # They follow a sleep of 100 ms, whose start they must not take.
    assert row["sum_ns"]["wait"] == 0
    assert cpu_time(row["sum_ns"]) < 100 * MS
    assert row["latency_ns"]["max"] is None
    assert any("seccomp" in note for note in result.data["notes"])


def test_a_denied_call_counts_when_it_is_a_busy_targets_first(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} -p $busy",
        before="echo 0 >go; scenario denied-first & busy=$!; await test -e spinning",
        meanwhile="sleep 0.5; echo 1 1<>go",
    )
    assert succeeded(run).result.row("getpgid")["errnos"] == {"EACCES": 100}


def test_execve_by_a_thread_counts_once(result: Result) -> None:
    row = result.row("execve")
    # The launch, `spawn` and the thread. The search of PATH makes the ones that fail.
    assert row["calls"] - row["errors"] == 3
    assert row["errnos"].keys() <= {"ENOENT"}


def test_tracing_outlasts_a_threads_execve_and_the_leaders_exit(result: Result) -> None:
    assert result.row("exit", "x64")["calls"] == 1
    assert result.calls("getuid") == 1000


def test_attaching_after_the_leader_has_exited(host_tracer: Tracer) -> None:
    assert host_tracer.attach("leader-exits").calls("getuid") == 1000


def test_a_call_that_the_vdso_serves_has_no_row(host_tracer: Tracer) -> None:
    result = host_tracer.launch("vdso + marks 3")
    assert (result.calls("clock_gettime"), result.calls("getuid")) == (0, 3)


def test_a_long_seccomp_filter_is_entry(host_tracer: Tracer) -> None:
    result = host_tracer.launch("filtered 200000")
    filtered, plain = (result.row(name)["mean_ns"] for name in ("getsid", "getuid"))
    # 4,000 multiplications, each waiting for the last, take over 2 µs at 6 GHz.
    assert filtered["entry"] > plain["entry"] + 1000
    assert filtered["entry"] > 0.7 * cpu_time(filtered)


def test_a_wait_past_32_bits(host_tracer: Tracer) -> None:
    result = succeeded(host_tracer.run(f"{SAVE_JSON} -- sleep 4.4")).result
    row = result.row("clock_nanosleep")
    for ns in (row["sum_ns"]["wait"], row["latency_ns"]["max"]):
        assert 1 << 32 < ns <= result.data["duration_ns"]


@pytest.mark.parametrize("exact_guest", ["6.1"], indirect=True)
def test_alternating_reads_through_overlayfs_cost_what_they_do_untraced(
    exact_guest: Machine,
) -> None:
    """Timing in step with the loop, or counting the inner file's method again, would show."""
    run = Tracer(exact_guest, engine="probe", probe_type="fentry").run(
        f"{SAVE_JSON} --by kind -e pread64 -- scenario alternate both/file 4000",
        before="""
            insmod /lib/modules/overlay.ko
            mkdir lower upper both
            dd if=/dev/zero of=lower/file bs=64k count=1 2>/dev/null
            mount -t overlay -o lowerdir=upper:lower overlay both
            scenario alternate both/file 500 >out/untraced
        """,
        after="umount both; await rmmod overlay",
    )
    row = succeeded(run).result.row("pread64")
    assert (row["file_kind"], row["calls"], row["bytes"]) == ("disk", 8000, 4000 * 65537)
    assert cpu_time(row["mean_ns"]) == pytest.approx(int(run.files["untraced"]), rel=0.25)
    assert row["mean_ns"]["op"] > 5 * row["mean_ns"]["vfs"]
