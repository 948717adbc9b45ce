"""Counts, errors and bytes equal what tests/workloads/scenario/calls.c is written to do."""

import pytest

from harness.result import FILE_CALLS
from harness.tracer import SAVE_JSON, Tracer, succeeded


@pytest.mark.parametrize("how", ["launch", "attach"])
def test_counts_errors_and_bytes(tracer: Tracer, how: str) -> None:
    result = getattr(tracer, how)("mixed")

    expected = {
        "read": (1015, {"EBADF": 10, "EAGAIN": 5}, 7000),
        "write": (2000, {}, 26000),
        "chdir": (40, {"ENOENT": 40}, None),
        "getuid": (300, {}, None),
    }
    for name, figures in expected.items():
        row = result.row(name)
        assert (row["calls"], row["errnos"], row["bytes"]) == figures, name


def test_bytes_are_those_moved(tracer: Tracer) -> None:
    row = tracer.launch("short-reads").row("read")
    assert (row["calls"], row["bytes"]) == (100, 300)


@pytest.mark.parametrize("name", FILE_CALLS)
def test_each_read_and_write_call_has_bytes(tracer: Tracer, name: str) -> None:
    row = tracer.launch(f"family {FILE_CALLS[name]} 50").row(name)
    assert (row["abi"], row["calls"], row["errors"], row["bytes"]) == ("x64", 50, 0, 400)


def test_a_hot_call_is_counted_exactly(tracer: Tracer) -> None:
    assert tracer.launch("marks 1000003").calls("getuid") == 1_000_003


def test_counts_stay_exact_when_the_target_is_preempted(tracer: Tracer) -> None:
    run = tracer.run(
        f"{SAVE_JSON} -p $target",
        before="hold marks 1000003",
        meanwhile="""
            for cpu in $(seq $(nproc)); do
                scenario compute 100000 &
                scenario marks 1000000000 &
            done
            release
        """,
    )
    assert succeeded(run).result.calls("getuid") == 1_000_003


def test_a_command_is_traced_from_its_execve_to_its_exit(tracer: Tracer) -> None:
    result = tracer.launch("marks 1")
    assert (result.calls("execve"), result.row("execve")["errors"]) == (1, 0)
    assert result.calls("exit_group") == 1
    # The scenario makes none of these, so any would be ours, from between fork and execve.
    assert not {"read", "write", "close", "bpf"} & set(result.names)


def test_an_unknown_number_has_a_row(tracer: Tracer) -> None:
    row = tracer.launch("unknown-number").row("syscall_999")
    assert (row["calls"], row["errnos"]) == (25, {"ENOSYS": 25})


def test_an_interrupted_call_is_not_an_error(tracer: Tracer) -> None:
    result = tracer.launch("interrupted")
    row = result.row("rt_sigsuspend")
    assert (row["calls"], row["interrupted"], row["errors"]) == (15, 15, 0)
    # It "returns" the EINTR in the register that it restores.
    row = result.row("rt_sigreturn")
    assert (row["calls"], row["interrupted"], row["errors"]) == (15, 0, 0)


def test_e_keeps_only_the_calls_named(tracer: Tracer) -> None:
    result = tracer.launch("mixed", "-e read,chdir")
    assert {name: result.calls(name) for name in result.names} == {"read": 1015, "chdir": 40}
