"""-e's classes, globs and negation, against what strace selects."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.tracer import SAVE_JSON, Tracer, succeeded

SOURCE = Path(__file__).with_name("programs") / "every_call.c"
CLASSES = ("%file", "%desc", "%network", "%process", "%memory", "%signal", "%ipc", "%clock")
# strace decodes these into the calls that they stand for, and the program gives them none.
MULTIPLEXERS = {"socketcall", "ipc"}


@pytest.fixture(scope="module")
def programs(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    folder = tmp_path_factory.mktemp("every-call")
    for abi, flag in (("x64", "-m64"), ("ia32", "-m32")):
        headers = "-idirafter/usr/include/x86_64-linux-gnu"
        subprocess.run(["cc", flag, headers, "-static", "-o", folder / abi, SOURCE], check=True)
    return {abi: folder / abi for abi in ("x64", "ia32")}


def by_strace(program: Path, expression: str) -> set[str]:
    command = ["strace", "-qq", "-e", f"trace={expression}", str(program)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"(?m)^(?!syscall_)(\w+)\(", lines)) - MULTIPLEXERS


def by_us(tracer: Tracer, programs: dict[str, Path], expression: str) -> dict[str, set[str]]:
    command = f"sh -c '{programs['x64']}; {programs['ia32']}'"
    rows = succeeded(tracer.run(f"{SAVE_JSON} -e '{expression}' -- {command}")).result.data["rows"]
    return {abi: {row["syscall"] for row in rows if row["abi"] == abi} for abi in programs}


@pytest.mark.parametrize("expression", [*CLASSES, "!%desc,getuid"])
def test_it_selects_what_strace_does(
    host_tracer: Tracer, programs: dict[str, Path], expression: str
) -> None:
    ours = by_us(host_tracer, programs, f"trace={expression}")
    for abi, program in programs.items():
        known = by_strace(program, "all")
        assert len(known) > 350
        assert ours[abi] & known == by_strace(program, expression), abi


def test_globs_and_exceptions(host_tracer: Tracer, programs: dict[str, Path]) -> None:
    ours = by_us(host_tracer, programs, "epoll_*,%ipc,!sem*,shm*,epoll_?wait*,*_old")["x64"]
    epoll = {"epoll_create", "epoll_create1", "epoll_ctl", "epoll_wait"}
    assert ours == epoll | {"msgctl", "msgget", "msgrcv", "msgsnd"}
