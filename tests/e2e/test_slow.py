"""--slowest, --slower-than and the timeline."""

import json
import time

import pytest

from harness import viewers
from harness.machine import Machine
from harness.result import MS, Json, Result
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

pytestmark = pytest.mark.any_engine

FAST_READS = 4_000_000
SLOW_BYTES = 80 << 20
HELD_NS, IDLE_NS = 300 * MS, 400 * MS
PIPED_TO_FIFO = "hold open-fifo 'a <b>'; release; await grep -q '^257 ' /proc/$target/syscall"


def only(result: Result, **keys: object) -> Json:
    calls = [one for one in result.data["slowest"] if keys.items() <= one.items()]
    assert len(calls) == 1, result.data["slowest"]
    return dict(calls[0])


def sampler(machine: Machine) -> Tracer:
    return Tracer(machine, engine="sample", copies_symbols=machine.emulated)


@pytest.fixture(scope="module")
def needles(tracer: Tracer) -> Result:
    reads = tracer.scaled(tracer.scaled(FAST_READS))
    return tracer.launch(f"needles {reads} {tracer.scaled(SLOW_BYTES)}", "--slowest 50")


@pytest.mark.exact
def test_a_call_that_burned_cpu_is_found(tracer: Tracer, needles: Result) -> None:
    call = only(needles, syscall="read", path="/dev/urandom")
    assert (call["result"], call["comm"]) == (tracer.scaled(SLOW_BYTES), "scenario")
    assert call["frames"].index("main") < call["frames"].index("burn_in_read")
    if tracer.machine.emulated:
        assert call["total_ns"] == pytest.approx(needles.row("read")["latency_ns"]["max"], rel=0.1)


@pytest.mark.exact
def test_a_call_that_stalled_has_its_reason_and_waker(tracer: Tracer, needles: Result) -> None:
    call = only(needles, syscall="flock", reason="lock")
    assert call["path"].endswith("/lock")
    assert "wait_for_lock" in call["frames"]
    assert call["stall_ns"] == call["wait_ns"] >= HELD_NS
    assert (call["waker"]["syscall"], call["waker"]["in_target"]) == ("flock", True)
    assert call["waker"]["tid"] not in (None, call["tid"])
    if tracer.machine.emulated:
        assert call["total_ns"] == pytest.approx(HELD_NS, rel=0.05)


@pytest.mark.exact
def test_an_idle_call_is_not_among_the_slowest(needles: Result) -> None:
    assert len(needles.data["slowest"]) == 50
    assert not [
        one
        for one in needles.data["slowest"]
        if one["reason"] in ("poll", "child")
        and one["wait_ns"] > one["total_ns"] / 2 + one["stall_ns"]
    ]


@pytest.fixture(scope="module")
def every_long_call(host_tracer: Tracer) -> Run:
    return host_tracer.run(
        f"{SAVE_JSON} --slower-than 50us -- scenario needles 1000 {SLOW_BYTES} + given-names",
        after="""
            for format in timeline table html json; do
                syscall-split report out/result.json --format $format -o out/$format
            done
        """,
    )


def test_slower_than_lists_events_too(every_long_call: Run) -> None:
    result = succeeded(every_long_call).result
    idle = max(
        (one for one in result.data["slowest"] if one["syscall"] == "poll"),
        key=lambda one: int(one["start_ns"]),
    )
    assert idle["total_ns"] >= IDLE_NS
    assert (idle["reason"], idle["waker"]["by"]) == ("poll", "timer")
    assert only(result, syscall="execve")["path"].endswith("/scenario")
    assert only(result, syscall="exit_group", pid=idle["pid"])["state"] != "returned"
    assert result.data["slowest_left_out"] == 0
    assert result.data["started_unix_ns"] / 1e9 == pytest.approx(time.time(), abs=600)


def test_the_calls_are_in_the_table_the_page_and_a_saved_copy(every_long_call: Run) -> None:
    files = every_long_call.files
    assert json.loads(files["json"]) == every_long_call.result.data
    for text in (" ".join(files["table"].split()), files["html"]):
        assert "(lock, ended by scenario in flock)" in text
        assert "wait_for_lock" in text


@pytest.mark.viewer
def test_perfetto_shows_each_call_its_wait_and_its_waker(every_long_call: Run) -> None:
    result = every_long_call.result
    lock = only(result, syscall="flock", reason="lock")
    calls, waits, arrows, errors = viewers.perfetto(
        every_long_call.files["timeline"],
        "include perfetto module slices.with_context;"
        " select tid, dur from thread_slice where category = 'call' and depth = 0",
        "select p.name, s.dur from slice s join slice p on s.parent_id = p.id"
        " where s.name = 'wait: lock'",
        "select a.tid as source, b.tid as sink, a.name from flow"
        " join thread_slice a on slice_out = a.id join thread_slice b on slice_in = b.id",
        "select name from stats where severity != 'info' and value > 0",
    )
    assert sorted(calls) == sorted([one["tid"], one["total_ns"]] for one in result.data["slowest"])
    assert [f"flock {lock['path']}", pytest.approx(lock["wait_ns"], rel=0.1)] in waits
    assert [lock["waker"]["tid"], lock["tid"], "flock wakes scenario"] in arrows
    assert errors == []


def test_past_the_limit_the_slowest_are_kept_and_the_rest_counted(host_tracer: Tracer) -> None:
    result = host_tracer.launch("many-naps 1200", "--slower-than 1ms -e poll,clock_nanosleep")
    kept = result.data["slowest"]
    assert (len(kept), result.data["slowest_left_out"]) == (1000, 203)
    assert len([one for one in kept if one["syscall"] == "clock_nanosleep"]) == 3


def test_a_flood_of_calls_is_counted_exactly(host_tracer: Tracer) -> None:
    options = "--slower-than 1ns --slowest 20 -e read"
    result = host_tracer.launch(f"needles 1000000 {SLOW_BYTES}", options)
    assert result.data["slowest_left_out"] + 20 == result.calls("read")
    assert only(result, path="/dev/urandom")


@pytest.mark.any_kernel("6.1")
def test_a_call_in_progress_is_listed_as_such(machine: Machine) -> None:
    run = sampler(machine).run(
        f"{SAVE_JSON} --slower-than 100ms -d 0.3 -p $target", before=PIPED_TO_FIFO
    )
    result = succeeded(run).result
    call = only(result, syscall="openat", state="in_progress", start_unseen=True)
    assert (call["path"], call["reason"], call["waker"]) == ("a <b>", "input", None)
    assert "open_fifo" in call["frames"]
    assert call["total_ns"] == pytest.approx(result.data["duration_ns"], rel=0.2)


def test_a_call_that_is_still_running_is_listed(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --slowest 1 -d 0.2 -p $target",
        before=f"hold needles 0 {1 << 30}",
        meanwhile="release",
    )
    assert only(succeeded(run).result, state="in_progress")["path"] == "/dev/urandom"


def test_a_call_across_intervals_is_one_in_their_sum(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        "-o out/lines.json -i 0.1 --slower-than 50ms -p $target",
        before=PIPED_TO_FIFO,
        meanwhile="await sh -c '[ $(wc -l <out/lines.json) -ge 3 ]'; : >'a <b>'",
        after="syscall-split report out/lines.json -o out/result.json",
    )
    lines = Result.parse_intervals(succeeded(run).files["lines.json"])
    assert only(lines[2], syscall="openat", state="in_progress")["start_ns"] < 0
    call = only(run.result, syscall="openat", path="a <b>")
    assert call["state"] == "returned"
    assert call["total_ns"] > 200 * MS
