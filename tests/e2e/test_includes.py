"""The check that includes point one way, on made-up checkouts."""

import subprocess
import sys
from pathlib import Path

import pytest

import check_includes

HEADERS = (
    "vmlinux.h",
    "bpf/core/maps.h",
    "bpf/shared.h",
    "bpf/groups/a.h",
    "bpf/light/a.h",
    "src/capture/slow/a.h",
    "kmod/calls.h",
    "kmod/shared.h",
    "src/base/a.h",
    "src/model/a.h",
    "src/system/host/a.h",
    "src/system/perf/a.h",
    "src/capture/a.h",
    "tests/a.h",
)


def check(root: Path, folder: str, header: str) -> tuple[int, str]:
    for name in (*HEADERS, f"{folder}/new.c"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / folder / "new.c").write_text(f"#if 1\n# include {header} /* why */\n#endif\n")
    command = [sys.executable, check_includes.__file__]
    run = subprocess.run(command, cwd=root, capture_output=True, text=True)
    return run.returncode, run.stderr


@pytest.mark.parametrize(
    ("folder", "header", "reason"),
    [
        ("src/base", '"model/a.h"', "src/model stands above src/base"),
        ("src/base", '"../model/a.h"', "src/model stands above src/base"),
        ("src/base", '"src/model/a.h"', "src/model stands above src/base"),
        ("src/bench", '"capture/a.h"', "src/capture stands above src/bench"),
        ("src/system/host", '"system/perf/a.h"', "src/system/perf stands above src/system/host"),
        ("src/analysis", '"system/host/a.h"', "src/system/host stands above src/analysis"),
        ("src/report", '"system/host/a.h"', "src/report never includes src/system"),
        ("src/store", '"system/host/a.h"', "src/store never includes src/system"),
        ("src/check", "<bpf/libbpf.h>", "only capture uses libbpf"),
        ("src/check", '"bpf/libbpf.h"', "only capture uses libbpf"),
        ("src/system/perf", '"trace.skel.h"', "only capture uses libbpf"),
        ("src/capture/core", '"bpf/core/maps.h"', "bpf shares only bpf/shared.h"),
        ("src/system/module", '"kmod/calls.h"', "kmod shares only kmod/shared.h"),
        ("bpf", '"model/a.h"', "bpf never includes src"),
        ("kmod", '"../src/base/a.h"', "kmod never includes src"),
        ("bpf/core", '"bpf/groups/a.h"', "the core includes no feature"),
        ("bpf/slow", '"bpf/light/a.h"', "slow and light are separate features"),
        ("src/capture/core", '"capture/slow/a.h"', "the core includes no feature"),
        ("src/cli", '"tests/a.h"', "it is in no layer"),
        ("src/cli", '"vmlinux.h"', "it is in no layer"),
    ],
)
def test_a_violation_is_named(tmp_path: Path, folder: str, header: str, reason: str) -> None:
    line = f"{folder}/new.c:2: includes {header[1:-1]}, but {reason}\n"
    assert check(tmp_path, folder, header) == (1, line)


def test_the_core_leaves_the_state_of_features_alone(tmp_path: Path) -> None:
    status, errors = check(tmp_path, "bpf/core", "<stdio.h> cpu->light.calls")
    assert (status, errors) == (
        1,
        "bpf/core/new.c:2: uses the state of light, which needs a hook\n",
    )


def test_a_new_folder_needs_a_place(tmp_path: Path) -> None:
    status, errors = check(tmp_path, "src/helpers", "<stdio.h>")
    assert status == 1
    assert errors.startswith("src/helpers/new.c: its folder needs a row in LAYERS")


@pytest.mark.parametrize(
    ("folder", "header"),
    [
        ("src/capture", '"system/host/a.h"'),
        ("src/capture", '"capture/a.h"'),
        ("src/capture/core", "<bpf/libbpf.h>"),
        ("src/capture/core", '"bpf/shared.h"'),
        ("bpf", '"vmlinux.h"'),
        ("bpf/slow", '"bpf/groups/a.h"'),
        ("kmod", '"calls.h"'),
    ],
)
def test_what_points_down_passes(tmp_path: Path, folder: str, header: str) -> None:
    assert check(tmp_path, folder, header) == (0, "")
