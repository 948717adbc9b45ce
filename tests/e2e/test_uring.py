"""The requests of io_uring. What each job of `rings` does is in tests/workloads/rings.c."""

import csv
import json
from statistics import fmean
from typing import Any

import pytest

from harness.machine import Machine
from harness.result import MS, Json, Result
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded
from rig.kernels import KERNELS

N = 20
BLOCK, MESSAGE = 4096, 100
HOT = 3200  # enough for a row to get private records

on_every_kernel = pytest.mark.parametrize(
    "exact_guest", [*KERNELS, "6.1-arm64", "6.12-arm64", "newest", "newest-rt"], indirect=True
)
on_the_later_kernel = pytest.mark.parametrize("exact_guest", KERNELS[-1:], indirect=True)

# For each job and opcode: requests, bytes, errnos, polled, offloaded, multishot completions.
WAITING: dict[str, tuple[Any, ...]] = {
    "recv": (2 * N, N * MESSAGE, {"ECANCELED": N}, 2 * N, 0, 0),
    "poll_add": (N, None, {}, N, 0, 0),
    "async_cancel": (N, None, {}, 0, 0, 0),
}
EXPECTED: dict[str, dict[str, tuple[Any, ...]]] = {
    f"batched {HOT}": {"read": (HOT, HOT * BLOCK, {}, 0, 0, 0)},
    f"sqpoll {16 * N}": {"read": (16 * N, 16 * N * BLOCK, {}, 0, 0, 0)},
    f"offloaded {16 * N}": {"read": (16 * N, 16 * N * BLOCK, {}, 0, 16 * N, 0)},
    f"links {N}": {
        "read": (3 * N, 10 * N, {"EBADF": N, "ECANCELED": N}, 0, 0, 0),
        "nop": (N, None, {}, 0, 0, 0),
        "write": (N, 0, {"ECANCELED": N}, 0, 0, 0),
        "opcode_200": (N, None, {"EINVAL": N}, 0, 0, 0),
        "fsync": (2 * N, None, {}, 0, 2 * N, 0),
    },
    f"waiting {N}": WAITING,
    f"deferred {N}": WAITING,
    f"multishot {N}": {
        "provide_buffers": (1, None, {}, 0, 0, 0),
        "recv": (1, (N + 1) * MESSAGE, {}, 1, 0, N + 1),
    },
    f"quiet {N}": {
        "recv": (N, N * MESSAGE, {}, N, 0, 0),
        "nop": (N, None, {}, 0, 0, 0),
        "read": (3 * N + 3, 7 * N + 3000, {"EBADF": 1}, 0, 0, 0),
        "send_zc": (N, N * MESSAGE, {}, 0, 0, 0),
        "write": (1, 0, {"ECANCELED": 1}, 0, 0, 0),
    },
    f"overflow {5 * N}": {
        "read": (10 * N, 50 * N, {"EBADF": 5 * N}, 0, 0, 0),
        "nop": (5 * N, None, {}, 0, 0, 0),
    },
    f"registered {N}": {"read": (2 * N, 5 * N, {}, 0, 0, 0), "read_fixed": (N, 2 * N, {}, 0, 0, 0)},
}
COUNTS = ("requests", "bytes", "errnos", "polled", "offloaded", "multishot")


def counts(rows: list[Json], key: str = "opcode") -> dict[str, tuple[Any, ...]]:
    return {row[key]: tuple(row[name] for name in COUNTS) for row in rows}


def tracer_on(machine: Machine) -> Tracer:
    return Tracer(machine, engine="sample", copies_symbols=machine.emulated, uses_rings=True)


def launch(machine: Machine, job: str, options: str = "", **scripts: str) -> Run:
    return succeeded(tracer_on(machine).run(f"{SAVE_JSON} {options} -- {job}", **scripts))


def check_every_job(machine: Machine) -> None:
    """Each job runs under a name of its own, so that one trace tells them apart."""
    names = {job.split()[0]: job for job in EXPECTED}
    links = "\n".join(f'ln -s "$(command -v rings)" {name}' for name in names)
    script = "; ".join(f"./{name} {job}" for name, job in names.items())
    result = launch(machine, f"sh -ec '{script}'", "--by process", before=links).result
    for name, job in names.items():
        rows = [row for row in result.data["io_uring"] if row["comm"] == name]
        assert counts(rows) == EXPECTED[job], job


@on_every_kernel
def test_counts_are_exact_on_each_kernel(exact_guest: Machine) -> None:
    check_every_job(exact_guest)


@pytest.mark.any_kernel("6.12")
def test_counts_are_exact_on_two_cpus(machine: Machine) -> None:
    check_every_job(machine)


def attach(machine: Machine, job: str, options: str = "") -> Result:
    run = tracer_on(machine).run(
        f"{SAVE_JSON} {options} -p $workload",
        before=f"rings {job} hold 2>/dev/null & workload=$!; await test -e ready",
        meanwhile="release",
        after="wait $workload",
    )
    return succeeded(run).result


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        (f"sqpoll {16 * N}", EXPECTED[f"sqpoll {16 * N}"]),
        (f"multishot {N}", {"recv": (0, N * MESSAGE, {}, 0, 0, N)}),
    ],
)
@pytest.mark.any_kernel("6.1")
def test_a_ring_that_is_older_than_the_trace(machine: Machine, job: str, expected: Json) -> None:
    assert counts(attach(machine, job).data["io_uring"]) == expected


@pytest.mark.parametrize("exact_guest", ["6.1-arm64"], indirect=True)
def test_a_kernel_worker_is_in_no_call(exact_guest: Machine) -> None:
    """On arm64 its registers are zeros, and call 0 is io_setup."""
    assert "io_setup" not in attach(exact_guest, f"sqpoll {N}").names


def test_a_registered_file_has_its_path(machine: Machine) -> None:
    rows = attach(machine, f"registered {N}", "--by file").data["io_uring"]
    assert {row["path"]: (row["opcode"], row["requests"], row["bytes"]) for row in rows} == {
        "/dev/zero": ("read", N, N),
        "/dev/urandom": ("read_fixed", N, 2 * N),
        "/dev/random": ("read", N, 4 * N),
    }


def test_a_bystander_is_not_counted(tracing_host: Machine) -> None:
    busy = "for job in batched multishot offloaded; do rings $job 100000 & done 2>/dev/null"
    result = launch(tracing_host, "sleep 0.3", meanwhile=busy).result
    assert (result.data["io_uring"], result.data["cpu_ns"]["io_workers"] or 0) == ([], 0)


def test_intervals_add_up(tracing_host: Machine) -> None:
    job = "sh -ec 'rings waiting 100; rings quiet 3000; sleep 0.1; rings waiting 100'"
    after = "syscall-split report out/lines.json -o out/sum.json"
    run = tracer_on(tracing_host).run(f"-i 0.02 --by file -o out/lines.json -- {job}", after=after)
    assert len(Result.parse_intervals(succeeded(run).files["lines.json"])) > 10
    rows = [row for row in json.loads(run.files["sum.json"])["io_uring"] if row["opcode"] == "recv"]
    assert sorted(row["bytes"] for row in rows) == [100 * MESSAGE] * 2 + [3000 * MESSAGE]
    assert all(row["path"].startswith("socket:[") for row in rows)


@on_the_later_kernel
def test_latency_runs_from_submission_to_completion(exact_guest: Machine) -> None:
    rows = launch(exact_guest, f"rings waiting {N}").result.data["io_uring"]
    latencies = {row["opcode"]: row["latency_ns"] for row in rows}
    assert latencies["poll_add"]["p50"] == pytest.approx(2 * MS, rel=0.1)
    assert sum(count for _, _, count in latencies["recv"]["histogram"]) == 2 * N
    assert latencies["async_cancel"]["max"] < MS / 10


def reported_ns(result: Result) -> float:
    [row] = result.data["io_uring"]
    return float(row["cpu_sum_ns"] + result.data["cpu_ns"]["user"])


def traced_and_not(machine: Machine, job: str, *others: str) -> tuple[Result, list[int]]:
    """The CPU time of each job with nobody tracing, less that of starting it."""
    jobs = [job, *others]
    script = "\n".join(f"rings {one} 2>>out/ns; rings {one.split()[0]} 0 2>>out/ns" for one in jobs)
    run = launch(machine, f"rings {job}", before=script)
    times = [int(line) for line in run.files["ns"].split()]
    return run.result, [whole - start for whole, start in zip(times[::2], times[1::2], strict=True)]


@pytest.mark.parametrize(
    ("bad", "good", "count", "kind"),
    [
        ("batched", "batched", 48_000, None),
        ("single", "batched", 128_000, "ring-batching"),
        ("offloaded", "single", 16_000, "ring-workers"),
        ("sqpoll-sparse", "sparse", 100, "ring-spinning"),
    ],
)
@pytest.mark.any_kernel("6.12")
def test_cpu_time_and_what_a_fix_saves(
    exact_guest: Machine, bad: str, good: str, count: int, kind: str | None
) -> None:
    result, (bad_ns, good_ns) = traced_and_not(exact_guest, f"{bad} {count}", f"{good} {count}")
    # Only samples see the workers, so one run's figure has 2% of chance in it.
    more = 2 if bad == "offloaded" else 0
    results = [result, *(launch(exact_guest, f"rings {bad} {count}").result for _ in range(more))]
    assert fmean(map(reported_ns, results)) == pytest.approx(bad_ns, rel=0.1)
    assert (result.data["cpu_ns"]["io_workers"] > 0) == (bad in ("offloaded", "sqpoll-sparse"))
    promised = {one["kind"]: one["saves_ns"] for one in result.data["advice"] if one["saves_ns"]}
    assert promised == ({kind: pytest.approx(bad_ns - good_ns, rel=0.3)} if kind else {})


@on_the_later_kernel
def test_each_request_has_a_cost_and_parts_of_its_own(exact_guest: Machine) -> None:
    result = launch(exact_guest, "rings unequal 20000", "--by file").result
    rows = {row["path"]: row for row in result.data["io_uring"]}
    dear, cheap = rows["/dev/urandom"], rows["/dev/zero"]
    assert dear["cpu_mean_ns"] > 10 * max(cheap["cpu_mean_ns"], rows[None]["cpu_mean_ns"])
    assert dear["op_parts"][0]["part"] == "crypto"


@on_the_later_kernel
def test_diff_compares_pread_with_a_ring(exact_guest: Machine) -> None:
    """The ring does twice the work, and on workers, whose time is in no call."""
    script = """
        set -e
        for job in 'preads 10000' 'offloaded 20000'; do
            rings $job
            syscall-split --engine sample -o ${job% *}.json -- rings $job 2>/dev/null
            cat ${job% *}.json; printf '\\0'
        done
        for unit in call call:read call:pread64; do
            syscall-split diff preads.json offloaded.json --per $unit --format json
            printf '\\0'
        done
    """
    outcome = exact_guest.run(script)
    preads, ring, *diffs = map(json.loads, outcome.stdout.split("\0")[:-1])
    # diff compares all calls, those of the start too, but not the program's own code.
    old, new = (
        int(untraced_ns) - result["cpu_ns"]["user"] - result["cpu_ns"]["faults"]
        for untraced_ns, result in zip(outcome.stderr.split(), (preads, ring), strict=True)
    )
    ratios = [1 + diff["change_percent"] / 100 for diff in diffs]
    assert ratios == pytest.approx([new / 2 / old] * 3, rel=0.15)


def test_every_format_has_the_requests(tracing_host: Machine) -> None:
    kinds = ("txt", "csv", "html", "prom", "folded", "json")
    after = "\n".join(f"syscall-split report out/result.json -o out/r.{kind}" for kind in kinds)
    after += "\npromtool check metrics <out/r.prom >&2"
    run = launch(tracing_host, "rings offloaded 32000", "--stacks", after=after)
    table, cells, page, metrics, folded, saved = (run.files[f"r.{kind}"] for kind in kinds)
    assert json.loads(saved) == run.result.data
    assert "io_uring: 32000 requests" in table
    assert "io_uring: 32000 requests" in page
    assert [line.split()[1:7] for line in table.splitlines() if line.startswith("read/ring")] == [
        ["32000", "0", "131M", "0%", "0%", "100%"]
    ]
    [line] = [one for one in csv.DictReader(cells.splitlines(), strict=True) if one["opcode"]]
    assert (line["opcode"], line["offloaded"], line["calls"]) == ("read", "32000", "0")
    assert 'syscall_split_io_uring_requests_total{trace="r",opcode="read"} 32000\n' in metrics
    assert any(line.startswith("iou-wrk") and ";io_read" in line for line in folded.splitlines())


@pytest.mark.parametrize(("calls", "opcodes"), [("pread64", ["read"]), ("mmap", [])])
def test_only_the_requests_of_named_calls(
    tracing_host: Machine, calls: str, opcodes: list[str]
) -> None:
    rows = launch(tracing_host, "rings unequal 10", f"-e {calls}").result.data["io_uring"]
    assert [row["opcode"] for row in rows] == opcodes


@pytest.mark.parametrize(
    ("options", "words"), [("--no-probe io_uring", "--no-probe left"), ("--light", "not count")]
)
def test_without_the_programs_a_note_says_so(host_tracer: Tracer, options: str, words: str) -> None:
    run = host_tracer.run(f"{SAVE_JSON} {options} -- rings single 500000")
    result = succeeded(run).result
    assert "io_uring" not in result.data
    assert result.rows("io_uring_enter")
    assert [note for note in result.data["notes"] if "io_uring" in note and words in note]


@on_the_later_kernel
def test_where_it_is_disabled_a_note_says_so(exact_guest: Machine) -> None:
    switch = "/proc/sys/kernel/io_uring_disabled"
    run = tracer_on(exact_guest).run(
        f"{SAVE_JSON} -- rings single 1", before=f"echo 2 >{switch}", after=f"echo 0 >{switch}"
    )
    assert run.result.row("io_uring_setup")["errnos"] == {"EPERM": 1}
    assert [note for note in run.result.data["notes"] if "io_uring_disabled" in note]
