"""Where a report goes, and what its table shows."""

import re

import pytest

from harness.machine import Machine
from harness.result import Result
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

MIXED_CALLS = {"read", "write", "chdir", "getuid"}
ONLY_MIXED = "-e " + ",".join(sorted(MIXED_CALLS))


def attach(host_tracer: Tracer, options: str = "", scenario: str = "mixed") -> Run:
    run = host_tracer.run(f"{options} -p $target", before=f"hold {scenario}", meanwhile="release")
    return succeeded(run)


def table_rows(text: str, calls: set[str] = MIXED_CALLS) -> list[str]:
    """Which of these calls begin a line after the answer, in the order in which they first do."""
    first_words = re.findall(r"^\s*(\w+)\s", text.partition("\n\n")[2], re.MULTILINE)
    return [word for word in dict.fromkeys(first_words) if word in calls]


def test_a_report_goes_to_standard_output(host_tracer: Tracer) -> None:
    run = attach(host_tracer)
    assert set(table_rows(run.stdout)) == MIXED_CALLS
    assert run.stderr == run.tracing_line + "\n"


def test_a_commands_report_goes_to_standard_error(host_tracer: Tracer) -> None:
    run = succeeded(host_tracer.run("-- scenario mixed"))
    assert set(table_rows(run.stderr)) == MIXED_CALLS
    assert run.stderr.startswith(run.tracing_line)
    assert run.stdout == ""


def test_a_command_keeps_its_three_streams(tracing_host: Machine) -> None:
    outcome = tracing_host.run("echo in | syscall-split -o report -- sh -c 'cat; echo err >&2'")
    assert (outcome.status, outcome.stdout) == (0, "in\n")
    assert outcome.stderr.splitlines()[1:] == ["err"]


def test_o_dash_is_standard_output(host_tracer: Tracer) -> None:
    run = succeeded(host_tracer.run("--format json -o - -- scenario mixed"))
    assert Result.parse(run.stdout).calls("getuid") == 300


def test_format_json(host_tracer: Tracer) -> None:
    assert Result.parse(attach(host_tracer, "--format json").stdout).calls("getuid") == 300


@pytest.mark.parametrize(("options", "name"), [("", "report.txt"), ("--format table", "a.json")])
def test_o_gets_a_table_unless_json_is_meant(host_tracer: Tracer, options: str, name: str) -> None:
    run = attach(host_tracer, f"{options} -o out/{name}")
    assert set(table_rows(run.files[name])) == MIXED_CALLS
    assert run.stdout == ""


def test_o_replaces_a_file_whole(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} -- scenario mixed",
        before="echo old >out/result.json; ln out/result.json out/link",
        after="names=$(ls -A out); echo $names >out/names",
    )
    assert succeeded(run).result.calls("getuid") == 300
    # A file rewritten in place would have changed under its other name too.
    assert run.files["link"] == "old\n"
    assert run.files["names"] == "link result.json status stderr stdout\n"


def test_o_writes_through_a_symbolic_link(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        "-o link.json -- scenario mixed",
        before="echo old >out/result.json; ln -s out/result.json link.json",
        after="test -L link.json",
    )
    assert succeeded(run).result.calls("getuid") == 300


def test_o_in_a_missing_folder_is_refused_before_the_command_runs(host_tracer: Tracer) -> None:
    run = host_tracer.run("-o missing/result.json -- touch out/ran")
    assert (run.status, run.files) == (125, {})
    [message] = run.stderr.splitlines()
    assert "missing" in message


@pytest.mark.parametrize(
    ("key", "first"),
    [("calls", ["write", "read", "getuid", "chdir"]), ("errors", ["chdir", "read"])],
)
def test_sort_by_counts(host_tracer: Tracer, key: str, first: list[str]) -> None:
    assert table_rows(attach(host_tracer, f"--sort {key}").stdout)[: len(first)] == first


@pytest.mark.parametrize(
    ("options", "first"), [("", "read"), ("--sort cpu", "read"), ("--sort wait", "clock_nanosleep")]
)
def test_sort_by_time(host_tracer: Tracer, options: str, first: str) -> None:
    both = "scenario hot-read /dev/zero 1 50; for i in 1 2 3; do scenario sleeps; done"
    run = succeeded(host_tracer.run(f"{options} -e read,clock_nanosleep -- sh -c '{both}'"))
    assert table_rows(run.stderr, {"read", "clock_nanosleep"})[0] == first


def test_top_trims_a_table(host_tracer: Tracer) -> None:
    assert table_rows(attach(host_tracer, "-T 2 --sort calls").stdout) == ["write", "read"]


def test_top_never_trims_json(host_tracer: Tracer) -> None:
    assert set(host_tracer.launch("mixed", f"-T 1 {ONLY_MIXED}").names) == MIXED_CALLS


def test_the_table_explains_itself(host_tracer: Tracer) -> None:
    table = attach(host_tracer, scenario="hot-read /dev/zero 1 500").stdout.lower()
    for word in ("entry", "dispatch", "vfs", "op", "wait", "overhead", "user", "tracing"):
        assert re.search(rf"\b{word}\b", table), word
    assert re.search(r"(\d|\b)ns\b", table)
    assert "%" in table


@pytest.mark.parametrize(
    "scenario", ["new-threads 64", "stall 1000000", "hot-read /dev/urandom 4096 300"]
)
def test_the_table_fits_80_columns_and_is_plain_off_a_terminal(
    host_tracer: Tracer, scenario: str
) -> None:
    table = succeeded(host_tracer.run(f"-o - -- scenario {scenario}")).stdout
    assert table_rows(table, {"execve", "read", "getuid"})
    assert [line for line in table.splitlines() if len(line) > 80] == []
    assert "\x1b" not in table
    assert not re.search(r"\b(nan|inf)\b", table)


@pytest.mark.parametrize("name", ["disk/r.json", "link.json", "mounted.json"])
def test_a_full_disk_keeps_the_old_file(tracing_host: Machine, name: str) -> None:
    outcome = tracing_host.run(f"""
        mkdir disk; ln -s disk/r.json link.json; : >mounted.json
        syscall-split -o saved.json -- scenario mixed 2>/dev/null
        unshare -m sh -c '
            mount -t tmpfs -o size=256k none disk
            echo old >disk/r.json; mount --bind disk/r.json mounted.json
            cat /dev/zero >disk/filler 2>/dev/null
            syscall-split report saved.json -o {name}; echo $? $(cat disk/r.json) $(ls -A disk)
            rm disk/filler
            syscall-split report saved.json -o {name} && test -L link.json && cat disk/r.json'
    """)
    first, _, saved = outcome.stdout.partition("\n")
    assert first == "125 old filler r.json"
    assert outcome.stderr == f"syscall-split: cannot write {name}: No space left on device\n"
    assert Result.parse(saved).calls("getuid") == 300


def test_a_closed_standard_error_stays_out_of_the_report(tracing_host: Machine) -> None:
    outcome = tracing_host.run("""
        syscall-split --format json -o /dev/fd/3 -- sh -c '
            [ -e /proc/self/fd/2 ] || scenario mixed' 3>&1 >/dev/null 2>&- | cat
    """)
    assert Result.parse(outcome.stdout).calls("getuid") >= 300


def test_a_closed_standard_output_is_refused_before_the_command_runs(host: Machine) -> None:
    outcome = host.run("syscall-split -o - -- touch ran >&-; echo $? $(ls)")
    assert outcome.stdout == "125\n"
    assert "cannot write standard output" in outcome.stderr


def test_every_percentile_of_one_call_is_its_time(host_tracer: Tracer) -> None:
    run = succeeded(host_tracer.run(f"{SAVE_JSON} -- sleep 0.01"))
    row = run.result.row("clock_nanosleep")
    latency = row["latency_ns"]
    assert latency["p50"] == latency["p99"] == latency["max"] == row["mean_ns"]["total"]
    [(start, end, calls)] = latency["histogram"]
    assert (start <= latency["max"] <= end, calls) == (True, 1)
