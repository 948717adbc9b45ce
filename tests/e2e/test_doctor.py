"""doctor: what it finds must be what a trace then does."""

import json
import re

import pytest

from harness.machine import Machine
from harness.result import Json
from harness.tracer import Tracer
from harness.users import as_nobody

CHECKS = [
    *("btf", "privileges", "tracepoints", "symbols", "samples", "fentry", "kprobe"),
    *("counters", "module", "clock", "mitigations"),
]


def doctor(machine: Machine, before: str = "", options: str = "") -> str:
    outcome = machine.run(f"set -e\n{before}\nsyscall-split doctor {options}")
    assert (outcome.status, outcome.stderr) == (0, "")
    return outcome.stdout


def findings(machine: Machine, before: str = "") -> tuple[Json, dict[str, Json]]:
    """The whole object, and its rows by check."""
    data = json.loads(doctor(machine, before, "--format json"))
    assert (data["schema"], data["kind"]) == (1, "doctor")
    assert [row["check"] for row in data["rows"]] == CHECKS
    for row in data["rows"]:
        assert row["status"] in ("ok", "missing", "unknown"), row
        assert row["detail"], row
        assert (row["cure"] is None) == (row["status"] == "ok"), row
    return data, {row["check"]: row for row in data["rows"]}


def test_it_names_the_engine_that_auto_picks(host_tracer: Tracer) -> None:
    data, rows = findings(host_tracer.machine)
    traced = host_tracer.launch("worker").data
    for key in ("engine", "probe_type", "machine"):
        assert data[key] == traced[key]
    assert {rows[check]["status"] for check in ("btf", "privileges", "tracepoints")} == {"ok"}


def test_without_privileges_it_does_not_guess(tracing_host: Machine) -> None:
    data, rows = findings(tracing_host, as_nobody())
    assert (data["engine"], data["probe_type"]) == (None, None)
    assert (rows["btf"]["status"], rows["privileges"]["status"]) == ("ok", "missing")
    assert (rows["tracepoints"]["status"], rows["fentry"]["status"]) == ("unknown", "unknown")
    assert "CAP_BPF" in rows["privileges"]["detail"]


@pytest.mark.parametrize("user", ["", as_nobody()], ids=["root", "nobody"])
def test_the_table_gives_a_cure_for_all_that_is_not_ok(tracing_host: Machine, user: str) -> None:
    table = doctor(tracing_host, user)
    statuses = dict(re.findall(r"^(\w+) +(ok|missing|unknown) ", table, re.MULTILINE))
    assert list(statuses) == CHECKS
    cured = re.findall(r"^For (\w+): ", table, re.MULTILINE)
    assert cured == [check for check in CHECKS if statuses[check] != "ok"]
    assert "auto would" in " ".join(table.split())
    assert [line for line in table.splitlines() if len(line) > 80] == []


@pytest.mark.parametrize("guest", ["6.1"], indirect=True)
def test_it_picks_fentry_where_that_works(guest: Machine) -> None:
    data, rows = findings(guest)
    assert (data["engine"], data["probe_type"]) == ("probe", "fentry")
    assert {rows[check]["status"] for check in ("samples", "fentry", "kprobe")} == {"ok"}
