"""`op` by subsystem: little of it is `other`, and a known cost arrives in its own part."""

import shlex

import pytest

from benchmarks import causes
from benchmarks.loop import Turn
from harness.machine import Machine
from harness.tracer import SAVE_JSON, Tracer, succeeded

# Files, TCP, UDP, pipes and switches.
WORKLOADS = """
    echo {requests} | requests
    loop 'mix /bin/sh 65536 {ms}'
    loop 'udp - 64 {ms}'
    loop 'ping-pong - 1 {ms}'
"""

LOAD_NFTABLES = "for name in libcrc32c nfnetlink nf_tables; do insmod /lib/modules/$name.ko; done"

# Each trace's causes, with the ms to run without and with the cost. The limit of 20% must be
# several standard errors away. ext4's cost stands out least, so it has a fast start to itself.
# A loop can keep step with the samples until their period changes, which it does every 100 ms.
Plan = dict[causes.Cause, tuple[int, int]]
TRACES: tuple[Plan, ...] = (
    {causes.FIREWALL: (40, 500), causes.DEEP_PATH: (40, 900), causes.LARGER_COPY: (40, 900)},
    {causes.EXT4: (80, 1200)},
)
UNTRACED_MS = 40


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


@pytest.mark.any_kernel("6.12")
def test_little_is_other_under_light_in_a_guest(exact_guest: Machine) -> None:
    check_workloads(Tracer(exact_guest, "--light", copies_symbols=True), ms=80)


def loops(plan: Plan) -> str:
    """A script that runs both sides of each cause, and prints each one's pid and answer."""
    script = ""
    for cause, durations_ms in plan.items():
        for side, ms in zip(cause.sides, durations_ms, strict=True):
            command = shlex.join([*side.wrapper, "loop", side.call.request(ms)])
            script += f"{command} >answer & wait $!; echo $! $(cat answer)\n"
    return f"sh -ec {shlex.quote(script)}"


def answers(text: str) -> list[tuple[int, Turn]]:
    pairs = (line.split(maxsplit=1) for line in text.splitlines())
    return [(int(pid), Turn.parse(answer)) for pid, answer in pairs]


def check_causes(tracer: Tracer, plan: Plan) -> None:
    briefly = dict.fromkeys(plan, (UNTRACED_MS, UNTRACED_MS))
    # What the kernel has yet to free of an earlier trace would be billed to the untraced loops.
    before = f"sleep 2; cd /var/tmp; rm -rf out; mkdir out; {loops(briefly)} >out/untraced"
    run = succeeded(tracer.run(f"{SAVE_JSON} -- {loops(plan)}", before=before))
    untraced, traced = answers(run.files["untraced"]), answers(run.stdout)

    for index, cause in enumerate(plan):
        both = slice(2 * index, 2 * index + 2)
        without_ns, with_ns = (turn.cpu_pace_ns for _, turn in untraced[both])
        without, with_it = (
            causes.per_call_ns(cause, run.result.data, pid, turn.work) for pid, turn in traced[both]
        )
        gains = causes.arrivals(without, with_it, with_ns - without_ns)
        assert gains.pop(cause.part) == pytest.approx(1, abs=0.2), cause.title
        assert gains == pytest.approx(dict.fromkeys(gains, 0), abs=0.2), cause.title


@pytest.mark.any_kernel("6.12")
def test_a_known_cost_arrives_in_its_part_and_in_no_other(disk_guest: Machine) -> None:
    prepared = disk_guest.run(f"set -e /dev/shm; {LOAD_NFTABLES}; cd /var/tmp; {causes.PREPARE}")
    assert prepared.status == 0, prepared.stderr
    for plan in TRACES:
        check_causes(Tracer(disk_guest, "--by process", engine="sample"), plan)
