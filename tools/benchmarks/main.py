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
BY_DEFAULT = [name for name in SECTIONS if name not in ON_REQUEST]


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
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument("--soak-seconds", type=int, default=600, metavar="S", help="default: 600")
    parser.add_argument("--json", action="store_true", help="print every run's figures as JSON")
    parser.add_argument(
        "--write-docs",
        action="store_true",
        help=f"tabulate {', '.join(page.SECTIONS)} in build/peers.md, and draw docs/peers.svg",
    )
    arguments = parser.parse_args()
    arguments.sections = arguments.sections or BY_DEFAULT
    if arguments.write_docs and not set(arguments.sections) & set(page.SECTIONS):
        parser.error(f"--write-docs needs one of the sections {', '.join(page.SECTIONS)}")
    for name in arguments.sections:
        if name not in SECTIONS:
            parser.error(f"no section {name}: choose from {', '.join(SECTIONS)}")
    if arguments.runs < 1:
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


def run_section(name: str, settings: Settings) -> list[Figure]:
    commit = records.product_commit()
    figures = SECTIONS[name](settings)
    records.save(name, records.Record(commit, describe_machine(), settings.runs, figures))
    return figures


def report(names: list[str], settings: Settings, as_json: bool) -> None:
    if as_json:
        sections = {name: [f.to_json() for f in run_section(name, settings)] for name in names}
        print(json.dumps({"machine": describe_machine(), "sections": sections}, indent=1))
        return
    print(describe_machine())
    if not set(names) <= set(ON_REQUEST):
        print(f"Medians of {settings.runs} interleaved runs, with the least and the greatest.")
    for name in names:
        print(f"\n== {name}: {SECTIONS[name].__doc__}", flush=True)
        print(render(run_section(name, settings)), flush=True)


def main() -> int:
    """A missed target is a finding, not a failure: timings vary too much to be a test."""
    arguments = parse_arguments()
    load, _, _ = os.getloadavg()
    try:
        prepare()
        settings = Settings(arguments.runs, arguments.soak_seconds)
        report(arguments.sections, settings, arguments.json)
        if arguments.write_docs:
            runs = f"medians of {settings.runs} runs, begun at a load average of {load:.1f}"
            page.write({}, f"{describe_machine()}; {runs}.")
    except BenchError as error:
        print(f"tools/bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
