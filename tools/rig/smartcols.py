"""A static libsmartcols. Debian ships none, so it is built from Debian's source of util-linux."""

import os
import shutil
import tempfile
from pathlib import Path

from rig.archive import DEBIAN_12_SOURCES
from rig.host import CACHE, output_of

ONLY_THE_LIBRARY = (
    *("--disable-all-programs", "--enable-libsmartcols", "--disable-shared", "--disable-nls"),
    *("--without-python", "--without-systemd", "--without-tinfo", "--without-ncursesw"),
)


def build(machine: str) -> None:
    """Does nothing if it is there. `machine` is x86_64 or aarch64."""
    library = CACHE / "static" / machine / "libsmartcols.a"  # as in the Makefile
    if library.exists():
        return
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent, prefix=".") as scratch:
        source = DEBIAN_12_SOURCES.unpack_source("util-linux", Path(scratch))
        output_of("sh", "configure", f"--host={machine}-linux-gnu", *ONLY_THE_LIBRARY, cwd=source)
        output_of("make", f"-j{os.cpu_count()}", "libsmartcols.la", cwd=source)
        shutil.move(source / ".libs/libsmartcols.a", library)
