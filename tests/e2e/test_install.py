"""`make install` and the Debian packages. Compiling is slow, so one clone serves every test."""

import contextlib
import hashlib
import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.guests import QUICKER, GuestMachine
from harness.machine import LocalMachine
from harness.result import Result
from rig import kernels
from rig.host import CACHE, TOP
from rig.machine import Config

PRIVATE_ROOT = Path(__file__).with_name("harness") / "private_root.sh"
VERSION = (TOP / "debian/changelog").read_text().split()[1].strip("()")
TOOL = f"syscall-split_{VERSION}_amd64.deb"
MODULE = f"syscall-split-dkms_{VERSION}_amd64.deb"
FILES = [
    "bin/syscall-split",
    "share/bash-completion/completions/syscall-split",
    "share/man/man1/syscall-split.1",
]
PACKAGED = "unpacked/usr/bin/syscall-split"
BUILD_TIMEOUT_S = 600

# Debian's images for containers are set to leave man pages out.
DPKG = "dpkg --no-triggers --force-unsafe-io --path-include='*'"

# The origin is the work tree as it stands, whoever owns it and whatever is committed.
CLONE_AND_BUILD = f"""
    git init -q origin
    git -C origin --work-tree={shlex.quote(str(TOP))} add -A
    git -C origin -c user.name=test -c user.email=test@localhost commit -qm snapshot
    git clone -q "file://$PWD/origin" clone
    cd clone

    # The build sees neither the running kernel's types nor its version.
    mount -t tmpfs tmpfs /sys/kernel
    setarch --uname-2.6 make -j"$(nproc)" deb
    mv build/*.deb ..

    # The flags of the packages, so that their objects serve again.
    eval "$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)"
    export BUILD=build/deb
    make install DESTDIR="$PWD/../default" >../install.log
    make install DESTDIR="$PWD/../a stage" PREFIX=/opt/x
    find '../a stage' -type f -printf '%P %m\\n' >../installed
    touch '../a stage/opt/x/bin/other'
    make uninstall DESTDIR="$PWD/../a stage" PREFIX=/opt/x
    git status --porcelain >../status

    make -n CC=other-cc >../CC.log
    make -n CFLAGS=-Dother >../CFLAGS.log
    make -n LDFLAGS=-Lother >../LDFLAGS.log
    cd ..
    rm -rf origin clone
    dpkg -x {TOOL} unpacked
"""

USE = """
    syscall-split --version
    sha256sum <"$(command -v syscall-split)"
    syscall-split --engine sample -o trace.json -- dd if=/dev/zero of=/dev/null bs=1 count=5000
    syscall-split bench gates --runs 3 -o gates.json
    for file in trace.json gates.json; do tr -d '\\n' <$file; echo; done
    syscall-split flame -d 0.3 -o - -- dd if=/dev/zero of=/dev/null bs=64k
"""


def shell(script: str, folder: Path, *wrapper: str | Path) -> str:
    done = subprocess.run(
        ["unshare", "--mount", *(wrapper or ("sh", "-euc")), script],
        cwd=folder,
        env={"PATH": f"{os.environ['PATH']}:/usr/sbin", "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=BUILD_TIMEOUT_S,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def in_private_root(script: str, folder: Path) -> str:
    return shell(script, folder, PRIVATE_ROOT)


@pytest.fixture(scope="module")
def built(tracing_host: LocalMachine, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Holds the packages, the tool's also unpacked, what `make install` wrote, and logs."""
    folder = tmp_path_factory.mktemp("built")
    shell(CLONE_AND_BUILD, folder)
    return folder


@pytest.fixture(scope="module")
def dkms(built: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Installs and removes the module's package. Holds a folder for each kernel, and logs."""
    folder = tmp_path_factory.mktemp("dkms")
    guests = [kernels.cached(name) for name in kernels.KERNELS]
    script = f"""
        # This machine's own kernels and modules stay out of it.
        for folder in /lib/modules /var/lib/dkms /etc/dkms; do
            mkdir -p $folder
            mount -t tmpfs tmpfs $folder
        done
        for headers in {" ".join(str(kernel.headers) for kernel in guests)}; do
            mkdir /lib/modules/${{headers##*/linux-headers-}}
            ln -s $headers /lib/modules/${{headers##*/linux-headers-}}/build
        done

        autoinstall_all_kernels=yes {DPKG} -i {CACHE}/dkms.deb {MODULE} ||
            {{ cat /var/lib/dkms/syscall-split/*/build/make.log; exit 1; }}
        dkms status >status
        for release in $(ls /lib/modules); do
            cp -r /lib/modules/$release/updates/dkms $release
        done
        find . -maxdepth 2 -name '*.ko.xz' -exec unxz {{}} +

        {DPKG} -r syscall-split-dkms
        find /lib/modules /var/lib/dkms /usr/src -maxdepth 4 -name 'syscall[-_]split*' >left
    """
    shell(f"cp {built / MODULE} .", folder)
    in_private_root(script, folder)
    return folder


def check_use(output: str, program: Path) -> None:
    version, checksum, trace, gates, flame = output.split("\n", 4)
    assert version == f"syscall-split {VERSION}"
    assert checksum.split()[0] == hashlib.sha256(program.read_bytes()).hexdigest()
    assert 5000 <= Result.parse(trace).calls("read") < 5020
    timed = {row["name"] for row in json.loads(gates)["rows"] if row["ns"]}
    assert {"syscall", "vdso"} <= timed
    assert "vfs_read" in "".join(ElementTree.fromstring(flame).itertext())


def test_install_and_uninstall_honour_prefix_and_destdir(built: Path) -> None:
    assert sorted((built / "installed").read_text().splitlines()) == [
        f"opt/x/{name} {755 if name.startswith('bin') else 644}" for name in FILES
    ]
    assert [path.name for path in (built / "a stage").rglob("*") if path.is_file()] == ["other"]


def test_building_leaves_the_checkout_clean(built: Path) -> None:
    assert (built / "status").read_text() == ""


def test_only_a_change_of_compiler_or_flags_rebuilds(built: Path) -> None:
    assert set(re.findall(r"^  (\w+)", (built / "install.log").read_text(), re.M)) == {"COPY"}
    compiles, links = r"-o \S+/main\.o ", r"-o \S+/syscall-split "
    for variable, value, steps in (
        ("CC", "other-cc", (compiles, links)),
        ("CFLAGS", "-Dother", (compiles, links)),
        ("LDFLAGS", "-Lother", (links,)),
    ):
        for step in steps:
            assert re.search(f"{value} .*{step}", (built / f"{variable}.log").read_text())


def test_it_works_installed_from_a_clone_that_is_gone(built: Path, tmp_path: Path) -> None:
    shell(f"cp -a {built}/default .", tmp_path)
    output = in_private_root(f"cp -a default/usr/local /usr\n{USE}", tmp_path)
    check_use(output, built / "default/usr/local/bin/syscall-split")


def test_the_packages_pass_lintian(built: Path) -> None:
    shell(f"lintian --fail-on error {TOOL} {MODULE}", built)


def test_the_tools_package_needs_only_libraries(built: Path) -> None:
    fields = shell(f"dpkg-deb -W --showformat '${{Depends}}, ${{Recommends}}' {TOOL}", built)
    names = re.findall(r"(?:^|, )([^ ,]+)", fields)
    assert "libbpf1" in names
    library = r"lib(?!clang|llvm).*\d|zlib1g"
    assert [name for name in names if not re.fullmatch(library, name)] == []


def test_it_works_installed_from_the_package(built: Path, tmp_path: Path) -> None:
    script = f"""
        rm -f /usr/local/bin/syscall-split
        {DPKG} -i {TOOL} >&2
        zgrep -F 'syscall-split {VERSION}' /usr/{FILES[2]}.gz >&2
        test -s /usr/{FILES[1]}
        {USE}
    """
    shell(f"cp {built / TOOL} .", tmp_path)
    check_use(in_private_root(script, tmp_path), built / PACKAGED)


def test_dkms_installs_the_module_for_each_kernel_and_removes_it(dkms: Path) -> None:
    assert set((dkms / "status").read_text().splitlines()) == {
        f"syscall-split/{VERSION}, {kernels.cached(name).release}, x86_64: installed"
        for name in kernels.KERNELS
    }
    assert (dkms / "left").read_text() == ""


@pytest.mark.parametrize("kernel", kernels.KERNELS)
def test_the_same_program_and_the_module_from_dkms_work_in_a_guest(
    built: Path, dkms: Path, kernel: str
) -> None:
    # They take the place of ours. Booting a guest with them takes a third of the time that
    # sending them over the serial port of a running one would.
    module = dkms / kernels.cached(kernel).release / "syscall_split.ko"
    files = (str(built / PACKAGED), str(module))
    config = Config(kernel, append=QUICKER, programs=files, module=False)
    with contextlib.closing(GuestMachine(config)) as guest:
        use = guest.run(f"set -e\n{USE}")
        chain = guest.run("insmod /lib/modules/syscall_split.ko && chain_client count 7")

    assert use.status == 0, use.stderr
    check_use(use.stdout, built / PACKAGED)
    assert chain.stdout.splitlines() == ["ok steps=14 last=1 result=0", "7"], chain.stderr
