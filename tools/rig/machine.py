"""One booted guest. It runs scripts through init.sh, and watches the kernel's log."""

import contextlib
import re
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from rig import disk, initramfs, kernels
from rig.host import RigError, find_program

# Only a hang should reach these.
BOOT_TIMEOUT_S = 120
GIVE_UP_TIMEOUT_S = 5

KERNEL_ARGUMENTS = (
    "loglevel=5",  # warnings and worse
    "panic_on_warn=1",
    "oops=panic",
    "panic=-1",  # reboots at once, which ends QEMU
)

# Some faults are only logged, such as a stall or a sleep in atomic context.
FAULT = re.compile(
    r"^.*(WARNING:|BUG[: ]|Oops|general protection fault|Kernel panic|Call Trace:"
    r"|detected stall|blocked for more than).*$",
    re.MULTILINE,
)

# The kernel's background work after boot would count towards whatever is timed then.
SETTLE = b"sleep 5"


@dataclass(frozen=True)
class Config:
    kernel: str
    cpus: int = 1
    icount: bool = False  # one instruction takes one nanosecond; needs a single CPU
    append: str = ""  # more arguments for the kernel
    programs: tuple[str, ...] = ()  # to borrow from this machine, by name or path
    module: bool = True  # build ours, and put it in /lib/modules
    disk: bool = False  # an empty ext4 at /var/tmp
    byte_copies: bool = False  # on x86, a copy takes an instruction for each byte, not for 8
    systemd: bool = False  # it is process 1, and what a script leaves running stays


@dataclass(frozen=True)
class Board:
    qemu: str
    options: tuple[str, ...]
    port: tuple[str, ...]  # the options that make the second serial port
    arguments: str  # for the kernel, which hands `port` on to init.sh


def x86_board(config: Config) -> Board:
    # After cmpxchg16b, QEMU 7.2 can leave part of a pointer in the flags, and an interrupt just
    # then is a double fault. Counted time makes that too rare to meet. The newest kernels cannot
    # allocate task storage without that instruction.
    cpu = "max" if config.icount or config.kernel.startswith("newest") else "max,cx16=off"
    cpu += ",la57=off"  # one level less for each miss of the TLB
    # These make the kernel and libc copy by single bytes, and QEMU is slow at that.
    cpu += "" if config.byte_copies else ",erms=off,fsrm=off"
    # The emulator's other clocks drift from the TSC when the host is busy.
    arguments = "console=ttyS0 tsc=reliable"
    if config.kernel.endswith("-rt"):
        # The emulated port interrupts at each byte, long before the thread that handles it runs.
        arguments += " noirqdebug"
    return Board("qemu-system-x86_64", ("-cpu", cpu), ("-serial", "chardev:port"), arguments)


def arm64_board(config: Config) -> Board:
    """The later kernel gets a CPU that signs return addresses. Both count at 1 GHz.

    Page-table isolation would have QEMU forget its translations at every call.
    """
    signing = "max,pauth-impdef=on,sve=off,sme=off"
    cpu = f"{'neoverse-n1' if config.kernel == '6.1-arm64' else signing},cntfrq=1000000000"
    return Board(
        "qemu-system-aarch64",
        ("-machine", "virt,gic-version=3", "-cpu", cpu),
        ("-device", "pci-serial,chardev=port"),
        "console=ttyAMA0 port=/dev/ttyS0 kpti=off",
    )


@dataclass(frozen=True)
class Reply:
    stdout: bytes
    stderr: bytes
    status: int


def path_of(file: IO[bytes]) -> str:
    return f"/proc/self/fd/{file.fileno()}"


def text_of(file: IO[bytes]) -> str:
    return Path(path_of(file)).read_text(errors="replace")


class Guest:
    """After a RigError it can only be closed."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.received = bytearray()
        with contextlib.ExitStack() as stack:
            # Files without names, so that nothing is left however we end.
            self.console = stack.enter_context(tempfile.TemporaryFile())
            self.qemu_log = stack.enter_context(tempfile.TemporaryFile())
            self.image = stack.enter_context(tempfile.TemporaryFile())
            self.port, theirs = socket.socketpair()
            stack.enter_context(self.port)
            with theirs, tempfile.TemporaryFile() as root:
                self.qemu = stack.enter_context(self.start_qemu(theirs.fileno(), root))
            stack.callback(self.qemu.kill)
            self.await_boot()
            self.resources = stack.pop_all()

    def close(self) -> None:
        self.resources.close()

    def run(self, script: bytes, timeout_s: float) -> Reply:
        """Runs it with sh in an empty folder. Raises RigError for a kernel fault or a hang."""
        self.qemu.send_signal(signal.SIGCONT)
        try:
            deadline = time.monotonic() + timeout_s
            self.port.settimeout(timeout_s)
            self.port.sendall(b"%d\n%s" % (len(script), script))
            reply = self.read_reply(deadline)
        except TimeoutError:
            raise self.hang(timeout_s) from None
        except (EOFError, ConnectionError):
            raise self.failure(self.fault() or "stopped unasked") from None
        if fault := self.fault():
            raise self.failure(fault, reply)
        if self.config.icount:
            # Idle, it skips from one timer to the next, as fast as a host CPU can.
            self.qemu.send_signal(signal.SIGSTOP)
        return reply

    def start_qemu(self, port_fd: int, root: IO[bytes]) -> "subprocess.Popen[bytes]":
        config = self.config
        kernel = kernels.cached(config.kernel)
        module = kernel.build_our_module() if config.module and kernel.source.has_modules else None
        board = arm64_board(config) if kernel.source.is_arm64 else x86_board(config)
        initramfs.write(root, kernel, config.programs, module, config.systemd)
        if config.disk:
            disk.write(self.image)
        # A disk answers in this machine's time. An idle guest that skipped to its next timer would
        # find that the request had timed out.
        icount = f"shift=0,sleep={'on' if config.disk else 'off'}"
        command = [
            # It must not outlive us, even if we are killed.
            *(str(find_program("setpriv")), "--pdeathsig", "KILL"),
            str(find_program(board.qemu)),
            # With a thread for each CPU, QEMU 7.2 can keep a stale translation of code that is
            # patched while it runs. Attaching to a busy tracepoint then locks the kernel up.
            *("-accel", "tcg,thread=single"),
            *(*board.options, "-smp", str(config.cpus), "-m", "1024"),
            *(("-icount", icount, "-rtc", "clock=vm") if config.icount else ()),
            *(disk.qemu_options(path_of(self.image)) if config.disk else ()),
            *("-nodefaults", "-no-user-config", "-display", "none", "-nic", "none", "-no-reboot"),
            *("-serial", f"file:{path_of(self.console)}"),
            *("-chardev", f"socket,id=port,fd={port_fd}", *board.port),
            *("-kernel", str(kernel.image), "-initrd", path_of(root)),
            *("-append", " ".join((*KERNEL_ARGUMENTS, board.arguments, config.append))),
        ]
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self.qemu_log,
            stderr=self.qemu_log,
            pass_fds=[port_fd, root.fileno(), self.console.fileno(), self.image.fileno()],
            # A stopped process gets its whole group a SIGHUP when that group is orphaned.
            start_new_session=True,
        )

    def await_boot(self) -> None:
        try:
            self.read_line(time.monotonic() + BOOT_TIMEOUT_S)
        except TimeoutError:
            raise self.failure(f"did not boot in {BOOT_TIMEOUT_S} s") from None
        except (EOFError, ConnectionError):
            raise self.failure(self.fault() or "stopped while booting") from None
        if self.config.disk and (reply := self.run(disk.MOUNT, BOOT_TIMEOUT_S)).status:
            raise self.failure("could not mount its disk", reply)
        if self.config.icount:
            self.run(SETTLE, BOOT_TIMEOUT_S)

    def read_reply(self, deadline: float) -> Reply:
        status, out_size, err_size = map(int, self.read_line(deadline).split())
        return Reply(self.read(out_size, deadline), self.read(err_size, deadline), status)

    def read_line(self, deadline: float) -> bytes:
        while b"\n" not in self.received:
            self.receive(deadline)
        return self.read(self.received.index(b"\n") + 1, deadline)

    def read(self, size: int, deadline: float) -> bytes:
        while len(self.received) < size:
            self.receive(deadline)
        data = bytes(self.received[:size])
        del self.received[:size]
        return data

    def receive(self, deadline: float) -> None:
        left_s = deadline - time.monotonic()
        if left_s <= 0:
            raise TimeoutError
        self.port.settimeout(left_s)
        if not (data := self.port.recv(65536)):
            raise EOFError
        self.received += data

    def fault(self) -> str | None:
        match = FAULT.search(text_of(self.console))
        return f"had a kernel fault: {match[0]}" if match else None

    def hang(self, timeout_s: float) -> RigError:
        """A kernel that still works lists its processes, and gives what the script wrote."""
        what = self.fault() or f"hung: still running after {timeout_s:g} s"
        reply = None
        # A ValueError is from a reply that had already begun.
        with contextlib.suppress(OSError, EOFError, ValueError):
            self.port.sendall(b"\n")
            reply = self.read_reply(time.monotonic() + GIVE_UP_TIMEOUT_S)
        return self.failure(what, reply)

    def failure(self, what: str, reply: Reply | None = None) -> RigError:
        evidence = {
            "standard output": reply.stdout.decode(errors="replace") if reply else "",
            "standard error": reply.stderr.decode(errors="replace") if reply else "",
            "QEMU": text_of(self.qemu_log),
            "kernel log": text_of(self.console),
        }
        parts = [f"--- {name} ---\n{text.rstrip()}" for name, text in evidence.items() if text]
        return RigError("\n".join([f"the Linux {self.config.kernel} guest {what}", *parts]))
