"""Wrong usage, a wrong target and missing privileges: one line each, which names the cause."""

import pytest

from harness.machine import Machine, Outcome
from harness.result import Result
from harness.tracer import SAVE_JSON, Tracer, succeeded

USAGE = 2
FAILURE = 125

# The kernel hands out pids below this.
NO_SUCH_PID = "4194304"


def error_line(outcome: Outcome, status: int) -> str:
    assert (outcome.status, outcome.stdout) == (status, ""), outcome.stderr
    lines = outcome.stderr.splitlines()
    assert len(lines) == 1, outcome.stderr
    return lines[0]


def test_help_lists_every_option(host: Machine) -> None:
    outcome = host.run("syscall-split --help")
    assert (outcome.status, outcome.stderr) == (0, "")
    words = outcome.stdout.replace(",", " ").split()
    for option in ("-p", "-t", "-d", "-e", "-T", "-o", "--sort", "--no-children", "--format"):
        assert option in words
    assert [line for line in outcome.stdout.splitlines() if len(line) > 80] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "-p"),
        ("-d 1", "-p"),
        ("--", "command"),
        ("-p", "-p"),
        ("-p abc", "abc"),
        ("-p 12x", "12x"),
        ("-p 0", "0"),
        ("-p ''", "process id"),
        ("-p ' '", "process id"),
        ("-p '1 x'", "'x'"),
        ("-p -1", "-1"),
        ("-p 99999999999999999999", "99999999999999999999"),
        ("-t abc", "abc"),
        ("-p $$ -t $$", "target"),
        ("-p $$ -- true", "target"),
        ("-d abc -- true", "abc"),
        ("-d -1 -- true", "-1"),
        ("-d nan -- true", "nan"),
        ("-T abc -- true", "abc"),
        ("-T -1 -- true", "-1"),
        ("-e read,raed -- true", "raed"),
        ("-e '' -- true", "-e"),
        ("--sort size -- true", "size"),
        ("--format yaml -- true", "yaml"),
        ("--no-such-option -- true", "--no-such-option"),
        ("-Z -- true", "-Z"),
    ],
)
def test_wrong_usage(host: Machine, arguments: str, cause: str) -> None:
    assert cause in error_line(host.run(f"syscall-split {arguments}"), USAGE)


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_a_missing_target(machine: Machine, option: str) -> None:
    assert NO_SUCH_PID in error_line(machine.run(f"syscall-split {option} {NO_SUCH_PID}"), FAILURE)


@pytest.mark.parametrize(
    ("target", "status", "cause"),
    [
        (f"-d 1 -p {NO_SUCH_PID}", FAILURE, "no such process"),
        ("-- no-such-program", 127, "command not found"),
        ("-- /etc/passwd", 126, "Permission denied"),
    ],
)
def test_stat_names_a_wrong_target(host: Machine, target: str, status: int, cause: str) -> None:
    assert cause in error_line(host.run(f"syscall-split stat {target}"), status)


@pytest.mark.parametrize(
    "without",
    ["--reuid 65534 --regid 65534 --clear-groups", "--bounding-set -all --inh-caps -all"],
    ids=["a user", "root without capabilities"],
)
@pytest.mark.parametrize("target", ["-p $!", "-- echo ran"])
def test_missing_privileges(tracing_host: Machine, without: str, target: str) -> None:
    # A copy, since that user may not be able to reach the checkout.
    outcome = tracing_host.run(f"""
        cp "$(command -v syscall-split)" . && chmod 755 . syscall-split
        setpriv {without} sleep 100 &
        setpriv {without} ./syscall-split -d 1 {target}
    """)
    line = error_line(outcome, FAILURE)
    assert "CAP_BPF" in line
    assert "CAP_PERFMON" in line


def test_pids_may_be_given_as_pidof_pgrep_and_ps_print_them(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        """-d 0.05 -p "$(printf '  %s %s\\n%s, %s' $pids)" """,
        before='for i in 1 2 3 4; do sleep 100 & pids="${pids-} $!"; done',
    )
    assert succeeded(run).processes == 4


def test_a_low_soft_limit_on_files_is_raised_but_not_for_the_command(host_tracer: Tracer) -> None:
    run = host_tracer.run(f"-r 2 {SAVE_JSON} -- sh -c 'ulimit -Sn'", before="ulimit -Sn 20")
    assert succeeded(run).stdout == "20\n20\n"
    assert run.result.calls("execve") == 2


def test_a_low_hard_limit_on_files_is_named_or_does_no_harm(tracing_host: Machine) -> None:
    """Every limit is tried, up to the first at which a trace works."""
    outcome = tracing_host.run("""
        sleep 100 &
        for limit in $(seq 5 2000); do
            sh -c "ulimit -n $limit; exec syscall-split -d 0.01 -p $! -o r.json" && break
            [ $? = 125 ] || exit
        done
        cat r.json
    """)
    *refusals, last = outcome.stderr.splitlines()
    assert last.startswith("Tracing")
    assert len(refusals) > 10
    for limit, line in enumerate(refusals, 5):
        assert f"the limit of {limit} open files is too low" in line
    data = Result.parse(outcome.stdout).data
    assert data["machine"]["cpu"] != "unknown"
    assert [note for note in data["notes"] if "need" in note or "could not" in note] == []


def test_running_out_of_files_later_gets_a_note_and_a_report(host_tracer: Tracer) -> None:
    """The limit falls to the lowest free descriptor, so nothing more can be opened."""
    run = host_tracer.run(
        f"{SAVE_JSON} -p $target",
        before="hold mixed",
        meanwhile="""
            tool=$(cat tool.pid); free=0
            while [ -L /proc/$tool/fd/$free ]; do free=$((free + 1)); done
            prlimit --pid $tool --nofile=$free; release
        """,
    )
    assert succeeded(run).result.calls("getuid") == 300
    assert any("limit on open files" in note for note in run.result.data["notes"])
