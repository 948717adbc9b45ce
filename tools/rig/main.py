"""The command line of tools/guest."""

import argparse
import contextlib
import os
import shlex
import signal
import sys

from rig import kernels
from rig.host import RigError
from rig.machine import Config, Guest

FAILURE = 125

USAGE = """%(prog)s [options] KERNEL -- COMMAND...
       %(prog)s KERNEL --kdir
       %(prog)s [KERNEL] --fetch"""

DESCRIPTION = f"""Runs a command as root in a QEMU guest that has syscall-split and the workloads
on PATH, and gives back its output and status. A kernel warning, an oops or a hang gives
{FAILURE} and the kernel's log. BUILD=DIR takes the programs from there."""


def positive(text: str) -> int:
    if int(text) <= 0:
        raise ValueError
    return int(text)


def parse(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser("tools/guest", USAGE, DESCRIPTION, allow_abbrev=False)
    add = parser.add_argument
    add("kernel", nargs="?", choices=kernels.SOURCES, metavar="KERNEL", help="%(choices)s")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--icount", action="store_true", help="make every instruction take one nanosecond")
    mode("--cpus", type=positive, metavar="N", help="default 1")
    add("--append", default="", metavar="ARGS", help="more arguments for the kernel")
    add("--timeout", type=positive, default=300, metavar="S", help="default %(default)s")
    add(
        "--with",
        dest="programs",
        action="append",
        default=[],
        metavar="PROGRAM",
        help="also bring this program with its libraries, or this .ko to /lib/modules",
    )
    add("--disk", action="store_true", help="mount an empty ext4 on an NVMe disk at /var/tmp")
    add("--systemd", action="store_true", help="boot with this machine's systemd as process 1")
    add("--no-module", action="store_true", help="do not build and bring our kernel module")
    add("--kdir", action="store_true", help="print the headers' folder, for `make kmod KDIR=`")
    add(
        "--fetch",
        action="store_true",
        help="update KERNEL to Debian's current release, or get all that are missing",
    )

    split = arguments.index("--") if "--" in arguments else len(arguments)
    options, command = parser.parse_args(arguments[:split]), arguments[split + 1 :]
    if [bool(command), options.kdir, options.fetch].count(True) != 1:
        parser.error("give one of -- COMMAND, --kdir and --fetch")
    if not options.kernel and not options.fetch:
        parser.error(f"name a kernel: {', '.join(kernels.SOURCES)}")
    return options, command


def run(options: argparse.Namespace, command: list[str]) -> int:
    config = Config(
        options.kernel,
        cpus=options.cpus or 1,
        icount=options.icount,
        append=options.append,
        programs=tuple(options.programs),
        module=not options.no_module,
        disk=options.disk,
        systemd=options.systemd,
    )
    with contextlib.closing(Guest(config)) as guest:
        reply = guest.run(os.fsencode(f"exec {shlex.join(command)}"), options.timeout)
    sys.stdout.buffer.write(reply.stdout)
    sys.stderr.buffer.write(reply.stderr)
    return reply.status


def main() -> int:
    options, command = parse(sys.argv[1:])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        if options.fetch and options.kernel:
            kernels.fetch(options.kernel)
        elif options.fetch:
            for name in kernels.SOURCES:
                kernels.cached(name)
        elif options.kdir:
            print(kernels.cached(options.kernel).headers)
        else:
            return run(options, command)
    except RigError as error:
        print(f"tools/guest: {error}", file=sys.stderr)
        return FAILURE
    return 0
