"""Our engines beside bcc's funclatency, in a guest that has function probes.

Under --icount an instruction takes one nanosecond on every clock. So the figures are counts of
instructions, not timings of hardware. Only those from samples vary, and one run has to do.
"""

import json
import math
import re
import subprocess

from benchmarks import reports
from benchmarks.figures import Figure, error_percent
from benchmarks.loop import ONE_BYTE_READ, Turn
from benchmarks.programs import ROOT, BenchError

KERNEL = "6.1"
TITLE = f"1-byte read loop on Linux {KERNEL} in a guest, in instructions per call"
ENGINES = ("probe", "auto", "sample")
TARGET_MS, BYSTANDER_MS = 300, 20

# Each part of its output follows a line `@ NAME`.
SCRIPT = f"""
    set -e
    cd /tmp
    mount -t tracefs tracefs /sys/kernel/tracing
    mkfifo go
    bystand() {{ loop '{ONE_BYTE_READ.request(BYSTANDER_MS)}'; }}
    try() {{
        name=$1 ready=$2
        shift 2
        # Opening the pipe blocks, and is no read.
        (: <go; exec loop '{ONE_BYTE_READ.request(TARGET_MS)}') >turn &
        target=$!
        : >log
        "$@" -p $target >report 2>log &
        tracer=$!
        until $ready; do kill -0 $tracer || {{ cat log >&2; exit 1; }}; sleep 0.05; done
        echo "@ $name bystander"; bystand
        : >go
        wait $target
        [ $name != funclatency ] || kill -INT $tracer
        wait $tracer
        echo "@ $name target"; cat turn
        echo "@ $name report"; cat report
    }}
    echo '@ untraced'; bystand
    for engine in {" ".join(ENGINES)}; do
        try $engine 'grep -q ^Tracing log' syscall-split --format json --engine $engine
    done
    # Into a file it prints nothing until it ends, and it sleeps once it has attached.
    asleep() {{ grep -q nanosleep /proc/$tracer/wchan; }}
    try funclatency asleep funclatency vfs_read
    insmod /lib/modules/syscall_split.ko
    echo '@ module'; syscall-split bench read --file /dev/zero --runs 5 --format json
"""


def run_script() -> dict[str, str]:
    guest = ["tools/guest", "--icount", "--with", "funclatency", KERNEL]
    done = subprocess.run(
        [*guest, "--", "sh", "-c", SCRIPT], cwd=ROOT, capture_output=True, text=True
    )
    if done.returncode:
        raise BenchError(f"the guest failed: {done.stderr.strip()}")
    _, *parts = re.split(r"^@ (.*)\n", done.stdout, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def measure() -> list[Figure]:
    parts = run_script()
    untraced = Turn.parse(parts["untraced"]).cpu_pace_ns
    [rungs] = [row["rungs_ns"] for row in json.loads(parts["module"])["rows"] if row["size"] == 1]
    figures = [
        Figure(TITLE, "untraced", "", [untraced]),
        Figure(TITLE, "vfs_read, by the module", "", [rungs["vfs_read"]]),
    ]

    def add(name: str, column: str, unit: str, *values: float) -> None:
        figures.append(Figure(TITLE, f"{name}: {column}", unit, list(values)))

    for name in (*ENGINES, "funclatency"):
        for who, text in (("target", "the target"), ("bystander", "a bystander")):
            added = Turn.parse(parts[f"{name} {who}"]).cpu_pace_ns - untraced
            add(name, f"added to {text}", "", added)
        if name in ENGINES:
            mean = reports.our_row(parts[f"{name} report"], "read")["mean_ns"]
            in_vfs_read = [
                math.nan if None in (mean["vfs"], mean["op"]) else mean["vfs"] + mean["op"]
            ]
            total_error = [error_percent(mean["total"], untraced)]
        else:
            # Its figure is a range.
            in_vfs_read, total_error = list(reports.funclatency(parts[f"{name} report"])), []
        add(name, "vfs_read", "", *in_vfs_read)
        add(name, "its error", "%", *(error_percent(one, rungs["vfs_read"]) for one in in_vfs_read))
        if total_error:
            add(name, "error of total", "%", *total_error)
    return figures
