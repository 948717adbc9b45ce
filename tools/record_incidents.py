"""usage: sudo python3 tools/record_incidents.py host|KERNEL [STORY...]

Records the evidence of the stories in tests/incidents, for tests/unit/test_incidents.c to judge.
"""

import gzip
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from benchmarks.stories import FOLDER, STORIES, Story
from rig.host import BUILD, TOP, output_of
from rig.machine import Config, Guest

TOOL = "EVIDENCE=../evidence recorder --engine sample --no-probe io_uring -o /dev/null --"
TIMEOUT_S = 120

# With one CPU a grace period can be over at once, and write-back can keep up with a writer.
NEED_TWO_CPUS = {"fd-table", "mapped-write"}

# Reading the disk is made slow. The low limits spare the emulator most of the writes and the
# connections. The time zone is UTC.
IN_GUEST = r"""
    cd /var/tmp
    echo 400000 >/proc/sys/vm/dirty_bytes
    echo +io >/sys/fs/cgroup/cgroup.subtree_control
    mkdir -p /sys/fs/cgroup/slow
    echo "$(cat /sys/block/nvme0n1/dev) riops=5000" >/sys/fs/cgroup/slow/io.max
    echo $$ >/sys/fs/cgroup/slow/cgroup.procs
    echo 40000 44000 >/proc/sys/net/ipv4/ip_local_port_range
    { printf TZif; head -c 35 /dev/zero; printf '\1\0\0\0\4\0\0\0\0\0\0UTC\0'; } >/etc/localtime
"""

Recording = tuple[Story, str, bytes]


def on_host(stories: list[Story]) -> Iterator[Recording]:
    output_of(str(TOP / "tools/build"), "-s", "recorder", "workloads")
    os.environ["PATH"] = f"{BUILD}:{BUILD / 'workloads'}:{os.environ['PATH']}"
    for story in stories:
        for how in ("sick", "cured") if story.count else ():
            with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
                command = ["sh", "-ec", f"{story.script(how, TOOL)}; cat evidence"]
                done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
            yield story, how, done.stdout


def record_in(guest: Guest, story: Story) -> Iterator[Recording]:
    """A cure does not depend on the kernel, so it is recorded here only if it needs a guest."""
    for how in ("sick",) if story.count else ("sick", "cured"):
        script = f"set -e\n{IN_GUEST}\n{story.script(how, TOOL, story.in_guest)}; cat evidence"
        reply = guest.run(script.encode(), TIMEOUT_S)
        if reply.status:
            sys.exit(f"{story.name}: {reply.stderr.decode().strip()}")
        yield story, how, reply.stdout


def in_guest(kernel: str, stories: list[Story]) -> Iterator[Recording]:
    if kernel.endswith("arm64"):
        output_of(str(TOP / "tools/build"), "-s", "static", "ARCH=arm64", "STATIC_ALSO=recorder")
        recorder = BUILD / "static-aarch64/recorder"
    else:
        output_of(str(TOP / "tools/build"), "-s", "recorder", "workloads")
        recorder = BUILD / "recorder"
    exact = Config(kernel, icount=True, programs=(str(recorder),), module=False, disk=True)
    pair = replace(exact, icount=False, cpus=2)
    for config, chosen in (
        (exact, [story for story in stories if story.name not in NEED_TWO_CPUS]),
        (pair, [story for story in stories if story.name in NEED_TWO_CPUS]),
    ):
        if chosen:
            with closing(Guest(config)) as guest:
                yield from (one for story in chosen for one in record_in(guest, story))


def main(machine: str, *names: str) -> None:
    stories = [story for story in STORIES if not names or story.name in names]
    for story, how, text in on_host(stories) if machine == "host" else in_guest(machine, stories):
        (FOLDER / f"{story.name}.{how}.{machine}.gz").write_bytes(gzip.compress(text, mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
