"""Where the built programs are, and the error for one that misbehaves."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")

SYSCALL_SPLIT = BUILD / "syscall-split"
CROWD = BUILD / "workloads/crowd"
FLOOR = BUILD / "workloads/floor"
LOOP = BUILD / "workloads/loop"
REQUESTS = BUILD / "workloads/requests"
SCENARIO = BUILD / "workloads/scenario"


class BenchError(Exception):
    """Ends the run with its message."""
