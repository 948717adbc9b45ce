"""--by path, peer, comm and cgroup, and two keys at once."""

import csv
import re

import pytest

from harness.guests import GuestMachine
from harness.machine import Machine
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

ODD = r'=<i>"\x0a\x1b\xff'
FORMATS = ("table", "csv", "html", "prometheus")


@pytest.fixture(scope="module")
def subjects(machine: Machine) -> Run:
    run = Tracer(machine, engine="sample", copies_symbols=machine.emulated).run(
        f"{SAVE_JSON} --by path,peer -- scenario given-names + peers + no-backlog + addressed",
        after=f"""
            for format in {" ".join(FORMATS)}; do
                syscall-split report out/result.json --format $format -o out/$format
            done
        """,
    )
    return succeeded(run)


def test_each_name_has_a_row_found_or_not(subjects: Run) -> None:
    """A name under a folder's descriptor has that folder's path, unless it is absolute."""
    assert subjects.result.calls_by("path", "statx") == {
        "/dev/null": 1 + 10,
        "missing": 2,
        ODD: 3,
        "/dev/zero": 4,
        None: 5,
        "cold": 6,
        "/" * 4094 + "a": 7,
        "/" * 4094 + "b": 8,
        "c" * 4096: 9,
        "/proc/null": 11,
        "/dev/full": 12,
    }
    errnos = {row["path"]: row["errnos"] for row in subjects.result.rows("statx")}
    assert (errnos["cold"], errnos[None]) == ({"ENOENT": 6}, {"EFAULT": 5})
    assert subjects.result.row("execve")["path"].endswith("/scenario")


def test_each_peer_has_a_row(subjects: Run) -> None:
    four, six = subjects.stdout.split()[:2]
    odd = r"unix:odd\x0a\xff"
    assert subjects.result.calls_by("peer", "fcntl") == {
        f"* to :{four}": 10,
        f"127.0.0.1:{four}": 11,
        f"127.0.0.1 to :{four}": 12,
        f"* to :{six}": 20,
        f"[::1]:{six}": 21,
        f"::1 to :{six}": 22,
        odd: 31,
        f"* to {odd}": 30 + 32,
        "unix:@a@b": 41,
        "* to unix:@a@b": 40 + 42,
        "unix:(unnamed)": 50,
        None: 60,
        "127.0.0.1:1": 71,
        "127.0.0.1:2": 72,
    }
    connected = {f"127.0.0.1:{four}": 2, f"[::1]:{six}": 2, odd: 2, "unix:@a@b": 2}
    assert connected.items() <= subjects.result.calls_by("peer", "connect").items()


def test_a_server_without_a_backlog_has_one_row(subjects: Run) -> None:
    four, six, multipath = subjects.stdout.split()[2:5]
    expected = {f"[::1]:{six}": 3, f"::1 to :{six}": 3}
    for port in {four, multipath} - {"none"}:
        expected |= {f"127.0.0.1:{port}": 3, f"127.0.0.1 to :{port}": 3}
    assert subjects.result.calls_by("peer", "fstatfs") == expected


def test_a_send_goes_to_the_peer_that_it_names(subjects: Run) -> None:
    first, second = (f"127.0.0.1:{port}" for port in subjects.stdout.split()[5:])
    assert subjects.result.calls_by("peer", "sendto") == {first: 1, second: 2}
    assert subjects.result.calls_by("peer", "sendmsg") == {second: 1}
    assert subjects.result.calls_by("peer", "sendmmsg") == {second: 1}


def test_a_32_bit_programs_socket_calls_have_names_and_peers(host_tracer: Tracer) -> None:
    result = host_tracer.launch("ia32-batches", "--by peer -e send,recv")
    rows = {(row["syscall"], row["abi"], row["peer"]) for row in result.data["rows"]}
    assert rows == {("send", "ia32", "unix:(unnamed)"), ("recv", "ia32", "unix:(unnamed)")}


def test_names_and_addresses_stay_text(subjects: Run) -> None:
    files = subjects.files
    assert not [name for name in FORMATS if "\x1b" in files[name]]
    assert ODD in files["table"].splitlines()
    assert max(map(len, files["table"].splitlines())) <= 80
    assert r"=\u003ci>" in files["html"]
    assert "=<i>" not in files["html"]
    rows = list(csv.DictReader(files["csv"].splitlines()))
    assert f"'{ODD}" in {row["path"] for row in rows}
    assert "unix:@a@b" in {row["peer"] for row in rows}
    assert r'peer="unix:odd\\x0a\\xff"' in files["prometheus"]


def test_threads_of_one_name_are_one_row(host_tracer: Tracer) -> None:
    threads = "marks 7 + thread-called pool 300 + thread-called pool 20 + thread-called odd 1"
    result = host_tracer.launch(threads, "--by comm")
    assert result.calls_by("comm", "getuid") == {"scenario": 7, "pool": 320, "odd": 1}
    assert "pid" not in result.row("execve")


def test_two_keys_give_a_row_for_each_pair_and_a_total_for_the_first(host_tracer: Tracer) -> None:
    pokes = "poke /dev/null 10 + poke /dev/zero 200 + spawn scenario poke /dev/null 3000"
    run = host_tracer.run(
        f"{SAVE_JSON} --by process,file -e fcntl -- scenario {pokes}",
        after="syscall-split report out/result.json --sort calls >out/table",
    )
    rows = {row["calls"]: row for row in succeeded(run).result.rows("fcntl")}
    assert {calls: row["path"] for calls, row in rows.items()} == {
        10: "/dev/null",
        200: "/dev/zero",
        3000: "/dev/null",
    }
    parent, child = rows[10]["pid"], rows[3000]["pid"]
    assert rows[200]["pid"] == parent != child
    figures = r"\s+(all\s+)?{} .*\n"
    assert re.search(
        rf"\nscenario\[{child}\]\n  fcntl /dev/null{figures.format(3000)}"
        rf"scenario\[{parent}\]{figures.format(210)}"
        rf"  fcntl /dev/zero{figures.format(200)}  fcntl /dev/null{figures.format(10)}",
        run.files["table"],
    )


@pytest.mark.any_kernel("6.1")
def test_each_cgroup_has_a_row(guest: GuestMachine) -> None:
    run = Tracer(guest, engine="sample", copies_symbols=True).run(
        f"{SAVE_JSON} --by cgroup -- sh script",
        before="""
            mkdir -p /sys/fs/cgroup/web/pool
            cat >script <<-'END'
                scenario marks 1
                echo $$ >/sys/fs/cgroup/web/cgroup.procs; scenario marks 20
                echo $$ >/sys/fs/cgroup/web/pool/cgroup.procs; scenario marks 300
END
        """,
        after="await rmdir /sys/fs/cgroup/web/pool /sys/fs/cgroup/web",
    )
    calls = succeeded(run).result.calls_by("cgroup", "getuid")
    assert set(calls) == {"/", "/web", "/web/pool"}
    assert (calls["/web"], calls["/web/pool"]) == (20, 300)
