"""Whose calls are counted: threads and descendants, existing and new, and nobody else."""

import pytest

from harness.tracer import SAVE_JSON, Tracer, succeeded

# Calls of getuid in tests/workloads/scenario/processes.c.
WORKER = 1000
LEADER = 7

launched_and_attached = pytest.mark.parametrize("how", ["launch", "attach"])


@launched_and_attached
def test_new_threads(tracer: Tracer, how: str) -> None:
    result = getattr(tracer, how)("new-threads 64")
    assert result.calls("getuid") == 64 * WORKER + LEADER
    assert result.calls("clone") + result.calls("clone3") == 64
    assert result.calls("exit") == 64


@launched_and_attached
def test_new_children(tracer: Tracer, how: str) -> None:
    result = getattr(tracer, how)("new-children")
    assert result.calls("getuid") == 3 * WORKER + LEADER
    assert [result.calls(name) for name in ("clone", "clone3", "vfork")] == [1, 1, 1]
    assert result.calls("exit_group") == 4


@launched_and_attached
def test_a_grandchild_whose_parent_has_exited(tracer: Tracer, how: str) -> None:
    assert getattr(tracer, how)("orphan").calls("getuid") == WORKER + LEADER


@launched_and_attached
def test_no_children_leaves_out_new_children(tracer: Tracer, how: str) -> None:
    assert getattr(tracer, how)("new-children", "--no-children").calls("getuid") == LEADER


def test_no_children_keeps_threads(tracer: Tracer) -> None:
    assert tracer.attach("new-threads 4", "--no-children").calls("getuid") == 4 * WORKER + LEADER


@pytest.mark.parametrize(
    ("options", "processes", "calls"), [("", 4, 3 * WORKER + LEADER), ("--no-children", 1, LEADER)]
)
def test_existing_children(tracer: Tracer, options: str, processes: int, calls: int) -> None:
    run = tracer.run(
        f"{SAVE_JSON} {options} -p $target", before="hold old-children 3", meanwhile="release"
    )
    assert succeeded(run).processes == processes
    assert run.result.calls("getuid") == calls


def test_existing_threads(tracer: Tracer) -> None:
    run = tracer.run(f"{SAVE_JSON} -p $workload", before="hold old-threads 4", meanwhile="release")
    assert succeeded(run).processes == 1
    assert run.result.calls("getuid") == 4 * WORKER + LEADER


def test_t_is_one_thread(tracer: Tracer) -> None:
    assert tracer.attach("old-threads 4", by="-t").calls("getuid") == WORKER


def test_t_does_not_follow_the_threads_that_it_starts(tracer: Tracer) -> None:
    assert tracer.attach("new-threads 4", by="-t").calls("getuid") == LEADER


def test_p_with_a_threads_id_traces_its_process_and_says_so(tracer: Tracer) -> None:
    run = tracer.run(
        f"{SAVE_JSON} -p $target",
        before="hold old-threads 4; printf $workload >out/pid",
        meanwhile="release",
    )
    assert succeeded(run).result.calls("getuid") == 4 * WORKER + LEADER
    assert run.files["pid"] in run.tracing_line


def test_a_busy_bystander_is_not_counted(tracer: Tracer) -> None:
    run = tracer.run(
        f"{SAVE_JSON} -p $target",
        before="hold sleeps; scenario hot-read /dev/zero 1 100000 &",
        meanwhile="release",
    )
    assert succeeded(run).result.calls("clock_nanosleep") == 20
    assert "read" not in run.result.names
    # Its samples would add up to about as long as the run took.
    target_ns = sum(ns or 0 for ns in run.result.data["cpu_ns"].values())
    assert target_ns < run.result.data["duration_ns"] / 4


def test_the_tool_does_not_trace_itself(tracer: Tracer) -> None:
    # The script's shell is the tool's parent.
    result = succeeded(tracer.run(f"{SAVE_JSON} -d 0.3 -p $$")).result
    assert "wait4" in result.names
    assert not {"bpf", "perf_event_open"} & set(result.names)
