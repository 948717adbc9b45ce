"""Time lands in the right column. The bounds are loose; tools/bench measures accuracy."""

import pytest

from harness.result import COLUMNS, MS, cpu_time
from harness.tracer import SAVE_JSON, Tracer, succeeded


@pytest.mark.parametrize("how", ["launch", "attach"])
def test_a_sleep_is_wait_not_cpu(tracer: Tracer, how: str) -> None:
    result = getattr(tracer, how)("sleeps")
    row = result.row("clock_nanosleep")
    assert row["calls"] == 20
    assert 195 * MS <= row["sum_ns"]["wait"] <= result.data["duration_ns"]
    assert cpu_time(row["sum_ns"]) < row["sum_ns"]["wait"] / 10
    assert row["latency_ns"]["p50"] >= 8 * MS


def test_one_stall_among_a_million_fast_reads_shows(tracer: Tracer) -> None:
    row = tracer.launch("stall").row("read")
    assert row["calls"] == 1_000_001
    assert row["sum_ns"]["wait"] >= 40 * MS
    assert row["latency_ns"]["max"] >= 40 * MS
    assert row["latency_ns"]["p99"] < 1 * MS


def test_a_call_blocked_throughout_waits_for_as_long_as_the_trace(tracer: Tracer) -> None:
    run = tracer.run(
        f"{SAVE_JSON} -d 0.3 -p $target",
        before="hold blocked; release; await grep -q '^0 ' /proc/$target/syscall; sleep 0.2",
    )
    row = succeeded(run).result.row("read")
    assert row["calls"] == 0
    assert row["sum_ns"]["wait"] == pytest.approx(run.result.data["duration_ns"], rel=0.2)


def test_a_hot_read_gets_every_column(tracer: Tracer) -> None:
    result = tracer.launch("hot-read /dev/zero 1 1500")
    mean = result.row("read")["mean_ns"]
    assert all(mean[column] is not None for column in COLUMNS), mean
    assert all(mean[column] > 0 for column in ("entry", "vfs", "op")), mean
    assert mean["unsplit"] < cpu_time(mean) / 4
    assert result.data["tracer_ns_per_call"] > 0
    assert result.data["cpu_ns"]["tracer"] > 0


def test_a_costly_read_is_op_and_names_its_functions(tracer: Tracer) -> None:
    result = tracer.launch("hot-read /dev/urandom 16384 1000")
    row = result.row("read")
    assert row["mean_ns"]["op"] > 0.7 * cpu_time(row["mean_ns"])
    functions = [entry["function"] for entry in row["op_top"]]
    assert any("chacha" in name or "random" in name for name in functions), functions
    assert result.data["cpu_ns"]["syscalls"] > 5 * result.data["cpu_ns"]["user"]


def test_computing_is_user_time(tracer: Tracer) -> None:
    cpu_ns = tracer.attach("compute 500").data["cpu_ns"]
    assert 250 * MS < cpu_ns["user"] < 1000 * MS
    assert cpu_ns["syscalls"] < cpu_ns["user"] / 5
