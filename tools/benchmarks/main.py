"""The command line of tools/bench."""

import argparse
import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import (
    accuracy,
    advice,
    cost,
    cures,
    gate,
    gates,
    healthy,
    incidents,
    light,
    page,
    parts,
    peers,
    real,
    records,
    scale,
    slow,
    soak,
    stacks,
    startup,
    threads,
    turnover,
    unpinned,
    uring,
    verify,
    waits,
)
from benchmarks.figures import Figure, Settings, render
from benchmarks.programs import ROOT, BenchError
from rig.host import program_path

SECTIONS: dict[str, Callable[[Settings], list[Figure]]] = {
    "real": real.measure,
    "unpinned": unpinned.measure,
    "accuracy": accuracy.measure,
    "parts": parts.measure,
    "waits": waits.measure,
    "threads": threads.measure,
    "slow": slow.measure,
    "stacks": stacks.measure,
    "uring": uring.measure,
    "verify": verify.measure,
    "cost": cost.measure,
    "startup": startup.measure,
    "light": light.measure,
    "peers": peers.measure,
    "scale": scale.measure,
    "advice": advice.measure,
    "incidents": incidents.measure,
    "healthy": healthy.measure,
    "cures": cures.measure,
    "gate": gate.measure,
    "gates": gates.measure,
    "soak": soak.measure,
    "turnover": turnover.measure,
}
ON_REQUEST = ("soak", "turnover")  # each is one long run
# The runs for docs/figures.md, which must be made within an hour. The rest get 3.
PAGE_RUNS = {"cures": 1, "healthy": 1} | dict.fromkeys(
    ("unpinned", "incidents", "advice", "slow", "threads", "parts", "waits", "cost", "scale"), 2
)
BY_DEFAULT = [name for name in SECTIONS if name not in ON_REQUEST]


def outdated() -> list[str]:
    commit = records.product_commit()
    done = {name for name, record in records.load().items() if record.commit == commit}
    return [name for name in page.SECTIONS if name not in done]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Measure syscall-split against its targets, and beside its peers.",
        epilog="sections:\n" + "\n".join(f"  {n:10}{f.__doc__}" for n, f in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"default: all but {' and '.join(ON_REQUEST)}",
    )
    parser.add_argument(
        "--runs", type=int, metavar="N", help="default: 5, and 1 to 3 for --write-docs"
    )
    parser.add_argument("--soak-seconds", type=int, default=600, metavar="S", help="default: 600")
    parser.add_argument("--json", action="store_true", help="print every run's figures as JSON")
    parser.add_argument(
        "--write-docs",
        action="store_true",
        help="write docs/figures.md; by default after the sections that this commit lacks",
    )
    arguments = parser.parse_args()
    if not arguments.sections:
        arguments.sections = outdated() if arguments.write_docs else BY_DEFAULT
    for name in arguments.sections:
        if name not in SECTIONS:
            parser.error(f"no section {name}: choose from {', '.join(SECTIONS)}")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if arguments.soak_seconds < 1:
        parser.error("--soak-seconds must be at least 1")
    return arguments


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(models, platform.machine())}, {os.cpu_count()} CPUs, Linux {platform.release()}"


def prepare() -> None:
    if os.geteuid() != 0:
        raise BenchError("tracing needs root: run it with sudo")
    for command in (["tools/setup", "bench"], ["tools/build", "-s", "all", "workloads"]):
        if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode != 0:
            raise BenchError(f"{command[0]} failed")
    os.environ["PATH"] = program_path()


def run_section(name: str, settings: Settings) -> list[Figure]:
    commit = records.product_commit()
    figures = SECTIONS[name](settings)
    records.save(name, records.Record(commit, describe_machine(), figures))
    return figures


def report(arguments: argparse.Namespace) -> None:
    def settings(name: str) -> Settings:
        usual = PAGE_RUNS.get(name, 3) if arguments.write_docs else 5
        return Settings(arguments.runs or usual, arguments.soak_seconds)

    if arguments.json:
        sections = {
            name: [figure.to_json() for figure in run_section(name, settings(name))]
            for name in arguments.sections
        }
        print(json.dumps({"machine": describe_machine(), "sections": sections}, indent=1))
        return
    print(f"{describe_machine()}. Each figure has its median, its least and its greatest.")
    for name in arguments.sections:
        print(f"\n== {name}: {SECTIONS[name].__doc__}", flush=True)
        print(render(run_section(name, settings(name))), flush=True)


def write_docs() -> None:
    measured = records.load()
    if missing := [name for name in page.SECTIONS if name not in measured]:
        raise BenchError(f"the page also needs {', '.join(missing)}: name no section")
    page.write(measured)


def main() -> int:
    """A missed target is a finding, not a failure: timings vary too much to be a test."""
    arguments = parse_arguments()
    try:
        prepare()
        report(arguments)
        if arguments.write_docs:
            write_docs()
    except BenchError as error:
        print(f"tools/bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
