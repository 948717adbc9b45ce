"""A PostgreSQL of our own on loopback, with pgbench's tables. It runs as `nobody`."""

import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.programs import BenchError
from rig.host import CACHE

# As tools/setup unpacks it.
PROGRAMS = CACHE / "postgresql/usr/lib/postgresql/15/bin"
AS_NOBODY = ("setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups")
SCALE = 5
START_S = 30


@dataclass(frozen=True)
class Postgres:
    pid: int  # of the postmaster, whose children are the backends
    port: int
    home: Path

    def pgbench(self, *options: str) -> list[str]:
        """The command line of a client."""
        address = ("-h", "127.0.0.1", "-p", str(self.port), "-U", "bench", "postgres")
        return ["env", f"PGPASSFILE={self.home}/pgpass", f"{PROGRAMS}/pgbench", *options, *address]


def run(command: list[str], home: Path) -> None:
    done = subprocess.run(command, cwd=home, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"preparing PostgreSQL failed: {done.stderr.strip()}")


def create_cluster(home: Path) -> None:
    """It has a password, since any user of the machine can connect to loopback."""
    password = secrets.token_hex()
    (home / "password").write_text(password)
    (home / "pgpass").write_text(f"*:*:*:*:{password}\n")
    (home / "pgpass").chmod(0o600)
    for path in (home, home / "password"):
        shutil.chown(path, "nobody")
    options = ("--no-sync", "--no-locale", "-U", "bench", "-A", "scram-sha-256")
    run([*AS_NOBODY, f"{PROGRAMS}/initdb", *options, "--pwfile", "password", "data"], home)


@contextmanager
def start_postgres(*settings: str) -> Iterator[Postgres]:
    """Each setting is `NAME=VALUE`. Its folder is its own, since `nobody` must be able to enter."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    ours = (f"port={port}", "listen_addresses=127.0.0.1", "unix_socket_directories=")
    command = [*AS_NOBODY, f"{PROGRAMS}/postgres", "-D", "data"]
    command += [f"--{setting}" for setting in (*ours, "log_min_messages=fatal", *settings)]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        home = Path(folder)
        create_cluster(home)
        with (
            (home / "log").open("w") as log,
            subprocess.Popen(command, cwd=home, stderr=log) as server,
        ):
            try:
                await_ready(server, home)
                postgres = Postgres(server.pid, port, home)
                run(postgres.pgbench("--initialize", f"--scale={SCALE}"), home)
                yield postgres
            finally:
                # It ends its children and frees its shared memory, which SIGKILL would leave.
                server.send_signal(signal.SIGQUIT)


def await_ready(server: "subprocess.Popen[bytes]", home: Path) -> None:
    """The last line of the pid file is the server's state."""
    state = home / "data/postmaster.pid"
    deadline = time.monotonic() + START_S
    while not (state.exists() and state.read_text().split()[-1:] == ["ready"]):
        if server.poll() is not None or time.monotonic() > deadline:
            raise BenchError(f"PostgreSQL did not start: {(home / 'log').read_text().strip()}")
        time.sleep(0.02)
