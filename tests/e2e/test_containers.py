"""A real systemd, Podman and crun in a guest, and our image and DaemonSet under them."""

import contextlib
import re
import shlex
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml

from harness.guests import QUICKER, GuestMachine
from harness.result import Result
from harness.tracer import SAVE_JSON, Tracer, succeeded
from rig.host import BUILD, TOP
from rig.machine import Config
from test_named import OLD, TREES
from test_prometheus import linted, select, total

ARCHIVE = BUILD / "syscall-split-x86_64.oci.tar"
[_, DAEMONSET] = yaml.safe_load_all((TOP / "deploy/daemonset.yaml").read_text())
POD = DAEMONSET["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]

# A container with one static program and one file, neither of which the host has at those paths.
PREPARE = f"""
    mkdir -p /srv/root/app /srv/root/data
    cp /usr/bin/scenario /srv/root/app/shop
    cp /bin/busybox /srv/root/app
    echo hello >/srv/root/data/stock
    podman load -q -i /opt/{ARCHIVE.name}
"""


@pytest.fixture(scope="module")
def node() -> Iterator[Tracer]:
    subprocess.run([TOP / "tools/build", "-s", "image"], check=True)
    programs = ("podman", str(ARCHIVE))
    config = Config("6.1", append=QUICKER, programs=programs, module=False, systemd=True)
    with contextlib.closing(GuestMachine(config)) as machine:
        outcome = machine.run(f"set -eu\n{PREPARE}")
        assert outcome.status == 0, outcome
        yield Tracer(machine, engine="sample", copies_symbols=True)


def test_a_unit_is_followed_across_restarts_from_its_first_call(node: Tracer) -> None:
    unit = "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/usr/bin/scenario marks 100\n"
    run = node.run(
        f"{SAVE_JSON} --unit shop --by unit,comm",
        before=f"""
            units=/etc/systemd/system
            printf '{unit}' | tee $units/other.service >$units/shop.service
            echo 'ExecStart=/bin/sh -c "sleep 1000 &"' >>$units/shop.service
            systemctl start shop
        """,
        meanwhile="""
            systemctl restart shop; systemctl stop shop; systemctl start other shop
            stop
        """,
        after="systemctl stop shop",
    )
    result = succeeded(run).result
    assert {row["unit"] for row in result.data["rows"]} == {"shop.service"}
    assert result.calls_by("comm", "getuid")["scenario"] == 200
    # The dynamic loader is not involved, so this is the first call that the program makes.
    assert result.calls_by("comm", "set_tid_address")["scenario"] == 2


def test_a_container_is_followed_and_has_its_own_paths_frames_and_quota(node: Tracer) -> None:
    run = node.run(
        f"{SAVE_JSON} --container web --by container,file --stacks",
        before="podman run -d --name web --rootfs /srv/root /app/busybox sleep 1000 >/dev/null",
        meanwhile="""
            podman rm -f -t 0 web >/dev/null
            podman run --rm --name web --cpus 0.2 --rootfs /srv/root \
                /app/shop poke /data/stock 70 + hot-read /dev/zero 1 4000
            stop
        """,
    )
    result = succeeded(run).result
    assert {row["container"] for row in result.data["rows"]} == {"web"}
    assert result.calls_by("path", "fcntl")["/data/stock"] == 70
    assert [stack for stack in result.data["stacks"] if "hot_read" in stack["frames"]]
    [quota] = [one["text"] for one in result.data["advice"] if one["kind"] == "quota"]
    assert quota.startswith("The container web uses up its CPU quota of 0.2 CPUs")
    assert "joined-late" not in str(result.data["note_kinds"])


def test_the_image_holds_little_and_traces_as_under_kubectl_debug(node: Tracer) -> None:
    with tarfile.open(ARCHIVE) as archive:
        layer = max(archive.getmembers(), key=lambda member: member.size)
        with tarfile.open(fileobj=archive.extractfile(layer)) as files:
            names = [member.name for member in files if member.isfile()]
    assert names == ["usr/bin/syscall-split", "usr/share/terminfo/x/xterm"]

    outcome = node.machine.run(f"""
        set -eu
        {TREES}
        make_container shop cart-0 {OLD} app
        inside sh -c 'while :; do scenario poke /srv/root/data/stock 10; sleep 0.2; done' &
        podman run --rm --privileged --pid host -v /:/host {CONTAINER["image"]} \
            --engine sample --no-probe io_uring --pod shop/cart-0 --by container,file \
            --stacks -d 2 --format json
        echo 1 >$cgroup/cgroup.kill
    """)
    assert outcome.status == 0, outcome
    result = Result.parse(outcome.stdout)
    assert {(row["pod"], row["container"]) for row in result.data["rows"]} == {("cart-0", "app")}
    assert result.calls_by("path", "fcntl")["/srv/root/data/stock"] >= 10
    assert [stack for stack in result.data["stacks"] if "__libc_start_main" in str(stack["frames"])]


def as_podman_options() -> list[str]:
    context = CONTAINER["securityContext"]
    sources = {volume["name"]: volume["hostPath"]["path"] for volume in POD["volumes"]}
    assert POD["hostPID"]
    assert context["readOnlyRootFilesystem"]
    assert not context["allowPrivilegeEscalation"]
    assert all(mount["readOnly"] for mount in CONTAINER["volumeMounts"])
    return [
        *("--pid=host", "--read-only", "--security-opt=no-new-privileges"),
        f"--security-opt=seccomp={context['seccompProfile']['type'].lower()}",
        f"--memory={CONTAINER['resources']['limits']['memory'].removesuffix('i')}",
        *(f"--cap-drop={name}" for name in context["capabilities"]["drop"]),
        *(f"--cap-add={name}" for name in context["capabilities"]["add"]),
        *(f"-v={sources[m['name']]}:{m['mountPath']}:ro" for m in CONTAINER["volumeMounts"]),
    ]


def test_the_daemonsets_privileges_are_enough(node: Tracer) -> None:
    """The guest has only loopback, which stands in for the pod's network."""
    command = ["podman", "run", "-d", "--name=agent", "--network=host", *as_podman_options()]
    outcome = node.machine.run(f"""
        set -eu
        {TREES}
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        make_container shop till-7 {OLD.replace("a", "d")} app
        {shlex.join([*command, CONTAINER["image"], *CONTAINER["args"]])} >/dev/null
        inside scenario hot-read /dev/zero 1 100000 &
        until wget -qO page http://127.0.0.1:9464/metrics && grep -q calls_total page; do
            sleep 2
        done
        cat page
        echo 1 >$cgroup/cgroup.kill
    """)
    assert outcome.status == 0, outcome
    series = linted(outcome.stdout)
    pod = {"namespace": "shop", "pod": "till-7", "syscall": "read"}
    assert total(series, "calls_total", **pod) > 0
    assert total(series, "layer_seconds_total", layer="op", **pod) > 0
    assert [name for name in select(series, "note_info") if re.search("CAP_|paranoid", name)] == []


def test_the_daemonset_names_this_version() -> None:
    version = Path(TOP, "debian/changelog").read_text().split()[1].strip("()")
    assert CONTAINER["image"] == f"localhost/syscall-split:{version}"
