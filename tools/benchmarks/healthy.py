"""Whether programs that are in good order get advice that would gain them nothing.

Each is traced busy, a server also idle, and both alone and beside a spinner.
"""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.advice import TUNED
from benchmarks.advice_cases import loaded_nginx, trace
from benchmarks.cures import spinning
from benchmarks.figures import Figure, Settings, at_most
from benchmarks.nginx import PAGE_BYTES
from benchmarks.programs import ROOT
from benchmarks.stores import STORES, Setup
from benchmarks.stories import STORIES
from benchmarks.tracers import DEFAULT
from benchmarks.uring import BATCHES, start_fio
from benchmarks.workloads import REDIS, plant, scratch

TURNS, TURN_MS = 20, 50

# A spinner is a true neighbour, and `tools/bench cures` applies that cure.
JUDGED = {story.kind for story in STORIES} - {"neighbour"} | {"run-queue"}

COMMANDS = {
    "find": "find tree -type f -size +1",
    "tar": "tar cf - tree | cat >/dev/null",
    "a compiler": f"cc -w -D_GNU_SOURCE -I{ROOT}/src -O2 -c {ROOT}/src/base/*.c",
}


def while_doing(pid: int, work: Callable[[], object]) -> str:
    with DEFAULT.attach(pid) as attached:
        work()
    return attached.report


def of_server(
    name: str, pid: int, turn: Callable[[], object], turns: int
) -> Iterator[tuple[str, str]]:
    yield f"{name}, busy", while_doing(pid, lambda: [turn() for _ in range(turns)])
    yield f"{name}, idle", while_doing(pid, partial(time.sleep, 1))


def results(folder: Path) -> Iterator[tuple[str, str]]:
    with loaded_nginx(folder, TUNED, PAGE_BYTES) as nginx:
        yield from of_server("nginx", nginx.pid, partial(nginx.turn, TURN_MS), TURNS)
    with REDIS.start(folder) as redis:
        yield from of_server("redis", redis.pid, partial(redis.turn, TURN_MS), TURNS)
    with STORES["PostgreSQL"](Setup(syncs=False, clients=2)) as store:
        yield from of_server("PostgreSQL", store.pid, partial(store.load, 2), 1)
    with start_fio(BATCHES, folder) as fio:
        yield "fio", while_doing(fio.process.pid, partial(fio.pace_ns, TURNS))
    for name, command in COMMANDS.items():
        yield name, trace(["sh", "-c", command], folder)


def measure(_settings: Settings) -> list[Figure]:
    """the causes that are named for tuned programs, idle and busy, alone and beside a spinner"""
    figures = []
    with scratch() as folder:
        plant(folder / "tree")
        for title, spinners in (("alone", 0), ("beside a spinner", 1)):
            with spinning(spinners):
                for name, result in results(folder):
                    kinds = sorted({one["kind"] for one in json.loads(result)["advice"]} & JUDGED)
                    figures.append(
                        Figure(title, " ".join([name, *kinds]), "", [len(kinds)], at_most(0))
                    )
    return figures
