"""A guest's disk: a new ext4 on an NVMe device. The cloud kernels need no module for either."""

import os
from typing import IO

from rig.host import output_of

SIZE_BYTES = 256 * 2**20

# The driver finds the device in the background.
MOUNT = b"""
    until [ -b /dev/nvme0n1 ]; do sleep 0.05; done
    mkdir -p /var/tmp && mount -t ext4 /dev/nvme0n1 /var/tmp && chmod 1777 /var/tmp
"""


def write(image: IO[bytes]) -> None:
    image.truncate(SIZE_BYTES)
    # Otherwise a kernel thread would finish the formatting, during whatever is timed.
    whole = ("-E", "lazy_itable_init=0,lazy_journal_init=0")
    # Large inodes take longer to checksum, which makes ext4's own cost stand out in a test.
    sizes = ("-b", "4096", "-I", "1024", "-N", "16384")
    path = f"/proc/{os.getpid()}/fd/{image.fileno()}"
    output_of("mke2fs", "-q", "-F", "-t", "ext4", *sizes, *whole, path)


def qemu_options(path: str) -> tuple[str, ...]:
    """The guest's flushes reach the device, and never wait for this machine's own disk."""
    drive = f"file={path},if=none,id=disk,format=raw,cache=unsafe"
    return ("-drive", drive, "-device", "nvme,drive=disk,serial=disk")
