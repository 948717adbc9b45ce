import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import skips  # noqa: E402
from harness.machine import PROGRAM, LocalMachine, Machine  # noqa: E402
from harness.tracer import Tracer  # noqa: E402


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(skips)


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
def machine(tracing_host: LocalMachine) -> Machine:
    """Any machine that can trace."""
    return tracing_host


@pytest.fixture(scope="session")
def tracer(machine: Machine) -> Tracer:
    return Tracer(machine)
