"""Kernels that hide, refuse or run out of something. Only a guest may be made into one."""

from collections.abc import Callable

import pytest

from harness.machine import Machine, Outcome
from harness.result import MS, Result
from harness.tracer import SAVE_JSON, Tracer, succeeded
from rig.machine import Config

SECOND_CPU = "/sys/devices/system/cpu/cpu1/online"
SAMPLE_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"


def notes(result: Result) -> str:
    return " ".join(result.data["notes"])


def refusal(outcome: Outcome) -> str:
    assert (outcome.status, outcome.stdout) == (125, ""), outcome.stderr
    [line] = outcome.stderr.splitlines()
    return line


@pytest.mark.parametrize("guest", ["6.1"], indirect=True)
def test_returns_that_a_kretprobe_misses_are_lost_and_counts_stay_exact(guest: Machine) -> None:
    run = Tracer(guest, engine="probe", probe_type="kprobe").launched("crowd")
    result = Result.parse(run.files["result.json"], may_lose=True)
    row = result.row("read")
    assert (row["calls"], row["bytes"]) == (30, 30)
    # With two CPUs a kretprobe has 10 slots.
    assert result.data["lost"] >= 30 - 10
    assert row["sum_ns"]["total"] - row["sum_ns"]["wait"] < result.data["duration_ns"]


@pytest.mark.parametrize("guest", ["6.12"], indirect=True)
def test_hidden_addresses_leave_counts_totals_and_waits(guest: Machine) -> None:
    run = Tracer(guest).run(
        f"{SAVE_JSON} -- scenario mixed + sleeps",
        before="old=$(sysctl -n kernel.kptr_restrict); sysctl -qw kernel.kptr_restrict=2",
        after="sysctl -qw kernel.kptr_restrict=$old",
    )
    result = succeeded(run).result
    assert result.calls("read") == 1015
    assert result.row("read")["mean_ns"]["total"] > 0
    assert result.row("clock_nanosleep")["sum_ns"]["wait"] >= 150 * MS
    assert "kptr_restrict" in notes(result)


@pytest.mark.parametrize("guest", ["6.1"], indirect=True)
def test_no_btf_is_one_line(guest: Machine) -> None:
    script = "mount -t tmpfs none /sys/kernel/btf && exec syscall-split -- echo ran"
    assert "BTF" in refusal(guest.run(f"unshare --mount sh -c '{script}'"))


def test_lockdown_is_one_line(boot_guest: Callable[[Config], Machine]) -> None:
    guest = boot_guest(Config("6.1", append="lockdown=confidentiality", module=False))
    assert "lockdown" in refusal(guest.run("syscall-split -- echo ran"))


@pytest.mark.parametrize("guest", ["6.12"], indirect=True)
def test_a_cpu_that_comes_online_is_counted_and_sampled(guest: Machine) -> None:
    """The guest's CPUs share one thread, so once the target computes, the tool may get no turn."""
    run = Tracer(guest, engine="sample").run(
        f"{SAVE_JSON} -p $target",
        before=f"echo 0 >{SECOND_CPU}; hold mixed + compute 1000",
        meanwhile=f"""
            events() {{ ls -l "/proc/$(cat tool.pid)/fd" 2>/dev/null | grep -c perf_event; }}
            has_more() {{ [ "$(events)" -gt "$before" ]; }}
            before=$(events)
            echo 1 >{SECOND_CPU}
            await has_more
            taskset -p 2 $target >/dev/null; release
        """,
        after=f"echo 1 >{SECOND_CPU}",
    )
    result = succeeded(run).result
    assert (result.calls("read"), result.calls("getuid")) == (1015, 300)
    # Only samples can tell that it was user time.
    assert 500 * MS < result.data["cpu_ns"]["user"] < 2000 * MS


@pytest.mark.parametrize("guest", ["6.1"], indirect=True)
def test_a_cpu_that_goes_offline_loses_no_call(guest: Machine) -> None:
    run = Tracer(guest, engine="sample").run(
        f"{SAVE_JSON} -p $target",
        before="hold marks 300000; taskset -p 2 $target >/dev/null",
        meanwhile=f"release; echo 0 >{SECOND_CPU}",
        after=f"echo 1 >{SECOND_CPU}",
    )
    assert succeeded(run).result.calls("getuid") == 300_000


@pytest.mark.parametrize("exact_guest", ["6.12"], indirect=True)
def test_a_loop_in_step_with_the_sample_rate_gives_no_bias(exact_guest: Machine) -> None:
    # The tool keeps to half of the kernel's limit, which makes its mean period one millisecond.
    run = Tracer(exact_guest, engine="sample").run(
        f"{SAVE_JSON} -p $target",
        before=f"old=$(cat {SAMPLE_RATE}); echo 2000 >{SAMPLE_RATE}; hold metronome 600",
        meanwhile="release",
        after=f"echo $old >{SAMPLE_RATE}",
    )
    # Nobody else traces here, so that note would mean that entry code was taken for tracing.
    assert "Another tracer" not in notes(succeeded(run).result)
    cpu_ns = run.result.data["cpu_ns"]
    assert cpu_ns["user"] / sum(cpu_ns.values()) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("exact_guest", ["6.1"], indirect=True)
def test_throttled_samples_give_the_right_time_and_a_note(exact_guest: Machine) -> None:
    # The tool reads the limit when it starts, so only a later cut makes the kernel throttle.
    run = Tracer(exact_guest, engine="sample").run(
        f"{SAVE_JSON} -p $target",
        before=f"old=$(cat {SAMPLE_RATE}); hold compute 150",
        meanwhile=f"echo 250 >{SAMPLE_RATE}; release",
        after=f"echo $old >{SAMPLE_RATE}",
    )
    result = succeeded(run).result
    assert result.data["cpu_ns"]["user"] == pytest.approx(150 * MS, rel=0.1)
    assert "throttling" in notes(result)
