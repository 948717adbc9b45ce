"""A machine with many CPUs: which of them are sampled, and what they share."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing

import pytest

from harness.guests import QUICKER, GuestMachine
from harness.result import MS
from harness.tracer import SAVE_JSON, Tracer, succeeded
from rig.machine import Config

CPUS = 8
ORDINARY = "0 1 2 3 4 5"

# The kernel lists each CPU's timers, and an event that samples has one.
SAMPLED = """
sampled() {
    awk '/^cpu:/ { cpu = $2 } /perf_swevent_hrtimer/ { print cpu }' /proc/timer_list | uniq | xargs
}
samples_only() { [ "$(sampled)" = "$1" ]; }
"""


@pytest.fixture(scope="module")
def tracer_of_many() -> Iterator[Tracer]:
    config = Config("6.1", cpus=CPUS, append=f"{QUICKER} isolcpus=6,7", module=False)
    with closing(GuestMachine(config)) as machine:
        yield Tracer(machine, engine="sample", copies_symbols=True)


def test_samples_follow_the_affinity_and_the_cpuset(tracer_of_many: Tracer) -> None:
    """By then the tool has shed its capabilities."""
    run = tracer_of_many.run(
        f"{SAVE_JSON} -p $target",
        before=f"""{SAMPLED}
            hold compute 300
            taskset -pc 1,2 $target >/dev/null
            cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control
            mkdir set; echo 3,7 >set/cpuset.cpus; cd "$OLDPWD"
        """,
        meanwhile="""
            await samples_only '1 2'
            grep CapPrm /proc/$(cat tool.pid)/status >out/capabilities
            echo $target >/sys/fs/cgroup/set/cgroup.procs
            await samples_only 3
            taskset -pc 7 $target >/dev/null
            await samples_only 7
            release
        """,
        after="wait $workload; rmdir /sys/fs/cgroup/set",
    )
    cap_sys_admin, cap_perfmon = 1 << 21, 1 << 38
    assert not int(run.files["capabilities"].split()[1], 16) & (cap_sys_admin | cap_perfmon)
    # Only samples can tell that it was user time.
    assert succeeded(run).result.data["cpu_ns"]["user"] > 150 * MS


def test_the_whole_machine_has_an_isolated_cpu_only_with_a_target_on_it(
    tracer_of_many: Tracer,
) -> None:
    run = tracer_of_many.run(
        f"{SAVE_JSON} -a",
        before=f"{SAMPLED}\nhold compute 1; taskset -pc 0-7 $target >/dev/null",
        meanwhile=f"""
            await samples_only '{ORDINARY}'
            taskset -pc 6 $target >/dev/null
            await samples_only '{ORDINARY} 6'
            stop
        """,
    )
    succeeded(run)


def test_threads_write_no_cache_line_in_common(tracer_of_many: Tracer) -> None:
    threads = CPUS - 1
    run = tracer_of_many.run(
        f"{SAVE_JSON} -p $(cat ready)",
        before=f"cache_lines {threads} >out/lines & workload=$!; await test -e ready",
        # The tool is stopped, so that every change is the programs'.
        meanwhile="stop STOP; release; await has_exited $workload; stop CONT",
        after="wait $workload",
    )
    assert succeeded(run).result.calls("getppid") == 2
    writers: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for work, thread, line in (row.split(" ", 2) for row in run.files["lines"].splitlines()):
        writers[work][line].add(thread)

    hot = writers["hot"]
    assert {line: them for line, them in hot.items() if len(them) > 1} == {}
    written = Counter(thread for them in hot.values() for thread in them)
    assert len(written) == threads
    assert min(written.values()) >= 3, "each has a record for read, write and close"
    # A row's first calls do share a record, and the same comparison shows that.
    assert any(len(them) > 1 for them in writers["cold"].values())
