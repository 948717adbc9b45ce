"""Debian's systemd, borrowed from this machine to be a guest's process 1."""

from pathlib import Path

from rig.host import find_program

FOLDER = Path("/lib/systemd")

# For systemctl, and for the commands with which a service is installed.
PROGRAMS = ("systemctl", "journalctl", "useradd", "install")
DAEMONS = ("systemd", "systemd-journald")

# Without their .wants folders these start nothing, so there is no udev, no login and no fsck.
UNITS = (
    *("basic.target", "multi-user.target", "shutdown.target", "sockets.target", "sysinit.target"),
    *("systemd-journald.service", "systemd-journald.socket"),
)

# init.sh serves the scripts, as a service.
RIG_UNIT = """\
[Unit]
Wants=systemd-journald.service
After=systemd-journald.service
[Service]
ExecStart=/init
"""


def daemons() -> list[Path]:
    return [find_program(str(FOLDER / name)) for name in DAEMONS]


def files() -> dict[str, bytes]:
    """All that it needs besides programs, by their paths in the guest."""
    borrowed = [Path("/etc/os-release"), *(FOLDER / "system" / name for name in UNITS)]
    return {str(path): path.read_bytes() for path in borrowed} | {
        "/etc/machine-id": b"",  # empty, and not missing, or it would be a first boot
        "/etc/systemd/system/rig.service": RIG_UNIT.encode(),
    }


LINKS = {
    "/etc/systemd/system/default.target": f"{FOLDER}/system/multi-user.target",
    "/etc/systemd/system/multi-user.target.wants/rig.service": "../rig.service",
}
