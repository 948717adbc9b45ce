"""The experiments, and the chain runner and shared page under them."""

import json

import pytest

from harness.machine import Machine
from harness.result import Json

LOAD = "insmod /lib/modules/syscall_split.ko"
EXPERIMENTS = ["read", "gates", "clock", "ring0", "chain"]
MODULE_ROWS = {"shared-page", "module", "chain-cached", "chain-uncached", "chain-empty"}
Rows = dict[str, dict[str, Json]]


def parse(text: str) -> Rows:
    sheets = [json.loads(line) for line in text.splitlines()]
    assert [(one["kind"], one["experiment"]) for one in sheets] == [
        ("bench", name) for name in EXPERIMENTS
    ]
    for row in (row for one in sheets for row in one["rows"]):
        assert (row["ns"] is None) == (row["skipped"] is not None), row
        assert row["skipped"] or 0 <= row["best_ns"] <= row["ns"], row
    return {one["experiment"]: {row["name"]: row for row in one["rows"]} for one in sheets}


def skipped(rows: Rows) -> set[str]:
    return {name for table in rows.values() for name, row in table.items() if row["skipped"]}


def test_every_row_without_the_module_runs_without_root(tracing_host: Machine) -> None:
    outcome = tracing_host.run(
        """
        set -e
        export TMPDIR=$(mktemp -d -p /var/tmp)
        cp "$(command -v syscall-split)" . && chmod 755 . && chmod 777 $TMPDIR
        setpriv --reuid 65534 --regid 65534 --clear-groups ./syscall-split bench --format json
        rmdir $TMPDIR
        grep -q vsyscall /proc/self/maps || echo legacy-vsyscall >&2
        """
    )
    assert outcome.status == 0, outcome.stderr
    rows = parse(outcome.stdout)
    assert skipped(rows) == MODULE_ROWS | set(outcome.stderr.split())
    assert len({row["checksum"] for row in rows["chain"].values()} - {None}) == 1
    assert {row["file"] for row in rows["read"].values()} == {
        *("null", "zero", "tmpfs", "pipe", "pty", "socket", "disk", "procfs")
    }


def test_a_table_has_bars_and_a_sentence_and_the_vdso_disassembles(host: Machine) -> None:
    outcome = host.run("syscall-split bench gates --dump-vdso v.so && objdump -d v.so >&2")
    assert "####" in outcome.stdout
    assert "A call of getppid takes" in outcome.stdout
    assert max(map(len, outcome.stdout.splitlines())) <= 80
    assert "gettimeofday" in outcome.stderr


def test_read_takes_a_file_of_the_users(host: Machine) -> None:
    outcome = host.run("seq 1000 >f; syscall-split bench read --file f --format json")
    assert [row["bytes"] for row in json.loads(outcome.stdout)["rows"]] == [0, 1, 64, 3893, 3893]
    outcome = host.run("syscall-split bench read --file missing")
    assert (outcome.status, outcome.stderr.count("\n")) == (125, 1)
    assert "missing" in outcome.stderr


def test_the_rungs_are_in_the_order_of_the_code_path(exact_guest: Machine) -> None:
    outcome = exact_guest.run(f"{LOAD} && syscall-split bench --runs 5 --format json")
    assert outcome.status == 0, outcome.stderr
    rows = parse(outcome.stdout)
    no_disk = {"disk", "calls-uncached", "chain-uncached", "io_uring-uncached"}
    assert skipped(rows) == {"legacy-vsyscall", *no_disk}

    for name, row in rows["read"].items():
        if name not in ("disk", "pty 1", "pty 64"):
            order = ("user", "dispatcher", "stub", "vfs_read", "method", "cached_method")
            user, dispatcher, stub, vfs, method, cached = (row["rungs_ns"][key] for key in order)
            assert user > dispatcher > stub > vfs > method >= cached, name

    ns = {name: row["ns"] for table in rows.values() for name, row in table.items()}
    gates, clock = rows["gates"], rows["clock"]
    assert ns["shared-page"] < gates["vdso"]["ns"] < gates["syscall"]["ns"]
    assert max(ns["module"], clock["vdso"]["ns"]) < clock["syscall"]["ns"]
    for name, row in rows["ring0"].items():
        assert row["ring0_ns"] > 0
        # Pairs that touch a file leave work to RCU, which falls on either side.
        assert "+" in name or row["ring0_ns"] < row["ns"], row
    assert gates["syscall"]["ns"] < ns["chain-empty"] < ns["chain-cached"]
    assert len({row["checksum"] for row in rows["chain"].values()} - {None}) == 1


def test_a_rung_that_the_module_cannot_reach_is_not_listed(exact_guest: Machine) -> None:
    outcome = exact_guest.run(
        f"{LOAD} without=x64_sys_call && syscall-split bench read --runs 5 --file /dev/zero"
    )
    assert "The rungs of `given 1`: the stub " in outcome.stdout, outcome.stderr
    assert "nan" not in outcome.stdout


def with_module(guest: Machine, script: str) -> list[str]:
    outcome = guest.run(f"set -e\n{LOAD}\n{script}\nrmmod syscall_split")
    assert outcome.status == 0, outcome.stderr
    return outcome.stdout.splitlines()


def test_a_chain_copies_a_file_and_a_loop_runs_its_count(guest: Machine) -> None:
    script = """
        head -c 123456 /dev/urandom >a
        chain_client copy a b; cmp a b
        chain_client copy missing c
        chain_client count 777
    """
    assert with_module(guest, script) == [
        f"ok steps={2 + 2 * 124 + 2} last=4 result=0",
        "ok steps=1 last=0 result=-2",
        f"ok steps={2 * 777} last=1 result=0",
        "777",
    ]


def test_an_endless_chain_ends_and_one_may_close_the_device(guest: Machine) -> None:
    assert with_module(guest, "chain_client endless; chain_client close-device") == [
        f"ELOOP steps={1 << 18} last=0 result=0",
        "ok steps=2 last=1 result=0",
    ]


def test_random_chains_end_in_a_result_or_an_errno(guest: Machine) -> None:
    lines = with_module(guest, "chain_client random 1 2000")
    tally = {name: int(count) for name, count in map(str.split, lines)}
    assert tally.keys() == {"ok", "EINVAL", "EFAULT", "ELOOP"}
    assert sum(tally.values()) == 2000
    assert min(tally.values()) > 50


def test_the_shared_page_cannot_be_written(guest: Machine) -> None:
    assert with_module(guest, "chain_client page") == ["EACCES EACCES EIO intact"] * 2


@pytest.mark.parametrize("hindrance", ["setpriv --bounding-set -sys_admin", "filtered"])
def test_a_caller_without_the_capability_or_with_a_filter_is_refused(
    guest: Machine, hindrance: str
) -> None:
    script = f"{hindrance} chain_client count 5; {hindrance} chain_client page"
    assert with_module(guest, script) == ["EPERM steps=0 last=0 result=0", "0", "EPERM"]
