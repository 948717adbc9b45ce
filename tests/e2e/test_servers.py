"""Real servers under load, checked against what they and their clients know."""

import re

import pytest

from harness.tracer import SAVE_JSON, Tracer, succeeded

pytestmark = [pytest.mark.any_engine, pytest.mark.any_kernel("6.12")]

START_NGINX = """
port=$(scenario free-port)
cat >nginx.conf <<END
daemon off;
worker_processes 2;
pid nginx.pid;
error_log nginx.log notice;
events {}
http {
    access_log off;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {
        listen 127.0.0.1:$port;
        return 200 hello;
    }
}
END
nginx -p "$PWD" -e nginx.log -c nginx.conf &
master=$!
workers_started() { [ "$(grep -c 'start worker process [0-9]' nginx.log)" = 2 ]; }
await workers_started
"""

START_REDIS = """
redis-server --port 0 --unixsocket redis.sock --save '' --logfile redis.log &
server=$!
await redis-cli -s redis.sock ping
"""


def require(tracer: Tracer, *programs: str) -> None:
    for program in programs:
        if tracer.machine.run(f"command -v {program}").status != 0:
            pytest.skip(f"{program} is missing: run `sudo tools/test e2e`")


def test_writes_of_redis_agree_with_its_own_count(tracer: Tracer) -> None:
    require(tracer, "redis-server", "redis-cli", "redis-benchmark")
    requests = tracer.scaled(10000)
    run = tracer.run(
        f"{SAVE_JSON} -p $server",
        before=START_REDIS + "redis-cli -s redis.sock config resetstat >/dev/null",
        meanwhile=f"redis-benchmark -s redis.sock -n {requests} -c 10 -t set,get >/dev/null; stop",
        after="redis-cli -s redis.sock info stats >out/stats",
    )
    result = succeeded(run).result
    stats = {key: int(value) for key, value in re.findall(r"(\w+):(\d+)", run.files["stats"])}

    # Redis counts the reply to RESETSTAT, which came before tracing. The same counter takes
    # in the writev that it uses for a reply in several pieces.
    rows = [result.row(name) for name in ("write", "writev") if name in result.names]
    assert sum(row["calls"] for row in rows) == stats["total_writes_processed"] - 1
    assert sum(row["bytes"] for row in rows) == stats["total_net_output_bytes"] - len("+OK\r\n")
    assert result.calls("write") >= 2 * requests


def trace_nginx(tracer: Tracer, options: str = "") -> tuple[int, int]:
    """Returns how many processes were traced, and how many of 200 connections they accepted."""
    require(tracer, "nginx")
    run = tracer.run(
        f"{SAVE_JSON} {options} -e accept4 -p $master",
        before=START_NGINX,
        meanwhile="scenario http-get $port 200; stop",
    )
    # Both workers may wake for one connection, and the loser gets EAGAIN.
    rows = [row for row in succeeded(run).result.data["rows"] if row["syscall"] == "accept4"]
    return run.processes, sum(row["calls"] - row["errors"] - row["interrupted"] for row in rows)


def test_nginx_accepts_once_for_each_connection(tracer: Tracer) -> None:
    assert trace_nginx(tracer) == (3, 200)


def test_no_children_leaves_out_the_workers_of_nginx(tracer: Tracer) -> None:
    assert trace_nginx(tracer, "--no-children") == (1, 0)
