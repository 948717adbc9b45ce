"""Whose calls are counted: threads and descendants, existing and new, and nobody else."""

import pytest

from harness.tracer import SAVE_JSON, Tracer, succeeded

pytestmark = [pytest.mark.any_engine, pytest.mark.any_kernel("6.1")]


# Calls of getuid in tests/workloads/scenario/processes.c.
WORKER = 1000
LEADER = 7

# With no read or write to show, only three functions are probed, which saves seconds in a guest.
ONLY_MARKS = "-e getuid"

launched_and_attached = pytest.mark.parametrize("how", ["launch", "attach"])


@launched_and_attached
@pytest.mark.any_kernel("6.1", "6.12")
def test_new_threads_children_and_an_orphaned_grandchild(tracer: Tracer, how: str) -> None:
    result = getattr(tracer, how)("new-threads 64 + new-children + orphan")
    # A shortfall shows which workers were missed: there are 64, 3 and 1 of them.
    assert result.calls("getuid") == (64 + 3 + 1) * WORKER + 3 * LEADER
    # glibc starts a thread with clone3, and forks with clone.
    assert [result.calls(name) for name in ("clone", "clone3", "vfork")] == [1 + 2, 64 + 1, 1]
    assert result.calls("exit") == 64
    assert result.calls("exit_group") == 3 + 2 + 1


@launched_and_attached
def test_no_children_keeps_new_threads_but_not_new_children(tracer: Tracer, how: str) -> None:
    result = getattr(tracer, how)("new-threads 4 + new-children", f"{ONLY_MARKS} --no-children")
    assert result.calls("getuid") == 4 * WORKER + 2 * LEADER


@pytest.mark.parametrize(
    ("options", "processes", "calls"), [("", 4, 3 * WORKER + LEADER), ("--no-children", 1, LEADER)]
)
def test_existing_children(tracer: Tracer, options: str, processes: int, calls: int) -> None:
    run = tracer.attached("old-children 3", f"{ONLY_MARKS} {options}")
    assert run.processes == processes
    assert run.result.calls("getuid") == calls


def test_existing_threads(tracer: Tracer) -> None:
    run = tracer.run(
        f"{SAVE_JSON} {ONLY_MARKS} -p $workload", before="hold old-threads 4", meanwhile="release"
    )
    assert succeeded(run).processes == 1
    assert run.result.calls("getuid") == 4 * WORKER + LEADER


def test_t_is_one_thread(tracer: Tracer) -> None:
    assert tracer.attach("old-threads 4", ONLY_MARKS, by="-t").calls("getuid") == WORKER


def test_t_does_not_follow_the_threads_that_it_starts(tracer: Tracer) -> None:
    assert tracer.attach("new-threads 4", ONLY_MARKS, by="-t").calls("getuid") == LEADER


def test_p_with_a_threads_id_traces_its_process_and_says_so(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} -p $target",
        before="hold old-threads 4; printf $workload >out/pid",
        meanwhile="release",
    )
    assert succeeded(run).result.calls("getuid") == 4 * WORKER + LEADER
    assert run.files["pid"] in run.tracing_line


def test_a_busy_bystander_is_not_counted(tracer: Tracer) -> None:
    run = tracer.run(
        f"{SAVE_JSON} -p $target",
        before="hold hot-read /dev/zero 1 100000; bystander=$workload; hold sleeps",
        meanwhile="kill -USR1 $bystander; release; await has_exited $target; kill $bystander",
    )
    assert succeeded(run).result.calls("clock_nanosleep") == 20
    assert "read" not in run.result.names
    # Its samples would add up to about as long as the run took.
    target_ns = sum(ns or 0 for ns in run.result.data["cpu_ns"].values())
    assert target_ns < run.result.data["duration_ns"] / 4


def test_the_tool_does_not_trace_itself(tracer: Tracer) -> None:
    # The script's shell is the tool's parent.
    result = succeeded(tracer.run(f"{SAVE_JSON} -e wait4,bpf,perf_event_open -d 0.3 -p $$")).result
    assert "wait4" in result.names
    assert not {"bpf", "perf_event_open"} & set(result.names)
