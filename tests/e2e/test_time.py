"""Time lands in the right column. The bounds are loose; tools/bench measures accuracy."""

import pytest

from harness.result import COLUMNS, MS, Result, cpu_time
from harness.tracer import Tracer

pytestmark = pytest.mark.any_kernel("6.12")

READING_MS = 1500
COMPUTING_MS = 500


@pytest.fixture(scope="module")
def reading(tracer: Tracer) -> Result:
    return tracer.launch(f"sleeps + hot-read /dev/zero 1 {tracer.scaled(READING_MS)}")


@pytest.fixture(scope="module")
def computing(tracer: Tracer) -> Result:
    return tracer.attach(f"sleeps + compute {COMPUTING_MS}")


@pytest.fixture(scope="module")
def stalling(tracer: Tracer) -> Result:
    return tracer.launch(f"stall {tracer.scaled(1_000_000)} + marks {tracer.scaled(1_000_003)}")


def check_sleeps(result: Result, busy_ms: int) -> None:
    row = result.row("clock_nanosleep")
    assert row["calls"] == 20
    # The scenarios count their CPU time in whole milliseconds.
    assert 195 * MS <= row["sum_ns"]["wait"] <= result.data["duration_ns"] - (busy_ms - 1) * MS
    assert cpu_time(row["sum_ns"]) < row["sum_ns"]["wait"] / 10
    assert row["latency_ns"]["p50"] >= 8 * MS


@pytest.mark.exact
def test_a_commands_sleep_is_wait_not_cpu(tracer: Tracer, reading: Result) -> None:
    check_sleeps(reading, tracer.scaled(READING_MS))


@pytest.mark.exact
def test_a_running_targets_sleep_is_wait_not_cpu(computing: Result) -> None:
    check_sleeps(computing, COMPUTING_MS)


def test_one_stall_among_many_fast_reads_shows(tracer: Tracer, stalling: Result) -> None:
    row = stalling.row("read")
    assert row["calls"] == tracer.scaled(1_000_000) + 1
    assert row["sum_ns"]["wait"] >= 40 * MS
    assert row["latency_ns"]["max"] >= 40 * MS
    assert row["latency_ns"]["p99"] < 1 * MS


@pytest.mark.any_kernel("6.1", "6.12")
def test_a_hot_call_is_counted_exactly(tracer: Tracer, stalling: Result) -> None:
    assert stalling.calls("getuid") == tracer.scaled(1_000_003)


# In the other guests the noise in a probe's cost is larger than these columns.
@pytest.mark.exact
def test_a_hot_read_gets_every_column(reading: Result) -> None:
    mean = reading.row("read")["mean_ns"]
    assert all(mean[column] is not None for column in COLUMNS), mean
    assert all(mean[column] > 0 for column in ("entry", "vfs", "op")), mean
    assert mean["unsplit"] < cpu_time(mean) / 4
    assert reading.data["tracer_ns_per_call"] > 0
    assert reading.data["cpu_ns"]["tracer"] > 0


@pytest.mark.any_kernel("6.1", "6.12")
def test_a_costly_read_is_op_and_names_its_functions(tracer: Tracer) -> None:
    result = tracer.launch("hot-read /dev/urandom 16384 1000")
    row = result.row("read")
    assert row["mean_ns"]["op"] > 0.7 * cpu_time(row["mean_ns"])
    functions = [entry["function"] for entry in row["op_top"]]
    assert any("chacha" in name or "random" in name for name in functions), functions
    assert result.data["cpu_ns"]["syscalls"] > 5 * result.data["cpu_ns"]["user"]


@pytest.mark.exact
def test_computing_is_user_time(computing: Result) -> None:
    cpu_ns = computing.data["cpu_ns"]
    assert 250 * MS < cpu_ns["user"] < 1000 * MS
    assert cpu_ns["syscalls"] < cpu_ns["user"] / 5


def test_a_short_command_gets_its_columns(host_tracer: Tracer) -> None:
    result = host_tracer.launch("mixed + hot-read /dev/zero 1 25 + compute 20")
    cpu_ns = result.data["cpu_ns"]
    unsplit_ns = cpu_ns["unsplit"] + sum(row["sum_ns"]["unsplit"] for row in result.data["rows"])
    assert unsplit_ns < (cpu_ns["user"] + cpu_ns["syscalls"]) / 10
    assert all(row["mean_ns"]["op"] is not None for row in result.data["rows"])
