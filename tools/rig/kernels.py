"""The guests' kernels: Debian's packages, unpacked into a cache and never installed."""

import lzma
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rig.archive import DEBIAN_11, DEBIAN_12, DEBIAN_12_ARM64, DEBIAN_13_BACKPORTS, Archive
from rig.host import BUILD, CACHE, SETUP, TOP, RigError, locked, output_of


@dataclass(frozen=True)
class Source:
    archive: Archive
    metapackage: str  # it depends on the current image

    @property
    def has_modules(self) -> bool:
        """Another release's headers need its compiler, so only its image is used."""
        return self.archive.suites == DEBIAN_12.suites

    @property
    def is_arm64(self) -> bool:
        return self.archive.architecture == "arm64"


SOURCES = {
    "6.1": Source(DEBIAN_12, "linux-image-cloud-amd64"),
    "6.12": Source(DEBIAN_12, "linux-image-6.12-cloud-amd64"),
    "6.1-arm64": Source(DEBIAN_12_ARM64, "linux-image-cloud-arm64"),
    "6.12-arm64": Source(DEBIAN_12_ARM64, "linux-image-6.12-cloud-arm64"),
    "newest": Source(DEBIAN_13_BACKPORTS, "linux-image-cloud-amd64"),
    "newest-rt": Source(DEBIAN_13_BACKPORTS, "linux-image-rt-amd64"),
    "5.10": Source(DEBIAN_11, "linux-image-cloud-amd64"),
}

# Those that run the whole of the tests.
KERNELS: tuple[str, ...] = ("6.1", "6.12")

# Holds a folder for each release, which never changes once it is there, and a link for each name.
STORE = CACHE / "kernels"


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str

    @property
    def source(self) -> Source:
        return SOURCES[self.name]

    @property
    def folder(self) -> Path:
        return STORE / self.release

    @property
    def image(self) -> Path:
        in_boot = self.folder / f"boot/vmlinuz-{self.release}"
        return (
            in_boot if in_boot.exists() else self.folder / f"usr/lib/modules/{self.release}/vmlinuz"
        )

    @property
    def headers(self) -> Path:
        return self.folder / f"usr/src/linux-headers-{self.release}"

    def stock_module(self, name: str) -> bytes:
        """One of the kernel's own modules, by its path under kernel/ with no suffix."""
        plain = self.folder / f"lib/modules/{self.release}/kernel/{name}.ko"
        if plain.exists():
            return plain.read_bytes()
        return lzma.decompress(plain.with_suffix(".ko.xz").read_bytes())

    def build_our_module(self) -> Path:
        folder = BUILD / f"kmod-{self.name}"
        with locked(self.headers):
            make = str(TOP / "tools/build")
            cross = ["CROSS_COMPILE=aarch64-linux-gnu-"] if self.source.is_arm64 else []
            output_of(make, "-s", "kmod", f"KDIR={self.headers}", f"KMOD_BUILD={folder}", *cross)
        return folder / "syscall_split.ko"


def cached(name: str) -> Kernel:
    """The release that was fetched last. Asking apt for the current one would slow every boot."""
    link = STORE / name
    return Kernel(name, link.readlink().name) if link.exists() else fetch(name)


def fetch(name: str) -> Kernel:
    """Downloads the current release unless it is in the cache, and points the name at it."""
    source = SOURCES[name]
    try:
        STORE.mkdir(parents=True, exist_ok=True)
        with locked(STORE), tempfile.TemporaryDirectory(dir=STORE, prefix=".") as scratch:
            [image] = source.archive.dependencies(source.metapackage, "linux-image-")
            kernel = Kernel(name, image.removeprefix("linux-image-"))
            if not kernel.folder.exists():
                unpack(kernel, Path(scratch)).rename(kernel.folder)
            new_link = Path(scratch, name)
            new_link.symlink_to(kernel.release)
            new_link.replace(STORE / name)
    except PermissionError as error:
        raise RigError(f"fetching Linux {name} into {STORE} needs root: {SETUP}") from error
    return kernel


def unpack(kernel: Kernel, scratch: Path) -> Path:
    """Returns a tree that will work once it is moved to the kernel's folder."""
    archive = kernel.source.archive
    image, headers = f"linux-image-{kernel.release}", f"linux-headers-{kernel.release}"
    # The newest packages keep the image itself in another.
    tree = archive.unpack(archive.dependencies(image, "linux-binary-") or [image], scratch)
    if not kernel.source.has_modules:
        return tree

    archive.unpack([headers, *archive.dependencies(headers, "linux-headers-")], scratch)
    # These programs run on this machine, whatever the kernel's processor.
    DEBIAN_12.unpack(archive.dependencies(headers, "linux-kbuild-"), scratch)
    staged = tree / kernel.headers.relative_to(kernel.folder)
    makefile = staged / "Makefile"
    makefile.write_text(makefile.read_text().replace(" /usr/src/", f" {kernel.headers.parent}/"))
    # Where it finds this, kbuild needs pahole to give a module BTF, which ours does not use.
    (staged / "vmlinux").unlink(missing_ok=True)
    return tree
