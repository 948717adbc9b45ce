"""--by file on open files whose paths change or go."""

import pytest

from harness.machine import Machine
from harness.tracer import SAVE_JSON, Tracer, succeeded


@pytest.fixture(scope="module")
def paths(machine: Machine) -> dict[int, str]:
    """By their number of calls, with the working folder as a dot."""
    run = Tracer(machine, engine="sample").run(
        f"{SAVE_JSON} --by file -- scenario deleted-files + reused-inode + moved-mount",
        before='printf "$(pwd -P)" >out/cwd',
    )
    calls = succeeded(run).result.calls_by("path", "fcntl")
    return {count: path.replace(run.files["cwd"], ".") for path, count in calls.items()}


def test_a_file_is_deleted_from_its_unlinking_on(paths: dict[int, str]) -> None:
    assert (paths[101], paths[102]) == ("./unlinked", "./unlinked (deleted)")


def test_whatever_has_lost_its_name_is_deleted(paths: dict[int, str]) -> None:
    assert [paths[calls] for calls in (103, 104, 105, 106)] == [
        "/memfd:memory (deleted)",
        "./linked (deleted)",
        "./replaced (deleted)",
        "./folder (deleted)",
    ]


def test_files_that_are_spelled_alike_share_a_row(paths: dict[int, str]) -> None:
    assert paths[100 + 7] == "./twin (deleted)"


def test_a_reused_inode_has_its_new_name(paths: dict[int, str]) -> None:
    assert (paths[111], paths[112]) == ("./early", "./later")


def test_a_file_on_a_moved_mount_has_its_new_path(paths: dict[int, str]) -> None:
    assert (paths[121], paths[122]) == ("./here/file", "./there/file")
