"""Pods and containers by name, on trees that are laid out as the kubelet's and Docker's are."""

from pathlib import Path

import pytest

from harness.machine import Machine
from harness.tracer import SAVE_JSON, Tracer, succeeded

TREES = (Path(__file__).with_name("harness") / "kubelet.sh").read_text()
OLD, NEW, OTHER = (f"{digit * 8}-1111-2222-3333-444444444444" for digit in "abc")

pytestmark = pytest.mark.any_kernel("6.1")


def tracer_on(guest: Machine) -> Tracer:
    return Tracer(guest, engine="sample", copies_symbols=True)


@pytest.mark.any_kernel("6.12")
def test_a_pod_is_followed_when_it_is_replaced(guest: Machine) -> None:
    run = tracer_on(guest).run(
        f"{SAVE_JSON} --pod shop/cart-0 --by container -e getuid",
        before=f"{TREES}\nmake_container shop cart-0 {OLD} app",
        meanwhile=f"""
            inside scenario marks 100
            make_container shop cart-0 {OLD} proxy; inside scenario marks 20
            make_container test cart-0 {OTHER} app; inside scenario marks 4000
            remove_pod {OLD}
            make_container shop cart-0 {NEW} app; inside scenario marks 3
            remove_pod {NEW}
            stop
        """,
        after="remove_all",
    )
    rows = succeeded(run).result.rows("getuid")
    assert sorted((r["namespace"], r["pod"], r["container"], r["calls"]) for r in rows) == [
        ("shop", "cart-0", "app", 103),
        ("shop", "cart-0", "proxy", 20),
    ]
    assert "joined-late" not in str(run.result.data["note_kinds"])


def test_a_container_is_followed_by_its_name_and_the_wrong_name_is_one_line(guest: Machine) -> None:
    run = tracer_on(guest).run(
        f"{SAVE_JSON} --container web -e getuid",
        before=f"""{TREES}
            make_container shop cart-0 {OLD} app; make_container test cart-0 {OTHER} app
            make_docker web2 other; make_docker web first
            for target in 'container app' 'container wbe' 'pod cart-0' 'unit nginx'; do
                syscall-split --$target 2>>out/refusals || echo $? >>out/refusals
            done
        """,
        meanwhile="""
            inside scenario marks 100
            remove_docker first
            make_docker web3 third; inside scenario marks 4000
            make_docker web second; inside scenario marks 20
            stop
        """,
        after="remove_all",
    )
    assert succeeded(run).result.row("getuid")["calls"] == 120
    assert "hunter2" not in run.files["result.json"]
    lines = run.files["refusals"].splitlines()
    assert lines[1::2] == ["125"] * 4
    several, none, pods, unit = lines[::2]
    assert "several containers" in several
    assert "shop/cart-0/app (" in several
    assert none.endswith("wbe; these run: shop/cart-0/app, test/cart-0/app, web, web2")
    assert pods.endswith("give one of: shop/cart-0, test/cart-0")
    assert "no such unit: nginx.service" in unit


def test_rows_and_rivals_name_containers_that_have_gone(guest: Machine) -> None:
    run = tracer_on(guest).run(
        f"{SAVE_JSON} --by container -e getuid -G /kubepods.slice",
        before=f"{TREES}\nmake_container shop cart-0 {OLD} app; taskset -p 1 $$ >&2",
        meanwhile=f"""
            inside scenario marks 100 + hot-read /dev/zero 1 600 &
            make_docker backup first; inside scenario hot-read /dev/zero 1 300
            remove_docker first
            wait
            remove_pod {OLD}
            stop
        """,
        after="remove_all",
    )
    result = succeeded(run).result
    assert result.calls_by("container", "getuid")["app"] == 100
    assert "backup" in [rival["container"] for rival in result.data["rivals"]]


def test_the_whole_machine_by_container_in_every_format(guest: Machine) -> None:
    formats = ("txt", "csv", "html", "prom")
    run = tracer_on(guest).run(
        f"{SAVE_JSON} -a --by container --sort stall -e getuid",
        before=TREES,
        meanwhile=f"""
            make_container shop cart-0 {OLD} app; inside scenario marks 100; remove_pod {OLD}
            make_docker web first; inside scenario marks 20; remove_docker first
            stop
        """,
        after="remove_all\n"
        + "\n".join(f"syscall-split report out/result.json -o out/r.{kind}" for kind in formats),
    )
    calls = succeeded(run).result.calls_by("container", "getuid")
    assert (calls["app"], calls["web"]) == (100, 20)
    table, cells, page, metrics = (run.files[f"r.{kind}"] for kind in formats)
    assert "shop/cart-0/app" in table
    assert "shop/cart-0/app" in page
    assert '"app","shop","cart-0"' in cells
    assert 'container="app",namespace="shop",pod="cart-0"} 100\n' in metrics
