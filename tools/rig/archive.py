"""Debian's archive, through apt configurations of our own. The machine's own is left alone."""

import functools
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rig.host import CACHE, RigError, output_of

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# With an empty list of installed packages, apt fetches all that a package depends on.
SETTINGS = """
Dir::Etc::SourceList "{folder}/sources.list";
Dir::Etc::SourceParts "{folder}/none";
Dir::Etc::PreferencesParts "{folder}/none";
Dir::State::Lists "{folder}/lists";
Dir::State::status "/dev/null";
Dir::Cache "{folder}";
APT::Architecture "{architecture}";
#clear APT::Architectures;
APT::Architectures {{ "{architecture}"; }};
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Acquire::Retries "3";
"""


def listed_mirror(suite: str) -> str | None:
    query = ("indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    mirrors = output_of("apt-get", *query, f"Release: {suite}", "Component: main").split()
    return mirrors[0].rstrip("/") if mirrors else None


def mirror_of(suite: str) -> str:
    """Where this machine gets Debian 12. A root from debootstrap lists no security archive."""
    main = listed_mirror("bookworm")
    if not main:
        raise RigError("this needs Debian 12 among apt's sources")
    return (listed_mirror(suite) or f"{main}-security") if suite.endswith("-security") else main


@dataclass(frozen=True)
class Archive:
    suites: tuple[str, ...]
    architecture: str  # or "source"

    @functools.cached_property
    def settings(self) -> Path:
        """The first use in a process writes them, and fetches the current lists. It needs root."""
        folder = CACHE / "apt" / f"{self.suites[0]}-{self.architecture}"
        for name in ("lists/partial", "archives/partial", "none"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        kind = "deb-src" if self.architecture == "source" else "deb"
        start = f"{kind} [signed-by={KEYRING} target=Packages,Sources]"
        sources = (f"{start} {mirror_of(suite)} {suite} main\n" for suite in self.suites)
        (folder / "sources.list").write_text("".join(sources))
        path = folder / "apt.conf"
        path.write_text(SETTINGS.format(folder=folder, architecture=self.architecture))
        output_of("apt-get", "-c", path, "-qq", "--error-on=any", "update")
        return path

    def dependencies(self, package: str, pattern: str) -> list[str]:
        listing = output_of("apt-cache", "-c", self.settings, "depends", package)
        return re.findall(rf"Depends: ({pattern}\S+)", listing)

    def with_dependencies(self, packages: Iterable[str]) -> list[str]:
        simulate = ("--simulate", "--no-install-recommends", "install")
        listing = output_of("apt-get", "-c", self.settings, *simulate, *packages)
        return re.findall(r"^Inst (\S+)", listing, re.MULTILINE)

    def unpack(self, packages: Iterable[str], scratch: Path) -> Path:
        """Adds their files to a tree in `scratch`, which it returns."""
        self.download(("download", *packages), scratch)
        for package in scratch.glob("*.deb"):
            output_of("dpkg", "-x", package, scratch / "tree")
            package.unlink()
        return scratch / "tree"

    def unpack_source(self, package: str, scratch: Path) -> Path:
        """Its authors' own files, without Debian's patches, which would need autoconf."""
        self.download(("source", "--download-only", package), scratch)
        [original] = scratch.glob("*.orig.tar.?z")
        output_of(
            "tar",
            "-xf",
            original,
            "--no-same-owner",
            "--strip-components=1",
            "--one-top-level=tree",
            cwd=scratch,
        )
        return scratch / "tree"

    def download(self, command: tuple[str, ...], scratch: Path) -> None:
        if os.geteuid() == 0:
            # apt gives up root to download, if it can then still write here.
            shutil.chown(scratch, "_apt")
        output_of("apt-get", "-c", self.settings, "-qq", *command, cwd=scratch)


DEBIAN_11 = Archive(("bullseye",), "amd64")
DEBIAN_12 = Archive(("bookworm", "bookworm-security"), "amd64")
DEBIAN_12_ARM64 = Archive(DEBIAN_12.suites, "arm64")
DEBIAN_12_SOURCES = Archive(("bookworm",), "source")
DEBIAN_13_BACKPORTS = Archive(("trixie-backports",), "amd64")
