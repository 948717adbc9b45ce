"""How soon the tool is counting, and how much memory it takes."""

import re
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks import tracers
from benchmarks.figures import Figure, Settings, at_most
from benchmarks.loop import ONE_BYTE_READ, Loop, start_loop

WINDOW_MS = 1000
MIB = 2**20


@dataclass(frozen=True)
class Run:
    startup_ms: float
    resident_mib: float
    maps_mib: float


def map_bytes(pid: int) -> int:
    """The kernel's memory for the process's BPF maps. A mapped one is in the resident set too."""
    sizes = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        fields = dict(re.findall(r"^(\w+):\s+(\d+)$", path.read_text(), re.MULTILINE))
        if "map_type" in fields:
            sizes[fields["map_id"]] = int(fields["memlock"])
    return sum(sizes.values())


def peak_bytes_until_exit(pid: int) -> int:
    """Polls, because wait4's ru_maxrss would include the Python that forked the process."""
    peak = 0
    while match := re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
        peak = int(match[1]) * 1024
        time.sleep(0.0005)
    return peak


def run_once(loop: Loop) -> Run:
    with tracers.attach(tracers.ours(loop.pid)) as ours:
        loop.run(ONE_BYTE_READ, WINDOW_MS)
        maps = map_bytes(ours.process.pid)
        # Making the report may be the peak, so watch it to the end.
        ours.process.send_signal(signal.SIGINT)
        resident = peak_bytes_until_exit(ours.process.pid)
    return Run(ours.startup_s * 1000, resident / MIB, maps / MIB)


def measure(settings: Settings) -> list[Figure]:
    """time to the Tracing line, and peak memory"""
    with start_loop() as loop:
        runs = [run_once(loop) for _ in range(settings.runs)]
    title = "attached to a 1-byte read loop"
    return [
        Figure(title, "to the Tracing line", "ms", [r.startup_ms for r in runs], at_most(1000)),
        Figure(title, "peak resident set", "MiB", [r.resident_mib for r in runs]),
        Figure(title, "BPF maps", "MiB", [r.maps_mib for r in runs]),
        Figure(title, "both", "MiB", [r.resident_mib + r.maps_mib for r in runs], at_most(50)),
    ]
