"""The newest kernels, one that is too old, and the static file."""

import json
import subprocess
from collections.abc import Callable

import pytest

from harness.guests import GuestMachine
from harness.machine import Machine
from harness.matrix import on_newest
from harness.result import MS, Result
from harness.tracer import Tracer
from rig.host import BUILD, TOP
from rig.machine import Config
from test_light import Steady, printed
from test_parts import check_workloads
from test_verify import verify
from test_waits import SLEEP_MS, SLEEPS, waited_ns

TOO_OLD = (
    "this kernel lacks task storage for tracing programs, which came in Linux 5.13:"
    " use 5.15 or later"
)


def test_a_kernel_that_is_too_old_is_told_what_it_lacks(
    boot_guest: Callable[[Config], GuestMachine],
) -> None:
    guest = boot_guest(Config("5.10"))
    outcome = guest.run("syscall-split -- touch ran; status=$?; ls; exit $status")
    assert (outcome.status, outcome.stdout) == (125, "")
    assert outcome.stderr == f"syscall-split: {TOO_OLD}\n"
    rows = json.loads(guest.run("syscall-split doctor --format json").stdout)["rows"]
    [row] = [row for row in rows if row["check"] == "tracepoints"]
    assert (row["status"], row["cure"]) == ("missing", TOO_OLD)


@on_newest
@pytest.mark.any_kernel("newest")
def test_each_engine_agrees_with_the_ladder(exact_guest: GuestMachine) -> None:
    report = verify(exact_guest, "--kind zero --calls 100000", "")
    assert (report.status, set(report.data["unavailable"].values())) == (0, {None})
    for engine in report.data["unavailable"]:
        total = report.rows["zero", 1, "total"]
        assert total[engine]["ns"] == pytest.approx(total["reference"]["ns"], rel=0.1), engine


def tracer_on(guest: GuestMachine, flags: str = "") -> Tracer:
    return Tracer(guest, flags, copies_symbols=True, uses_rings=True)


@on_newest
def test_counts_and_the_reasons_of_waits(exact_guest: GuestMachine) -> None:
    result = tracer_on(exact_guest).launch(f"mixed + waits {SLEEP_MS}")
    assert (result.calls("chdir"), result.calls("getuid")) == (40, 300)
    assert result.row("chdir")["errnos"] == {"ENOENT": 40}
    for (call, reason), (count, _) in SLEEPS.items():
        expected_ns = count * SLEEP_MS * MS
        assert waited_ns(result, call, reason) == pytest.approx(expected_ns, rel=0.1), call


@on_newest
@pytest.mark.any_kernel("newest")
def test_little_of_op_is_other(exact_guest: GuestMachine) -> None:
    check_workloads(tracer_on(exact_guest, "--engine sample"), ms=200)


@on_newest
@pytest.mark.any_kernel("newest")
def test_light_counts_within_a_tenth(exact_guest: GuestMachine) -> None:
    run = tracer_on(exact_guest, "--light").launched("steady 3000 flat-out")
    Steady(run.result, printed(run.stdout)).check_counts()


def test_the_static_file_traces_and_unwinds_with_no_library(tracing_host: Machine) -> None:
    subprocess.run([TOP / "tools/build", "-s", "static"], check=True)
    outcome = tracing_host.run(
        f"""
        set -e
        mkdir -p root/proc root/sys root/dev
        cp {BUILD}/syscall-split-x86_64 "$(command -v scenario)" root
        unshare -m sh -ec '
            for folder in proc sys dev; do mount --rbind /$folder root/$folder; done
            chroot root /syscall-split-x86_64 --unwind dwarf --wait -o /r.json -- /scenario sleeps
            chroot root /syscall-split-x86_64 doctor >doctor'
        grep -q '^samples  *ok' doctor
        cat root/r.json
        """
    )
    assert outcome.status == 0, outcome.stderr
    stacks = Result.parse(outcome.stdout).data["stacks"]
    assert any({"main", "[wait]"} <= set(stack["frames"]) for stack in stacks)
