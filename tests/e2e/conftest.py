import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import matrix, skips, times  # noqa: E402
from harness.guests import GuestMachine, Guests  # noqa: E402
from harness.machine import PROGRAM, LocalMachine, Machine  # noqa: E402
from harness.tracer import Tracer  # noqa: E402
from rig.kernels import KERNELS  # noqa: E402
from rig.machine import Config  # noqa: E402


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(skips)
    config.pluginmanager.register(times)
    config.pluginmanager.register(matrix)


@pytest.fixture(scope="session")
def host() -> LocalMachine:
    """This machine, for tests that trace nothing."""
    assert PROGRAM.exists(), "not built: run `sudo tools/test e2e`"
    return LocalMachine()


@pytest.fixture(scope="session")
def tracing_host(host: LocalMachine) -> LocalMachine:
    """This machine, for tests that trace but need more than a script or more than busybox."""
    if not Path("/sys/kernel/btf/vmlinux").exists():
        skips.cannot_run_here("its kernel has no BTF")
    if os.geteuid() != 0:
        pytest.skip("tracing needs root")
    return host


@pytest.fixture(scope="session")
def guests() -> Iterator[Guests]:
    with contextlib.closing(Guests()) as pool:
        yield pool


@pytest.fixture(scope="session", params=KERNELS)
def guest(request: pytest.FixtureRequest, guests: Guests) -> GuestMachine:
    """Each kernel, with two CPUs, redis and nginx."""
    return guests.ordinary(request.param)


@pytest.fixture(scope="session", params=KERNELS)
def exact_guest(request: pytest.FixtureRequest, guests: Guests) -> GuestMachine:
    """Each kernel, with one CPU on which every instruction takes one nanosecond."""
    return guests.exact(request.param)


@pytest.fixture(scope="session", params=KERNELS)
def disk_guest(request: pytest.FixtureRequest, guests: Guests) -> GuestMachine:
    """As `exact_guest`, with nft, and with a disk, for which it waits in this machine's time."""
    return guests.with_disk(request.param)


@pytest.fixture
def boot_guest() -> Iterator[Callable[[Config], GuestMachine]]:
    """Gives guests that last for one test: `boot_guest(Config("6.1", append="vsyscall=xonly"))`."""
    with contextlib.closing(Guests()) as pool:
        yield pool.get


def machine_for(setup: matrix.Setup, request: pytest.FixtureRequest) -> Machine:
    if setup.place == matrix.HOST:
        host: Machine = request.getfixturevalue("tracing_host")
        return host
    guests: Guests = request.getfixturevalue("guests")
    return guests.exact(setup.place) if setup.exact else guests.ordinary(setup.place)


@pytest.fixture(scope="session", params=[matrix.HOST, *KERNELS])
def machine(request: pytest.FixtureRequest) -> Machine:
    """This machine and each `guest`, for tests that depend on the kernel but not on the engine."""
    return machine_for(matrix.Setup(request.param), request)


@pytest.fixture(scope="session")
def tracer(request: pytest.FixtureRequest) -> Tracer:
    """This machine under `auto`, and each `guest` under each engine and probe type."""
    setup: matrix.Setup = request.param
    return Tracer(
        machine_for(setup, request),
        engine=setup.engine,
        probe_type=setup.probe_type,
        copies_symbols=setup.place != matrix.HOST,
    )


@pytest.fixture(scope="session")
def host_tracer(tracing_host: LocalMachine) -> Tracer:
    """This machine alone, for tests that depend on neither the kernel nor the engine."""
    return Tracer(tracing_host)
