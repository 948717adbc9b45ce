"""How much memory a running tracer holds, in its own pages and in the kernel's."""

import re
import signal
import subprocess
import time
from pathlib import Path

MIB = 2**20


def map_bytes(pid: int) -> int:
    """The kernel's memory for the process's BPF maps. A mapped one is in the resident set too."""
    sizes = {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            text = path.read_text()
        except FileNotFoundError:
            continue
        fields = dict(re.findall(r"^(\w+):\s+(\d+)$", text, re.MULTILINE))
        if "map_type" in fields:
            sizes[fields["map_id"]] = int(fields["memlock"])
    return sum(sizes.values())


def mapped_map_bytes(pid: int) -> int:
    """The part of the resident set that map_bytes() counts as well."""
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    # A ring buffer is mapped twice over, and is resident twice, but exists once.
    sizes = re.findall(r"anon_inode:bpf-map\n(?:.*\n)*?Rss:\s+(\d+) kB", smaps)
    return sum(map(int, sizes)) * 1024


def status_bytes(pid: int, key: str) -> int:
    """0 once the process has exited."""
    match = re.search(rf"{key}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) * 1024 if match else 0


def peak_bytes_until_exit(pid: int) -> int:
    """Polls, because wait4's ru_maxrss would include the Python that forked the process."""
    peak = 0
    while latest := status_bytes(pid, "VmHWM"):
        peak = latest
        time.sleep(0.0005)
    return peak


def interrupt_and_weigh(process: "subprocess.Popen[str]") -> float:
    """Returns the MiB of its peak resident set and its BPF maps, with mapped ones counted once."""
    unmapped = map_bytes(process.pid) - mapped_map_bytes(process.pid)
    resident = status_bytes(process.pid, "VmHWM")
    process.send_signal(signal.SIGINT)
    # Making the report may be the peak, so watch it to the end.
    return (max(resident, peak_bytes_until_exit(process.pid)) + unmapped) / MIB
