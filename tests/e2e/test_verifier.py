"""How much of the verifier's limits the programs use. src/README.md lists the limits."""

from pathlib import Path

import pytest

import bpf_limits
from harness.guests import GuestMachine
from harness.tracer import Tracer, succeeded
from rig import arm64
from rig.host import BUILD

MOST_STACK_BYTES = 352
MOST_FRAMES = 5
MOST_VERIFIED_INSTRUCTIONS = 250_000

OBJECTS = ("trace", "lean")


def check_object(path: Path) -> None:
    usages = bpf_limits.measure(path)
    assert len(usages["on_exit"].call_chain) > 2
    assert [one for one in usages.values() if one.stack_bytes > MOST_STACK_BYTES] == []
    assert [one for one in usages.values() if len(one.call_chain) > MOST_FRAMES] == []


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("name", OBJECTS)
def test_stack_and_call_depth_leave_room(name: str) -> None:
    check_object(BUILD / f"obj/bpf/{name}.bpf.o")


@pytest.mark.parametrize("exact_guest", ["6.1-arm64"], indirect=True)
@pytest.mark.usefixtures("exact_guest")
def test_so_they_do_on_arm64() -> None:
    for name in OBJECTS:
        check_object(arm64.build() / f"obj/bpf/{name}.bpf.o")


@pytest.mark.parametrize("exact_guest", ["6.1", "6.12", "newest"], indirect=True)
@pytest.mark.parametrize(
    "options",
    ["--by path,peer --slowest 1 --wait", "--light --by cgroup,file"],
    ids=["most", "light"],
)
@pytest.mark.any_kernel("6.1", "newest")
def test_verified_instructions_leave_room(exact_guest: GuestMachine, options: str) -> None:
    run = Tracer(exact_guest, engine="sample", copies_symbols=True, uses_rings=True).run(
        f"{options} -o out/result.json -- sh -c 'cat /proc/$PPID/fdinfo/* | grep verified_'"
    )
    counts = [int(line.split()[1]) for line in succeeded(run).stdout.splitlines()]
    assert len(counts) > 10
    assert max(counts) <= MOST_VERIFIED_INSTRUCTIONS
