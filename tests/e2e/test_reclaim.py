"""Under -i, the rows of what has gone or is idle are taken back and given to newcomers."""

import re
from collections import Counter

import pytest

from harness.machine import Machine
from harness.result import Json, Result
from harness.tracer import Tracer, succeeded
from test_groups import TABLE_ROWS

# A row is freed at the end of its second idle interval.
RECLAIM = """
    lines() { wc -l <out/lines.json; }
    reached() { [ "$(lines)" -ge "$1" ]; }
    reclaim() { await reached $(($(lines) + 4)); }
"""


def intervals(tracer: Tracer, options: str, script: str) -> list[Result]:
    """Traces a script, in which `reclaim` waits until the rows that are idle have been freed."""
    run = tracer.run(
        f"{options} -o out/lines.json -p $target",
        before=f"{RECLAIM}\nmkfifo go\n(read -r _ <go\n{script}\n) &\ntarget=$!",
        meanwhile="echo >go",
        after="wait $target",
    )
    return Result.parse_intervals(succeeded(run).files["lines.json"])


def rows_of(results: list[Result], syscall: str) -> list[Json]:
    return [row for result in results for row in result.rows(syscall)]


def sums_by_file(results: list[Result], key: str) -> Counter[str]:
    sums: Counter[str] = Counter()
    for row in rows_of(results, "pwrite64"):
        name = "other" if row.get("other") else re.findall(r"memfd:(\S+)", row["path"])[0]
        sums[name] += row[key]
    return sums


@pytest.mark.parametrize("machine", ["host", "6.1"], indirect=True)
def test_a_reused_record_holds_nothing_of_its_last_row(machine: Machine) -> None:
    """The private records of `a` go to `b`, and then `a` comes back to the CPU that cached them."""
    files, calls = (8 if machine.emulated else 200), 300
    results = intervals(
        Tracer(machine, engine="sample", copies_symbols=machine.emulated),
        "-i 0.2 --by comm,file -e pwrite64,read",
        f"""
            mkfifo idle
            exec 3<>idle
            dd bs=99 count=1 <idle >/dev/null 2>&1 &
            for names in a 'b a' b; do
                for name in $names; do taskset 1 scenario numbered-files $name {files} {calls}; done
                reclaim
            done
            printf woken >idle
            wait
        """,
    )
    names = {f"{name}-{number}": number for name in "ab" for number in range(1, files + 1)}

    assert sums_by_file(results, "calls") == dict.fromkeys(names, 2 * calls)
    assert sums_by_file(results, "bytes") == {name: 2 * calls * n for name, n in names.items()}
    assert {row["comm"] for row in rows_of(results, "pwrite64")} == {"scenario"}
    sleeper = [row for row in rows_of(results, "read") if (row["path"] or "").endswith("/idle")]
    assert len(sleeper) >= 9
    assert [sum(row[key] for row in sleeper) for key in ("calls", "bytes")] == [1, len("woken")]


@pytest.mark.parametrize(
    ("by", "scenario", "call"),
    [("file", "many-files", "fcntl"), ("thread", "serial-threads", "getuid")],
)
def test_more_than_a_table_of_newcomers_all_get_rows(
    host_tracer: Tracer, by: str, scenario: str, call: str
) -> None:
    each = TABLE_ROWS // 3
    # `many-files` names its files alike each time, so the process tells them apart.
    keys = "process,file" if by == "file" else by
    waves = f"for _ in 1 2 3 4 5; do scenario {scenario} {each}; reclaim; done"
    rows = rows_of(intervals(host_tracer, f"-i 0.05 --by {keys} -e {call}", waves), call)

    assert [row for row in rows if row.get("other") or row["comm"] is None] == []
    assert sum(row["calls"] for row in rows if "memfd" in row.get("path", "memfd")) == 5 * each


def test_a_flood_leaves_rows_for_the_next_interval(host_tracer: Tracer) -> None:
    flood = 20_000
    script = f"""
        await reached 1
        scenario numbered-files flood {flood} 1
        await reached $(($(lines) + 1))
        scenario numbered-files late 100 1
    """
    calls = sums_by_file(intervals(host_tracer, "-i 1 --by file -e pwrite64", script), "calls")

    assert calls.total() == flood + 100
    assert calls["other"] > 0
    assert [calls[f"late-{number}"] for number in range(1, 101)] == [1] * 100


def test_long_names_are_taken_back(host_tracer: Tracer) -> None:
    """There is room for 256 at a time."""
    folder = "/".join(["missing"] * 70)
    script = f"""
        for wave in a b c; do
            for number in $(seq 200); do true 2>/dev/null <{folder}/$wave$number || :; done
            reclaim
        done
    """
    rows = rows_of(intervals(host_tracer, "-i 0.05 --by path -e openat", script), "openat")

    assert {row["path"] for row in rows if folder in (row["path"] or "")} == {
        f"{folder}/{wave}{number}" for wave in "abc" for number in range(1, 201)
    }
