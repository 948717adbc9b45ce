"""Capabilities in place of root: what each gives, and that none is kept or passed on."""

import re
from pathlib import Path

import pytest

from harness import skips
from harness.machine import Machine
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded
from harness.users import as_nobody

LEAST = ("bpf", "perfmon")
FULL = (*LEAST, "syslog")
WORKLOAD = "scenario mixed + sleeps + hot-read /dev/zero 1 300"

CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER = 0, 1, 3

# In hexadecimal, and as an unsigned and a signed number.
KERNEL_ADDRESS = re.compile(r"ffff[89a-f][0-9a-f]{11}|\b18446\d{15}\b|-2[01]\d{8}\b", re.IGNORECASE)

either_grant = pytest.mark.parametrize("by_file", [False, True], ids=["ambient", "setcap"])


def sysctl(name: str) -> int:
    return int(Path("/proc/sys/kernel", name).read_text())


def notes(run: Run) -> str:
    return " ".join(run.result.data["notes"])


def capability_sets(status: str) -> dict[str, int]:
    sets = re.findall(r"^Cap(Inh|Prm|Eff|Amb):\s+(\w+)$", status, re.MULTILINE)
    assert len(sets) == 4, status
    return {name: int(bits, 16) for name, bits in sets}


def check_counts_totals_and_waits(run: Run) -> None:
    result = succeeded(run).result
    assert result.calls("getuid") == 300
    assert result.row("read")["mean_ns"]["total"] > 0
    assert result.row("clock_nanosleep")["sum_ns"]["wait"] > 0


def test_bpf_and_perfmon_give_counts_and_name_the_rest(host_tracer: Tracer) -> None:
    if sysctl("kptr_restrict") == 0 and sysctl("perf_event_paranoid") <= 1:
        skips.cannot_run_here("it shows kernel symbols to everyone")
    run = host_tracer.run(f"{SAVE_JSON} -- {WORKLOAD}", before=as_nobody(*LEAST))
    check_counts_totals_and_waits(run)
    assert run.result.row("read")["mean_ns"]["op"] is None
    assert "CAP_SYSLOG" in notes(run)


@either_grant
def test_syslog_gives_the_columns(host_tracer: Tracer, by_file: bool) -> None:
    if sysctl("kptr_restrict") > 1 or sysctl("perf_event_paranoid") > 2:
        skips.cannot_run_here("its sysctls ask for more than these capabilities")
    run = host_tracer.run(f"{SAVE_JSON} -- {WORKLOAD}", before=as_nobody(*FULL, by_file=by_file))
    check_counts_totals_and_waits(run)
    means = run.result.row("read")["mean_ns"]
    assert None not in (means["entry"], means["dispatch"], means["vfs"], means["op"])
    assert "CAP_" not in notes(run)


@pytest.mark.parametrize(("held", "missing"), [("bpf", "CAP_PERFMON"), ("perfmon", "CAP_BPF")])
def test_the_missing_one_of_the_two_is_named(host_tracer: Tracer, held: str, missing: str) -> None:
    run = host_tracer.run("-- touch out/ran", before=as_nobody(held))
    assert (run.status, run.files) == (125, {})
    [line] = run.stderr.splitlines()
    assert re.findall(r"CAP_\w+", line) == [missing]


@pytest.mark.parametrize(
    ("user", "options", "kept"),
    [
        ("", "", ()),
        ("", SAVE_JSON, (CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER)),
        (as_nobody(*FULL), SAVE_JSON, ()),
        (as_nobody(*FULL, by_file=True), "", ()),
    ],
    ids=["root", "root with a file to replace", "ambient", "setcap"],
)
def test_capabilities_are_dropped_once_attached(
    host_tracer: Tracer, user: str, options: str, kept: tuple[int, ...]
) -> None:
    if Path("/sys/devices/system/cpu/offline").read_text().strip():
        skips.cannot_run_here("the tool keeps CAP_PERFMON for its offline CPUs")
    run = host_tracer.run(
        f"--engine sample --format json {options} -p $target",
        before=f"hold mixed\n{user}",
        meanwhile='cat "/proc/$(cat tool.pid)"/task/*/status >out/held; release',
    )
    bits = sum(1 << capability for capability in kept)
    assert capability_sets(run.files["held"]) == {"Inh": 0, "Prm": bits, "Eff": bits, "Amb": 0}
    assert '"getuid"' in succeeded(run).stdout + run.files.get("result.json", "")


@either_grant
def test_a_command_inherits_nothing(host_tracer: Tracer, by_file: bool) -> None:
    run = host_tracer.run(
        "-- sh -c 'cat /proc/self/status; ls -l /proc/self/fd'",
        before=as_nobody(*FULL, by_file=by_file),
    )
    assert set(capability_sets(succeeded(run).stdout).values()) == {0}
    assert "anon_inode" not in run.stdout


def test_roots_command_is_still_root(host_tracer: Tracer) -> None:
    run = host_tracer.run("-- cat /proc/self/status", before="cat /proc/self/status >out/untraced")
    assert capability_sets(succeeded(run).stdout) == capability_sets(run.files["untraced"])


@pytest.mark.parametrize(
    "arguments",
    [f"--by file -- {WORKLOAD}", f"--by thread --format json -- {WORKLOAD}", "doctor"],
    ids=["table", "json", "doctor"],
)
def test_no_kernel_address_is_shown(tracing_host: Machine, arguments: str) -> None:
    verbose = "doctor --verbose" if arguments == "doctor" else f"--verbose {arguments}"
    outcome = tracing_host.run(f"syscall-split {verbose} 2>&1")
    assert outcome.status == 0
    assert "engine" in outcome.stdout
    assert [line for line in outcome.stdout.splitlines() if KERNEL_ADDRESS.search(line)] == []


@pytest.mark.parametrize("guest", ["6.1"], indirect=True)
def test_debians_perf_event_paranoid_is_named(guest: Machine) -> None:
    run = Tracer(guest).run(
        f"{SAVE_JSON} --verbose -- scenario mixed + sleeps",
        before='test "$(sysctl -n kernel.perf_event_paranoid)" = 3\n' + as_nobody(*FULL),
    )
    check_counts_totals_and_waits(run)
    # fentry needs no perf event, so the columns still come.
    assert run.result.data["probe_type"] == "fentry"
    assert run.result.row("read")["mean_ns"]["op"] is not None
    assert "CAP_SYS_ADMIN or sysctl kernel.perf_event_paranoid=2" in notes(run)
    assert [line for line in run.stderr.splitlines() if KERNEL_ADDRESS.search(line)] == []
