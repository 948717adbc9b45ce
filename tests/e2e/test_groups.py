"""--by: a row for each kind of file, file, thread or process."""

import re

import pytest

from harness.machine import Machine
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

pytestmark = pytest.mark.any_engine


# The files of the scenario `kinds`, which makes one call of fcntl on the first, two on the second
# and so on. The last are bad descriptors.
KINDS = {
    "tmpfs": r"/dev/shm/#\d+ \(deleted\)",
    "directory": "/",
    "procfs": "/proc/version",
    "sysfs": "/sys/devices/system/cpu/online",
    "pipe": r"pipe:\[\d+\]",
    "tcp": r"socket:\[\d+\]",
    "udp": r"socket:\[\d+\]",
    "unix": r"socket:\[\d+\]",
    "socket": r"socket:\[\d+\]",
    "terminal": "/dev(/pts)?/ptmx",
    "device": "/dev/null",
    "eventfd": r"anon_inode:\[eventfd\]",
    "epoll": r"anon_inode:\[eventpoll\]",
    "timerfd": r"anon_inode:\[timerfd\]",
    "signalfd": r"anon_inode:\[signalfd\]",
    "io_uring": r"anon_inode:\[io_uring\]",
    "anonymous": "anon_inode:inotify",
    None: "",
}
CALLS_OF_KIND = {kind: calls for calls, kind in enumerate(KINDS, 1)}

DEEP = "/".join(["folder"] * 60) + "/leaf"
TABLE_ROWS = 12_288


def test_each_kind_has_a_row(host_tracer: Tracer) -> None:
    result = host_tracer.launch("kinds + poke /etc/passwd 19 + poke /dev/zero 100", "--by kind")
    expected = CALLS_OF_KIND | {"disk": 19, "device": CALLS_OF_KIND["device"] + 100}
    assert result.calls_by("file_kind", "fcntl") == expected
    assert result.row("socket")["file_kind"] is None


@pytest.fixture(scope="module")
def by_file(tracer: Tracer) -> Run:
    # Each file is closed before the next is opened, so all have one descriptor.
    pokes = f"poke first 300 + poke second 400 + poke first 50 + poke {DEEP} 60"
    renamed = "poke old/sub/file 70 + rename old new + poke new/sub/file 80"
    pathless = "poke /proc/self/ns/net 90 + poke-pidfd 95"
    run = tracer.run(
        f"{SAVE_JSON} --by file -- scenario kinds + {pokes} + {renamed} + {pathless} + mixed",
        before=f"""
            mkdir -p $(dirname {DEEP}) old/sub
            touch first second {DEEP} old/sub/file
            printf "$(pwd -P)" >out/cwd
            printf "$(readlink /proc/self/ns/net)" >out/namespace
        """,
    )
    return succeeded(run)


def test_each_file_has_its_kind_and_path(by_file: Run) -> None:
    rows = {row["calls"]: row for row in by_file.result.rows("fcntl")}
    for kind, path in KINDS.items():
        row = rows[CALLS_OF_KIND[kind]]
        assert row["file_kind"] == kind
        assert re.fullmatch(path, row["path"] or ""), kind


def test_a_reused_descriptor_gives_two_rows_and_a_reopened_file_one(by_file: Run) -> None:
    calls = by_file.result.calls_by("path", "fcntl")
    assert [calls[f"{by_file.files['cwd']}/{name}"] for name in ("first", "second")] == [350, 400]


def test_a_file_in_a_renamed_folder_has_its_new_path(by_file: Run) -> None:
    calls = by_file.result.calls_by("path", "fcntl")
    assert [calls[f"{by_file.files['cwd']}/{top}/sub/file"] for top in ("old", "new")] == [70, 80]


def test_a_namespace_and_a_pidfd_are_spelled_as_in_proc(by_file: Run) -> None:
    calls = by_file.result.calls_by("path", "fcntl")
    assert (calls[by_file.files["namespace"]], calls["anon_inode:[pidfd]"]) == (90, 95)


def test_a_long_path_keeps_its_end(by_file: Run) -> None:
    [path] = [row["path"] for row in by_file.result.rows("fcntl") if row["calls"] == 60]
    assert path == "..." + "/folder" * 47 + "/leaf"


def test_each_file_has_its_own_bytes_and_errors(by_file: Run) -> None:
    rows = by_file.result.rows("read")
    assert sorted(
        (row["calls"], row["file_kind"], row["bytes"], row["errnos"]) for row in rows
    ) == [
        (5, "pipe", 0, {"EAGAIN": 5}),
        (10, "device", 0, {"EBADF": 10}),
        (1000, "device", 7000, {}),
    ]


def test_each_file_has_its_own_columns(host_tracer: Tracer) -> None:
    reads = "hot-read /dev/zero 1 200 + hot-read /dev/urandom 16384 200"
    rows = {row["path"]: row for row in host_tracer.launch(reads, "--by file").rows("read")}
    assert rows["/dev/urandom"]["mean_ns"]["op"] > 5 * rows["/dev/zero"]["mean_ns"]["total"]


@pytest.mark.any_kernel("6.12")
def test_each_thread_has_a_row_with_its_latest_name(machine: Machine) -> None:
    run = Tracer(machine, engine="sample").run(
        f"{SAVE_JSON} --by thread -p $target",
        before="hold marks 7 + named-thread one 300 + named-thread two 20; echo $target >out/pid",
        meanwhile="release",
    )
    result, pid = succeeded(run).result, int(run.files["pid"])
    assert result.calls_by("comm", "getuid") == {"scenario": 7, "one": 300, "two": 20}
    assert result.calls_by("tid", "getuid")[pid] == 7
    assert {row["pid"] for row in result.data["rows"]} == {pid}


def test_each_process_has_a_row_for_all_its_threads(host_tracer: Tracer) -> None:
    scenarios = "marks 7 + named-thread one 300 + spawn scenario marks 20 + spawn ia32_calls"
    result = host_tracer.launch(scenarios, "--by process")
    rows = [*result.rows("getuid"), result.row("getppid")]
    assert sorted((row["calls"], row["comm"], row["tid"]) for row in rows) == [
        (20, "scenario", None),
        (307, "scenario", None),
        (400, "ia32_calls", None),
    ]
    assert len({row["pid"] for row in rows}) == 3
