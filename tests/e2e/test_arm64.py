"""arm64, in instruction-counted guests. Tests marked `also_arm64` run there too."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import pytest

from harness.guests import GuestMachine
from harness.result import MS, cpu_time
from harness.tracer import SAVE_JSON, Tracer, succeeded
from rig import arm64
from rig.machine import Config
from test_bench import parse, skipped
from test_exact import LAYERS
from test_flame import weight
from test_light import steady
from test_parts import check_workloads
from test_verify import FENTRY, KPROBE, LOAD, Engine, verify

on_both = pytest.mark.parametrize("exact_guest", ["6.1-arm64", "6.12-arm64"], indirect=True)
on_oldest = pytest.mark.parametrize("exact_guest", ["6.1-arm64"], indirect=True)


def sampler(guest: GuestMachine) -> Tracer:
    return Tracer(guest, engine="sample", copies_symbols=True)


def module_columns(guest: GuestMachine) -> dict[str, float]:
    rows = verify(guest, "--engine sample --kind zero --calls 1 --uncorrected").rows
    return {column: rows["zero", 1, column]["reference"]["ns"] for column in (*LAYERS, "total")}


@pytest.mark.parametrize("exact_guest", ["6.12-arm64"], indirect=True)
def test_the_means_of_samples_agree_with_the_module(exact_guest: GuestMachine) -> None:
    """With this many calls, a tenth of the shortest columns is four standard errors."""
    truth = module_columns(exact_guest)
    runs = [sampler(exact_guest).launch("timed-reads 1 2000000").row("read") for _ in range(2)]
    for layer in LAYERS:
        found_ns = mean(run["mean_ns"][layer] for run in runs)
        assert found_ns == pytest.approx(truth[layer], rel=0.1, abs=10), layer


@pytest.mark.parametrize(
    ("kernel", "engine", "kinds"),
    [
        pytest.param("6.1-arm64", KPROBE, "", id="kprobe"),
        # This kernel's BTF describes a namesake of read_zero, which therefore gets no probe.
        pytest.param("6.12-arm64", FENTRY, "--kind null --kind tmpfs --kind pipe", id="fentry"),
    ],
)
def test_each_column_under_probes_agrees_with_the_module(
    boot_guest: Callable[[Config], GuestMachine], kernel: str, engine: Engine, kinds: str
) -> None:
    """Random stack offsets make one call in 48 five times as long, which few timed calls blur."""
    guest = boot_guest(Config(kernel, icount=True, append="randomize_kstack_offset=off"))
    report = verify(guest, f"{engine.flags} {kinds}")
    assert (report.misses(engine), report.status) == ([], 0)


@on_oldest
def test_a_32_bit_program_has_its_own_names(exact_guest: GuestMachine) -> None:
    result = sampler(exact_guest).launch("spawn arm32_calls")
    rows = [row for row in result.data["rows"] if row["abi"] == "arm32"]
    assert {row["syscall"]: (row["calls"], row["errnos"]) for row in rows} == {
        "set_tls": (1, {}),
        "getppid": (400, {}),
        "write": (6, {"EBADF": 6}),
        "exit": (1, {}),
    }


@on_oldest
def test_awkward_calls(exact_guest: GuestMachine) -> None:
    result = sampler(exact_guest).launch("odd-numbers + restarted + denied + batches")
    assert [result.calls(name) for name in ("syscall_-1", "syscall_-101", "mseal")] == [11, 12, 13]
    assert [result.row("recvmsg")[key] for key in ("calls", "interrupted", "bytes")] == [10, 5, 5]
    assert result.row("getpgid")["errnos"] == {"EACCES": 100}
    assert result.row("sendmmsg")["bytes"] == result.row("recvmmsg")["bytes"] == 6000 + 5050


@on_both
def test_little_of_op_is_other(exact_guest: GuestMachine) -> None:
    check_workloads(sampler(exact_guest), ms=200)


@on_both
@pytest.mark.any_kernel("6.1-arm64")
def test_light_counts_within_a_tenth(exact_guest: GuestMachine) -> None:
    steady(exact_guest, "flat-out", 3000).check_counts()


@on_both
@pytest.mark.any_kernel("6.12-arm64")
def test_under_light_a_read_costs_what_the_module_says(exact_guest: GuestMachine) -> None:
    """Like the module's caller, this program has one thread, which makes a read cheaper."""
    tracer = Tracer(exact_guest, "--light", copies_symbols=True)
    means = tracer.launch("timed-reads 1 3000000").row("read")["mean_ns"]
    assert cpu_time(means) == pytest.approx(module_columns(exact_guest)["total"], rel=0.1)


@on_oldest
def test_every_experiment_runs_or_says_that_it_is_for_x86(exact_guest: GuestMachine) -> None:
    outcome = exact_guest.run(f"{LOAD} && syscall-split bench --runs 5 --format json")
    assert outcome.status == 0, outcome.stderr
    rows = parse(outcome.stdout)
    of_x86 = {"int80", "vsyscall32", "legacy-vsyscall"}
    no_disk = {"disk", "calls-uncached", "chain-uncached", "io_uring-uncached"}
    assert skipped(rows) == of_x86 | no_disk
    assert {rows["gates"][name]["skipped"] for name in of_x86} == {"only x86 has this gate"}
    assert all(rows["ring0"][name]["ring0_ns"] > 0 for name in ("open+close", "link+unlink"))
    assert len({row["checksum"] for row in rows["chain"].values()} - {None}) == 1


ASKING = """import posix
class Till:
    def ask(self):
        for _ in range(100_000):
            posix.getuid()
Till().ask()
"""


def test_stacks_by_frame_pointers_by_dwarf_and_through_python(
    boot_guest: Callable[[Config], GuestMachine], tmp_path: Path
) -> None:
    program = tmp_path / "leaves"
    source = Path(__file__).with_name("programs") / "leaves.c"
    signed = "-mbranch-protection=standard"
    subprocess.run(["aarch64-linux-gnu-gcc", "-O2", signed, "-o", program, source], check=True)
    programs = (str(program), "python3.11")
    guest = boot_guest(Config("6.12-arm64", icount=True, module=False, programs=programs))
    for method in ("fp", "auto"):
        run = succeeded(sampler(guest).run(f"{SAVE_JSON} --unwind {method} --wait -- leaves"))
        whole = weight(run, "main", "outer", "inner", "getppid", "getppid")
        assert whole > 0.95 * weight(run, "getppid", "[entry]") > 0, method
        assert weight(run, "main", "outer", "inner", "usleep") >= 19 * MS, method

    library = "lib/python3.11/encodings"
    files = {"ask.py": ASKING} | {
        f"{library}/{name}.py": (arm64.ROOT / "usr" / library / f"{name}.py").read_text()
        for name in ("__init__", "aliases", "utf_8")
    }
    run = sampler(guest).run(
        f"{SAVE_JSON} --stacks -- python3.11 -S -X utf8 ask.py",
        before=f"mkdir -p {library}; export PYTHONHOME=$PWD\n"
        + "".join(f"cat >{path} <<'END'\n{text}\nEND\n" for path, text in files.items()),
    )
    named = weight(succeeded(run), "<module> (ask.py:6)", "Till.ask (ask.py:5)", "getuid", "getuid")
    assert named > 0.95 * weight(run, "getuid") > 0
