"""`wait` by reason: how much is `other` in real programs, and what following switches costs."""

import statistics
from dataclasses import replace

from benchmarks import parts
from benchmarks.causes import Json
from benchmarks.figures import Figure, Settings, at_most, rotated
from benchmarks.tracers import FLOOR, OFFCPUTIME, SAMPLE, Tracer
from benchmarks.trial import Pair, start_pair, steadiest, try_each
from benchmarks.workloads import PING_PONG, REDIS, Workload, scratch

ROUNDS = 9
SERVERS = [title for title in parts.PROGRAMS if title not in ("find", "a compiler")]
CONTENDERS = [replace(tracer, turns=8) for tracer in (FLOOR, SAMPLE, OFFCPUTIME)]


def other_percent(result: Json) -> float:
    waits = [part for row in result["rows"] for part in row["wait_parts"]]
    other_ns = sum(part["sum_ns"] for part in waits if part["reason"] == "other")
    return float(100 * other_ns / max(1, sum(part["sum_ns"] for part in waits)))


def measure_server(title: str, runs: int) -> Figure:
    with scratch() as folder, parts.PROGRAMS[title](folder) as pid:
        shares = [other_percent(parts.trace(pid)) for _ in range(runs)]
    return Figure("wait whose reason is other", title, "%", shares, at_most(2))


def slowdowns(pair: Pair, contenders: list[Tracer]) -> dict[str, float]:
    """In percent, by the tracer's name."""
    rounds = [try_each(pair, rotated(contenders, index)) for index in range(ROUNDS)]
    kept = {name: steadiest(one[name] for one in rounds) for name in rounds[0]}
    return {name: 100 * statistics.median(one.target - 1 for one in kept[name]) for name in kept}


def measure_cost(workload: Workload, contenders: list[Tracer], runs: int) -> list[Figure]:
    with scratch() as folder, start_pair(workload, folder) as pair:
        all_runs = [slowdowns(pair, contenders) for _ in range(runs)]
    return [
        Figure(workload.title, f"{name}: slower by", "%", [run[name] for run in all_runs])
        for name in (tracer.name for tracer in contenders)
    ]


def measure(settings: Settings) -> list[Figure]:
    """`wait` by reason: `other` in real programs, and the cost beside bcc's offcputime"""
    return [
        *(measure_server(title, settings.runs) for title in SERVERS),
        *measure_cost(PING_PONG, CONTENDERS, settings.runs),
        *measure_cost(REDIS, CONTENDERS, settings.runs),
    ]
