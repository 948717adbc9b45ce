"""Among more names than any table holds, the costly rows keep theirs, and totals stay exact."""

import json
from collections import Counter

import pytest

from harness.machine import Machine
from harness.result import Json
from harness.tracer import SAVE_JSON, Tracer, succeeded

PEAK = """
import os, sys
usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2]
print(usage.ru_maxrss)
"""


def check_flood(rows: list[Json], names: int, processes: int) -> None:
    totals: Counter[int] = Counter()
    for row in rows:
        totals[row["pid"]] += row["calls"] if row["syscall"] == "access" else 0
    assert [calls for calls in totals.values() if calls > 9] == [names + names // 50] * processes

    expected = {"/dev/null/often": names // 50, "memfd:large": 500, "memfd:once": 1}
    for name, calls in expected.items():
        found = [row for row in rows if name in (row["path"] or "")]
        assert len(found) == processes, name
        for row in found:
            assert 0.9 * calls <= row["calls"] <= calls, row
            assert row["calls"] == calls or row["partial"], row


def test_a_million_names(tracing_host: Machine) -> None:
    """The tool attaches, because the peak memory of a child would count as its own."""
    outcome = tracing_host.run(f"""
        mkfifo go
        (read -r _ <go; scenario flood 500000; scenario flood 500000) &
        python3 -c '{PEAK}' syscall-split --by process,path -o result.json -p $! 2>log &
        until grep -qs Tracing log; do sleep 0.1; done
        echo >go
        wait
        cat result.json
    """)
    peak_kib, _, text = outcome.stdout.partition("\n")
    data = json.loads(text)
    check_flood(data["rows"], 500_000, 2)
    assert int(peak_kib) < 150 * 1024
    assert any("(other)" in note for note in data["notes"])


@pytest.mark.parametrize(
    ("by", "scenario", "call"),
    [("file", "many-files", "fcntl"), ("thread", "serial-threads", "getuid")],
)
def test_more_than_a_table_of_rows_adds_up(
    host_tracer: Tracer, by: str, scenario: str, call: str
) -> None:
    rows = host_tracer.launch(f"{scenario} 20000", f"--by {by} -e {call}").rows(call)
    named = [row["calls"] for row in rows if not row.get("other")]
    assert set(named) == {1}
    assert len(named) > 12_000
    assert sum(row["calls"] for row in rows) == 20000


def test_failed_look_ups_are_summed_by_folder(host_tracer: Tracer) -> None:
    script = """
        for n in $(seq 300); do test -e /none/a/$n; test -e /none/b/$((n % 150)).so; done
        for n in $(seq 100); do test -e /none/a/favourite; done; :
    """
    run = host_tracer.run(
        f"{SAVE_JSON} --by path -- sh -c '{script}'",
        after="""
            syscall-split report out/result.json --sort errors --brief >out/brief
            syscall-split report out/result.json --sort errors --full >out/full
        """,
    )
    brief, full = (succeeded(run).files[name].split() for name in ("brief", "full"))
    for path, errors in (("/none/a/*", "300"), ("/none/b/*", "300"), ("/none/a/favourite", "100")):
        assert brief[brief.index(path) + 3] == errors
        assert full[full.index(path, full.index("folder")) - 3] == errors
    assert len(run.files["brief"].splitlines()) <= 38
