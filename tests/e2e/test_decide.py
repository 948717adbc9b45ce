"""From a saved result to a decision: report, csv, advice, diff and stat."""

import csv
import io
import json

import pytest

from harness.machine import Machine
from harness.result import Json
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

DD = "dd if=/dev/zero of=/dev/null status=none iflag=count_bytes count=100000"
AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"


@pytest.fixture(scope="module")
def small(host_tracer: Tracer) -> Run:
    after = f"""
        cp "$(command -v syscall-split)" out/result.json . && chmod 755 . && chmod 644 result.json
        for f in table json csv; do
            {AS_NOBODY} ./syscall-split report result.json --format $f >out/as.$f
        done
        syscall-split -o big.json -- {DD} bs=64k 2>/dev/null
        gate() {{ syscall-split diff --fail-above 25 "$@" && echo 0 || echo $?; }}
        gate result.json big.json -o out/better.json >out/better
        gate big.json result.json -o out/worse.txt >out/worse
        gate result.json result.json -o out/same.json >out/same
        cp big.json out
    """
    return succeeded(host_tracer.run(f"{SAVE_JSON} -- {DD} bs=1", after=after))


def test_a_saved_result_comes_back_whole_without_root(small: Run) -> None:
    again = json.loads(small.files["as.json"])
    for data in (again, small.result.data):
        data["rows"].sort(key=lambda row: row["syscall"])
        for row in data["rows"]:
            row["op_top"].sort(key=lambda top: top["function"])
    assert again == small.result.data
    assert "Advice:" in small.files["as.table"]
    assert max(map(len, small.files["as.table"].splitlines())) <= 80


def test_csv_has_the_figures_of_the_json(small: Run) -> None:
    rows = {row["syscall"]: row for row in csv.DictReader(io.StringIO(small.files["as.csv"]))}
    assert rows.keys() == set(small.result.names)
    read = small.result.row("read")
    assert int(rows["read"]["calls"]) == read["calls"]
    assert float(rows["read"]["mean_entry_ns"]) == read["mean_ns"]["entry"]
    assert (rows["execve"]["mean_vfs_ns"], rows["execve"]["bytes"]) == ("", "")


def test_csv_keeps_a_formula_as_text_and_has_one_heading(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        "--by process -i 0.05 -o out/r.csv -- './=cmd(\"a\",1)' 0.2",
        before="cp /bin/sleep '=cmd(\"a\",1)'",
    )
    rows = list(csv.DictReader(io.StringIO(succeeded(run).files["r.csv"])))
    assert {row["comm"] for row in rows} == {'\'=cmd("a",1)'}
    assert len({row["duration_ns"] for row in rows}) > 1


def own_advice(data: Json) -> list[Json]:
    """Waiting for a CPU is the doing of whatever else runs on this machine."""
    return [one for one in data["advice"] if one["kind"] not in ("run-queue", "neighbour")]


def test_small_reads_get_advice_and_large_ones_none(small: Run) -> None:
    advice = own_advice(small.result.data)
    assert {(one["kind"], one["syscall"]) for one in advice} == {
        ("small-io", "read"),
        ("small-io", "write"),
    }
    assert sum(one["saves_ns"] for one in advice) <= small.result.data["cpu_ns"]["syscalls"]
    assert own_advice(json.loads(small.files["big.json"])) == []


@pytest.mark.parametrize(("habit", "kind"), [("clock", "vdso"), ("poll", "failing")])
def test_a_bad_habit_is_named(host_tracer: Tracer, habit: str, kind: str) -> None:
    run = succeeded(host_tracer.run(f"{SAVE_JSON} -- habits {habit} 100000 bad"))
    assert [one["kind"] for one in own_advice(run.result.data)] == [kind]


def test_the_gate_fails_only_for_the_worse_run(small: Run) -> None:
    assert [small.files[name].strip() for name in ("better", "worse", "same")] == ["0", "1", "0"]
    assert "FAILED" in small.files["worse.txt"]
    verdicts = {
        (row["call"], row["figure"]): row["verdict"]
        for row in json.loads(small.files["better.json"])["rows"]
    }
    assert verdicts["read", "calls"] == verdicts["(all)", "cpu time"] == "down"
    assert {row["verdict"] for row in json.loads(small.files["same.json"])["rows"]} == {None}


def test_report_adds_intervals_up(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"-i 0.02 -o lines.json -- sh -c '{DD} bs=1; sleep 0.3'",
        after=f"[ $(wc -l <lines.json) -gt 1 ]; syscall-split report lines.json {SAVE_JSON}",
    )
    assert succeeded(run).result.calls("write") == 100_000


@pytest.mark.parametrize(
    ("script", "status", "cause"),
    [
        ("syscall-split report", 2, "FILE.json"),
        ("syscall-split diff a", 2, "NEW.json"),
        ("syscall-split diff a b --fail-above many", 2, "many"),
        ("syscall-split report missing.json", 125, "missing.json"),
        ("truncate -s 2G big; syscall-split report big", 125, "over the limit"),
        ("syscall-split stat -p 1", 2, "-d"),
        ("syscall-split -i 1 -o a.html -- true", 2, "html"),
        ("syscall-split doctor --format svg", 2, "svg"),
    ],
)
def test_bad_input_gets_one_line(host: Machine, script: str, status: int, cause: str) -> None:
    outcome = host.run(script)
    [line] = outcome.stderr.splitlines()
    assert outcome.status == status
    assert cause in line


def test_stat_runs_a_command_twice_for_each_repeat_and_says_so(tracing_host: Machine) -> None:
    command = f"sh -c 'echo ran >>runs; {DD} bs=1; exit 3'"
    outcome = tracing_host.run(
        f"syscall-split stat -r 2 -o s.json -- {command}; echo $? $(wc -l <runs); cat s.json"
    )
    first, _, saved = outcome.stdout.partition("\n")
    assert first == "3 4"
    assert outcome.stderr.startswith("The command will run 4 times")
    data = json.loads(saved)
    rows = {row["figure"]: row for row in data["rows"]}
    for figure in ("task_clock", "system"):
        assert rows[figure]["perf"]["mean"] > 0
        assert rows[figure]["split"]["mean"] > 0
        assert rows[figure]["perf"]["deviation"] is not None
    assert rows["cycles"]["perf"]["mean"] != 0
    calls_ns, system_ns = rows["syscalls"]["split"]["mean"], rows["system"]["perf"]["mean"]
    assert data["accounted"] == pytest.approx(calls_ns / system_ns, abs=0.001)
    clock = rows["task_clock"]
    share = clock["split"]["mean"] / clock["perf"]["mean"]
    assert data["task_clock_accounted"] == pytest.approx(share, abs=0.001)


def test_stat_does_not_compare_a_split_that_rests_on_few_ticks(tracing_host: Machine) -> None:
    text = " ".join(tracing_host.run("syscall-split stat -o - -- true").stdout.split())
    assert "of perf's task clock" in text
    assert "User and system cannot be compared" in text


def test_stat_gives_the_rates_of_a_process_and_its_children(tracing_host: Machine) -> None:
    outcome = tracing_host.run(
        "sh -c 'for i in 1 2 3 4 5 6; do sleep 100 & done\n"
        "(: >up; exec dd if=/dev/zero of=/dev/null bs=1M); true' &\n"
        "until [ -e up ]; do sleep 0.02; done\n"
        "syscall-split stat --format json -d 0.5 -p $!"
    )
    data = json.loads(outcome.stdout)
    rows = {row["figure"]: row for row in data["rows"]}
    assert data["per"] == "second"
    assert rows["elapsed"]["perf"]["mean"] == rows["elapsed"]["split"]["mean"] == 1e9
    assert rows["system"]["perf"]["mean"] > rows["user"]["perf"]["mean"]
    assert rows["op"]["split"]["mean"] > rows["entry"]["split"]["mean"]
    # Threads that sleep must not thin the rates out.
    assert rows["task_clock"]["perf"]["mean"] > 0.4 * rows["system"]["perf"]["mean"]


def test_stat_without_perf_names_the_package(tracing_host: Machine) -> None:
    outcome = tracing_host.run("tool=$(command -v syscall-split); PATH=. $tool stat -- /bin/true")
    assert outcome.status == 125
    assert outcome.stderr.splitlines()[-1].endswith("install linux-perf")
