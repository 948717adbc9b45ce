"""The tool itself in a namespace, whose clock or whose /proc is not the machine's."""

from dataclasses import dataclass

import pytest

from harness.machine import Machine
from harness.result import MS
from harness.tracer import SAVE_JSON, Tracer, succeeded

pytestmark = pytest.mark.any_kernel("6.12")

# A clock cannot be put back past 0, and an exact guest has been up for 5 s.
BEHIND_S, AHEAD_S = -4, 86400


@dataclass(frozen=True)
class Unshared(Tracer):
    unshare: str = ""

    @property
    def command(self) -> str:
        return f"unshare {self.unshare} {super().command}"


def shifted(machine: Machine, offset_s: int, fork: str = "--fork") -> Tracer:
    return Unshared(machine, engine="sample", unshare=f"--time {fork} --monotonic={offset_s}")


# Without --fork, 6.1 leaves the tool on the old clock, though /proc/self shows the new offset.
@pytest.mark.parametrize(("offset_s", "fork"), [(BEHIND_S, "--fork"), (AHEAD_S, "")])
def test_a_wait_lasts_as_long_as_the_trace(exact_guest: Machine, offset_s: int, fork: str) -> None:
    tracer = shifted(exact_guest, offset_s, fork)
    run = succeeded(tracer.run(f"{SAVE_JSON} -d 0.5 -p $target", before="hold marks 1"))
    assert run.result.row("rt_sigtimedwait")["sum_ns"]["wait"] == pytest.approx(500 * MS, rel=0.05)


@pytest.mark.parametrize("exact_guest", ["6.12"], indirect=True)
@pytest.mark.parametrize("offset_s", [BEHIND_S, AHEAD_S])
def test_a_flame_graph_holds_a_wait_in_progress(exact_guest: Machine, offset_s: int) -> None:
    run = shifted(exact_guest, offset_s).run(
        f"{SAVE_JSON} --wait -d 0.5 -p $target", before="hold blocked", meanwhile="release"
    )
    result = succeeded(run).result
    drawn = sum(stack["ns"] for stack in result.data["stacks"] if "read" in stack["frames"])
    assert 250 * MS < drawn < 525 * MS
    assert drawn == pytest.approx(result.row("read")["sum_ns"]["wait"], rel=0.05)


def test_light_scales_by_no_more_cpu_time_than_there_was(tracing_host: Machine) -> None:
    """The tool's clock tells how long a target has been running on another CPU."""
    run = shifted(tracing_host, AHEAD_S).run(
        f"{SAVE_JSON} --light -d 1 -p $target",
        before="hold steady 100000 flat-out; release",
    )
    data = succeeded(run).result.data
    # No stall of the machine comes near the offset.
    assert 0 < sum(ns or 0 for ns in data["cpu_ns"].values()) < 100 * data["duration_ns"]


def test_a_command_is_traced_beside_a_foreign_proc(tracing_host: Machine) -> None:
    assert Unshared(tracing_host, unshare="--pid --fork").launch("marks 7").calls("getuid") == 7


def test_an_id_is_not_looked_up_in_a_foreign_proc(tracing_host: Machine) -> None:
    inside = "sleep 100 & syscall-split -d 0.1 -p $!"
    outcome = tracing_host.run(f"unshare --pid --fork sh -c '{inside}'")
    [line] = outcome.stderr.splitlines()
    assert outcome.status == 125
    assert "/proc does not show this pid namespace" in line
