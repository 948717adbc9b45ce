"""Threads that the kernel starts or preempts, and processes whose first thread has exited."""

import json

import pytest

from harness.machine import Machine
from harness.result import MS, Result
from harness.tracer import SAVE_JSON, Tracer, succeeded

PREEMPT = "debug/sched/preempt"
PREEMPT_FULLY = f"""
    mkdir debug; mount -t debugfs none debug
    model=$(sed 's/.*(\\(.*\\)).*/\\1/' {PREEMPT})
    echo full >{PREEMPT}
"""
RESTORE_PREEMPTION = f"echo $model >{PREEMPT}; umount debug"


@pytest.mark.parametrize("options", ["", "--light"])
@pytest.mark.any_kernel("6.12")
def test_new_threads_of_io_uring_are_cpu_time_outside_calls(
    exact_guest: Machine, options: str
) -> None:
    tracer = Tracer(exact_guest, engine="sample")
    result = tracer.launch("uring-poller 60 + uring-workers 60", options)
    assert result.data["cpu_ns"]["io_workers"] > 0.9 * (60 + 60) * MS
    assert result.data["cpu_ns"]["syscalls"] < 20 * MS


def test_a_process_without_its_leader_is_one_of_the_targets(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --by process -p $first,$target",
        before="hold leader-exits; first=$target; await has_exited $first; hold marks 7",
        meanwhile="release; kill -USR1 $first",
    )
    assert succeeded(run).processes == 2
    rows = run.result.rows("getuid")
    assert sorted((row["calls"], row["comm"]) for row in rows) == [
        (7, "scenario"),
        (1000, "scenario"),
    ]
    assert "exit" not in run.result.names


def test_stat_watches_a_descendant_without_its_leader(tracing_host: Machine) -> None:
    outcome = tracing_host.run("""
        sh -c 'scenario leaderless-spin; true' &
        until [ -e spinning ]; do sleep 0.02; done
        syscall-split stat --format json -d 0.5 -p $!
    """)
    rows = {row["figure"]: row for row in json.loads(outcome.stdout)["rows"]}
    # The shell sleeps throughout, so all of this is its child's.
    assert rows["user"]["perf"]["mean"] > 0
    assert rows["task_clock"]["perf"]["mean"] > 0


@pytest.mark.parametrize("exact_guest", ["6.12"], indirect=True)
def test_skipped_fentry_programs_leave_counts_exact(exact_guest: Machine) -> None:
    """A reader that is preempted inside a probe's program makes the kernel skip it for the next."""
    script = """
        scenario preempted-reads 2 10000
        grep -h recursion_misses /proc/$PPID/fdinfo/* >out/misses || true
    """
    run = Tracer(exact_guest, engine="probe", probe_type="fentry").run(
        f"{SAVE_JSON} --by process -- sh -c '{script}'",
        before=PREEMPT_FULLY,
        after=RESTORE_PREEMPTION,
    )
    result = Result.parse(succeeded(run).files["result.json"], may_lose=True)
    calls = {
        row["syscall"]: row["calls"] for row in result.data["rows"] if row["comm"] == "scenario"
    }
    assert (calls["read"], calls["pread64"]) == (20000, int(run.stdout))
    skips = sum(int(line.split()[1]) for line in run.files["misses"].splitlines())
    assert skips > 0.02 * 20000
    assert (result.data["lost"], result.data["engine"]) == (0, "mixed")
    assert {"kind": "probes-skipped"} in result.data["note_kinds"]
