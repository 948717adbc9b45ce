"""Checks that includes point one way, and that the core knows no feature.

Run it at the top of the checkout.
"""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layer:
    folder: str
    never: tuple[str, ...] = ()  # folders below that it may not include either
    shares: tuple[str, ...] = ()  # the only headers that other layers may include
    libbpf: bool = False


TERMS = "bpf/terms.h"
READER = "src/system/reader/shared.h"
# The reader needs these without the rest of bpf/shared.h.
STACK_PARTS = (
    "bpf/core/shared/user_stack.h",
    "bpf/runtimes/python/shared.h",
    "bpf/runtimes/python/walk.h",
)
MACHINE = ("src/system", "bpf", "kmod")

# A layer includes only itself and those below it.
LAYERS = (
    Layer("src/arch"),
    Layer("src/cli"),
    Layer("src/check"),
    Layer("src/capture", libbpf=True),
    Layer("src/bench"),
    Layer("src/report", never=MACHINE),
    Layer("src/store", never=MACHINE),
    Layer("src/system/symbols"),
    Layer("src/system/reader", never=("src/system/perf", "src/system/target"), shares=(READER,)),
    Layer("src/system/http"),
    Layer("src/system/perf"),
    Layer("src/system/module"),
    Layer("src/system/timing"),
    Layer("src/system/target"),
    Layer("src/system/host"),
    Layer("bpf", never=("src", "kmod"), shares=("bpf/shared.h", *STACK_PARTS), libbpf=True),
    Layer("kmod", never=("src",), shares=("kmod/shared.h",)),
    Layer("src/analysis"),
    Layer("src/model"),
    Layer("src/base"),
    Layer(TERMS),
)


@dataclass(frozen=True)
class Tree:
    """A layer that has a folder for each feature. All its other folders are the core."""

    folder: str
    features: tuple[str, ...]
    joiners: tuple[str, ...]  # the files that may include any feature
    common: str | None = None  # the feature that the others may include


FEATURES = (
    "examples",
    "faults",
    "light",
    "network",
    "probes",
    "rivals",
    "roots",
    "runtimes",
    "slow",
    "stacks",
    "uring",
)

TREES = (
    Tree(
        "bpf",
        (*FEATURES, "groups"),
        ("trace.bpf.c", "shared.h", "state.h"),
        "groups",
    ),
    Tree(
        "src/capture",
        (*FEATURES, "rows"),
        ("capture.c",),
        "rows",
    ),
    Tree("src/analysis", ("advice", "faults", "light", "roots", "uring"), ("analyse.c",)),
)
FEATURE_STATE = re.compile(rf"(?:\.|->)({'|'.join(TREES[0].features)})\b")

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
LIBBPF = re.compile(r"bpf/.*|.*\.skel\.h")


def layer_of(path: Path) -> Layer | None:
    deepest_first = sorted(LAYERS, key=lambda layer: -len(layer.folder))
    return next((layer for layer in deepest_first if path.is_relative_to(layer.folder)), None)


def resolve(root: Path, source: Path, name: str) -> Path | None:
    """Searches as the compiler does. A library's header and a generated one give None."""
    folders = (source.parent, Path("src"), Path())
    paths = (Path(os.path.normpath(folder / name)) for folder in folders)
    return next((path for path in paths if (root / path).is_file()), None)


def feature_of(tree: Tree, path: Path) -> str | None:
    return next((one for one in tree.features if path.is_relative_to(f"{tree.folder}/{one}")), None)


def feature_objection(source: Path, header: Path) -> str | None:
    for tree in TREES:
        own, other = feature_of(tree, source), feature_of(tree, header)
        is_joiner = source in (Path(tree.folder, joiner) for joiner in tree.joiners)
        if not source.is_relative_to(tree.folder) or is_joiner or other in (None, own):
            continue
        if own is None:
            return "the core includes no feature"
        if other != tree.common:
            return f"{own} and {other} are separate features"
    return None


def objection(source: Path, own: Layer, name: str, header: Path | None) -> str | None:
    if header is None:
        misused = LIBBPF.fullmatch(name) and not own.libbpf
        return "only capture uses libbpf" if misused else None
    other = layer_of(header)
    if other is None:
        return None if (own.folder, name) == ("bpf", "vmlinux.h") else "it is in no layer"
    if other is own:
        return feature_objection(source, header)
    for folder in own.never:
        if header.is_relative_to(folder):
            return f"{own.folder} never includes {folder}"
    if LAYERS.index(other) < LAYERS.index(own):
        return f"{other.folder} stands above {own.folder}"
    if other.shares and str(header) not in other.shares:
        return f"{other.folder} shares only {other.shares[0]}"
    return None


def violations(root: Path) -> Iterator[str]:
    for file in sorted(f for top in ("src", "bpf", "kmod") for f in (root / top).rglob("*.[chS]")):
        source = file.relative_to(root)
        own = layer_of(source)
        if own is None:
            yield f"{source}: its folder needs a row in LAYERS, in tools/{Path(__file__).name}"
            continue
        for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), 1):
            match = INCLUDE.match(line)
            header = resolve(root, source, match[1]) if match else None
            if match and (reason := objection(source, own, match[1], header)):
                yield f"{source}:{number}: includes {match[1]}, but {reason}"
            if source.is_relative_to("bpf/core") and (state := FEATURE_STATE.search(line)):
                yield f"{source}:{number}: uses the state of {state[1]}, which needs a hook"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path())) or 0)
