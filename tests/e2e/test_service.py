"""The service of docs/fleet.md, installed as that page says, under a real systemd."""

from collections.abc import Callable

from harness.guests import GuestMachine
from harness.tracer import PRELUDE
from rig.machine import Config
from test_prometheus import blocks, linted, select, total

SLEEPS = 15 / 0.002 * 15 / 16  # in an interval, of which `two-waits` makes the rest in ppoll
CALLS_A_ROUND = 200  # of getgid, at the pace `by-clock`

# The guest skips the time in which it is idle, so the wait for the restart passes quickly.
SCRIPT = f"""
set -eu
{PRELUDE}
trap 'journalctl -q -o cat -u syscall-split >&2' EXIT
cat >/etc/systemd/system/syscall-split.service <<'END'
{blocks("ini")[0]}END
sudo() {{ "$@"; }}
mkdir -p build /usr/local/bin
cp /usr/bin/syscall-split build

show() {{
    echo "=== $1"
    shift
    "$@"
}}
property() {{ systemctl show --value -p "$1" syscall-split; }}
said_tracing() {{ journalctl -q "_PID=$(property MainPID)" | grep -q Tracing; }}
scrape() {{ wget -qO - http://127.0.0.1:9464/metrics; }}

{blocks("sh")[0]}
await said_tracing
scenario two-waits 15500 2000 >/dev/null
show default scrape
show user stat -c %U "/proc/$(property MainPID)"

echo 2 >/proc/sys/kernel/perf_event_paranoid
kill -KILL "$(property MainPID)"
sleep 31
await said_tracing
show rounds scenario steady 1500 by-clock
sleep 16
show restarted scrape
systemctl stop syscall-split
show result property Result
show enabled systemctl is-enabled syscall-split
"""


def test_the_unit_runs_restarts_and_stops(boot_guest: Callable[[Config], GuestMachine]) -> None:
    outcome = boot_guest(Config("6.1", icount=True, module=False, systemd=True)).run(SCRIPT)
    assert outcome.status == 0, outcome
    shown = dict(part.split("\n", 1) for part in outcome.stdout.split("=== ")[1:])
    default, restarted = linted(shown["default"]), linted(shown["restarted"])

    calls = int(shown["rounds"].split()[1]) * CALLS_A_ROUND
    assert SLEEPS / 2 < total(default, "calls_total", syscall="clock_nanosleep") < SLEEPS * 2
    assert (
        calls / 2
        < total(restarted, "calls_total", syscall="getgid", unit="rig.service")
        < calls * 2
    )
    assert total(default, "estimated") == 1
    # Debian's kernel allows the unit's capabilities no samples until the sysctl is changed.
    assert [name for name in select(default, "note_info") if "perf_event_paranoid" in name]
    assert total(default, "layer_seconds_total", syscall="clock_nanosleep", layer="wait") > 10
    assert [name for name in select(restarted, "note_info") if "CAP_" in name] == []
    assert total(restarted, "layer_seconds_total", syscall="getgid", layer="entry") > 0

    assert shown["user"].strip() == "syscall-split"
    assert [shown[key].strip() for key in ("result", "enabled")] == ["success", "enabled"]
