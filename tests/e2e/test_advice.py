"""Advice for servers. Savings are judged in an exact guest, and on this machine only counts."""

import pytest

from harness.guests import Guests
from harness.result import Result
from harness.tracer import SAVE_JSON, Tracer, succeeded
from rig.machine import Config

HABITS = {"reopen", "sendfile", "log", "keep-alive", "empty-reads", "search-path", "remap"}

# The jobs of one trace make different calls, and a result holds three findings. Closed files are
# freed later, in interrupts that count towards the calls they hit, so cheap calls go first.
TRACES = (
    {"log": "log 20000", "reopen": "reopen 8000", "remap": "remap 1200"},
    {"empty-reads": "drain 20000", "sendfile": "download 1500", "search-path": "search 40000"},
    {"seccomp": "seccomp 30000", "keep-alive": "connect 1000"},
)

# These savings rest on a few hundred samples, so chance alone can move them by a fifth.
SAMPLED = {"sendfile", "remap", "seccomp"}


def kinds(result: Result) -> set[str]:
    return {one["kind"] for one in result.data["advice"]}


def fitting(result: Result, pattern: str) -> float:
    patterns = [row["patterns"] or {} for row in result.data["rows"]]
    return float(sum(one[pattern]["calls"] for one in patterns if pattern in one))


def trace(tracer: Tracer, script: str, options: str = "") -> Result:
    return succeeded(tracer.run(f"{SAVE_JSON} {options} -- sh -ec '{script}'")).result


@pytest.mark.guest
@pytest.mark.parametrize("jobs", TRACES, ids="+".join)
def test_a_fix_saves_what_was_promised(guests: Guests, jobs: dict[str, str]) -> None:
    """Where copies are cheap, `sendfile` promises too much: see tools/benchmarks/README.md."""
    guest = guests.get(
        Config("6.12", icount=True, append="norandmaps", module=False, byte_copies=True)
    )
    tracer = Tracer(guest, engine="sample", copies_symbols=True)
    untraced = [
        f"habits {job} {how} 2>out/{kind}.{how}"
        for kind, job in jobs.items()
        for how in ("bad", "good")
    ]
    script = "; ".join(f"habits {job} bad" for job in jobs.values())
    run = succeeded(tracer.run(f"{SAVE_JSON} -- sh -ec '{script}'", before="\n".join(untraced)))
    promised = {one["kind"]: one["saves_ns"] for one in run.result.data["advice"]}
    for kind in jobs:
        saved_ns = int(run.files[f"{kind}.bad"]) - int(run.files[f"{kind}.good"])
        margin = 0.5 if kind in SAMPLED else 0.3
        assert promised.get(kind) == pytest.approx(saved_ns, rel=margin), (kind, promised)


@pytest.mark.engine("sample")
def test_each_kernel_shows_the_patterns(tracer: Tracer) -> None:
    """With under 256 calls of a kind, every one is timed."""
    jobs = ("reopen 50", "remap 40", "log 30", "journal 20", "download 10")
    script = "; ".join(f"habits {job} bad" for job in jobs)
    result = trace(tracer, script, "--by process")
    # A file or an address counts from its third time on. serve_page() opens once more.
    assert fitting(result, "reopened") == 49
    assert fitting(result, "remapped") == 38
    assert (fitting(result, "logged"), fitting(result, "synced")) == (30 + 1, 20 - 1)
    assert fitting(result, "bulk_read") == fitting(result, "received") == 10
    assert fitting(result, "forwarded") == 10


@pytest.mark.parametrize("job", [job for jobs in TRACES for job in jobs.values()])
def test_a_fixed_program_gets_no_such_advice(host_tracer: Tracer, job: str) -> None:
    assert not kinds(trace(host_tracer, f"habits {job} good")) & {*HABITS, "seccomp"}


@pytest.mark.parametrize(
    ("script", "absent"),
    [
        ("habits each-once 3000 bad", "reopened"),
        ("mkdir d; seq 3000 | split -l 1 -a 3 - d/; grep -r 7 d >/dev/null", "reopened"),
        ("habits small-download 3000 bad", "bulk_read"),
        ("habits encode 3000 bad", "forwarded"),
        ("habits relay 3000 bad", "forwarded"),
    ],
)
def test_a_look_alike_gets_no_such_advice(host_tracer: Tracer, script: str, absent: str) -> None:
    result = trace(host_tracer, script)
    assert fitting(result, absent) == 0
    assert not kinds(result) & HABITS


def test_a_journal_is_no_log_even_with_its_syncs_hidden(host_tracer: Tracer) -> None:
    script = 'cd "$(mktemp -d /dev/shm/journal.XXXXXX)"; habits journal 5000 bad; rmdir "$PWD"'
    assert not kinds(trace(host_tracer, script, "-e write")) & {"log", "small-io", "batching"}


@pytest.mark.parametrize("options", ["--by file", "--by kind", "--by thread", "-r 2"])
def test_reopening_is_seen_however_rows_are_made(host_tracer: Tracer, options: str) -> None:
    assert "reopen" in kinds(trace(host_tracer, "habits reopen 100000 bad", options))
