"""Targets beyond one plain process: several, a container, a cgroup and the whole machine."""

import pytest

from harness.machine import Machine
from harness.result import Result
from harness.tracer import SAVE_JSON, Tracer, succeeded

CONTAINER = "unshare --pid --fork --mount-proc"


def test_several_pids_are_traced_until_the_last_exits(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --by process -p $first,$target,$first",
        before="""
            hold marks 100; first=$target
            hold marks 4000; bystander=$target
            hold marks 20
            echo $first $target >out/pids
        """,
        meanwhile="""
            kill -USR1 $first $bystander
            await has_exited $first; await has_exited $bystander
            sleep 0.2
            release
        """,
    )
    first, second = map(int, run.files["pids"].split())
    assert succeeded(run).processes == 2
    assert run.result.calls_by("pid", "getuid") == {first: 100, second: 20}


def test_as_many_pids_as_allowed_under_the_usual_limit_on_descriptors(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} -d 0.1 -p ${{pids#,}}",
        before='for i in $(seq 1024); do sleep 100 & pids="${pids-},$!"; done; ulimit -Sn 1024',
    )
    assert succeeded(run).processes == 1024


def test_a_zombie_is_one_line(host_tracer: Tracer) -> None:
    run = host_tracer.run("-p $target", before="hold zombie")
    [line] = run.stderr.splitlines()
    assert run.status == 125
    assert "zombie" in line


def test_a_kernel_thread_is_one_line(guest: Machine) -> None:
    outcome = guest.run("syscall-split -p 2")
    [line] = outcome.stderr.splitlines()
    assert outcome.status == 125
    assert "kernel thread" in line


def test_a_container_from_outside_has_the_outer_pid(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --by process -p $outer",
        before=f"""
            {CONTAINER} scenario --hold marks 100 &
            await test -e ready
            outer=$(grep -ls "^PPid:.$!$" /proc/[0-9]*/status | cut -d/ -f3)
            echo $outer $(cat ready) >out/pids
        """,
        meanwhile="kill -USR1 $outer",
    )
    outer, inner = map(int, run.files["pids"].split())
    assert inner == 1
    assert succeeded(run).result.calls_by("pid", "getuid") == {outer: 100}


def test_inside_a_container_pids_are_the_containers(tracing_host: Machine) -> None:
    # The shell is 1 there, and its first child 2.
    outcome = tracing_host.run(f"""
        {CONTAINER} sh -c '
            scenario --hold marks 100 &
            until [ -e ready ]; do sleep 0.02; done
            (until grep -qs Tracing log; do sleep 0.02; done; kill -USR1 2) &
            syscall-split -o result.json --by process -p 2 >/dev/null 2>log
        ' && cat result.json || cat log >&2
    """)
    assert outcome.stderr == ""
    assert Result.parse(outcome.stdout).calls_by("pid", "getuid") == {2: 100}


def test_two_copies_both_count_right(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} -p $target",
        before="""
            hold mixed + new-threads 8
            syscall-split -o out/first.json -p $target >/dev/null 2>log &
            first=$!
            await grep -q Tracing log
        """,
        meanwhile="release",
        after="wait $first",
    )
    for result in (Result.parse(run.files["first.json"]), succeeded(run).result):
        assert (result.calls("read"), result.row("read")["bytes"]) == (1015, 7000)
        assert result.calls("getuid") == 300 + 8007


@pytest.mark.parametrize("guest", ["6.1"], indirect=True)
def test_a_stranger_with_the_targets_pid_is_not_counted(guest: Machine) -> None:
    # The second target keeps the trace going. The first is the child of a shell that reaps it.
    run = Tracer(guest, engine="sample").run(
        f"{SAVE_JSON} -p $first,$target",
        before="""
            (scenario --hold marks 100; :) &
            await test -e ready; first=$(cat ready)
            hold marks 20
        """,
        meanwhile="""
            kill -USR1 $first
            await test ! -e /proc/$first
            usurp() {
                echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
                scenario marks 4000 &
                wait $! && [ $! = $first ]
            }
            await usurp
            release
        """,
    )
    assert succeeded(run).result.calls("getuid") == 120


@pytest.mark.engine("sample")
@pytest.mark.any_kernel("6.12")
def test_a_traces_every_process_but_our_own(tracer: Tracer) -> None:
    run = tracer.run(
        f"{SAVE_JSON} --by process -a",
        before="hold marks 100; echo $target >out/old",
        meanwhile="""
            release
            scenario marks 20 &
            echo $! >out/new
            wait $!; await has_exited $target
            cp tool.pid out/tool
            stop
        """,
    )
    old, new, tool = (int(run.files[name]) for name in ("old", "new", "tool"))
    calls = succeeded(run).result.calls_by("pid", "getuid")
    assert (calls[old], calls[new]) == (100, 20)
    assert tool not in {row["pid"] for row in run.result.data["rows"]}


@pytest.mark.engine("sample")
def test_a_cgroup_is_traced_with_all_below_it_until_it_is_removed(tracer: Tracer) -> None:
    # Each stay has a decimal place of its own, so a wrong count shows which was misjudged.
    stays = {"beside": 1, "traced": 20, "traced/new": 300, ".": 1000, "traced/old": 10000}
    tour = " + ".join(f"put $root/{to}/cgroup.procs 0 + marks {n}" for to, n in stays.items())
    run = tracer.run(
        f"{SAVE_JSON} --by process -G /traced",
        before=f"""
            root=/sys/fs/cgroup
            mkdir -p $root/traced/old $root/beside
            hold marks 5 + spawn scenario marks 60; resident=$target
            echo $resident >$root/traced/old/cgroup.procs
            hold {tour}
        """,
        meanwhile="""
            mkdir $root/traced/new
            kill -USR1 $resident; release
            await has_exited $resident; await has_exited $target
            for name in traced/old traced/new beside traced; do await rmdir $root/$name; done
        """,
    )
    assert sorted(succeeded(run).result.calls_by("pid", "getuid").values()) == [5, 60, 10320]
    assert run.stderr.splitlines()[-1].endswith("/traced has been removed, which ends the trace")


@pytest.mark.parametrize("guest", ["6.12"], indirect=True)
def test_a_missing_cgroup_is_one_line(guest: Machine) -> None:
    outcome = guest.run("syscall-split -G /missing")
    [line] = outcome.stderr.splitlines()
    assert outcome.status == 125
    assert "no such cgroup: /missing" in line
