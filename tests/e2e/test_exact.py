"""What `auto` costs a busy machine, and whether intervals hold, where the truth is exact."""

import json
from dataclasses import dataclass
from statistics import mean

import pytest

from harness.guests import GuestMachine
from harness.result import MS, Json, Result, cpu_time
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

pytestmark = pytest.mark.any_kernel("6.1")

LAYERS = ("entry", "dispatch", "vfs", "op")

# Each run has its own calibration, and each of its reports under -i is one trial of the intervals.
RUNS = 8
TRIALS_A_RUN = 30
TRIAL_S = 0.02
READS_A_RUN = 620_000  # enough for those reports and two more

# With true 95% intervals, one of the five figures falls short of this in 1 test of 1,000:
# five times the binomial chance of 214 or fewer in 240.
MUST_HOLD = 215

# The kernel's wait before the last hot probe can go is 0.3 s as a rule, but on 6.12 has been over
# 1 s. A hot loop runs long enough to outlast that; how soon the tool itself acts is judged apart.
HOT_ROUNDS = 60


@dataclass(frozen=True)
class Round:
    """What one read cost in a round of `scenario timed-reads`."""

    wall_ns: float
    cpu_ns: float


def rounds(text: str) -> list[Round]:
    return [Round(*map(float, line.split())) for line in text.splitlines()]


def notes(run: Run) -> str:
    return " ".join(run.result.data["notes"])


@pytest.fixture(scope="module")
def truth(exact_guest: GuestMachine) -> Json:
    """The module's columns for a read of one byte of /dev/zero."""
    outcome = exact_guest.run(
        "insmod /lib/modules/syscall_split.ko && "
        "syscall-split verify --format json --engine sample --kind zero --calls 1 --uncorrected"
    )
    report = json.loads(outcome.stdout)
    assert report["reference"] == "module"
    return {row["column"]: row["reference"]["ns"] for row in report["rows"] if row["size"] == 1}


@pytest.fixture(scope="module")
def sampled(exact_guest: GuestMachine) -> Run:
    """A run of `sample`, in which a bystander reads, and then the target, past the fast start."""
    bystander = "scenario timed-reads 1 2000 >out/bystander"
    script = f"sleep 0.3; {bystander}; exec scenario timed-reads 1 200000"
    tracer = Tracer(exact_guest, "--no-children", engine="sample", copies_symbols=True)
    return succeeded(tracer.run(f"{SAVE_JSON} -- sh -c '{script}'"))


@pytest.fixture(scope="module")
def hot_target(exact_guest: GuestMachine) -> Run:
    return Tracer(exact_guest).launched(f"timed-reads {HOT_ROUNDS} 50000")


def trials(guest: GuestMachine) -> list[Json]:
    """The rows of `read` in the reports of one run, but for the first, which has the start-up."""
    tracer = Tracer(guest, f"-i {TRIAL_S}", engine="sample", copies_symbols=True)
    run = tracer.launched(f"timed-reads 1 {READS_A_RUN}")
    reports = run.files["result.json"].splitlines()[1:-1]
    assert len(reports) >= TRIALS_A_RUN
    return [Result.parse(report).row("read") for report in reports[:TRIALS_A_RUN]]


def holds(row: Json, column: str, truth: Json) -> bool:
    """The module's `total` has no `wait`."""
    ns = cpu_time(row["mean_ns"]) if column == "total" else row["mean_ns"][column]
    return ns is not None and bool(abs(ns - truth[column]) <= row["ci95_ns"][column])


# It takes a minute to emulate, and the arithmetic does not depend on the kernel.
@pytest.mark.parametrize("exact_guest", ["6.1"], indirect=True)
def test_intervals_hold_the_truth_19_times_in_20(exact_guest: GuestMachine, truth: Json) -> None:
    rows = [row for _ in range(RUNS) for row in trials(exact_guest)]
    held = {column: sum(holds(row, column, truth) for row in rows) for column in truth}
    assert min(held.values()) >= MUST_HOLD, held


def test_the_interval_of_total_is_narrow(sampled: Run, truth: Json) -> None:
    read = sampled.result.row("read")
    assert read["ci95_ns"]["total"] <= 0.1 * min(cpu_time(read["mean_ns"]), truth["total"])


@pytest.mark.parametrize(("probe_type", "floor_ns"), [("fentry", 20), ("kprobe", 30)])
def test_the_means_under_probes_agree_with_the_module(
    exact_guest: GuestMachine, truth: Json, probe_type: str, floor_ns: int
) -> None:
    """`verify` takes medians, which leave out the few timed calls that an interrupt has hit.

    With this many calls, each of those adds about 2 ns to a mean.
    """
    tracer = Tracer(exact_guest, engine="probe", probe_type=probe_type, copies_symbols=True)
    means = tracer.launch("timed-reads 1 600000").row("read")["mean_ns"]
    for layer in LAYERS:
        assert means[layer] == pytest.approx(truth[layer], abs=floor_ns), layer


def test_the_means_of_samples_agree_with_the_module(exact_guest: GuestMachine, truth: Json) -> None:
    """With this many calls, a tenth of the shortest columns is four standard errors."""
    tracer = Tracer(exact_guest, engine="sample", copies_symbols=True)
    means = tracer.launch("timed-reads 1 4000000").row("read")["mean_ns"]
    for layer in LAYERS:
        assert means[layer] == pytest.approx(truth[layer], rel=0.1, abs=10), layer


def test_a_hot_target_costs_as_under_sample(hot_target: Run, sampled: Run) -> None:
    assert "probe engine" in hot_target.tracing_line
    assert hot_target.result.data["engine"] == "mixed"
    assert "probes were taken off" in notes(hot_target)

    (reference,) = rounds(sampled.stdout)
    loop = rounds(hot_target.stdout)
    assert mean(one.cpu_ns for one in loop) <= 1.1 * reference.cpu_ns
    # With all four probes on, a read costs 1.9 times as much.
    assert loop[2].cpu_ns <= 1.5 * reference.cpu_ns
    # With one CPU, the wall clock also shows the work of taking the idle probes off.
    later = loop[len(loop) // 2 :]
    assert mean(one.wall_ns for one in later) <= 1.1 * reference.wall_ns


@pytest.mark.parametrize("exact_guest", ["6.1"], indirect=True)
def test_probes_begin_to_leave_as_soon_as_a_loop_is_hot(hot_target: Run, sampled: Run) -> None:
    """The first round is 50 ms of work. Waiting for the next tick would make it 1.7 times that."""
    (reference,) = rounds(sampled.stdout)
    loop = rounds(hot_target.stdout)
    assert loop[0].cpu_ns <= 1.6 * reference.cpu_ns
    assert mean(one.cpu_ns for one in loop) <= 1.05 * reference.cpu_ns


def test_a_hot_targets_columns_agree_with_the_module(hot_target: Run, truth: Json) -> None:
    read = hot_target.result.row("read")
    assert read["calls"] == HOT_ROUNDS * 50_000
    for layer in LAYERS:
        assert read["mean_ns"][layer] == pytest.approx(truth[layer], rel=0.1, abs=30), layer
    assert cpu_time(read["mean_ns"]) == pytest.approx(truth["total"], rel=0.05)


def test_a_bystander_that_turns_hot_is_relieved(exact_guest: GuestMachine, sampled: Run) -> None:
    command = f"sh -c 'scenario timed-reads {HOT_ROUNDS // 2} 50000; true'"
    run = succeeded(Tracer(exact_guest).run(f"{SAVE_JSON} --no-children -- {command}"))
    assert run.result.calls("read") < 10
    assert run.result.data["engine"] == "mixed"
    first, *_, last = rounds(run.stdout)
    (reference,) = rounds(sampled.files["bystander"])
    assert last.cpu_ns <= 1.05 * reference.cpu_ns < first.cpu_ns


@pytest.mark.parametrize("exact_guest", ["6.12"], indirect=True)
def test_a_machine_that_is_hot_already_gets_no_probes(exact_guest: GuestMachine) -> None:
    bystander = "scenario timed-reads 1000 1000000 >/dev/null &"
    run = succeeded(Tracer(exact_guest).run(f"{SAVE_JSON} -- true", before=bystander))
    assert "sample engine" in run.tracing_line
    assert "busy machine" in notes(run)


REQUESTS = 60_000


@pytest.mark.any_kernel("6.12")
def test_each_call_of_a_request_loop_costs_what_it_does_untraced(exact_guest: GuestMachine) -> None:
    tracer = Tracer(exact_guest, engine="sample", copies_symbols=True)
    run = tracer.run(
        f"{SAVE_JSON} -- requests <count",
        before=f"echo {REQUESTS} >count; printf '200\\n2000\\n' | requests >out/untraced",
    )
    truth = json.loads(run.files["untraced"].splitlines()[-1])["mean_ns"]
    found = {call: cpu_time(succeeded(run).result.row(call)["mean_ns"]) for call in truth}
    if run.result.data["machine"]["kernel"].startswith("6.1."):
        # This kernel releases a file after sys_exit, so a few samples measure most of close.
        interval_ns = run.result.row("close")["ci95_ns"]["total"]
        assert interval_ns < 0.25 * truth["close"]
        assert found.pop("close") == pytest.approx(truth.pop("close"), abs=2 * interval_ns)
    assert found == pytest.approx(truth, rel=0.05)


def test_a_fast_start_does_not_overweigh_the_start(exact_guest: GuestMachine) -> None:
    """The scenario's 100 ms include what its samples cost."""
    tracer = Tracer(exact_guest, engine="sample", copies_symbols=True)
    cpu_ns = tracer.launch("compute 100 + hot-read /dev/zero 4096 400").data["cpu_ns"]
    assert 80 * MS < cpu_ns["user"] < 120 * MS


def test_switches_cost_what_they_do_untraced(exact_guest: GuestMachine) -> None:
    tracer = Tracer(exact_guest, engine="sample", copies_symbols=True)
    run = tracer.run(
        f"{SAVE_JSON} -- scenario steady 1500 ping-pong",
        # For a while after an earlier trace, the kernel is still 2% slower.
        before="sleep 3; scenario steady 100 ping-pong >out/untraced",
    )
    traced, untraced = (int(text.split()[1]) for text in (run.stdout, run.files["untraced"]))
    own_ns = sum(ns for part, ns in run.result.data["cpu_ns"].items() if part != "tracer")
    assert own_ns / traced == pytest.approx(100 * MS / untraced, rel=0.05)


def test_a_long_trace_weighs_its_end_as_its_start(exact_guest: GuestMachine) -> None:
    """The rate is halved during the computing, so the reads get half as many samples."""
    tracer = Tracer(exact_guest, engine="sample", copies_symbols=True)
    reads = "hot-read /dev/zero 4096 300"
    early, late = (tracer.launch(script) for script in (reads, f"compute 5000 + {reads}"))
    assert late.data["cpu_ns"]["user"] == pytest.approx(5000 * MS, rel=0.02)
    assert late.row("read")["mean_ns"]["total"] == pytest.approx(
        early.row("read")["mean_ns"]["total"], rel=0.1
    )
    assert not late.data["notes"]


def test_leaving_idle_is_cpu_time_of_the_call_that_slept(exact_guest: GuestMachine) -> None:
    """The scheduler bills it so, and it is a quarter of this job's."""
    job = "habits nap 20000 bad"
    run = Tracer(exact_guest, engine="sample", copies_symbols=True).run(
        f"{SAVE_JSON} -- {job}", before=f"{job} 2>out/untraced"
    )
    cpu_ns = succeeded(run).result.data["cpu_ns"]
    own_ns = sum(ns or 0 for part, ns in cpu_ns.items() if part != "tracer")
    assert own_ns == pytest.approx(int(run.files["untraced"]), rel=0.12)
