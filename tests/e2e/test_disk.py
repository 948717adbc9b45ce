"""A guest's disk, and the experiments that need one."""

import json
from collections.abc import Callable

from harness.guests import GuestMachine
from rig.kernels import KERNELS
from rig.machine import Config

*_, NEWEST = KERNELS
UNCACHED = {"calls-uncached", "chain-uncached", "io_uring-uncached"}


def test_the_rows_that_need_a_disk_run_and_read_from_it(
    boot_guest: Callable[[Config], GuestMachine],
) -> None:
    outcome = boot_guest(Config(NEWEST, disk=True)).run("""
        set -e
        sectors_read() { awk '{ print $3 }' /sys/block/nvme0n1/stat >&2; }
        insmod /lib/modules/syscall_split.ko
        sectors_read
        for name in read chain; do
            syscall-split bench $name --runs 1 --format json >$name; tr -d '\\n' <$name; echo
        done
        sectors_read
    """)
    assert outcome.status == 0, outcome.stderr
    read, chain = (json.loads(line)["rows"] for line in outcome.stdout.splitlines())
    assert [row["name"] for row in (*read, *chain) if row["skipped"]] == []
    assert "disk" in {row["file"] for row in read}
    assert {row["name"] for row in chain} >= UNCACHED
    assert len({row["checksum"] for row in chain} - {None}) == 1
    before, after = map(int, outcome.stderr.split())
    assert after > before
