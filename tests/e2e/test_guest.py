"""The rig itself. A test that passes in a guest means little if the rig can miss a failure."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from harness.guests import GuestMachine
from harness.machine import Outcome
from rig.host import TOP
from rig.kernels import KERNELS
from rig.machine import Config

FAILURE = 125
OLDEST, *_, NEWEST = KERNELS


def tools_guest(*arguments: str) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run([TOP / "tools/guest", *arguments], capture_output=True, timeout=600)


def test_a_script_gives_its_streams_and_status(guest: GuestMachine) -> None:
    assert guest.run("cat; echo out; printf err >&2; exit 7") == Outcome("out\n", "err", 7)


def test_a_long_script_and_long_output_arrive_whole(guest: GuestMachine) -> None:
    text = "".join(f"{number}\n" for number in range(5000))
    assert guest.run(f"cat <<END\n{text}END\n") == Outcome(text, "", 0)


def test_a_script_finds_nothing_of_the_last_one(guest: GuestMachine) -> None:
    first = guest.run("""
        touch file
        setsid sleep 1000 & echo $!
        insmod /lib/modules/syscall_split.ko
    """)
    assert first.status == 0, first.stderr
    second = guest.run(f"ls; ls -d /proc/{int(first.stdout)} /sys/module/syscall_split")
    assert second.stdout == ""


def test_what_a_guest_offers(guest: GuestMachine) -> None:
    outcome = guest.run("""
        set -e
        uname -r; nproc; cat /sys/class/net/*/type
        setpriv --reuid nobody --regid nogroup --clear-groups id -un
        unshare --pid --fork sh -c 'echo $$'
        ping -c 1 127.0.0.1 >/dev/null
        insmod /lib/modules/overlay.ko && rmmod overlay
        cut -d ' ' -f 2,3 /proc/mounts >&2
    """)
    assert outcome.status == 0, outcome.stderr
    release, *facts = outcome.stdout.split()
    assert release.startswith(f"{guest.kernel}.")
    loopback = "772"
    assert facts == ["2", loopback, "nobody", "1"]
    mounts = {"/sys/fs/cgroup cgroup2", "/tmp tmpfs", "/dev/shm tmpfs", "/dev/pts devpts"}
    assert mounts <= set(outcome.stderr.splitlines())
    assert "tracefs" not in outcome.stderr


def test_counted_time_does_not_follow_this_machines_clock(exact_guest: GuestMachine) -> None:
    assert exact_guest.run("sleep 100", timeout_s=60).status == 0


def test_the_command_is_exact_to_the_byte() -> None:
    script = r"""printf '\0\r\n\3\21\377'; printf '%s' "$1" >&2; grep -q my=own /proc/cmdline &&
        env --version >/dev/null && exit 42"""
    options = ("--no-module", "--append", "my=own", "--with", "env")
    done = tools_guest(*options, OLDEST, "--", "sh", "-c", script, "sh", "it's $a  b")
    assert (done.stdout, done.stderr, done.returncode) == (b"\0\r\n\3\21\377", b"it's $a  b", 42)


def test_a_kernel_warning_fails_the_command(tmp_path: Path) -> None:
    module = shutil.copytree(Path(__file__).with_name("warning_module"), tmp_path / "module")
    headers = tools_guest(NEWEST, "--kdir").stdout.decode().strip()
    subprocess.run(["make", "-s", "-C", headers, f"M={module}", "modules"], check=True)

    options = ("--no-module", "--with", f"{module}/warning.ko")
    done = tools_guest(*options, NEWEST, "--", "insmod", "/lib/modules/warning.ko")
    assert (done.returncode, done.stdout) == (FAILURE, b"")
    cause, *log = done.stderr.decode().splitlines()
    assert "kernel fault" in cause
    assert "WARNING" in cause
    assert any("as the test asked" in line for line in log)


def test_a_hang_and_a_logged_fault_fail_the_test_and_the_guest_starts_afresh(
    boot_guest: Callable[[Config], GuestMachine],
) -> None:
    guest = boot_guest(Config(OLDEST, module=False))
    with pytest.raises(pytest.fail.Exception, match=r"(?s)hung: .* 2 s.*so far.*sleep 1000"):
        guest.run("touch /old; echo so far; sleep 1000", timeout_s=2)
    with pytest.raises(pytest.fail.Exception, match="kernel fault: .*BUG: only logged"):
        guest.run("[ -e /old ] || echo '<3>BUG: only logged' >/dev/kmsg")


@pytest.mark.parametrize(
    "arguments",
    ["", "-- true", OLDEST, "2.6 -- true", f"--icount --cpus 2 {OLDEST} -- true"],
)
def test_wrong_usage(arguments: str) -> None:
    done = tools_guest(*arguments.split())
    assert (done.returncode, done.stdout) == (2, b"")


def test_a_missing_program_is_one_line() -> None:
    done = tools_guest("--no-module", "--with", "no-such-program", OLDEST, "--", "true")
    [line] = done.stderr.decode().splitlines()
    assert done.returncode == FAILURE
    assert "no-such-program" in line
