"""Keeps each test's time, and shows the longest beside those of the run before. A pytest plugin."""

import json
import os
from collections import Counter

import pytest
from _pytest.terminal import TerminalReporter

from rig.host import BUILD

RECORD = BUILD / "test-times.json"
SHOWN = 15

seconds: dict[str, float] = {}


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """A fixture's time goes to the first test that needs it."""
    name = report.nodeid.removeprefix("tests/e2e/")
    seconds[name] = round(seconds.get(name, 0) + report.duration, 2)


def sums(times: dict[str, float], separator: str, piece: int) -> Counter[str]:
    found: Counter[str] = Counter()
    for name, spent in times.items():
        found[name.partition(separator)[piece] or "a guest of its own"] += round(spent)
    return found


def pytest_terminal_summary(terminalreporter: TerminalReporter) -> None:
    earlier = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    comparable = {name: earlier[name] for name in seconds if name in earlier}
    for title, separator, piece in (("tests", "@", 0), ("files", "::", 0), ("groups", "@", 2)):
        before = sums(comparable, separator, piece)
        longest = [one for one in sums(seconds, separator, piece).most_common(SHOWN) if one[1] > 9]
        if longest:
            terminalreporter.section(f"longest {title}: seconds, and those of the run before")
        for name, spent in longest:
            terminalreporter.line(f"{spent:5} {before.get(name, '-'):>5}  {name}")
    if os.access(BUILD, os.W_OK):
        RECORD.write_text(json.dumps(earlier | seconds, indent=0, sort_keys=True))
        os.chown(RECORD, BUILD.stat().st_uid, BUILD.stat().st_gid)
