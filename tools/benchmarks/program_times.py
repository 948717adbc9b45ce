"""The kernel's own account of the time in BPF programs. Each run of one holds a clock reading."""

import ctypes
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.programs import BenchError
from rig.host import find_program

BPF_STATS_RUN_TIME = 0


@contextmanager
def timing_programs() -> Iterator[None]:
    """The kernel keeps that account only while this descriptor is open."""
    fd = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(BPF_STATS_RUN_TIME)
    if fd < 0:
        raise BenchError(f"cannot time BPF programs: {os.strerror(-fd)}")
    try:
        yield
    finally:
        os.close(fd)


def program_times(pid: int) -> dict[str, int]:
    """In ns so far, for each program of a process, by its name without the variant."""
    ids: set[int] = set()
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            ids.update(map(int, re.findall(r"^prog_id:\s*(\d+)", info.read_text(), re.M)))
    listed = subprocess.check_output([find_program("bpftool"), "--json", "prog", "show"])
    return {
        re.sub(r"_(classic|guarded)$", "", one["name"]): one.get("run_time_ns", 0)
        for one in json.loads(listed)
        if one["id"] in ids
    }
