"""Counts, errors and bytes equal what tests/workloads/scenario/calls.c is written to do."""

import pytest

from harness.result import FILE_CALLS, Result
from harness.tracer import SAVE_JSON, Tracer, succeeded

# `mixed` has the reads and writes.
SIBLINGS = [name for name in FILE_CALLS if name not in ("read", "write")]

# No two of these share a call that a test looks at.
SCENARIOS = " + ".join(
    [
        "mixed",
        *(f"family {name} 50" for name in SIBLINGS),
        "unknown-number",
        "interrupted",
    ]
)


@pytest.fixture(scope="module")
def launched(tracer: Tracer) -> Result:
    return tracer.launch(SCENARIOS)


@pytest.fixture(scope="module")
def attached(tracer: Tracer) -> Result:
    return tracer.attach(SCENARIOS)


@pytest.fixture(params=["launch", "attach"])
def result(request: pytest.FixtureRequest, launched: Result, attached: Result) -> Result:
    return launched if request.param == "launch" else attached


@pytest.mark.also_arm64
def test_counts_errors_and_bytes(result: Result) -> None:
    expected = {
        "read": (1015, {"EBADF": 10, "EAGAIN": 5}, 7000),
        "write": (2000, {}, 26000),
        "chdir": (40, {"ENOENT": 40}, None),
        "getuid": (300, {}, None),
    }
    for name, figures in expected.items():
        row = result.row(name)
        assert (row["abi"], row["calls"], row["errnos"], row["bytes"]) == (
            result.abi,
            *figures,
        ), name


@pytest.mark.also_arm64
def test_each_read_and_write_call_has_bytes(result: Result) -> None:
    for name in SIBLINGS:
        row = result.row(name)
        assert (row["abi"], row["calls"], row["errors"], row["bytes"]) == (
            result.abi,
            50,
            0,
            400,
        ), name


@pytest.mark.also_arm64
def test_a_rare_call_is_split(launched: Result) -> None:
    row = launched.row("pwrite64")
    mean = row["mean_ns"]
    assert mean["entry"] > 0
    assert None not in [mean[column] for column in ("dispatch", "vfs", "op")]
    if launched.data["engine"] == "sample":
        # They come from what is usual on the machine, so the table must mark them as rough.
        assert all(row["ci95_ns"][column] >= mean[column] / 4 for column in ("dispatch", "vfs"))
    else:
        assert mean["unsplit"] == 0


@pytest.mark.also_arm64
def test_a_command_is_traced_from_its_execve_to_its_exit(launched: Result) -> None:
    assert (launched.calls("execve"), launched.row("execve")["errors"]) == (1, 0)
    assert launched.calls("exit_group") == 1
    # Any call beyond the scenarios' would be ours, from between fork and execve.
    ours = [launched.calls(name) for name in ("read", "write", "close", "bpf")]
    assert ours == [1015, 2000, 0, 0]


@pytest.mark.also_arm64
def test_an_unknown_number_has_a_row(result: Result) -> None:
    row = result.row("syscall_999")
    assert (row["calls"], row["errnos"]) == (25, {"ENOSYS": 25})


@pytest.mark.also_arm64
def test_an_interrupted_call_is_not_an_error(result: Result) -> None:
    row = result.row("rt_sigsuspend")
    assert (row["calls"], row["interrupted"], row["errors"]) == (15, 15, 0)
    # It "returns" the EINTR in the register that it restores.
    row = result.row("rt_sigreturn")
    assert (row["calls"], row["interrupted"], row["errors"]) == (15, 0, 0)


@pytest.fixture(scope="module")
def chosen(tracer: Tracer) -> Result:
    return tracer.launch("mixed + short-reads", "-e read,chdir")


@pytest.mark.any_engine
@pytest.mark.any_kernel("6.12")
def test_e_keeps_only_the_calls_named(chosen: Result) -> None:
    assert {name: chosen.calls(name) for name in chosen.names} == {"read": 1015 + 100, "chdir": 40}


def test_bytes_are_those_moved(chosen: Result) -> None:
    assert chosen.row("read")["bytes"] == 7000 + 300


@pytest.mark.any_kernel("6.12")
def test_counts_stay_exact_when_the_target_is_preempted(tracer: Tracer) -> None:
    calls = tracer.scaled(1_000_003)
    run = tracer.run(
        f"{SAVE_JSON} -p $target",
        before=f"hold marks {calls}",
        meanwhile="""
            for cpu in $(seq $(nproc)); do
                scenario compute 100000 &
                rivals="${rivals-} $!"
                scenario marks 1000000000 &
                rivals="$rivals $!"
            done
            release
            await has_exited $target
            kill $rivals
        """,
    )
    assert succeeded(run).result.calls("getuid") == calls
