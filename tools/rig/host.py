"""Where things are on the machine that runs QEMU, and how its programs are run."""

import contextlib
import fcntl
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / os.environ.get("BUILD", "build")

# As in tools/lib.sh.
CACHE = Path("/var/cache/syscall-split")

SETUP = "run `sudo tools/setup e2e`"


class RigError(Exception):
    """Its first line names the cause. Any others are evidence, such as the kernel's log."""


def program_path() -> str:
    """PATH, and the folders in which tools/setup leaves programs."""
    return f"{os.environ['PATH']}:/usr/sbin:/sbin:{CACHE}/bin"


def find_program(name: str) -> Path:
    found = shutil.which(name, path=program_path())
    if found is None:
        raise RigError(f"there is no program {name}; for those that the tests need, {SETUP}")
    return Path(found)


def output_of(program: str, *arguments: str | Path, cwd: Path | None = None) -> str:
    command = [str(part) for part in (find_program(program), *arguments)]
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        raise RigError(f"`{' '.join(command)}` failed\n{done.stdout}{done.stderr}")
    return done.stdout


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other runs out. Locking the folder itself leaves no file of root's behind."""
    fd = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)
