"""Debian 12's arm64 libraries and programs, unpacked into the cache, and our build against them."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from rig.archive import DEBIAN_12_ARM64
from rig.host import BUILD, CACHE, TOP, RigError, locked, output_of

# As in the Makefile.
ROOT = CACHE / "arm64"
STATIC_BUILD = BUILD / "static-aarch64"

LIBRARIES = (
    "bpf json-c smartcols seccomp cap uring dw lzma iberty bz2 ncurses protobuf-c event".split()
)
NEWEST_LIBRARY = "usr/lib/aarch64-linux-gnu/libevent_extra.a"  # a root without it is out of date
FOR_GUESTS = ("busybox-static", "dash", "util-linux", "libcap2-bin", "python3.11-minimal")

LOADER = "/lib/ld-linux-aarch64.so.1"
LIBRARY_FOLDERS = ("/lib/aarch64-linux-gnu", "/usr/lib/aarch64-linux-gnu")
PROGRAM_FOLDERS = ("/bin", "/usr/bin", "/sbin", "/usr/sbin")


def fetch() -> None:
    """Does nothing if they are there."""
    if (ROOT / NEWEST_LIBRARY).exists():
        return
    wanted = [*(f"lib{name}-dev" for name in LIBRARIES), *FOR_GUESTS]
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE, prefix=".") as scratch:
        tree = DEBIAN_12_ARM64.unpack(DEBIAN_12_ARM64.with_dependencies(wanted), Path(scratch))
        for link in [path for path in tree.rglob("*") if path.is_symlink()]:
            if (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(f"{tree}{target}", link.parent))
        shutil.rmtree(ROOT, ignore_errors=True)
        tree.rename(ROOT)


def build() -> Path:
    """Returns the folder of the static program and workloads."""
    with locked(ROOT):
        output_of(str(TOP / "tools/build"), "-s", "static", "ARCH=arm64", "STATIC_ALSO=workloads")
    return STATIC_BUILD


def find_program(name: str) -> Path:
    return Path(name) if "/" in name else find(name, PROGRAM_FOLDERS)


def find(name: str, folders: Iterable[str]) -> Path:
    for folder in folders:
        if (path := Path(f"{ROOT}{folder}/{name}")).exists():
            return path
    raise RigError(f"there is no {name} for arm64 in {ROOT}")


def libraries(programs: Iterable[Path]) -> dict[str, Path]:
    """The shared libraries and the dynamic loader that these need, by the paths they use."""
    found = {LOADER: Path(f"{ROOT}{LOADER}")}
    waiting = list(programs)
    while waiting:
        listing = output_of("readelf", "--dynamic", waiting.pop())
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", listing):
            if (path := f"{LIBRARY_FOLDERS[0]}/{name}") not in found:
                found[path] = find(name, LIBRARY_FOLDERS)
                waiting.append(found[path])
    return found
