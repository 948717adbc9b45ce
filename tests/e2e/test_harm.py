"""What the tool must not do to a machine, to its target, or to the target's secrets."""

import json
import re
from pathlib import Path

import pytest

from harness.guests import GuestMachine
from harness.machine import Machine
from harness.result import MS
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded
from harness.users import NOBODY, as_nobody

PROGRAMS = Path(__file__).with_name("programs")
READER = "$(cat /proc/$(cat tool.pid)/task/*/children)"
SLEEPER = "sh -c 'while :; do sleep 0.02; done' & target=$!"


def notes(run: Run) -> str:
    return " ".join(run.result.data["notes"])


# ---- The reader ----


def test_a_rule_for_unwinding_cannot_take_the_memory(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --slowest 20 --slower-than 1ms -d 2 -p $target",
        before=f"gcc -O1 {PROGRAMS}/bomb.c; chmod 755 . a.out; {NOBODY} ./a.out & target=$!",
        meanwhile=f"""sleep 1
            for pid in $(cat tool.pid) {READER}; do
                grep VmHWM /proc/$pid/status
            done >out/peaks""",
    )
    result = succeeded(run).result
    peaks_kib = [int(kib) for kib in re.findall(r"\d+", run.files["peaks"])]
    assert len(peaks_kib) == 2
    assert max(peaks_kib) < 150 * 1024
    assert result.data["duration_ns"] < 2500 * MS
    assert len(result.data["slowest"]) == 20
    assert all("nanosleep" in call["frames"][-1] for call in result.data["slowest"])


def test_the_reader_has_no_privileges_and_no_files(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --wait -p $target",
        before=SLEEPER,
        meanwhile=f"""reader=$(echo {READER})
            await grep -q '^Seccomp:.2' /proc/$reader/status
            cat /proc/$reader/status /proc/$reader/maps >out/status-of-reader
            stop""",
    )
    status = succeeded(run).files["status-of-reader"]
    assert re.search(r"^Uid:(\s+65534){4}$", status, re.MULTILINE)
    assert set(re.findall(r"^Cap(?:Inh|Prm|Eff|Amb):\s+(\w+)", status, re.MULTILINE)) == {"0" * 16}
    assert re.search(r"^NoNewPrivs:\s+1$", status, re.MULTILINE)
    assert "bpf-map" not in status


@pytest.mark.parametrize("option", ["--wait", "--slower-than 1ms"])
def test_a_reader_that_hangs_costs_only_names(host_tracer: Tracer, option: str) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} {option} -d 1 -p $target",
        before="hold sleeps",
        meanwhile=f"echo {READER} >reader; kill -STOP $(cat reader); release",
        after="has_exited $(cat reader)",
    )
    result = succeeded(run).result
    assert result.data["duration_ns"] < 1500 * MS
    assert result.calls("clock_nanosleep") > 0
    assert result.data.get("stacks") or result.data["slowest"]
    assert "could not be read in time" in notes(run)


def test_a_reader_that_dies_is_replaced(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --wait --unwind dwarf -p $target",
        before="hold sleeps",
        meanwhile=f"reader=$(echo {READER}); kill -KILL $reader; await has_exited $reader; release",
    )
    stacks = succeeded(run).result.data["stacks"]
    assert [stack for stack in stacks if {"main", "[wait]"} <= set(stack["frames"])]


@pytest.mark.any_kernel("6.1")
def test_the_reader_is_no_target(guest: GuestMachine) -> None:
    run = Tracer(guest, copies_symbols=True).run(
        f"{SAVE_JSON} -a --by comm --wait -d 1", before="scenario sleeps + sleeps &"
    )
    names = {row["comm"] for row in succeeded(run).result.data["rows"]}
    assert not names & {"split-reader", "exe"}


def test_a_note_names_the_capability_for_another_users_stacks(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --wait -p $target",
        before=as_nobody("bpf", "perfmon", "syslog") + "hold sleeps",
        meanwhile="release",
    )
    named = [stack for stack in succeeded(run).result.data["stacks"] if "main" in stack["frames"]]
    assert named or "CAP_SYS_PTRACE" in notes(run)
    assert "frame pointers" not in notes(run) or named


# ---- A launched command ----


def test_a_closed_pipe_spares_the_command(tracing_host: Machine) -> None:
    outcome = tracing_host.run("""
        command='sleep 1.5; ls -l /proc/$PPID/fd >descriptors; touch done'
        { syscall-split -i 0.1 -o - -- sh -c "$command"; echo $? >status; } | head -1 >/dev/null
        ls done; cat status; grep -c bpf descriptors
    """)
    assert outcome.stdout.split() == ["done", "125", "0"]
    assert outcome.stderr.splitlines()[1:] == [
        "syscall-split: cannot write standard output: Broken pipe"
    ]


def test_a_full_disk_spares_the_command(tracing_host: Machine) -> None:
    outcome = tracing_host.run("syscall-split -i 0.1 -o /dev/full -- sh -c 'sleep 0.5; echo done'")
    assert (outcome.status, outcome.stdout) == (125, "done\n")
    assert "No space left" in outcome.stderr


def test_after_a_lost_report_the_time_limit_still_holds(tracing_host: Machine) -> None:
    assert tracing_host.run("syscall-split -i 0.1 -d 0.5 -o /dev/full -- sleep 1000").status == 125


@pytest.mark.parametrize(
    ("option", "command"), [("", "env"), ("--keep-arguments", "env PGPASSWORD=hunter2 true")]
)
def test_arguments_are_kept_only_if_asked_for(
    tracing_host: Machine, option: str, command: str
) -> None:
    outcome = tracing_host.run(f"""
        syscall-split {option} -o r.json -- env PGPASSWORD=hunter2 true
        syscall-split report r.json --format html >&2; cat r.json
    """)
    assert json.loads(outcome.stdout)["command"] == command
    assert ("hunter2" in outcome.stdout) == ("hunter2" in outcome.stderr) == bool(option)


@pytest.mark.parametrize(("umask", "mode"), [("077", "600"), ("022", "644")])
def test_the_umask_holds_for_prometheus(tracing_host: Machine, umask: str, mode: str) -> None:
    script = f"umask {umask}; syscall-split --by path -o r.prom -- true; stat -c %a r.prom"
    assert tracing_host.run(script).stdout.strip() == mode


# ---- Other tracers, and debuggers ----


def test_a_debugger_is_named_and_there_is_no_advice(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} -p $target",
        before="""hold hot-read /dev/zero 1 300
            strace -o /dev/null -p $target 2>/dev/null &
            await grep -q '^TracerPid:.[1-9]' /proc/$target/status""",
        meanwhile="release",
    )
    result = succeeded(run).result
    assert (result.data["debugger"], result.data["advice"]) == ("strace", [])
    assert "runs under strace" in notes(run)


@pytest.mark.any_kernel("6.1")
def test_a_second_trace_leaves_an_interval_that_holds(exact_guest: GuestMachine) -> None:
    tracer = Tracer(exact_guest, engine="sample", copies_symbols=True)
    alone = tracer.attach("marks 200000").row("getuid")
    run = tracer.run(
        f"{SAVE_JSON} -p $target",
        before="hold marks 200000",
        meanwhile="""syscall-split --engine sample -p $target >/dev/null 2>second &
            await grep -q Tracing second; release; wait $!""",
    )
    row = succeeded(run).result.row("getuid")
    assert "Another tracer came" in notes(run)
    assert row["mean_ns"]["total"] == pytest.approx(
        alone["mean_ns"]["total"], abs=row["ci95_ns"]["total"] + alone["ci95_ns"]["total"]
    )


def test_too_little_memory_is_named(guest: GuestMachine) -> None:
    outcome = guest.run("""
        cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control; mkdir small
        echo 60M >small/memory.max
        sh -c 'echo $$ >small/cgroup.procs; exec syscall-split --slowest 10000 -- true'
        status=$?; rmdir small; echo -memory >cgroup.subtree_control; exit $status
    """)
    assert outcome.status == 125
    assert "not enough memory" in outcome.stderr
