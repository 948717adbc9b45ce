"""`op` by subsystem: little of it is `other`, and a known cost arrives in its own part."""

import shlex
from collections.abc import Callable

import pytest

from benchmarks import causes
from benchmarks.loop import Turn
from harness.guests import GuestMachine
from harness.machine import Machine
from harness.tracer import SAVE_JSON, Tracer, succeeded
from rig.kernels import KERNELS
from rig.machine import Config

# Files, TCP, UDP, pipes and switches.
WORKLOADS = """
    echo {requests} | requests
    loop 'mix /bin/sh 65536 {ms}'
    loop 'udp - 64 {ms}'
    loop 'ping-pong - 1 {ms}'
"""

LOAD_NFTABLES = "for name in libcrc32c nfnetlink nf_tables; do insmod /lib/modules/$name.ko; done"

# The limit of 20% must be several standard errors away. A tenth of the cost of the deep path and of
# ext4 truly lies in other parts, so those need more samples.
WITHOUT_MS, WITH_MS, WITH_LONGER_MS = 40, 60, 280


def check_workloads(tracer: Tracer, ms: int = 400) -> None:
    script = WORKLOADS.format(requests=tracer.scaled(20_000), ms=ms)
    result = succeeded(tracer.run(f"{SAVE_JSON} -- sh -ec {shlex.quote(script)}")).result.data
    sums = causes.sums_ns(result["rows"])
    assert causes.other_share(result) <= 0.05, sums
    if tracer.machine.emulated:
        # Our programs and their trampolines are the only ones there.
        assert "bpf" not in sums


def test_little_is_other_under_each_engine(tracer: Tracer) -> None:
    check_workloads(tracer)


def test_little_is_other_under_light(tracing_host: Machine) -> None:
    check_workloads(Tracer(tracing_host, "--light"))


def test_little_is_other_under_light_in_a_guest(exact_guest: Machine) -> None:
    check_workloads(Tracer(exact_guest, "--light", copies_symbols=True), ms=80)


def loops(scale: float) -> str:
    """A script that runs both sides of each cause, and prints each one's pid and answer."""
    script = ""
    for cause in causes.ON_ONE_CPU:
        with_ms = WITH_LONGER_MS if cause in (causes.DEEP_PATH, causes.EXT4) else WITH_MS
        for side, ms in zip(cause.sides, (WITHOUT_MS, with_ms), strict=True):
            command = shlex.join([*side.wrapper, "loop", side.call.request(round(scale * ms))])
            script += f"{command} >answer & wait $!; echo $! $(cat answer)\n"
    return f"sh -ec {shlex.quote(script)}"


def answers(text: str) -> list[tuple[int, Turn]]:
    pairs = (line.split(maxsplit=1) for line in text.splitlines())
    return [(int(pid), Turn.parse(answer)) for pid, answer in pairs]


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_known_cost_arrives_in_its_part_and_in_no_other(
    boot_guest: Callable[[Config], GuestMachine], kernel: str
) -> None:
    config = Config(
        kernel, icount=True, append="norandmaps", programs=("nft",), module=False, disk=True
    )
    before = f"""
        {LOAD_NFTABLES}
        cd /var/tmp; mkdir out; set -- /dev/shm; {causes.PREPARE}
        {loops(0.1)} >out/untraced
    """
    tracer = Tracer(boot_guest(config), "--by process", engine="sample")
    run = succeeded(tracer.run(f"{SAVE_JSON} -- {loops(1)}", before=before))
    untraced, traced = answers(run.files["untraced"]), answers(run.stdout)

    for index, cause in enumerate(causes.ON_ONE_CPU):
        both = slice(2 * index, 2 * index + 2)
        without_ns, with_ns = (turn.cpu_pace_ns for _, turn in untraced[both])
        without, with_it = (
            causes.per_call_ns(cause, run.result.data, pid, turn.work) for pid, turn in traced[both]
        )
        gains = causes.arrivals(without, with_it, with_ns - without_ns)
        assert gains.pop(cause.part) == pytest.approx(1, abs=0.2), cause.title
        assert gains == pytest.approx(dict.fromkeys(gains, 0), abs=0.2), cause.title
