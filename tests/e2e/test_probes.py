"""Choosing an engine, and what only function probes can do."""

import pytest

from harness.machine import Machine
from harness.result import Json
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded

LAYERS = ("entry", "dispatch", "vfs", "op")


def is_split(row: Json) -> bool:
    means = row["mean_ns"]
    return all(means[layer] is not None for layer in LAYERS) and means["unsplit"] == 0


def notes(run: Run) -> str:
    return " ".join(run.result.data["notes"])


@pytest.mark.engine("probe")
@pytest.mark.exact
def test_a_single_read_and_write_are_split(tracer: Tracer) -> None:
    run = succeeded(tracer.run(f"{SAVE_JSON} -- dd if=/dev/zero of=file bs=1M count=1"))
    assert run.result.data["probe_type"] == tracer.probe_type
    assert f"probe engine ({tracer.probe_type})" in run.tracing_line
    read = run.result.row("read")
    assert (read["calls"], read["bytes"]) == (1, 1 << 20)
    assert is_split(read), read
    assert read["mean_ns"]["op"] > 0.8 * read["mean_ns"]["total"] - read["mean_ns"]["wait"]
    assert is_split(run.result.row("write"))
    other = run.result.row("execve")["mean_ns"]
    assert (other["vfs"], other["unsplit"]) == (None, 0)
    assert other["op"] > other["dispatch"]


@pytest.mark.engine("probe")
@pytest.mark.exact
def test_an_uncommon_method_is_probed_once_it_is_seen(tracer: Tracer) -> None:
    # /dev/full has a method of its own for writing. The pause is time for the probe to go on.
    script = "echo >/dev/full; sleep 2; for i in $(seq 50); do echo >/dev/full; done; true"
    run = succeeded(tracer.run(f"{SAVE_JSON} --no-children -- sh -c 'exec 2>&-; {script}'"))
    means = run.result.row("write")["mean_ns"]
    assert means["unsplit"] > 0
    assert means["op"] is not None
    assert "could not be probed" not in notes(run)


@pytest.mark.engine("probe")
def test_a_function_without_a_probe_costs_only_its_columns(tracer: Tracer) -> None:
    unprobed = "--no-probe x64_sys_call,read_zero,vfs_write"
    command = "dd if=/dev/zero of=/dev/null bs=1M count=1000"
    run = succeeded(tracer.run(f"{SAVE_JSON} {unprobed} -- {command}"))
    read, write = (run.result.row(call)["mean_ns"] for call in ("read", "write"))
    assert read["dispatch"] is not None
    assert (read["vfs"], read["op"]) == (None, None)
    assert read["unsplit"] > 0
    assert (write["dispatch"], write["vfs"], write["op"]) == (None, None, None)
    assert "read_zero could not be probed" in notes(run)
    assert "vfs_write could not be probed" in notes(run)


@pytest.mark.any_kernel("6.12")
def test_auto_takes_the_first_kind_of_probe_that_works(guest: Machine) -> None:
    tracer = Tracer(guest)
    assert succeeded(tracer.run(f"{SAVE_JSON} -- true")).result.data["probe_type"] == "fentry"

    off = {
        "before": "sysctl -qw kernel.ftrace_enabled=0",
        "after": "sysctl -qw kernel.ftrace_enabled=1",
    }
    data = succeeded(tracer.run(f"{SAVE_JSON} -- true", **off)).result.data
    assert (data["engine"], data["probe_type"]) == ("sample", None)

    run = tracer.run("--engine probe -- true", **off)
    [line] = run.stderr.splitlines()
    assert run.status == 125
    assert "fentry probes (kernel.ftrace_enabled is 0)" in line
    assert "kprobe probes (kernel.ftrace_enabled is 0)" in line

    # Had those runs left a flag on the dispatcher, the kernel would warn at the end of this one.
    succeeded(tracer.run(f"{SAVE_JSON} --engine probe --no-probe x64_sys_call -e getuid -- true"))


@pytest.mark.parametrize("guest", ["6.1"], indirect=True)
def test_probes_that_never_fire_are_refused(guest: Machine) -> None:
    switch = "/sys/kernel/debug/kprobes/enabled"
    run = Tracer(guest, engine="probe", probe_type="kprobe").run(
        "-- true",
        before=f"mount -t debugfs none /sys/kernel/debug; echo 0 >{switch}",
        after=f"echo 1 >{switch}; umount /sys/kernel/debug",
    )
    assert run.status == 125
    assert "kprobe probes (they attach, but never fire)" in run.stderr


def test_where_probes_are_refused_auto_is_as_small_as_sample(host_tracer: Tracer) -> None:
    def one_peak_kib(engine: str) -> tuple[int, str]:
        command = "sh -c 'grep VmHWM /proc/$PPID/status'"
        run = succeeded(host_tracer.run(f"{SAVE_JSON} --engine {engine} -- {command}"))
        return int(run.stdout.split()[1]), run.result.data["engine"]

    def peak_kib(engine: str) -> tuple[int, str]:
        """Under either engine, about one run in three peaks 2 to 3 MiB higher than the rest."""
        return min(one_peak_kib(engine) for _ in range(7))

    automatic_kib, engine = peak_kib("auto")
    # Parsing the kernel's BTF again, to look for a function to probe, takes several MiB.
    assert engine != "sample" or automatic_kib <= peak_kib("sample")[0] + 2048


def test_asking_for_probes_gives_them_or_one_line(host_tracer: Tracer) -> None:
    automatic = succeeded(host_tracer.run(f"{SAVE_JSON} -- true")).result.data["engine"]
    run = host_tracer.run(f"{SAVE_JSON} --engine probe -- true")
    if automatic == "sample":
        [line] = run.stderr.splitlines()
        assert run.status == 125
        assert line.startswith("syscall-split: cannot use fentry probes (")
        assert "--engine sample" in line
    else:
        assert succeeded(run).result.data["engine"] == "probe"


@pytest.mark.parametrize(
    "options", ["--engine fast", "--probe-type uprobe", "--engine sample --probe-type kprobe"]
)
def test_a_wrong_choice_is_wrong_usage(host: Machine, options: str) -> None:
    outcome = host.run(f"syscall-split {options} -- true")
    [line] = outcome.stderr.splitlines()
    assert outcome.status == 2
    assert options.split()[0] in line
