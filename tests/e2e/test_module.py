"""The kernel module by itself. The rig fails any test during which the kernel warns."""

import json
from typing import Any

import pytest

from harness.guests import GuestMachine

LOAD = "insmod /lib/modules/syscall_split.ko"
KERNEL_ADDRESS = "0xffffffff81000000"


def ask(guest: GuestMachine, script: str, *, parameters: str = "") -> Any:
    """Runs a script that prints one answer, and then unloads the module."""
    outcome = guest.run(f"set -e\n{LOAD} {parameters}\n{script}\nrmmod syscall_split")
    assert outcome.status == 0, outcome.stderr
    return json.loads(outcome.stdout)


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("fd=-1", "EBADF"),
        ("fd=99", "EBADF"),
        ("fd=0x7fffffff", "EBADF"),
        ("fd=4 4>/dev/null", "EBADF"),
        ("fd=4 4<.", "EISDIR"),
        ("fd=4 4</dev/syscall_split", "EINVAL"),
        ("refill=99", "EBADF"),
        ("refill=-2", "EBADF"),
        ("refill=0", "EBADF"),
        ("refill=4 4>/dev/full", "ENOSPC"),
        ("buffer=0", "EFAULT"),
        ("buffer=readonly", "EFAULT"),
        (f"buffer={KERNEL_ADDRESS}", "EFAULT"),
        (f"buffer={KERNEL_ADDRESS} </dev/null", "EFAULT"),
        ("buffer=0x8000000000000000", "EFAULT"),
        ("buffer=-1 size=2", "EFAULT"),
        ("size=0x7ffff001", "EINVAL"),
        ("size=-1", "EINVAL"),
        ("count=0", "EINVAL"),
        ("count=10001", "EINVAL"),
        ("count=-1", "EINVAL"),
        ("request=0", "EFAULT"),
        ("request=readonly", "EFAULT"),
        (f"request={KERNEL_ADDRESS}", "EFAULT"),
        ("ioctl=0xb97f", "ENOTTY"),
        ("unprivileged", "EPERM"),
        ("seccomp", "EPERM"),
    ],
)
def test_a_wrong_request_is_an_errno(guest: GuestMachine, words: str, error: str) -> None:
    assert ask(guest, f"module_client </dev/zero {words}") == {"error": error}


@pytest.mark.parametrize(
    "words",
    [
        pytest.param("fd=4", id="empty pipe"),
        pytest.param("fd=4 refill=4 size=1000000", id="full pipe"),
        pytest.param("size=1000000 count=10000 </dev/zero", id="long run"),
    ],
)
def test_a_signal_ends_a_request_for_good(guest: GuestMachine, words: str) -> None:
    assert ask(guest, f"mkfifo pipe; module_client alarm {words} 4<>pipe") == {"error": "EINTR"}


def test_a_file_is_rewound_to_where_it_stood(guest: GuestMachine) -> None:
    answer = ask(
        guest,
        "printf 0123456789 >file\n{ dd bs=3 count=1 of=/dev/null; module_client size=5; } <file",
    )
    assert (answer["bytes"], answer["data"], answer["offset"]) == ([5, 5], "34567", 3)


def test_a_short_read_is_reported(guest: GuestMachine) -> None:
    assert ask(guest, "printf 012 >file; module_client size=5 <file")["bytes"] == [3, 3]


@pytest.mark.parametrize("size", [0, 1, 4096])
def test_a_pipe_is_refilled_with_what_is_read(guest: GuestMachine, size: int) -> None:
    answer = ask(guest, f"mkfifo pipe; module_client fd=4 refill=4 size={size} 4<>pipe")
    assert (answer["bytes"], answer["unread"]) == ([size, size], 0)


@pytest.mark.parametrize("path", ["/dev/zero", "/proc/version"], ids=["read", "read_iter"])
def test_each_rung_does_less_than_the_one_above(exact_guest: GuestMachine, path: str) -> None:
    rungs = ask(exact_guest, f"module_client <{path}")["rungs"]
    dispatcher, stub, vfs, method, cached = (rung["median"] for rung in rungs)
    assert dispatcher > stub > vfs > method >= cached > 0
    assert method - cached <= 10
    assert all(0 < rung["best"] <= rung["median"] for rung in rungs)


def test_the_harness_is_taken_out(exact_guest: GuestMachine) -> None:
    """The method of /dev/null does no more than the empty function."""
    assert ask(exact_guest, "module_client </dev/null")["rungs"][-1]["median"] <= 3


def test_a_function_out_of_reach_costs_only_its_rung(guest: GuestMachine) -> None:
    rungs = ask(guest, "module_client </dev/zero", parameters="without=x64_sys_call")["rungs"]
    assert [rung is None for rung in rungs] == [True, False, False, False, False]


def test_it_leaves_no_probe_serves_only_root_and_unloads(guest: GuestMachine) -> None:
    outcome = guest.run(
        f"""set -e
        {LOAD}
        mkdir debug; mount -t debugfs none debug
        wc -l <debug/kprobes/list; umount debug
        stat -c '%a %u' /dev/syscall_split
        if rmmod syscall_split 4</dev/syscall_split; then echo unloaded while open; fi
        rmmod syscall_split
        ls /dev /sys/module | grep -c syscall_split || true
        """
    )
    assert (outcome.status, outcome.stdout.splitlines()) == (0, ["0", "600 0", "0"]), outcome.stderr
