"""A thread's whole time. harness/result.py checks of every result that its parts add up."""

import shlex

import pytest

from harness.machine import Machine
from harness.result import MS, Result
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded
from rig.host import TOP

either_mode = pytest.mark.parametrize("options", ["", "--light"])

ANSWER = "syscall-split report --brief out/result.json >out/table"


def outside_ns(result: Result, reason: str) -> float:
    return float(sum(w["sum_ns"] for w in result.data["outside_waits"] if w["reason"] == reason))


def waited_ns(result: Result, reason: str) -> float:
    """In calls and outside them."""
    waits = [one for row in result.data["rows"] for one in row["wait_parts"]]
    return outside_ns(result, reason) + float(
        sum(w["sum_ns"] for w in waits if w["reason"] == reason)
    )


def answer(run: Run) -> str:
    return " ".join(run.files["table"].partition("\n\n")[0].split())


def advice(result: Result) -> list[str]:
    return [one["kind"] for one in result.data["advice"]]


def sampling(guest: Machine) -> Tracer:
    return Tracer(guest, engine="sample", copies_symbols=True)


@either_mode
@pytest.mark.any_kernel("6.1")
def test_the_total_is_how_long_the_threads_lived(exact_guest: Machine, options: str) -> None:
    run = sampling(exact_guest).run(
        f"{SAVE_JSON} {options} -p $target",
        before="hold brief-threads 20 >out/printed",
        meanwhile="release",
    )
    lived_ns = succeeded(run).result.data["duration_ns"] + int(run.files["printed"])
    assert run.result.data["thread_ns"]["total"] == pytest.approx(lived_ns, rel=0.02)


@either_mode
def test_a_parallel_build_waits_behind_itself(host_tracer: Tracer, options: str) -> None:
    compiler = f"taskset 1 cc -D_GNU_SOURCE -I{TOP} -I{TOP}/src -c"
    build = f"ls {TOP}/src/model/[a-p]*.c | xargs -n1 -P8 {compiler}"
    result = succeeded(host_tracer.run(f"{SAVE_JSON} {options} -- sh -c '{build}'")).result
    assert outside_ns(result, "cpu") > result.data["thread_ns"]["cpu"]
    assert "run-queue" in advice(result)
    own_ns = sum(one["sum_ns"] for one in result.data["rivals"] if one["in_target"])
    assert own_ns > outside_ns(result, "cpu") / 2


@either_mode
@pytest.mark.any_kernel("6.12")
def test_a_neighbour_is_named(exact_guest: Machine, options: str) -> None:
    run = sampling(exact_guest).run(
        f"{SAVE_JSON} {options} -p $target",
        before="hold computing 200 >out/printed; mkdir -p /sys/fs/cgroup/backup",
        meanwhile="""
            cp "$(command -v scenario)" backup; ./backup computing 400 >/dev/null &
            echo $! | tee /sys/fs/cgroup/backup/cgroup.procs >out/pid; release; wait
        """,
        after=f"{ANSWER}; rmdir /sys/fs/cgroup/backup",
    )
    result = succeeded(run).result
    assert waited_ns(result, "cpu") == pytest.approx(int(run.files["printed"]), rel=0.1)
    rival = result.data["rivals"][0]
    assert rival | {"sum_ns": 0} == {
        "comm": "backup",
        "pid": int(run.files["pid"]),
        "cgroup": "/backup",
        "unit": None,
        "container": None,
        "namespace": None,
        "pod": None,
        "in_target": False,
        "sum_ns": 0,
    }
    assert rival["sum_ns"] == pytest.approx(int(run.files["printed"]), rel=0.15)
    assert "syscall-split" not in [one["comm"] for one in result.data["rivals"]]
    assert "waiting for a CPU, most in its own code, behind backup." in answer(run)
    assert advice(result) == ["neighbour"]


@either_mode
@pytest.mark.parametrize("exact_guest", ["6.1", "newest"], indirect=True)
def test_a_quota_is_found_in_its_own_code(exact_guest: Machine, options: str) -> None:
    run = sampling(exact_guest).run(
        f"{SAVE_JSON} {options} -p $target",
        before="""
            hold computing 100 >out/printed
            cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir quota
            echo 10000 100000 >quota/cpu.max; echo $target >quota/cgroup.procs; cd "$OLDPWD"
        """,
        meanwhile="release",
        after=f"{ANSWER}; wait; rmdir /sys/fs/cgroup/quota",
    )
    result = succeeded(run).result
    assert outside_ns(result, "throttled") == pytest.approx(int(run.files["printed"]), rel=0.1)
    assert "on the CPU quota, most in its own code." in answer(run)
    assert advice(result) == ["quota"]


@either_mode
@pytest.mark.any_kernel("6.1")
def test_a_stopped_and_a_frozen_target_are_said_to_be(exact_guest: Machine, options: str) -> None:
    run = sampling(exact_guest).run(
        f"{SAVE_JSON} {options} -d 0.3 -p $stopped,$frozen",
        before="""
            mkdir /sys/fs/cgroup/ice
            scenario computing 9999 & stopped=$!; sleep 99 & frozen=$!; sleep 0.02
            kill -STOP $stopped; echo $frozen >/sys/fs/cgroup/ice/cgroup.procs
            echo 1 >/sys/fs/cgroup/ice/cgroup.freeze
        """,
        after=f"{ANSWER}; kill -9 $stopped $frozen; wait; rmdir /sys/fs/cgroup/ice",
    )
    result = succeeded(run).result
    assert waited_ns(result, "stopped") == pytest.approx(2 * result.data["duration_ns"], rel=0.02)
    assert "stopped or frozen" in answer(run)
    assert "Nothing held" not in answer(run)


@pytest.mark.any_kernel("6.12")
def test_a_grace_period_and_a_scanner_are_stalls(exact_guest: Machine) -> None:
    result = sampling(exact_guest).launch("scanned file 50 + growing-table")
    reasons = {name: result.row(name)["wait_parts"][0] for name in ("openat", "fcntl")}
    assert [one["reason"] for one in reasons.values()] == ["scanner", "kernel"]
    assert reasons["openat"]["sum_ns"] == pytest.approx(50 * MS, rel=0.1)
    assert waited_ns(result, "disk") == 0


def test_every_format_has_the_whole_time(host_tracer: Tracer) -> None:
    job = "scenario minor-faults file 20000 data & scenario computing 50; wait"
    kinds = ("txt", "csv", "html", "prom", "json")
    after = "\n".join(f"syscall-split report out/result.json -o out/r.{kind}" for kind in kinds)
    run = host_tracer.run(
        f"{SAVE_JSON} -- taskset 1 sh -c {shlex.quote(job)}",
        after=f"""{after}
            promtool check metrics <out/r.prom >&2
            syscall-split diff out/result.json out/r.json --format csv >out/diff
        """,
    )
    files = succeeded(run).files
    assert Result.parse(files["r.json"]) == run.result
    for name, words in {
        "r.txt": ("Threads lived", "rivals", "file/fault", "/data"),
        "r.csv": ("thread_total_ns", "outside_wait_cpu_ns", "rival_ns", "faults_file_cpu_ns"),
        "r.html": ("Its threads lived", "Who had the CPU", "file faults on /"),
        "r.prom": ("thread_seconds_total{", "rival_seconds_total{", "_faults_total{"),
        "diff": ("(threads)", "outside: cpu", "file/fault"),
    }.items():
        assert [word for word in words if word not in files[name]] == [], name
