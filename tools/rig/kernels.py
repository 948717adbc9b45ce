"""The guests' kernels: Debian's packages, unpacked into a cache and never installed."""

import lzma
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rig.host import BUILD, CACHE, SETUP, TOP, RigError, locked, output_of

# Each kernel's name, and the metapackage that depends on its current image.
KERNELS = {
    "6.1": "linux-image-cloud-amd64",
    "6.12": "linux-image-6.12-cloud-amd64",
}

# Holds a folder for each release, which never changes once it is there, and a link for each name.
STORE = CACHE / "kernels"


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str

    @property
    def folder(self) -> Path:
        return STORE / self.release

    @property
    def image(self) -> Path:
        return self.folder / f"boot/vmlinuz-{self.release}"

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
            output_of(make, "-s", "kmod", f"KDIR={self.headers}", f"KMOD_BUILD={folder}")
        return folder / "syscall_split.ko"


def cached(name: str) -> Kernel:
    """The release that was fetched last. Asking apt for the current one would slow every boot."""
    link = STORE / name
    return Kernel(name, link.readlink().name) if link.exists() else fetch(current(name))


def current(name: str) -> Kernel:
    """The release that apt's lists name."""
    [image] = dependencies(KERNELS[name], "linux-image-")
    return Kernel(name, image.removeprefix("linux-image-"))


def fetch(kernel: Kernel) -> Kernel:
    """Downloads it unless it is in the cache, and points its name at it."""
    name = kernel.name
    link = STORE / name
    if link.resolve() == kernel.folder.resolve() and link.exists():
        return kernel
    try:
        STORE.mkdir(parents=True, exist_ok=True)
        with locked(STORE), tempfile.TemporaryDirectory(dir=STORE, prefix=".") as scratch:
            if not kernel.folder.exists():
                unpack(kernel, Path(scratch)).rename(kernel.folder)
            new_link = Path(scratch, name)
            new_link.symlink_to(kernel.release)
            new_link.replace(link)
    except PermissionError as error:
        raise RigError(f"fetching Linux {name} into {STORE} needs root: {SETUP}") from error
    return kernel


def dependencies(package: str, prefix: str) -> list[str]:
    listing = output_of("apt-cache", "depends", package)
    found = re.findall(rf"Depends: ({prefix}\S+)", listing)
    if not found:
        raise RigError(f"apt does not know {package}: guests need Debian 12 and `apt-get update`")
    return found


def unpack(kernel: Kernel, scratch: Path) -> Path:
    """Returns a tree that will work once it is moved to the kernel's folder."""
    headers = f"linux-headers-{kernel.release}"
    packages = [f"linux-image-{kernel.release}", headers]
    packages += dependencies(headers, "linux-(?:headers|kbuild)-")
    if os.geteuid() == 0:
        # apt gives up root to download, if it can then still write here.
        shutil.chown(scratch, "_apt")
    output_of("apt-get", "download", "-qq", *packages, cwd=scratch)

    tree = scratch / "tree"
    for package in scratch.glob("*.deb"):
        output_of("dpkg", "-x", package, tree)

    staged = tree / kernel.headers.relative_to(kernel.folder)
    makefile = staged / "Makefile"
    makefile.write_text(makefile.read_text().replace(" /usr/src/", f" {kernel.headers.parent}/"))
    # Where it finds this, kbuild needs pahole to give a module BTF, which ours does not use.
    (staged / "vmlinux").unlink(missing_ok=True)
    return tree
