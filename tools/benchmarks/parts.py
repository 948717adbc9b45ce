"""`op` by subsystem: how much is `other`, whether known costs arrive, and whether perf agrees."""

import json
import os
import re
import secrets
import socket
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from benchmarks import causes, tracers, workloads
from benchmarks.causes import Cause, Json
from benchmarks.figures import Figure, Settings, Target, at_most, within
from benchmarks.loop import Turn, joined, start_loop
from benchmarks.nginx import start_nginx
from benchmarks.postgres import start_postgres
from benchmarks.programs import ROOT, BenchError
from benchmarks.redis import start_redis
from benchmarks.workloads import scratch
from rig.host import find_program

WARM_UP_S, TRACE_S = 0.3, 2
TRACED_TURNS, UNTRACED_TURNS, TURN_MS = 20, 5, 25


@contextmanager
def running(command: list[str], folder: Path) -> Iterator[int]:
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(WARM_UP_S)
            yield process.pid
            if process.poll() is not None:
                raise BenchError(f"{command[0]} ended early")
        finally:
            process.terminate()


@contextmanager
def nginx(folder: Path) -> Iterator[int]:
    with (
        start_nginx(folder) as (pid, address),
        running(["wrk", "-t1", "-c10", "-d1h", address], folder),
    ):
        yield pid


@contextmanager
def redis(folder: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = str(spare.getsockname()[1])
    password = secrets.token_hex()
    with start_redis(folder) as (pid, connection):
        listen = f"CONFIG SET requirepass {password} bind 127.0.0.1 port {port}\r\n"
        connection.sendall(listen.encode())
        if (answer := connection.recv(200)) != b"+OK\r\n":
            raise BenchError(f"redis-server does not listen on loopback: {answer!r}")
        client = ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-a", password]
        with running([*client, "-t", "set,get", "-q", "-l", "-n", "20000"], folder):
            yield pid


@contextmanager
def postgres(folder: Path) -> Iterator[int]:
    with start_postgres() as server, running(server.pgbench("-n", "-c4", "-T3600"), folder):
        yield server.pid


def fio(*options: str) -> Callable[[Path], AbstractContextManager[int]]:
    job = ["--name=job", "--thread", "--size=32m", "--rw=randrw", "--time_based", "--runtime=1h"]
    return lambda folder: running([str(find_program("fio")), *job, *options], folder)


def find(folder: Path) -> AbstractContextManager[int]:
    workloads.plant(folder / "tree")
    return running(["find", *["tree"] * workloads.PASSES, "-printf", "%s %p\\n"], folder)


def compiler(folder: Path) -> AbstractContextManager[int]:
    """The trap lets the compiler that is running finish, before its folder goes."""
    compile_one = 'cc -D_GNU_SOURCE -I"$1" -c "$file" -o out.o || exit'
    script = f'trap exit TERM; while :; do for file in "$1"/base/*.c; do {compile_one}; done; done'
    return running(["sh", "-c", script, "sh", str(ROOT / "src")], folder)


PROGRAMS: dict[str, Callable[[Path], AbstractContextManager[int]]] = {
    "nginx under wrk": nginx,
    "redis under redis-benchmark": redis,
    "PostgreSQL under pgbench": postgres,
    "fio, cached": fio("--fsync=1024"),
    "fio, direct": fio("--direct=1", "--ioengine=libaio", "--iodepth=16"),
    "find": find,
    "a compiler": compiler,
}


def trace(pid: int, tracer: tracers.Tracer = tracers.DEFAULT) -> Json:
    with tracer.attach(pid) as attached:
        time.sleep(TRACE_S)
    return dict(json.loads(attached.report))


def measure_program(title: str, runs: int) -> list[Figure]:
    with scratch() as folder, PROGRAMS[title](folder) as pid:
        results = [trace(pid) for _ in range(runs)]
    other = [100 * causes.other_share(result) for result in results]
    unparted = [100 * causes.unparted_share(result) for result in results]
    return [
        Figure(title, "other", "%", other, at_most(5)),
        Figure(title, "op of rows without parts", "%", unparted),
    ]


def try_cause(cause: Cause, folder: Path) -> tuple[float, dict[str, float]]:
    """Gives its cost, and each part's gain. The two loops take turns, so both share any drift."""
    with ExitStack() as stack:
        inside = ("env", "-C", str(folder))
        loops = [stack.enter_context(start_loop(*inside, *side.wrapper)) for side in cause.sides]

        def rounds(count: int) -> list[list[Turn]]:
            pairs = list(zip(loops, cause.sides, strict=True))
            return [[loop.turn(side.call, TURN_MS) for loop, side in pairs] for _ in range(count)]

        rounds(1)
        untraced = rounds(UNTRACED_TURNS)
        pids = ",".join(str(loop.pid) for loop in loops)
        with tracers.attach([*tracers.OURS, "--by", "process", "-p", pids]) as attached:
            traced = rounds(TRACED_TURNS)
        untraced += rounds(UNTRACED_TURNS)
    cost_ns = statistics.fmean(dear.cpu_pace_ns - cheap.cpu_pace_ns for cheap, dear in untraced)
    without, with_it = (
        causes.per_call_ns(cause, json.loads(attached.report), loop.pid, joined(turns).work)
        for loop, turns in zip(loops, zip(*traced, strict=True), strict=True)
    )
    return cost_ns, causes.arrivals(without, with_it, cost_ns)


def measure_cause(cause: Cause, runs: int) -> list[Figure]:
    with scratch() as folder, tempfile.TemporaryDirectory(dir="/dev/shm") as tmpfs:
        subprocess.run(["sh", "-ec", causes.PREPARE, "sh", tmpfs], cwd=folder, check=True)
        trials = [try_cause(cause, folder) for _ in range(runs)]

    def gain(part: str) -> list[float]:
        return [gains.get(part, 0) for _, gains in trials]

    others = {part for _, gains in trials for part in gains} - {cause.part}
    stray = max(others, key=lambda part: abs(statistics.median(gain(part))))
    whole = Target("0.8 to 1.2", 0.8, 1.2)
    return [
        Figure(cause.title, "untraced cost of a call", "ns", [cost_ns for cost_ns, _ in trials]),
        Figure(cause.title, f"in {cause.part}", "times", gain(cause.part), whole),
        Figure(cause.title, f"most in another: {stray}", "times", gain(stray), within(0.2)),
    ]


# Functions at which one subsystem is entered from another. A sample of perf's belongs to the
# innermost one on its stack, so our rules play no part.
BOUNDARIES = {
    "tcp": "tcp_sendmsg tcp_recvmsg tcp_v4_rcv tcp_poll",
    "ip": "__ip_queue_xmit ip_rcv",
    "netdev": "__dev_queue_xmit",
    "netfilter": "nf_hook_slow",
    "socket": "sock_write_iter __sys_recvfrom __alloc_skb __kfree_skb skb_clone",
    "poll": "__x64_sys_epoll_wait ep_poll_callback",
    "scheduler": "schedule sock_def_readable try_to_wake_up",
    "path": "__x64_sys_openat __x64_sys_close",
    "filesystem": "ext4_buffered_write_iter ext4_file_read_iter ext4_file_open vfs_fstatat",
    "memory": "kmem_cache_alloc_noprof kmem_cache_alloc_node_noprof kmem_cache_free kfree"
    " __alloc_frozen_pages_noprof __free_frozen_pages",
    "page-cache": "filemap_read __filemap_get_folio __filemap_get_folio_mpol",
    "copy": "_copy_to_iter _copy_from_iter copy_folio_from_iter_atomic strncpy_from_user",
}


def perf_shares(pid: int, folder: Path) -> dict[str, float]:
    """Of the samples that have a boundary on their stack, in percent."""
    record = ["record", "-q", "-N", "-e", "cpu-clock", "-F", "4999", "-g", "-p", str(pid)]
    record += ["-o", "perf.data", "--", "sleep", str(TRACE_S)]
    for arguments in (record, ["script", "-i", "perf.data", "-F", "ip,sym"]):
        done = subprocess.run(
            ["perf", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise BenchError(f"perf failed: {done.stderr.strip()}")
    part_at = {name: part for part, names in BOUNDARIES.items() for name in names.split()}
    counts: Counter[str] = Counter()
    for sample in done.stdout.split("\n\n"):
        names = re.findall(r"^\s*\w+ (\w+)", sample, re.MULTILINE)
        counts.update([part_at[name] for name in names if name in part_at][:1])
    return {part: 100 * counts[part] / counts.total() for part in BOUNDARIES}


def beside_perf(runs: int) -> list[Figure]:
    """The two take whole turns on one CPU. Otherwise their wake-ups vary with the tracer."""
    with (
        scratch() as folder,
        start_nginx(folder) as (pid, address),
        running(["wrk", "-t1", "-c10", "-d1h", address], folder) as client,
    ):
        for process in (pid, client):
            for thread in Path(f"/proc/{process}/task").iterdir():
                workloads.pin(int(thread.name))
                os.sched_setscheduler(int(thread.name), os.SCHED_BATCH, os.sched_param(0))
        pairs = [
            (causes.sums_ns(trace(pid)["rows"]), perf_shares(pid, folder)) for _ in range(runs)
        ]
    title = "nginx: shares of op, beside perf record"
    figures = []
    for part in BOUNDARIES:
        ours = [100 * sums.get(part, 0) / sum(sums.values()) for sums, _ in pairs]
        figures += [
            Figure(title, part, "%", ours),
            Figure(title, f"{part}, by perf", "%", [shares[part] for _, shares in pairs]),
        ]
    return figures


def measure(settings: Settings) -> list[Figure]:
    """`op` by subsystem: `other` in real programs, five known costs, and perf record"""
    return [
        *(figure for title in PROGRAMS for figure in measure_program(title, settings.runs)),
        *(figure for cause in causes.ALL for figure in measure_cause(cause, settings.runs)),
        *beside_perf(settings.runs),
    ]
