"""Page faults: totals against the kernel's, and each kind against its known count and cost."""

import pytest

from harness.machine import Machine
from harness.result import MS, Json, Result
from harness.tracer import SAVE_JSON, Tracer, succeeded

# The arguments of `minor-faults`, by the kind and the file that they must be reported as.
MINOR = {
    ("anonymous", None): "anonymous 120000",
    ("copy-on-write", None): "copy-anonymous 50000",
    ("copy-on-write", "copied"): "copy-file 50000 copied",
    ("file", "read"): "file 30000 read",
    ("shared-write", "written"): "shared-write 70000 written",
}
PHASES = " + ".join(f"minor-faults {arguments}" for arguments in MINOR.values())

# The guest's disk answers so soon that waking up would be a fifth of each wait.
SLOW_DISK = """
    echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control
    mkdir -p /sys/fs/cgroup/slow
    echo "$(cat /sys/block/nvme0n1/dev) riops=2000" >/sys/fs/cgroup/slow/io.max
    echo $$ >/sys/fs/cgroup/slow/cgroup.procs
"""


def fault(result: Result, kind: str, name: str | None, *, major: bool = False) -> Json:
    (found,) = (
        one
        for one in result.data["faults"]
        if (one["kind"], one["major"], one["path"] and one["path"].rpartition("/")[2])
        == (kind, major, name)
    )
    return dict(found)


def total(result: Result) -> int:
    return sum(one["count"] for one in result.data["faults"])


def printed(text: str) -> list[list[int]]:
    """A scenario of faults prints their count, their CPU time and their time off the CPU."""
    return [[int(word) for word in line.split()] for line in text.splitlines()]


@pytest.mark.parametrize("exact_guest", ["6.1", "6.12-arm64", "newest"], indirect=True)
@pytest.mark.any_kernel("6.1", "6.12-arm64")
def test_each_kind_has_its_count_and_its_cost(exact_guest: Machine) -> None:
    run = Tracer(exact_guest, engine="sample", copies_symbols=True).run(
        f"{SAVE_JSON} -- scenario {PHASES}", before=f"scenario {PHASES} >out/untraced"
    )
    result = succeeded(run).result
    for site, (count, cpu_ns, _) in zip(MINOR, printed(run.files["untraced"]), strict=True):
        found = fault(result, *site)
        assert found["count"] == pytest.approx(count, rel=0.1), site
        assert found["cpu_ns"] == pytest.approx(cpu_ns, rel=0.1), site
        assert found["parts"][0]["part"] in ("memory", "page-cache"), site


def test_a_cheap_kind_is_not_hidden_by_a_dear_one_between(host_tracer: Tracer) -> None:
    result = host_tracer.launch("alternating-faults 400000 read")
    counts = [fault(result, *site)["count"] for site in (("anonymous", None), ("file", "read"))]
    assert counts == pytest.approx([400_000] * 2, rel=0.15)


def test_the_total_is_the_kernels_own(host_tracer: Tracer) -> None:
    job = "brief-threads 0 + print-faults + minor-faults anonymous 100000 + print-faults"
    run = succeeded(
        host_tracer.run(
            f"{SAVE_JSON} -p $target", before=f"hold {job} >out/printed", meanwhile="release"
        )
    )
    _, (before,), _, (after,) = printed(run.files["printed"])
    # It also runs a little of its code for the first time before the one and after the other.
    assert 0 <= total(run.result) - (after - before) < 20


def test_faults_inside_calls_belong_to_those(host_tracer: Tracer) -> None:
    assert total(host_tracer.attach("faults-in-calls 5000")) < 20


def test_light_estimates_them(host_tracer: Tracer) -> None:
    run = host_tracer.launched("minor-faults anonymous 600000", "--light")
    ((count, _, _),) = printed(run.stdout)
    assert fault(run.result, "anonymous", None)["count"] == pytest.approx(count, rel=0.1)


def test_a_hot_file_keeps_its_name_among_very_many(host_tracer: Tracer) -> None:
    script = "scenario many-mapped 100000 1 && grep VmHWM /proc/$PPID/status"
    run = succeeded(host_tracer.run(f"{SAVE_JSON} -- sh -c '{script}'"))
    assert int(run.stdout.split()[-2]) < 48 * 1024, "KiB"
    assert fault(run.result, "file", "hot")["count"] == pytest.approx(100_000, rel=0.2)
    assert len(run.result.data["faults"]) < 220


def test_a_flame_graph_has_their_stacks(host_tracer: Tracer) -> None:
    run = host_tracer.run("flame -o out/f.folded -- scenario minor-faults anonymous 50000")
    lines = [line.rsplit(" ", 1) for line in succeeded(run).files["f.folded"].splitlines()]
    in_faults = {stack: int(ns) for stack, ns in lines if ";page_fault;" in stack}
    assert sum(in_faults.values()) > 0.6 * sum(int(ns) for _, ns in lines)
    assert any("minor_faults" in stack and "handle_mm_fault" in stack for stack in in_faults)


@pytest.mark.parametrize("disk_guest", ["6.12"], indirect=True)
def test_a_mapped_file_is_read_from_the_disk(disk_guest: Machine) -> None:
    run = Tracer(disk_guest, engine="sample", copies_symbols=True).run(
        f"{SAVE_JSON} --slowest 20 -p $target",
        before=f"{SLOW_DISK}\nhold major-faults 1000 /var/tmp/data >out/printed",
        meanwhile="release",
        after="syscall-split report --brief out/result.json >out/table",
    )
    result = succeeded(run).result
    mapped = fault(result, "file", "data", major=True)
    ((count, _, off_cpu_ns),) = printed(run.files["printed"])
    assert mapped["count"] == count
    assert mapped["wait_ns"] == pytest.approx(off_cpu_ns, rel=0.1)
    assert mapped["wait_parts"][0]["reason"] == "disk"
    table = " ".join(run.files["table"].split())
    assert "on the disk, most in page faults on /var/tmp/data" in table
    assert result.data["advice"][0]["kind"] == "major-faults"
    slowest = result.data["slowest"][0]
    assert (slowest["syscall"], slowest["path"]) == ("page_fault", "/var/tmp/data")
    assert (slowest["reason"], slowest["total_ns"] > MS) == ("disk", True)


@pytest.mark.parametrize("disk_guest", ["6.12"], indirect=True)
def test_memory_is_read_back_from_swap(disk_guest: Machine) -> None:
    run = Tracer(disk_guest, engine="sample", copies_symbols=True).run(
        f"{SAVE_JSON} -p $target",
        before=f"""{SLOW_DISK}
            dd if=/dev/zero of=/var/tmp/swap bs=1M count=8; mkswap /var/tmp/swap >&2
            swapon /var/tmp/swap; echo 0 >/proc/sys/vm/page-cluster
            mkdir /sys/fs/cgroup/small; echo $$ >/sys/fs/cgroup/small/cgroup.procs
            hold major-faults 500 >out/printed; echo $$ >/sys/fs/cgroup/slow/cgroup.procs
            for _ in 1 2 3; do echo 4M >/sys/fs/cgroup/small/memory.reclaim || sleep 0.1; done
        """,
        meanwhile="release",
        after="swapoff /var/tmp/swap",
    )
    swapped = fault(succeeded(run).result, "swap", None, major=True)
    assert swapped["count"] == pytest.approx(500, rel=0.1)
    assert swapped["wait_parts"][0]["reason"] == "disk"
