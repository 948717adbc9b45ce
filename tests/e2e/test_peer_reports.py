"""tools/bench reads the peers' reports. These are cut from what Debian 12's versions print."""

import json
import math

import pytest

from benchmarks import reports
from benchmarks.programs import BenchError

SYSCOUNT = """[14:23:57]
SYSCALL                   COUNT        TIME (us)
read                     374987       226730.714
write                    374987       210439.163
"""
BPFTRACE = """
@ns[1]: count 102451, average 1115, total 114308062
@ns[0]: count 102451, average 1152, total 118044525

@start[1677]: 11568227799909
"""
PERF_THREAD = """
 dd (32374), 193611 events, 100.0%

   syscall            calls  errors  total       min       avg       max       stddev
                                     (msec)    (msec)    (msec)    (msec)        (%)
   --------------- --------  ------ -------- --------- --------- ---------     ------
   read               48402      0   305.371     0.005     0.006     0.110      0.14%
   write              48403      0   288.201     0.005     0.006     0.075      0.11%
"""
STRACE = """strace: Process 32374 detached
% time     seconds  usecs/call     calls    errors syscall
------ ----------- ----------- --------- --------- ----------------
 50.47    0.031268           2     10969         7 read
 49.53    0.030688           2     10968           write
------ ----------- ----------- --------- --------- ----------------
100.00    0.061956           2     21937         7 total
"""
FUNCLATENCY = """
     nsec                : count    distribution
       512 -> 1023       : 0        |                                        |
      1024 -> 2047       : 334457   |****************************************|
      2048 -> 4095       : 94       |                                        |
"""


@pytest.mark.parametrize(
    ("rows", "calls", "elapsed_ns"),
    [
        (reports.syscount(SYSCOUNT), 374987, 226730714),
        (reports.bpftrace(BPFTRACE), 102451, 118044525),
        (reports.perf_trace(2 * PERF_THREAD), 2 * 48402, 2 * 305371000),
    ],
    ids=["syscount", "bpftrace", "perf"],
)
def test_elapsed_time_is_read_in_ns(rows: list[reports.Row], calls: int, elapsed_ns: int) -> None:
    read = reports.total(rows, ["read"])
    assert (read.calls, round(read.elapsed_ns)) == (calls, elapsed_ns)
    assert math.isnan(read.cpu_ns)


def test_a_row_of_ours_that_no_window_met_adds_its_time_alone() -> None:
    rows = [
        {"syscall": "read", "calls": 10, "sum_ns": {"total": 900, "wait": 0}},
        {"syscall": "poll", "calls": None, "sum_ns": {"total": 500, "wait": 400}},
    ]
    total = reports.total(reports.ours(json.dumps({"rows": rows})))
    assert (total.calls, total.elapsed_ns, total.cpu_ns) == (10, 1400, 1000)


def test_strace_gives_cpu_time_and_its_total_is_no_call() -> None:
    total = reports.total(reports.strace(STRACE))
    assert (total.calls, round(total.cpu_ns)) == (21937, 61956000)
    assert math.isnan(total.elapsed_ns)


def test_funclatency_gives_the_bucket_of_its_median() -> None:
    assert reports.funclatency(FUNCLATENCY) == (1024, 2047)


def test_a_report_without_the_call_is_an_error() -> None:
    with pytest.raises(BenchError, match="no getpid"):
        reports.total(reports.syscount(SYSCOUNT), ["getpid"])
