"""usage: incidents.py FUNCTION [NUMBER]. Incidents in real libraries."""

import http.server
import importlib
import mmap
import multiprocessing
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request

TRANSACTIONS = 4000
REQUESTS = 150


def allocate() -> None:
    for _ in range(10_000):
        bytearray(200_000)


def multiply() -> None:
    """A service multiplies small matrices now and then."""
    matrix = importlib.import_module("numpy").ones((200, 200))
    for _ in range(100):
        matrix @ matrix
        time.sleep(0.01)


def insert(path: str, count: int) -> None:
    database = sqlite3.connect(path, timeout=60)
    database.execute("pragma synchronous=off")
    for _ in range(count):
        with database:
            database.execute("insert into log values (randomblob(100))")


def write(writers: int) -> None:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        sqlite3.connect(f"{folder}/db").execute("create table log (line)")
        with multiprocessing.Pool(writers) as pool:
            pool.starmap(insert, [(f"{folder}/db", TRANSACTIONS // writers)] * writers)


def serve(forks: int) -> None:
    """A server with a large cache runs a program for each request. preexec_fn makes it fork."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:  # noqa: N802
            subprocess.run("true", check=True, preexec_fn=int if forks else None)
            self.send_response_only(204)
            self.end_headers()

    cache = mmap.mmap(-1, 256 * 2**20, flags=mmap.MAP_PRIVATE)
    cache.madvise(mmap.MADV_NOHUGEPAGE)
    cache[::4096] = bytes(len(cache) // 4096)
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(REQUESTS):
        client.open(f"http://127.0.0.1:{server.server_port}").close()


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
