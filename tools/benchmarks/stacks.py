"""Stacks with no flag on real servers: how many are whole, and what they add to a trace."""

import json
import statistics
from dataclasses import replace

from benchmarks import tracers, unpinned
from benchmarks.figures import Figure, Settings, at_least, at_most, error_percent, rotated, under
from benchmarks.real import take_whole_turns
from benchmarks.trial import by_cpu, start_pair, steadiest, try_each
from benchmarks.workloads import REDIS, scratch

STACKS = tracers.Tracer("--stacks", (*tracers.OURS, "--stacks", "-p"), None, turns=10)
PLAIN = replace(tracers.SAMPLE, read=None, turns=10)
ROUNDS = 8


def whole_percent(report: str) -> float:
    """An idle CPU's start has no stack at all."""
    seen = [one for one in json.loads(report)["stacks"] if "[stack not seen]" not in one["frames"]]
    whole = [one for one in seen if "__libc_start_main" in one["frames"]]
    return float(100 * sum(one["ns"] for one in whole) / sum(one["ns"] for one in seen))


def on_server(title: str, runs: int) -> list[Figure]:
    wholes, mibs = [], []
    with scratch() as folder, unpinned.SERVERS[title](folder) as server:
        for _ in range(runs):
            with STACKS.attach(server.pid) as attached:
                server.pace_ns(unpinned.FIRST_TURNS)
            wholes.append(whole_percent(attached.report))
            mibs.append(attached.mib)
    return [
        Figure(title, "whole stacks", "%", wholes, at_least(95)),
        Figure(title, "peak resident set and maps", "MiB", mibs, under(100)),
    ]


def cost_on_redis(runs: int) -> Figure:
    costs = []
    with scratch() as folder, start_pair(REDIS, folder) as pair:
        take_whole_turns(pair.target)
        for _ in range(runs):
            rounds = [try_each(pair, rotated([PLAIN, STACKS], i), by_cpu) for i in range(ROUNDS)]
            plain, ours = (
                statistics.median(trial.target for trial in steadiest(one[name] for one in rounds))
                for name in (PLAIN.name, STACKS.name)
            )
            costs.append(error_percent(ours, plain))
    return Figure("redis", "slower than under a plain trace", "%", costs, at_most(3))


def measure(settings: Settings) -> list[Figure]:
    """stacks with no flag on nginx, PostgreSQL and redis: how many are whole, memory and cost"""
    servers = ("nginx", "PostgreSQL", "redis")
    figures = [figure for title in servers for figure in on_server(title, settings.runs)]
    return [*figures, cost_on_redis(settings.runs)]
