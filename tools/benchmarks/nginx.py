"""An nginx of our own: one process that serves a small file on loopback, and logs each request."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.programs import BenchError
from rig.host import find_program

START_S = 10
PAGE_BYTES = 4096

CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log access.log;
    keepalive_requests 1000000000;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        root .;
        {directives}
    }}
}}
"""


@contextmanager
def start_nginx(
    folder: Path, directives: str = "", page_bytes: int = PAGE_BYTES
) -> Iterator[tuple[int, str]]:
    """Gives the server's pid and the address of its page. `directives` go in its server block."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (folder / "page.html").write_bytes(b"x" * page_bytes)
    (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, directives=directives))
    command = [str(find_program("nginx")), "-p", str(folder), "-e", "error.log", "-c", "nginx.conf"]
    with subprocess.Popen(command, cwd=folder) as server, socket.socket() as client:
        try:
            deadline = time.monotonic() + START_S
            while client.connect_ex(("127.0.0.1", port)):
                if time.monotonic() > deadline:
                    raise BenchError("nginx did not start")
                time.sleep(0.02)
            yield server.pid, f"http://127.0.0.1:{port}/page.html"
        finally:
            server.kill()
