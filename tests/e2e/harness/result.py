"""The JSON result. Parsing one checks all that must hold of every result, whatever was traced."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NoReturn

import pytest

Json = dict[str, Any]

MS = 1_000_000  # in nanoseconds

COLUMNS = ("entry", "dispatch", "vfs", "op", "unsplit", "wait")
CPU_PARTS = ("user", "syscalls", "faults", "irq", "other", "tracer")
COUNTS = ("calls", "calls_ci95", "bytes", "errors", "errnos", "interrupted")
ESTIMATE_WORDS = ("--light", "counts are estimates")
STALLS = {"cpu", "throttled", "disk", "memory", "lock", "mutex", "full", "kernel", "scanner"}
STALLS |= {"network", "backoff"}
EVENTS = {"input", "poll", "futex", "timer", "child", "signal", "stopped", "other"}
FAULT_KINDS = {"anonymous", "copy-on-write", "file", "shared-write", "swap", "other"}

# What tells one call's rows apart, for each --by.
GROUP_KEYS = {
    "call": (),
    "kind": ("file_kind",),
    "file": ("file_kind", "path"),
    "thread": ("pid", "tid"),
    "process": ("pid",),
    "path": ("file_kind", "path"),
    "peer": ("peer",),
    "comm": ("comm",),
    "cgroup": ("cgroup",),
    "unit": ("unit",),
    "container": ("container", "namespace", "pod"),
    "pod": ("namespace", "pod"),
}

# The calls that get a `vfs` column.
FILE_CALLS = (
    *("read", "pread64", "readv", "preadv", "preadv2"),
    *("write", "pwrite64", "writev", "pwritev", "pwritev2"),
)


@dataclass(frozen=True)
class Result:
    data: Json

    @staticmethod
    def parse(text: str, *, may_lose: bool = False) -> "Result":
        """`may_lose` is for a test that overruns the kernel on purpose, and judges `lost`."""
        data = json.loads(text, parse_constant=reject_constant)
        check_result(data)
        assert may_lose or data["lost"] == 0
        for row in data["rows"]:
            assert failures(row) <= (row["calls"] or 0), row
        return Result(data)

    @staticmethod
    def parse_intervals(text: str) -> list["Result"]:
        """A call can fail in a later interval than it began in, so only the sums must agree."""
        lines = [json.loads(line, parse_constant=reject_constant) for line in text.splitlines()]
        unfailed: Counter[str] = Counter()
        for data in lines:
            check_result(data)
            assert data["lost"] == 0
            for row in data["rows"]:
                unfailed[row["syscall"]] += (row["calls"] or 0) - failures(row)
        assert min(unfailed.values(), default=0) >= 0, unfailed
        return [Result(data) for data in lines]

    @property
    def names(self) -> list[str]:
        """The rows' calls, in order."""
        return [row["syscall"] for row in self.data["rows"]]

    @property
    def abi(self) -> str:
        """The native one of the machine that it is from."""
        return "arm64" if self.data["machine"]["kernel"].endswith("arm64") else "x64"

    def rows(self, syscall: str) -> list[Json]:
        """A call has several under --by, or when it is made through several ABIs."""
        return [row for row in self.data["rows"] if row["syscall"] == syscall]

    def row(self, syscall: str, abi: str | None = None) -> Json:
        rows = [row for row in self.rows(syscall) if abi in (None, row["abi"])]
        assert len(rows) == 1, (syscall, self.names)
        return rows[0]

    def calls_by(self, key: str, syscall: str) -> dict[Any, int]:
        """Each row's calls, by its value for a key of --by that tells the rows apart."""
        calls = {row[key]: row["calls"] for row in self.rows(syscall)}
        assert len(calls) == len(self.rows(syscall)), key
        return calls

    def calls(self, syscall: str) -> int:
        """0 for a call that has no row, or that no window of --light met."""
        return sum(row["calls"] or 0 for row in self.rows(syscall))


def cpu_time(columns: Json) -> float:
    """Of a row's `mean_ns` or `sum_ns`."""
    return float(columns["total"] - columns["wait"])


def failures(row: Json) -> int:
    return int((row["errors"] or 0) + (row["interrupted"] or 0))


def reject_constant(name: str) -> NoReturn:
    pytest.fail(f"{name} is not JSON")


def check_result(data: Json) -> None:
    assert (data["schema"], data["kind"]) == (1, "trace")
    assert data["engine"] in ("probe", "sample", "mixed")
    assert data["duration_ns"] > 0
    assert data["estimated"] is any(word in " ".join(data["notes"]) for word in ESTIMATE_WORDS)
    assert "tracer_ns_per_call" in data
    assert all(isinstance(note, str) and note for note in data["notes"])
    assert {"kernel", "cpu", "clocksource", "mitigations"} <= data["machine"].keys()
    assert set(CPU_PARTS) <= data["cpu_ns"].keys()
    check_not_negative(data | {"slowest": None}, "result")
    check_slow_calls(data)
    check_thread_time(data)

    identity = ("syscall", "abi", *(key for by in data["by"].split(",") for key in GROUP_KEYS[by]))
    keys = [(row.get("other"), *(row[key] for key in identity)) for row in data["rows"]]
    assert len(keys) == len(set(keys))
    for row in data["rows"]:
        assert row["calls"] != (0 if data["estimated"] else None), row
        if row["calls"] is None:
            assert [row[key] for key in COUNTS] == [None] * len(COUNTS), row
        else:
            assert (row["calls_ci95"] > 0) <= data["estimated"], row
            check_counts(row)
        check_columns(row)
        check_latency(row)
        check_functions(row)
        check_parts(row)
        check_waits(row)
    for row in data.get("io_uring", []):
        check_request(row)


def check_not_negative(value: object, where: str) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            check_not_negative(item, f"{where}.{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            check_not_negative(item, f"{where}[{index}]")
    elif isinstance(value, int | float):
        assert value >= 0, where


def check_slow_calls(data: Json) -> None:
    calls = data.get("slowest", [])
    totals = [call["total_ns"] for call in calls]
    assert totals == sorted(totals, reverse=True)
    assert len(calls) <= data.get("slowest_limit", 0)
    for call in calls:
        assert 0 <= call["stall_ns"] <= call["wait_ns"] <= call["total_ns"], call
        assert call["total_ns"] >= (data["slower_than_ns"] or 1), call
        assert (call["reason"] in STALLS | EVENTS) == (call["wait_ns"] > 0), call
        assert (call["result"] is not None) == (call["state"] == "returned"), call


def check_thread_time(data: Json) -> None:
    if not (time := data.get("thread_ns")):
        return
    parts = time["cpu"] + time["wait_in_calls"] + time["wait_outside"]
    # A thread's last moments on a CPU may be missing, which shows only in a brief trace.
    assert parts == pytest.approx(time["total"], rel=0.01, abs=10 * MS), time
    if (reasons := data["outside_waits"]) is not None:
        assert all(one["stall"] is (one["reason"] in STALLS) for one in reasons), reasons
        explained_ns = sum(one["sum_ns"] for one in reasons)
        assert explained_ns == pytest.approx(time["wait_outside"], rel=1e-6, abs=len(reasons) + 2)
    rivals = [one["sum_ns"] for one in data["rivals"]]
    assert rivals == sorted(rivals, reverse=True)
    busy = [one["busy"] for one in data["bottlenecks"] or []]
    assert busy == sorted(busy, reverse=True)
    assert all(0 < share <= 1 for share in busy), busy
    for fault in data["faults"] or []:
        assert fault["kind"] in FAULT_KINDS, fault
        for whole, key in (("cpu_ns", "parts"), ("wait_ns", "wait_parts")):
            if fault[key]:
                divided_ns = sum(one["sum_ns"] for one in fault[key])
                assert divided_ns == pytest.approx(fault[whole], rel=1e-6, abs=30), fault


def check_counts(row: Json) -> None:
    assert (row["waited_calls"] or 0) <= row["calls"], row
    assert row["abi"] in ("x64", "ia32", "x32", "arm64", "arm32")
    assert sum(row["errnos"].values()) == row["errors"], row
    assert not [name for name in row["errnos"] if name.startswith(("EINTR", "ERESTART"))], row


def check_columns(row: Json) -> None:
    for figures in (row["mean_ns"], row["ci95_ns"], row["sum_ns"]):
        assert {*COLUMNS, "total"} <= figures.keys(), row
        if row["syscall"] not in FILE_CALLS:
            assert figures["vfs"] is None, row
    for figures in (row["mean_ns"], row["sum_ns"]):
        measured = [figures[column] for column in COLUMNS if figures[column] is not None]
        if measured:
            # Each figure may have been rounded.
            assert figures["total"] == pytest.approx(sum(measured), rel=1e-5, abs=3), row
        else:
            assert figures["total"] is None, row
    for column, mean in row["mean_ns"].items():
        assert (mean is None) == (row["ci95_ns"][column] is None), (column, row)
        assert mean is None or row["calls"], row
    # No call is free, so a 0 here stands for something that was not measured.
    assert row["mean_ns"]["total"] != 0, row
    assert (row["runq_ns"] or 0) <= (row["sum_ns"]["wait"] or 0) + 1, row


def check_latency(row: Json) -> None:
    latency = row["latency_ns"]
    known = [ns for key in ("p50", "p99", "p999", "max") if (ns := latency.get(key)) is not None]
    assert known == sorted(known), row
    buckets = latency["histogram"]
    if sum(calls for _, _, calls in buckets) == 1:
        assert latency["p50"] == latency["p99"] == latency["max"], row
    assert all(start <= end and calls > 0 for start, end, calls in buckets), row
    assert all(lower[1] <= upper[0] for lower, upper in pairwise(buckets)), row


def check_functions(row: Json) -> None:
    shares = [entry["share"] for entry in row["op_top"]]
    assert shares == sorted(shares, reverse=True), row
    assert sum(shares) <= 1.01, row


def check_parts(row: Json) -> None:
    if (parts := row["op_parts"]) is None:
        return
    names, sums = [one["part"] for one in parts], [one["sum_ns"] for one in parts]
    assert "other" in names, row
    assert len(set(names)) == len(names), row
    assert sums == sorted(sums, reverse=True), row
    # Each figure has been rounded.
    assert sum(sums) == pytest.approx(row["sum_ns"]["op"], rel=1e-6, abs=len(sums) + 13), row
    assert all((one["mean_ns"] is None) == (not row["calls"]) for one in parts), row


def check_waits(row: Json) -> None:
    if (parts := row["wait_parts"]) is None:
        return
    reasons, sums = [one["reason"] for one in parts], [one["sum_ns"] for one in parts]
    assert len(set(reasons) & (STALLS | EVENTS)) == len(reasons), row
    assert all(one["stall"] is (one["reason"] in STALLS) for one in parts), row
    assert sums == sorted(sums, reverse=True), row
    wait_ns = row["sum_ns"]["wait"]
    assert sum(sums) == pytest.approx(wait_ns, rel=1e-6, abs=len(sums) + 2), row

    woken = [one["sum_ns"] for one in row["wakers"]]
    assert woken == sorted(woken, reverse=True), row
    assert len([one for one in row["wakers"] if one["by"] != "other"]) <= 10, row
    assert sum(woken) <= wait_ns * (1 + 1e-6) + len(woken), row


def check_request(row: Json) -> None:
    assert sum(row["errnos"].values()) == row["errors"], row
    assert row["inline"] == max(0, row["requests"] - row["polled"] - row["offloaded"]), row
    assert (row["cpu_mean_ns"] is None) == (row["cpu_ci95_ns"] is None), row
    check_latency(row)
    if parts := row["op_parts"]:
        whole_ns = row["enter_sum_ns"] + sum(one["sum_ns"] for one in parts)
        assert whole_ns == pytest.approx(row["cpu_sum_ns"], rel=1e-6, abs=len(parts) + 13), row
