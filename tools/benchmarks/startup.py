"""How soon the tool is counting, and how much memory it takes."""

import signal
from dataclasses import dataclass

from benchmarks import tracers
from benchmarks.figures import Figure, Settings, at_most
from benchmarks.loop import ONE_BYTE_READ, Loop, start_loop
from benchmarks.memory import MIB, map_bytes, peak_bytes_until_exit

WINDOW_MS = 1000


@dataclass(frozen=True)
class Run:
    startup_ms: float
    resident_mib: float
    maps_mib: float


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
