"""A redis-server of our own, which listens on a Unix socket only."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.programs import BenchError
from rig.host import find_program

START_S = 10


@contextmanager
def start_redis(folder: Path) -> Iterator[tuple[int, socket.socket]]:
    """Gives the server's pid and a connection to it."""
    path = str(folder / "redis.sock")
    command = [str(find_program("redis-server")), "--port", "0", "--unixsocket", path, "--save", ""]
    server = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    with server, socket.socket(socket.AF_UNIX) as client:
        try:
            deadline = time.monotonic() + START_S
            while client.connect_ex(path):
                if time.monotonic() > deadline:
                    raise BenchError("redis-server did not start")
                time.sleep(0.02)
            yield server.pid, client
        finally:
            server.kill()
