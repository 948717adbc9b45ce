"""Whether a long run with -i grows. A table keeps a sum of its intervals, and JSON does not."""

import json
import socket
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks import tracers
from benchmarks.figures import Figure, Settings, at_most, within
from benchmarks.memory import MIB, map_bytes, status_bytes
from benchmarks.programs import SYSCALL_SPLIT, BenchError
from benchmarks.redis import start_redis

# About 4,000 requests a second, which leaves the machine usable for the ten minutes.
BURST = 100
PAUSE_S = 0.02
# The tool's tables fill as it meets new stacks, so growth is counted from after this share.
WARM_UP = 0.2
LEAST_WARM_UP_S = 3
# The allocator takes memory from the kernel in steps of 128 KiB.
ALLOWED_GROWTH_MIB = 0.25


@dataclass(frozen=True)
class Holding:
    mib: float
    descriptors: int


def holding(pid: int) -> Holding:
    """The least of several looks, since a report in the making holds more for a moment."""
    looks = []
    for _ in range(5):
        mib = (status_bytes(pid, "VmRSS") + map_bytes(pid)) / MIB
        looks.append(Holding(mib, len(list(Path(f"/proc/{pid}/fd").iterdir()))))
        time.sleep(0.03)
    return Holding(min(one.mib for one in looks), min(one.descriptors for one in looks))


def load(client: socket.socket, seconds: float) -> int:
    """Returns how many requests it made. The server answers each with one write."""
    requests = 0
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for _ in range(BURST):
            client.sendall(b"INCR counter\r\n")
            if not client.recv(64).startswith(b":"):
                raise BenchError("redis-server stopped answering")
        requests += BURST
        time.sleep(PAUSE_S)
    return requests


def growth(title: str, early: Holding, late: Holding) -> list[Figure]:
    opened = late.descriptors - early.descriptors
    return [
        Figure(title, "resident set and maps", "MiB", [late.mib]),
        Figure(title, "growth", "MiB", [late.mib - early.mib], at_most(ALLOWED_GROWTH_MIB)),
        Figure(title, "descriptors", "", [late.descriptors]),
        Figure(title, "growth in descriptors", "", [opened], at_most(0)),
    ]


def measure(settings: Settings) -> list[Figure]:
    """growth in one long run of -i 1 on redis; only on request"""
    seconds = settings.soak_s
    with tempfile.TemporaryDirectory() as folder, start_redis(Path(folder)) as (pid, client):
        command = [str(SYSCALL_SPLIT), "-i", "1", "-p", str(pid), "-o"]
        timeout_s = seconds + tracers.TIMEOUT_S
        with (
            tracers.attach([*command, f"{folder}/lines.json"], timeout_s=timeout_s) as lines,
            tracers.attach([*command, f"{folder}/tables"], timeout_s=timeout_s) as tables,
        ):
            pids = (lines.pid, tables.pid)
            requests = load(client, max(seconds * WARM_UP, LEAST_WARM_UP_S))
            early = [holding(one) for one in pids]
            requests += load(client, seconds * (1 - WARM_UP))
            late = [holding(one) for one in pids]
        results = list(map(json.loads, Path(folder, "lines.json").read_text().splitlines()))
    writes = sum(r["calls"] for one in results for r in one["rows"] if r["syscall"] == "write")
    title = f"{requests:,} requests in {seconds:g} s, {len(results)} intervals"
    return [
        Figure(title, "error in the sum of writes", "", [writes - requests], within(0)),
        Figure(title, "lost", "", [sum(one["lost"] for one in results)], at_most(0)),
        *growth("JSON lines", early[0], late[0]),
        *growth("appended tables", early[1], late[1]),
    ]
