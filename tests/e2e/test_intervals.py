"""-i away from a terminal: JSON lines and appended tables."""

import re
from collections import Counter

import pytest

from harness.machine import Machine
from harness.result import Result
from harness.tracer import Run, Tracer, succeeded

CALLS_A_ROUND = 4 * 1000 + 7
INTERVALS = 10
HEADING = "In [^ ]+ the target used|Traced for [^ ]+ not all"


def under_load(tracer: Tracer, options: str, report: str, mark: str) -> tuple[Run, int]:
    """Keeps threads busy until `report` has INTERVALS lines with `mark`. Also gives their calls."""
    run = tracer.run(
        f"-i 0.02 -e getuid {options} -p $target",
        before=f"""
            echo old >{report}
            (
                await test -e go
                rounds=0
                until [ $rounds -gt 0 ] && [ "$(grep -cE '{mark}' {report})" -ge {INTERVALS} ]; do
                    scenario new-threads 4
                    rounds=$((rounds + 1))
                done
                echo $rounds >out/rounds
            ) &
            target=$!
        """,
        meanwhile="touch go",
    )
    return succeeded(run), int(run.files["rounds"]) * CALLS_A_ROUND


def sum_of_lines(text: str) -> int:
    results = Result.parse_intervals(text)
    assert len(results) >= INTERVALS
    return sum(result.calls("getuid") for result in results)


@pytest.mark.parametrize("by", ["", "--by thread"])
def test_json_lines_in_a_file_add_up(host_tracer: Tracer, by: str) -> None:
    run, calls = under_load(host_tracer, f"{by} -o out/lines.json", "out/lines.json", "schema")
    assert sum_of_lines(run.files["lines.json"]) == calls
    assert run.stdout == ""


def test_json_lines_on_standard_output_add_up(host_tracer: Tracer) -> None:
    run, calls = under_load(host_tracer, "--format json", "out/stdout", "schema")
    assert sum_of_lines(run.stdout) == calls


def test_errors_keep_their_names_while_intervals_are_cut(host_tracer: Tracer) -> None:
    run = host_tracer.run("-i 0.01 -e read -o out/lines.json -- habits poll 5000000 bad")
    results = Result.parse_intervals(succeeded(run).files["lines.json"])
    errnos: Counter[str] = Counter()
    for result in results:
        for row in result.rows("read"):
            errnos.update(row["errnos"])
    assert errnos == {"EAGAIN": 5_000_000}


def test_appended_tables_end_with_the_whole_run(host_tracer: Tracer) -> None:
    run, calls = under_load(host_tracer, "-o out/tables", "out/tables", HEADING)
    intervals, whole = run.files["tables"].split("\n\nThe whole run:\n")
    set_apart = re.findall(rf"(?:\A|\n\n)(?:{HEADING})", intervals)
    assert len(set_apart) == len(re.findall(HEADING, intervals)) >= INTERVALS
    assert "old" not in intervals.splitlines()
    assert "\x1b" not in intervals + whole
    assert f"\ngetuid: {calls} calls" in whole


@pytest.mark.parametrize("form", ["table", "json"])
def test_a_reader_that_leaves_ends_the_run_quietly(tracing_host: Machine, form: str) -> None:
    outcome = tracing_host.run(f"""
        sleep 1000 &
        target=$!
        {{ syscall-split -i 0.02 --format {form} -p $target; echo $? >status; }} | head -1
        kill -0 $target && exit "$(cat status)"
    """)
    assert outcome.status == 0, outcome.stderr
    assert len(outcome.stdout.splitlines()) == 1
    [line] = outcome.stderr.splitlines()
    assert line.startswith("Tracing")


def test_the_whole_run_gets_its_own_advice(host_tracer: Tracer) -> None:
    run = host_tracer.run("-i 0.05 -- scenario sleeps + hot-read /dev/zero 1 300")
    assert (
        "Advice:   read moves only 1 byte" in succeeded(run).stderr.partition("The whole run:")[2]
    )
