"""A guest's whole file system: busybox, our build, and programs borrowed from this machine."""

import re
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO

from rig import arm64, podman, systemd
from rig.host import BUILD, RigError, find_program, output_of
from rig.kernels import Kernel

# Busybox's sh runs its own applets whatever PATH says, and its setpriv and unshare lack most
# options. dash is also what runs a script on the host.
BORROWED = ("dash", "setpriv", "unshare", "capsh")

STOCK_MODULES = (
    "fs/overlayfs/overlay",
    "lib/libcrc32c",
    "net/netfilter/nfnetlink",
    "net/netfilter/nf_tables",  # needs the two above
)

PASSWD = "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n"
GROUP = "root:x:0:\nnogroup:x:65534:\n"


class Archive:
    """Writes cpio's `newc` format: Documentation/driver-api/early-userspace/buffer-format.rst."""

    def __init__(self, output: IO[bytes]) -> None:
        self.output = output
        self.folders = {"/"}

    def folder(self, path: str) -> None:
        if path not in self.folders:
            self.folders.add(path)
            self.add(path, stat.S_IFDIR | 0o755)

    def file(self, path: str, data: bytes, mode: int = 0o644) -> None:
        self.add(path, stat.S_IFREG | mode, data)

    def link(self, path: str, target: str) -> None:
        self.add(path, stat.S_IFLNK | 0o777, target.encode())

    def finish(self) -> None:
        self.record("TRAILER!!!", 0, b"")
        self.output.flush()

    def add(self, path: str, mode: int, data: bytes = b"") -> None:
        self.folder(str(PurePosixPath(path).parent))
        self.record(path.lstrip("/"), mode, data)

    def record(self, name: str, mode: int, data: bytes) -> None:
        encoded = name.encode() + b"\0"
        # Inode, mode, uid, gid, links, mtime, size, four device numbers, name's size, checksum.
        fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(encoded), 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields)
        for part in (header.encode() + encoded, data):
            self.output.write(part)
            self.output.write(bytes(-len(part) % 4))


def write(
    output: IO[bytes], kernel: Kernel, extra: Iterable[str], module: Path | None, with_systemd: bool
) -> None:
    """`extra` are programs of this machine, by name or path. A .ko goes to /lib/modules.

    A .tar goes to /opt. `podman` brings all that it needs, and must have systemd.
    """
    tars = [Path(name) for name in extra if name.endswith(".tar")]
    extra = [name for name in extra if not name.endswith(".tar")]
    files = podman.files() if "podman" in extra else {}
    files |= {f"/opt/{path.name}": path.read_bytes() for path in tars}
    extra = dict.fromkeys((*extra, *podman.PROGRAMS)) if "podman" in extra else extra
    extra = (*extra, *systemd.PROGRAMS) if with_systemd else extra
    daemons = systemd.daemons() if with_systemd else []
    foreign = kernel.source.is_arm64
    find = arm64.find_program if foreign else find_program
    ours = our_programs(arm64.build() if foreign else BUILD)
    modules = [Path(name) for name in extra if name.endswith(".ko")]
    names = [name for name in (*BORROWED, *extra) if not name.endswith(".ko")]
    borrowed = [Path(name) if "/" in name and foreign else find(name) for name in names]
    needed = (arm64.libraries if foreign else libraries)(
        [*ours, *borrowed, *daemons, find("busybox")]
    )

    archive = Archive(output)
    add_base(archive, find("busybox"))
    if with_systemd:
        add_systemd(archive, daemons)
    for name, data in files.items():
        archive.file(name, data)
    for program in ours:
        archive.file(f"/usr/bin/{program.name}", stripped(program, kernel), 0o755)
    for program in borrowed:
        archive.file(f"/usr/bin/{program.name}", program.read_bytes(), 0o755)
    for name, library in needed.items():
        archive.file(name, library.read_bytes(), 0o755)
    for name in STOCK_MODULES if kernel.source.has_modules else ():
        archive.file(f"/lib/modules/{PurePosixPath(name).name}.ko", kernel.stock_module(name))
    for path in [*modules, module] if module else modules:
        archive.file(f"/lib/modules/{path.name}", stripped(path, kernel))
    archive.finish()


def our_programs(build: Path) -> list[Path]:
    program = build / "syscall-split"
    if not program.exists():
        raise RigError(f"{program} is not built: run `make all workloads`")
    return [program, *sorted((build / "workloads").glob("*"))]


def add_base(archive: Archive, busybox: Path) -> None:
    archive.file("/bin/busybox", busybox.read_bytes(), 0o755)
    # Debian builds it alike for every processor, and only this machine's can be asked.
    for applet in output_of("busybox", "--list").split():
        if applet not in ("busybox", "sh"):
            archive.link(f"/bin/{applet}", "busybox")
    archive.link("/bin/sh", "/usr/bin/dash")
    archive.file("/init", Path(__file__).with_name("init.sh").read_bytes(), 0o755)
    archive.file("/etc/passwd", PASSWD.encode())
    archive.file("/etc/group", GROUP.encode())
    for mount_point in ("/dev", "/proc", "/sys", "/tmp", "/run"):
        archive.folder(mount_point)


def add_systemd(archive: Archive, daemons: list[Path]) -> None:
    for daemon in daemons:
        archive.file(str(daemon), daemon.read_bytes(), 0o755)
    for path, data in systemd.files().items():
        archive.file(path, data)
    for path, target in systemd.LINKS.items():
        archive.link(path, target)


def stripped(path: Path, kernel: Kernel) -> bytes:
    """Without debug information, and with its symbols."""
    strip = "aarch64-linux-gnu-strip" if kernel.source.is_arm64 else "strip"
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, path.name)
        output_of(strip, "--strip-debug", "-o", copy, path)
        return copy.read_bytes()


def libraries(programs: Iterable[Path]) -> dict[str, Path]:
    """The shared libraries and the dynamic loader that these need, by the paths they use."""
    # ldd fails for a static program or a script, which needs none.
    listing = output_of("sh", "-c", 'ldd "$@" 2>/dev/null; :', "sh", *programs)
    if missing := re.findall(r"(\S+) => not found", listing):
        raise RigError(f"this machine lacks {', '.join(sorted(set(missing)))}")
    return {name: Path(name) for name in sorted(re.findall(r"(/\S+) \(0x", listing))}
