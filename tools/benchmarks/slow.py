"""Single slow calls: what looking at every call costs, beside the peers that do."""

from dataclasses import replace

from benchmarks.figures import Figure, Settings
from benchmarks.tracers import FLOOR, OURS, PERF_TRACE, SAMPLE, SYSCOUNT, WITH_TRACEFS, Tracer
from benchmarks.waits import measure_cost
from benchmarks.workloads import READ, REDIS

PERF_DURATION = (*WITH_TRACEFS, "perf", "trace", "--duration", "1", "-o", "/dev/null", "-p")
CONTENDERS = [
    replace(tracer, turns=8)
    for tracer in (
        FLOOR,
        SAMPLE,
        Tracer("--slowest 10", (*OURS, "--slowest", "10", "-o", "/dev/null", "-p"), None),
        Tracer("--slower-than 1ms", (*OURS, "--slower-than", "1ms", "-o", "/dev/null", "-p"), None),
        SYSCOUNT,
        Tracer("perf trace --duration 1", PERF_DURATION, None, PERF_TRACE.ready),
    )
]


def measure(settings: Settings) -> list[Figure]:
    """single slow calls: the cost beside syscount -L and perf trace --duration"""
    return [
        figure
        for workload in (READ, REDIS)
        for figure in measure_cost(workload, CONTENDERS, settings.runs)
    ]
