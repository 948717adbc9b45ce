"""How a trace begins and ends, and the exit status."""

import pytest

from harness.result import MS, Result
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

pytestmark = pytest.mark.any_kernel("6.1")

IN_READ = "grep -q '^0 ' /proc/$target/syscall"
STILL_BLOCKED = "grep -q '^State:.S' /proc/$workload/status"


@pytest.fixture(scope="module")
def short_lived(tracer: Tracer) -> Run:
    return tracer.attached("marks 1", "-d 100 -e getuid")


def test_the_tracing_line_names_the_processes_and_the_engine(short_lived: Run) -> None:
    assert short_lived.processes == 1
    assert short_lived.result.data["engine"] in short_lived.tracing_line


@pytest.mark.any_engine
def test_the_targets_exit_ends_the_trace_before_d(short_lived: Run) -> None:
    assert short_lived.result.data["duration_ns"] < 50_000 * MS


@pytest.fixture(scope="module")
def blocked(tracer: Tracer) -> Result:
    """Half a second of a target that was in a read before, and must still be in it after."""
    run = tracer.run(
        f"{SAVE_JSON} -d 0.5 -p $target",
        before=f"hold blocked; release; await {IN_READ}; sleep 0.2",
        after=STILL_BLOCKED,
    )
    return succeeded(run).result


@pytest.mark.any_engine
def test_d_ends_the_trace_and_leaves_the_target_running(blocked: Result) -> None:
    assert 490 * MS <= blocked.data["duration_ns"] < 10_000 * MS


@pytest.mark.any_engine
def test_a_call_blocked_throughout_waits_for_as_long_as_the_trace(blocked: Result) -> None:
    row = blocked.row("read")
    assert row["calls"] == 0
    assert row["sum_ns"]["wait"] == pytest.approx(blocked.data["duration_ns"], rel=0.12)


# test_servers.py has SIGINT under each engine.
@pytest.mark.parametrize("signal", ["INT", "TERM", "HUP"])
def test_a_signal_gives_a_full_report(host_tracer: Tracer, signal: str) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} -p $target",
        before="hold blocked",
        meanwhile=f"release; await {IN_READ}; stop {signal}",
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
def test_a_command_gives_its_status_and_a_report(
    host_tracer: Tracer, script: str, status: int
) -> None:
    run = host_tracer.run(f"{SAVE_JSON} -- sh -c '{script}'")
    assert run.status == status
    assert run.result.calls("execve") >= 1


@pytest.mark.parametrize(
    ("command", "status"), [("no-such-command", 127), ("./missing", 127), ("./plain-file", 126)]
)
def test_a_command_that_cannot_run(host_tracer: Tracer, command: str, status: int) -> None:
    run = host_tracer.run(f"{SAVE_JSON} -- {command}", before="echo text >plain-file")
    assert run.status == status
    [message] = [line for line in run.stderr.splitlines() if not line.startswith("Tracing")]
    assert command in message
    assert "result.json" not in run.files


def test_a_command_inherits_nothing_of_ours(tracer: Tracer) -> None:
    look = """sh -c 'grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd'"""
    run = tracer.run(f"{SAVE_JSON} -- {look}", before=f"{look} >out/untraced")
    assert succeeded(run).stdout == run.files["untraced"]
