"""Keeps each section's figures in build/figures/, so that a run that was cut short can go on."""

import pickle
import subprocess
from dataclasses import dataclass

from benchmarks.figures import Figure
from benchmarks.programs import BUILD, ROOT

FOLDER = BUILD / "figures"
PRODUCT = ("src", "bpf", "kmod", ":!*.md")


@dataclass(frozen=True)
class Record:
    commit: str
    machine: str
    figures: list[Figure]


def product_commit() -> str:
    """The last commit that changed the product, with a mark if it has changed since."""

    def git(*arguments: str) -> str:
        command = ["git", "-c", f"safe.directory={ROOT}", *arguments, "--", *PRODUCT]
        return subprocess.check_output(command, cwd=ROOT, text=True).strip()

    return git("log", "-1", "--format=%h") + ("-dirty" if git("status", "--porcelain") else "")


def save(section: str, record: Record) -> None:
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / section).write_bytes(pickle.dumps(record))


def load() -> dict[str, Record]:
    return {path.name: pickle.loads(path.read_bytes()) for path in FOLDER.glob("*")}
