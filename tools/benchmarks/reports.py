"""Reads each tracer's report into the same rows."""

import ctypes
import json
import math
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from benchmarks.programs import BenchError


@dataclass(frozen=True)
class Row:
    """Sums over the calls. A time that the tracer does not claim to give is NaN."""

    syscall: str
    calls: int
    elapsed_ns: float = math.nan
    cpu_ns: float = math.nan


def total(rows: Iterable[Row], syscalls: Collection[str] | None = None) -> Row:
    """The sum of the rows of these calls, or of all."""
    chosen = [row for row in rows if syscalls is None or row.syscall in syscalls]
    calls = sum(row.calls for row in chosen)
    if not calls:
        raise BenchError(f"a tracer saw no {', '.join(syscalls or ['calls'])}")
    return Row(
        "total", calls, sum(row.elapsed_ns for row in chosen), sum(row.cpu_ns for row in chosen)
    )


def matches(pattern: str, report: str) -> list[tuple[str, str, str]]:
    return re.findall(pattern, report, re.MULTILINE)


def our_row(report: str, syscall: str) -> dict[str, Any]:
    rows: list[dict[str, Any]] = json.loads(report)["rows"]
    for row in rows:
        if row["syscall"] == syscall:
            return row
    raise BenchError(f"syscall-split saw no {syscall}")


def ours(report: str) -> list[Row]:
    rows = []
    for row in json.loads(report)["rows"]:
        total_ns, wait_ns = (row["sum_ns"][column] or 0 for column in ("total", "wait"))
        rows.append(Row(row["syscall"], row["calls"] or 0, total_ns, total_ns - wait_ns))
    return rows


def syscount(report: str) -> list[Row]:
    found = matches(r"^(\S+|\[unknown: \d+\]) +(\d+) +([\d.]+)$", report)
    return [Row(name, int(calls), elapsed_ns=1e3 * float(us)) for name, calls, us in found]


def syscall_name(number: int) -> str:
    resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_num_arch
    resolve.restype = ctypes.c_char_p
    return os.fsdecode(resolve(0, number) or f"syscall_{number}")


def bpftrace(report: str) -> list[Row]:
    found = matches(r"^@ns\[(\d+)\]: count (\d+), average \d+, total (\d+)$", report)
    return [Row(syscall_name(int(nr)), int(calls), elapsed_ns=int(ns)) for nr, calls, ns in found]


def perf_trace(report: str) -> list[Row]:
    """It has a table for each thread, so a call may have several rows."""
    found = matches(r"^ +(\w+) +(\d+) +\d+ +([\d.]+) .*%$", report)
    return [Row(name, int(calls), elapsed_ns=1e6 * float(ms)) for name, calls, ms in found]


def strace(report: str) -> list[Row]:
    """Without -w, its time is system CPU time."""
    found = matches(r"^ *[\d.]+ +([\d.]+) +\d+ +(\d+) +(?:\d+ +)?(?!total$)([a-z_]\w*)$", report)
    return [Row(name, int(calls), cpu_ns=1e9 * float(s)) for s, calls, name in found]


def funclatency(report: str) -> tuple[int, int]:
    """It gives only a histogram. Returns the ends of the median's bucket in ns."""
    buckets = [tuple(map(int, row)) for row in matches(r"^ *(\d+) -> (\d+) +: (\d+) ", report)]
    calls = sum(count for _, _, count in buckets)
    seen = 0
    for low, high, count in buckets:
        seen += count
        if 2 * seen > calls:
            return low, high
    raise BenchError(f"funclatency saw no calls: {report}")
