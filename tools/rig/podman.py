"""Debian's Podman, with crun and conmon, borrowed for a guest that has systemd."""

from pathlib import Path

# crun asks systemd for a container's cgroup over the system bus.
PROGRAMS = ("podman", "crun", "conmon", "dbus-daemon")

# The guest has no network, and its root is a file system in memory.
CONTAINERS = """\
[containers]
netns = "none"
log_driver = "none"
default_sysctls = []
[network]
network_backend = "cni"
[engine]
events_logger = "none"
image_copy_tmp_dir = "/tmp"
"""
STORAGE = """\
[storage]
driver = "vfs"
graphroot = "/var/lib/containers/storage"
runroot = "/run/containers/storage"
"""
BUS = """\
<busconfig>
  <type>system</type>
  <listen>unix:path=/run/dbus/system_bus_socket</listen>
  <auth>EXTERNAL</auth>
  <policy user="root">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>
"""
BUS_SERVICE = """\
[Service]
Type=notify
ExecStart=/usr/bin/dbus-daemon --config-file=/etc/bus.conf --address=systemd: --nofork
"""


def files() -> dict[str, bytes]:
    """All that it needs besides programs, by their paths in the guest."""
    texts = {
        "/etc/containers/containers.conf": CONTAINERS,
        "/etc/containers/storage.conf": STORAGE,
        "/etc/containers/policy.json": '{"default": [{"type": "insecureAcceptAnything"}]}',
        "/etc/bus.conf": BUS,
        "/etc/systemd/system/dbus.service": BUS_SERVICE,
        "/etc/systemd/system/dbus.socket": "[Socket]\nListenStream=/run/dbus/system_bus_socket\n",
        "/etc/systemd/system/rig.service.d/bus.conf": "[Unit]\nWants=dbus.service dbus.socket\n",
        "/etc/hosts": "",
        "/etc/resolv.conf": "",
        "/var/tmp/.keep": "",
    }
    slice_unit = Path("/lib/systemd/system/machine.slice")
    return {path: text.encode() for path, text in texts.items()} | {
        str(slice_unit): slice_unit.read_bytes()
    }
