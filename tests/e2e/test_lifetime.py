"""How a trace begins and ends, and the exit status."""

import pytest

from harness.result import MS
from harness.tracer import SAVE_JSON, Tracer, succeeded

STILL_BLOCKED = "grep -q '^State:.S' /proc/$workload/status"


def test_the_tracing_line_names_the_processes_and_the_engine(tracer: Tracer) -> None:
    run = tracer.run(f"{SAVE_JSON} -p $target", before="hold marks 1", meanwhile="release")
    assert succeeded(run).processes == 1
    assert run.result.data["engine"] in run.tracing_line


def test_d_ends_the_trace_and_leaves_the_target_running(tracer: Tracer) -> None:
    run = tracer.run(f"{SAVE_JSON} -d 0.5 -p $target", before="hold blocked", after=STILL_BLOCKED)
    assert 490 * MS <= succeeded(run).result.data["duration_ns"] < 10_000 * MS


def test_the_targets_exit_ends_the_trace_before_d(tracer: Tracer) -> None:
    assert tracer.attach("marks 1", "-d 100").data["duration_ns"] < 50_000 * MS


@pytest.mark.parametrize("signal", ["INT", "TERM", "HUP"])
def test_a_signal_gives_a_full_report(tracer: Tracer, signal: str) -> None:
    run = tracer.run(
        f"{SAVE_JSON} -p $target",
        before="hold blocked",
        meanwhile=f"release; await grep -q '^0 ' /proc/$target/syscall; stop {signal}",
        after=STILL_BLOCKED,
    )
    assert succeeded(run).result.calls("read") == 1


def test_the_target_outlives_a_killed_tool(tracer: Tracer) -> None:
    run = tracer.run(
        "-p $target",
        before="hold mixed",
        meanwhile="stop KILL",
        after="release; wait $workload; echo done >out/workload",
    )
    assert (run.status, run.files["workload"]) == (128 + 9, "done\n")


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 7", 7), ("kill -TERM $$", 128 + 15)]
)
def test_a_command_gives_its_status_and_a_report(tracer: Tracer, script: str, status: int) -> None:
    run = tracer.run(f"{SAVE_JSON} -- sh -c '{script}'")
    assert run.status == status
    assert run.result.calls("execve") >= 1


@pytest.mark.parametrize(
    ("command", "status"), [("no-such-command", 127), ("./missing", 127), ("./plain-file", 126)]
)
def test_a_command_that_cannot_run(tracer: Tracer, command: str, status: int) -> None:
    run = tracer.run(f"{SAVE_JSON} -- {command}", before="echo text >plain-file")
    assert run.status == status
    [message] = [line for line in run.stderr.splitlines() if not line.startswith("Tracing")]
    assert command in message
    assert "result.json" not in run.files


def test_a_command_inherits_nothing_of_ours(tracer: Tracer) -> None:
    look = """sh -c 'grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd'"""
    run = tracer.run(f"{SAVE_JSON} -- {look}", before=f"{look} >out/untraced")
    assert succeeded(run).stdout == run.files["untraced"]
