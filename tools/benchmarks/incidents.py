"""Whether the first advice names the cause of an incident, and what its cure then really saves.

A saving of CPU time is held against the untraced CPU time, and a stall against the threads'
lifetimes.
"""

import json
import math
import os
import resource
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.figures import Figure, Settings, at_least, at_most, error_percent, within
from benchmarks.programs import BUILD, BenchError
from benchmarks.stories import STORIES
from benchmarks.workloads import scratch

SERVERS = Path(__file__).with_name("servers")
PYTHON = f"/usr/bin/python3 {SERVERS}/incidents.py"
NODE = f"node {SERVERS}/incidents.js"
UNTIMED = {"overflow", "SQLite"}  # the stalls are those of processes that report no lifetimes


@dataclass(frozen=True)
class Incident:
    name: str
    kind: str
    evidence: str
    script: Callable[[str, str], str]  # of `sick` or `cured`, and of what goes before the command


def real(name: str, kind: str, hint: str, sick: str, cured: str) -> Incident:
    return Incident(
        name, kind, hint, lambda how, tool: f"{tool} {sick if how == 'sick' else cured}"
    )


def with_jemalloc(decay_ms: int) -> str:
    settings = f"LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=dirty_decay_ms:{decay_ms}"
    return f"env {settings} {PYTHON} allocate"


INCIDENTS = (
    *(Incident(one.name, one.kind, one.evidence, one.script) for one in STORIES if one.count),
    real("jemalloc", "give-back", "jemalloc:", with_jemalloc(0), with_jemalloc(10000)),
    real(
        "OpenBLAS",
        "yield-spin",
        "OpenBLAS:",
        f"{PYTHON} multiply",
        f"env OPENBLAS_THREAD_TIMEOUT=4 {PYTHON} multiply",
    ),
    real("Node's spawn", "big-fork", "libuv:", f"{NODE} spawn", f"{NODE} spawn_by_helper"),
    real("Node's pool", "hand-off", "libuv:", f"{NODE} read_by_pool", f"{NODE} read_directly"),
    real("SQLite", "backoff", "SQLite:", f"{PYTHON} write 4", f"{PYTHON} write 1"),
    real("a forking server", "big-fork", "Python:", f"{PYTHON} serve 1", f"{PYTHON} serve 0"),
)


def run(script: str, folder: Path) -> tuple[float, float]:
    """The CPU time and the lifetimes. A story gives its own, without the process beside it."""
    path = {"PATH": f"{BUILD}:{BUILD / 'workloads'}:{os.environ['PATH']}"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | path, capture_output=True, text=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise BenchError(f"an incident failed: {done.stderr.strip()}")
    if len(words := done.stderr.split()) == 2:
        return float(words[0]), float(words[1])
    return 1e9 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime), math.nan


def try_once(incident: Incident, folder: Path) -> tuple[bool, bool, float]:
    """Whether it is named first, whether it is named once cured, and the error of its saving."""
    report = folder / "result.json"
    advice, saved = {}, [0.0, 0.0]
    for how, sign in (("sick", 1), ("cured", -1)):
        before = run(incident.script(how, ""), folder)
        run(incident.script(how, f"syscall-split -o {report} --"), folder)
        advice[how] = json.loads(report.read_text())["advice"]
        after = run(incident.script(how, ""), folder)
        saved = [s + sign * (a + b) / 2 for s, a, b in zip(saved, before, after, strict=True)]
    found = [one for one in advice["sick"] if one["kind"] == incident.kind]
    is_first = (
        bool(found) and found[0] is advice["sick"][0] and incident.evidence in found[0]["text"]
    )
    stall_ns = sum(one.get("stall_ns", 0) for one in found)
    promised_ns = stall_ns + sum(one["saves_ns"] for one in found)
    error = error_percent(promised_ns, saved[1] if stall_ns else saved[0])
    return is_first, any(one["kind"] == incident.kind for one in advice["cured"]), error


def measure(settings: Settings) -> list[Figure]:
    """whether the first advice names the cause of each incident, and the error of its saving"""
    figures = []
    with scratch() as folder:
        for incident in INCIDENTS:
            title = f"{incident.kind}: {incident.name}"
            runs = [try_once(incident, folder) for _ in range(settings.runs)]
            first, lingers, errors = (list(map(float, one)) for one in zip(*runs, strict=True))
            figures += [
                Figure(title, "named first", "", first, at_least(1)),
                Figure(title, "runs that advise it once cured", "", [sum(lingers)], at_most(0)),
            ]
            if incident.name not in UNTIMED:
                figures.append(Figure(title, "error of the saving", "%", errors, within(30)))
    return figures
