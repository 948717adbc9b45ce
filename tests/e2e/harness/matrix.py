"""Where and under which engines each test runs, and in what order. A pytest plugin."""

import os
from collections import defaultdict
from collections.abc import Generator
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import pytest

from rig.kernels import KERNELS

RUNS_ALL = os.environ.get("ALL") == "true"  # as `tools/test all` sets it

HOST = "host"
PROBE_TYPES = ("fentry", "kprobe")


@dataclass(frozen=True)
class Setup:
    place: str  # HOST, or a guest's kernel
    engine: str | None = None  # None leaves the choice to the tool
    probe_type: str | None = None
    exact: bool = False  # in the instruction-counted guest

    def __str__(self) -> str:
        return f"{self.place}-{self.probe_type or self.engine or 'auto'}" + "-exact" * self.exact


ENGINES = [("sample", None), *(("probe", probe_type) for probe_type in PROBE_TYPES)]

# Made once: pytest keeps a fixture's value only while its parameter is the same object.
HOST_SETUP = Setup(HOST)
GUEST_SETUPS = [
    Setup(kernel, engine, probe_type, exact)
    for kernel, (engine, probe_type), exact in product(KERNELS, ENGINES, (False, True))
]

# For tests marked also_arm64. arm64 has fentry from Linux 6.4.
ARM64_SETUPS = [
    Setup("6.1-arm64", "sample", exact=True),
    Setup("6.1-arm64", "probe", "kprobe", exact=True),
    Setup("6.12-arm64", "probe", "fentry", exact=True),
]

# Without ALL, each kernel has one type of probe.
PROBE_TYPE_OF = dict(zip(KERNELS, cycle(PROBE_TYPES)))

# For a test of `exact_guest` on the kernels that preempt programs.
on_newest = pytest.mark.parametrize("exact_guest", ["newest", "newest-rt"], indirect=True)


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "any_engine: it does not depend on the engine, so only ALL repeats it under probes",
        "any_kernel(*kept): it does not depend on the kernel, so only ALL repeats it on others",
        "engine(name): `tracer` takes only this engine, and so only guests",
        "exact: `tracer` takes the instruction-counted guests in place of the others",
        "also_arm64: `tracer` also takes the guests for arm64",
        "guest: it needs a guest; this plugin sets it",
    ):
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "tracer" not in metafunc.fixturenames:
        return
    exact = bool(metafunc.definition.get_closest_marker("exact"))
    setups = [HOST_SETUP, *(one for one in GUEST_SETUPS if one.exact == exact)]
    if metafunc.definition.get_closest_marker("also_arm64"):
        setups += ARM64_SETUPS
    if marker := metafunc.definition.get_closest_marker("engine"):
        setups = [one for one in setups if one.engine == marker.args[0]]
    assert setups, "the markers leave nowhere to run"
    metafunc.parametrize("tracer", setups, indirect=True, ids=str, scope="session")


def parameters(item: pytest.Item) -> dict[str, Any]:
    return dict(item.callspec.params) if hasattr(item, "callspec") else {}


def guest_of(item: pytest.Item) -> str | None:
    """Names the long-lived guest that a test uses."""
    given = parameters(item)
    if "tracer_of_many" in getattr(item, "fixturenames", ()):
        return "many-cpus"
    if "node" in getattr(item, "fixturenames", ()):
        return "containers"
    if "disk_guest" in given:
        return f"disk-{given['disk_guest']}"
    if "exact_guest" in given:
        return f"exact-{given['exact_guest']}"
    setup = given.get("tracer") or Setup(given.get("guest") or given.get("machine") or HOST)
    return None if setup.place == HOST else f"{'exact' if setup.exact else 'guest'}-{setup.place}"


def kernel_of(item: pytest.Item) -> str:
    given = parameters(item)
    places = (given.get(name) for name in ("exact_guest", "guest", "machine", "disk_guest"))
    return str(given["tracer"].place if "tracer" in given else next(filter(None, places), HOST))


def repeats_an_engine(item: pytest.Item) -> bool:
    setup: Setup = parameters(item).get("tracer", HOST_SETUP)
    if setup.engine != "probe":
        return False
    is_usual = PROBE_TYPE_OF.get(setup.place, setup.probe_type) == setup.probe_type
    return not is_usual or item.get_closest_marker("any_engine") is not None


def repeats(items: list[pytest.Item]) -> list[pytest.Item]:
    """Those that only ALL runs. A test that has guests always keeps one."""
    found = [item for item in items if repeats_an_engine(item)]
    in_guests = defaultdict(list)
    for item in items:
        if kernel_of(item) != HOST and not repeats_an_engine(item):
            in_guests[item.nodeid.partition("[")[0]].append(item)
    for variants in in_guests.values():
        marker = variants[0].get_closest_marker("any_kernel")
        others = [item for item in variants if marker and kernel_of(item) not in marker.args]
        found += others if len(others) < len(variants) else []
    return found


def group_of(item: pytest.Item) -> str | None:
    """One worker runs a whole group, so a guest boots once and a module's fixtures run once."""
    if guest := guest_of(item):
        return guest
    return None if "boot_guest" in getattr(item, "fixturenames", ()) else f"host-{item.path.stem}"


def order(item: pytest.Item) -> tuple[bool, str, str, str]:
    """The long groups go first, so that the short ones fill in at the end."""
    tracer = str(parameters(item).get("tracer", ""))
    return (guest_of(item) is None, group_of(item) or "", item.path.name, tracer)


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> Generator[None, None, None]:
    if not RUNS_ALL:
        dropped = set(repeats(items))
        items[:] = [item for item in items if item not in dropped]
    # In this hook pytest makes an order of its own, and xdist reads the marks and renames items.
    position = {id(item): index for index, item in enumerate(items)}
    for item in items:
        if group := group_of(item):
            item.add_marker(pytest.mark.xdist_group(group))
        if not group or guest_of(item):
            item.add_marker(pytest.mark.guest)
    yield
    items.sort(key=lambda item: (order(item), position[id(item)]))
