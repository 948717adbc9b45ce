"""A skip is not a pass: under CI=true, only what the machine itself rules out may be skipped."""

import os
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

IMPOSSIBLE = "this machine cannot run it: "


def cannot_run_here(reason: str) -> NoReturn:
    """Skips for a reason that no package or privilege would cure."""
    pytest.skip(IMPOSSIBLE + reason)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    report = (yield).get_result()
    excused = hasattr(report, "wasxfail") or IMPOSSIBLE in str(report.longrepr)
    if report.skipped and not excused and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"a test may not be skipped in CI: {report.longrepr}"
