"""Servers that store what they are sent, on loopback, each with a load whose pace is measured."""

import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.postgres import AS_NOBODY, start_postgres
from benchmarks.programs import BenchError

SOURCES = Path(__file__).with_name("servers")
START_S = 60
MANY_CLIENTS = 16


@dataclass(frozen=True)
class Setup:
    """How a server is run. Each cure changes one of these."""

    syncs: bool = True
    clients: int = MANY_CLIENTS
    writers: int = 4  # processes, where the server has a choice


@dataclass(frozen=True)
class Store:
    pid: int
    load: Callable[[int], float]  # runs for so many seconds, and gives the requests in one


def figure_in(command: list[str], pattern: str) -> float:
    done = subprocess.run(command, capture_output=True, text=True)
    if not (found := re.search(pattern, done.stdout)):
        raise BenchError(f"a client failed: {done.stderr.strip() or done.stdout.strip()}")
    return float(found[1])


def spare_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return int(spare.getsockname()[1])


@contextmanager
def home() -> Iterator[Path]:
    """A folder on the disk, in which a server runs as `nobody`."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        shutil.chown(folder, "nobody")
        yield Path(folder)


@contextmanager
def listening(command: list[str], folder: Path, port: int) -> Iterator[int]:
    with (
        (folder / "errors").open("w") as errors,
        subprocess.Popen(
            [*AS_NOBODY, *command], cwd=folder, stdout=errors, stderr=errors
        ) as server,
    ):
        try:
            deadline = time.monotonic() + START_S
            while not answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"a server did not start: {(folder / 'errors').read_text()}")
                time.sleep(0.05)
            yield server.pid
        finally:
            server.terminate()


def answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def under_wrk(pid: int, port: int, setup: Setup) -> Store:
    command = ["wrk", "-t1", f"-c{setup.clients}", "--timeout=60s", f"http://127.0.0.1:{port}/"]
    return Store(pid, lambda s: figure_in([*command, f"-d{s}s"], r"Requests/sec: *([\d.]+)"))


def postgres(*, hot_row: bool) -> Callable[[Setup], AbstractContextManager[Store]]:
    @contextmanager
    def start(setup: Setup) -> Iterator[Store]:
        with start_postgres(f"synchronous_commit={'on' if setup.syncs else 'off'}") as server:
            script = server.home / "hot.sql"
            script.write_text("UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1;")
            options = ["-n", f"-c{setup.clients}", *([f"-f{script}"] if hot_row else [])]
            yield Store(
                server.pid,
                lambda s: figure_in(server.pgbench(*options, f"-T{s}"), r"tps = ([\d.]+)"),
            )

    return start


@contextmanager
def mariadb(setup: Setup) -> Iterator[Store]:
    """It has a password, since any user of the machine can connect to loopback."""
    port, password = spare_port(), secrets.token_hex()
    with home() as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=32M"]
        subprocess.run([*AS_NOBODY, "mariadb-install-db", *common], capture_output=True, check=True)
        (folder / "start.sql").write_text(
            "CREATE DATABASE sbtest;\n"
            f"GRANT ALL ON sbtest.* TO sbtest@'127.0.0.1' IDENTIFIED BY '{password}';\n"
        )
        (folder / "client").write_text(f"mysql-password={password}\n")
        server = ["/usr/sbin/mariadbd", *common, f"--port={port}", "--bind-address=127.0.0.1"]
        server += [f"--socket={folder}/socket", f"--init-file={folder}/start.sql"]
        server += ["--skip-name-resolve", f"--innodb-flush-log-at-trx-commit={int(setup.syncs)}"]
        client = ["sysbench", f"--config-file={folder}/client", "oltp_update_non_index"]
        client += ["--mysql-host=127.0.0.1", f"--mysql-port={port}"]
        with listening(server, folder, port) as pid:
            subprocess.run([*client, "prepare"], capture_output=True, check=True)
            client += [f"--threads={setup.clients}"]
            pace = r"transactions:.*\(([\d.]+) per sec"
            yield Store(pid, lambda s: figure_in([*client, f"--time={s}", "run"], pace))


@contextmanager
def java(setup: Setup) -> Iterator[Store]:
    port = spare_port()
    with home() as folder:
        source = shutil.copy(SOURCES / "AuditServer.java", folder)
        command = ["java", source, str(port), "audit.log", "sync" if setup.syncs else "no-sync"]
        with listening(command, folder, port) as pid:
            store = under_wrk(pid, port, setup)
            store.load(4)  # for the compiler
            yield store


@contextmanager
def gunicorn(setup: Setup) -> Iterator[Store]:
    port = spare_port()
    with home() as folder:
        shutil.copy(SOURCES / "visits.py", folder)
        command = ["/usr/bin/gunicorn", f"--bind=127.0.0.1:{port}", f"--workers={setup.writers}"]
        command += [f"--env=SYNCHRONOUS={'FULL' if setup.syncs else 'OFF'}", "visits"]
        with listening(command, folder, port) as pid:
            yield under_wrk(pid, port, setup)


STORES: dict[str, Callable[[Setup], AbstractContextManager[Store]]] = {
    "PostgreSQL": postgres(hot_row=False),
    "PostgreSQL, one hot row": postgres(hot_row=True),
    "MariaDB": mariadb,
    "Java": java,
    "gunicorn with SQLite": gunicorn,
}
