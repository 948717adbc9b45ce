"""-r, and diff over several runs. Nothing here depends on how long a call takes."""

import json
import re
from typing import Any

import pytest

from harness.machine import Machine
from harness.tracer import SAVE_JSON, Tracer, succeeded
from harness.users import as_nobody

DD = "dd if=/dev/zero of=/dev/null status=none bs=1 count=1000"


def test_runs_are_listed_and_rows_hold_their_sums(host_tracer: Tracer) -> None:
    after = """for f in txt html; do syscall-split report out/result.json -o out/r.$f; done
        syscall-split diff out/result.json out/result.json -o out/diff.json"""
    run = succeeded(host_tracer.run(f"{SAVE_JSON} -r 3 -e write -- {DD}", after=after))
    data = run.result.data
    assert "3 runs" in run.tracing_line
    assert [one["calls"] for one in data["runs"]] == [1000] * 3
    assert sum(one["duration_ns"] for one in data["runs"]) == data["duration_ns"]
    sums = run.result.row("write")["sum_ns"]
    cpu_ns = sum(one["cpu_ns"] for one in data["runs"])
    assert cpu_ns == pytest.approx(sums["total"] - sums["wait"], abs=5)
    assert (run.result.calls("write"), data["ran_to_end"]) == (3000, True)
    assert "Sums of 3 runs" in run.files["r.txt"]
    assert "Sums of 3 runs" in run.files["r.html"]
    diff = json.loads(run.files["diff.json"])
    assert (diff["runs"], diff["unit_needed"]) == ({"old": 3, "new": 3}, False)
    assert diff["rows"][0]["old"] == 1000


def test_a_run_that_fails_is_the_last(host_tracer: Tracer) -> None:
    run = host_tracer.run(f"{SAVE_JSON} -r 5 -- sh -c '[ ! -e ran ] || exit 3; : >ran'")
    assert (run.status, len(run.result.data["runs"])) == (3, 2)
    assert any(note.startswith("Run 2 of 5 failed") for note in run.result.data["notes"])


def test_a_command_that_vanishes_leaves_the_earlier_runs(host_tracer: Tracer) -> None:
    run = host_tracer.run(f"{SAVE_JSON} -r 3 -- ./once once", before="cp /bin/rm once")
    assert (run.status, len(run.result.data["runs"])) == (127, 1)
    assert "The repeats were stopped after run 1 of 3." in run.result.data["notes"]


def test_a_signal_ends_the_repeats_even_if_the_command_succeeds(host_tracer: Tracer) -> None:
    command = "sh -c 'trap \"exit 0\" TERM; : >up; while :; do sleep 0.05; done'"
    run = host_tracer.run(f"{SAVE_JSON} -r 3 -- {command}", meanwhile="await test -e up; stop TERM")
    assert len(succeeded(run).result.data["runs"]) == 1


def test_a_duration_limits_each_run(host_tracer: Tracer) -> None:
    data = succeeded(host_tracer.run(f"{SAVE_JSON} -r 2 -d 0.1 -- sleep 100")).result.data
    assert (len(data["runs"]), data["ran_to_end"]) == (2, False)


@pytest.mark.parametrize("by_file", [False, True], ids=["ambient", "setcap"])
def test_every_run_starts_alike_and_without_capabilities(
    host_tracer: Tracer, by_file: bool
) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} -r 3 -- grep -E '^(Sig(Blk|Ign)|Cap(Inh|Prm|Eff|Amb))' /proc/self/status",
        before=as_nobody("bpf", "perfmon", by_file=by_file),
    )
    lines = succeeded(run).stdout.splitlines()
    assert lines == lines[:6] * 3
    assert len(re.findall(r"Cap\w+:\s+0+\n", run.stdout)) == 12


def test_flame_adds_its_runs_up(tracing_host: Machine) -> None:
    data = json.loads(
        tracing_host.run(f"syscall-split flame -r 2 --format json -o - -- {DD}").stdout
    )
    assert len(data["runs"]) == 2
    assert "stacks" in data


def server(name: str, requests: int) -> str:
    """A line of script that saves a saturated second, in which this many requests were served."""
    row = {"syscall": "accept4", "calls": requests, "mean_ns": {}, "ci95_ns": {}}
    result = {
        "schema": 1,
        "kind": "trace",
        "duration_ns": 10**9,
        "cpu_ns": {"user": 2e8, "syscalls": 8e8},
        "rows": [row | {"sum_ns": {"total": 8e8}}],
    }
    return f"echo '{json.dumps(result)}' >{name}\n"


SERVERS = server("a", 990) + server("b", 1010) + server("c", 495) + server("d", 505)


def gate(host: Machine, unit: str) -> tuple[int, str, dict[str, Any]]:
    outcome = host.run(
        f"{SERVERS}syscall-split diff a b --vs c d --fail-above 10 --format json {unit}"
    )
    return outcome.status, outcome.stderr, json.loads(outcome.stdout)


@pytest.mark.parametrize(
    "unit", ["--per call:accept4", "--units 2000,1000", "--units 990,1010,495,505"]
)
def test_a_unit_shows_what_a_saturated_server_hides(host: Machine, unit: str) -> None:
    status, stderr, diff = gate(host, unit)
    assert (status, stderr, diff["change_percent"], diff["unit_needed"]) == (1, "", 100, False)


def test_a_saturated_server_does_not_pass_in_silence(host: Machine) -> None:
    status, stderr, diff = gate(host, "")
    assert (status, diff["gate"], diff["unit_needed"]) == (0, "passed", True)
    assert "needs a unit of work" in stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("-r 2 -p 1", 2, "-r repeats a command"),
        ("-r 2 -i 1 -- true", 2, "leave -i out"),
        ("-r 0 -- true", 2, "above 0"),
        ("-r 5000 -- true", 2, "at most 4096"),
        ("diff a b c", 2, "--vs"),
        ("diff --vs a b", 2, "--vs goes once"),
        ("diff a --vs b --vs c", 2, "--vs goes once"),
        ("diff a b --vs", 2, "after --vs"),
        ("diff a b --per request", 2, "call:NAME"),
        ("diff a b --per call:acept", 2, "'acept'"),
        ("diff a b --per call:read", 125, "a has no calls of read"),
        ("diff a b --units 5", 2, "has 1"),
        ("diff a b --units 5,0", 2, "'0'"),
        ("diff a b --units 5,1e9", 2, "'1e9'"),
        ("diff a b --units 5,5 --per second", 2, "only one"),
    ],
)
def test_bad_input_gets_one_line(host: Machine, arguments: str, status: int, cause: str) -> None:
    outcome = host.run(f"{SERVERS}syscall-split {arguments}")
    [line] = outcome.stderr.splitlines()
    assert outcome.status == status
    assert cause in line
