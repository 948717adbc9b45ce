"""Known costs, each of which belongs in one part of `op`. The end-to-end tests use them too.

A cause is a loop without the cost and with it. Its size is the difference between their own
untraced CPU times.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from benchmarks.loop import Call

Json = dict[str, Any]

RULES = 500
DEPTH = 100
DEEP = "d/" * DEPTH + "f"

# It runs in a folder on ext4, which is the loops' too. $1 is an empty folder on tmpfs.
PREPARE = f"""
    ln -s "$1" tmpfs
    mkdir -p {DEEP.removesuffix("/f")}
    : >{DEEP}
    : >tmpfs/shared
    head -c 65536 /dev/zero >f
    : >no.rules
    {{
        echo 'table ip wall {{ chain out {{ type filter hook output priority 0;'
        seq {RULES} | sed 's/.*/udp dport & drop/'
        echo '}}; }}'
    }} >many.rules
"""


def behind(rules: str) -> tuple[str, ...]:
    """The rules are in a network namespace that ends with the loop."""
    return ("unshare", "-n", "sh", "-c", f'ip link set lo up && nft -f {rules} && exec "$@"', "sh")


@dataclass(frozen=True)
class Side:
    call: Call
    wrapper: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cause:
    title: str
    part: str
    syscalls: tuple[str, ...]  # that its loops repeat
    without: Side
    with_it: Side

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.without, self.with_it


FIREWALL = Cause(
    f"{RULES} firewall rules",
    "netfilter",
    ("sendto", "recvfrom"),
    Side(Call("udp", "-", 64), behind("no.rules")),
    Side(Call("udp", "-", 64), behind("many.rules")),
)
DEEP_PATH = Cause(
    f"a path {DEPTH} folders deep",
    "path",
    ("access",),
    Side(Call("access", "f", 0)),
    Side(Call("access", DEEP, 0)),
)
LARGER_COPY = Cause(
    "a read of 64 KiB against 1 byte",
    "copy",
    ("pread64",),
    Side(Call("pread64", "f", 1)),
    Side(Call("pread64", "f", 65536)),
)
EXT4 = Cause(
    "fchmod on ext4 against tmpfs",
    "filesystem",
    ("fchmod",),
    Side(Call("fchmod", "tmpfs", 0)),
    Side(Call("fchmod", ".", 0)),
)
# A writer holds the inode's lock, and the other spins for as long as that one runs.
CONTENDED_LOCK = Cause(
    "two writers of one file against two files",
    "locks",
    ("pwrite64",),
    Side(Call("two-writers", "tmpfs", 65536)),
    Side(Call("two-writers", "tmpfs/shared", 65536)),
)

ALL = (FIREWALL, DEEP_PATH, LARGER_COPY, EXT4, CONTENDED_LOCK)


def sums_ns(rows: Iterable[Json]) -> dict[str, float]:
    """Each part's time in these rows."""
    sums: dict[str, float] = defaultdict(float)
    for row in rows:
        for one in row["op_parts"] or ():
            sums[one["part"]] += one["sum_ns"]
    return dict(sums)


def per_call_ns(cause: Cause, result: Json, pid: int, calls: int) -> dict[str, float]:
    """Of one loop, in a result of `--by process`."""
    rows = (row for row in result["rows"] if row["pid"] == pid and row["syscall"] in cause.syscalls)
    return {part: ns / calls for part, ns in sums_ns(rows).items()}


def arrivals(
    without: dict[str, float], with_it: dict[str, float], cost_ns: float
) -> dict[str, float]:
    """What each part gained, as a share of the cost."""
    return {p: (with_it.get(p, 0) - without.get(p, 0)) / cost_ns for p in {*without, *with_it}}


def other_share(result: Json) -> float:
    """Of the `op` of the rows that have parts."""
    sums = sums_ns(result["rows"])
    return sums["other"] / sum(sums.values())


def unparted_share(result: Json) -> float:
    """Of all `op`, that of the rows with too few samples to have parts."""
    all_ns = sum(row["sum_ns"]["op"] or 0 for row in result["rows"])
    return float(max(0, 1 - sum(sums_ns(result["rows"]).values()) / all_ns))
