"""Results that the first release saved (commit 236466e) still load whole."""

import json
import subprocess
from pathlib import Path

import pytest

from harness.machine import PROGRAM

INPUTS = Path(__file__).parents[1] / "fuzz/inputs/result"


def reported(path: Path) -> object:
    command = [str(PROGRAM), "report", "--format", "json", str(path)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def assert_holds(new: object, old: object, where: str = "") -> None:
    """Keys may have been added since, but nothing else may differ."""
    if isinstance(new, dict) and isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(new, list) and isinstance(old, list):
        for index, (new_item, old_item) in enumerate(zip(new, old, strict=True)):
            assert_holds(new_item, old_item, f"{where}[{index}]")
    else:
        assert new == old, where


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("name", ["by-file", "stacks"])
def test_every_value_of_a_released_result_is_kept(name: str) -> None:
    path = INPUTS / f"released-{name}.json"
    assert_holds(reported(path), json.loads(path.read_text(encoding="utf-8")))


@pytest.mark.usefixtures("host")
def test_released_intervals_add_up() -> None:
    path = INPUTS / "released-intervals.json"
    parts = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    whole = {
        "duration_ns": sum(part["duration_ns"] for part in parts),
        "rows": [{"calls": sum(row["calls"] for part in parts for row in part["rows"])}],
    }
    assert len(parts) > 1
    assert_holds(reported(path), whole)
