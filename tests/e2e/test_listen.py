"""--listen, against broken clients and a real Prometheus with our dashboard and rules."""

import contextlib
import functools
import http.client
import json
import re
import socket
import subprocess
import time
import urllib.parse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
import yaml

from harness.machine import PROGRAM, LocalMachine
from rig.host import BUILD, TOP, find_program, output_of
from test_prometheus import linted, parse, total

DEPLOY = TOP / "deploy"
# Two threads on one CPU, so that there are stalls, rivals and errors for every panel.
SPIN = f"{BUILD}/workloads/scenario mixed + hot-read /dev/zero 1 100"
LOAD = ["taskset", "1", "sh", "-c", f"while :; do {SPIN} & {SPIN}; wait; sleep 0.1; done"]


def get(port: int, path: str, method: str = "GET") -> tuple[http.client.HTTPResponse, str]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as link:
        link.request(method, path)
        response = link.getresponse()
        return response, response.read().decode()


def eventually(find: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline, find
        time.sleep(0.1)
    return found


@dataclass
class Tool:
    process: "subprocess.Popen[str]"
    port: int

    def elapsed(self) -> float:
        return parse(get(self.port, "/metrics")[1]).get("syscall_split_elapsed_seconds_total", 0)

    def server(self) -> Path:
        pid = self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        [server] = [c for c in children if Path(f"/proc/{c}/comm").read_text() == "split-server\n"]
        return Path("/proc", server)


@pytest.fixture
def tool(tracing_host: LocalMachine, tmp_path: Path) -> Iterator[Tool]:
    command = [str(PROGRAM), "-i", "0.2", "--listen", "0", "--", *LOAD]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        assert process.stderr
        try:
            line = process.stderr.readline()
            found = re.search(r"^Tracing .* http://127\.0\.0\.1:(\d+)/metrics\.", line)
            assert found, line
            tool = Tool(process, int(found[1]))
            eventually(tool.elapsed)
            yield tool
        finally:
            process.terminate()


def test_it_serves_only_metrics_and_without_privileges(tool: Tool) -> None:
    response, text = get(tool.port, "/metrics?a=b")
    assert response.getheader("Content-Type") == "text/plain; version=0.0.4; charset=utf-8"
    assert total(linted(text), "calls_total", syscall="read") > 0
    for path in ("/", "/metrics/", "/../etc/passwd"):
        assert get(tool.port, path)[0].status == 404
    assert get(tool.port, "/metrics", "POST")[0].status == 501

    status = (tool.server() / "status").read_text()
    for line in (r"Uid:(\t65534){4}", r"CapPrm:\t0+", r"Seccomp:\t2", r"NoNewPrivs:\t1"):
        assert re.search(f"(?m)^{line}$", status), line
    assert not [fd for fd in (tool.server() / "fd").iterdir() if "bpf" in str(fd.readlink())]


def is_closed(client: socket.socket) -> bool:
    try:
        while client.recv(1 << 16, socket.MSG_DONTWAIT):
            pass
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True


def test_broken_clients_delay_nothing(tool: Tool) -> None:
    with contextlib.ExitStack() as stack:

        def connect(sent: bytes) -> socket.socket:
            client = stack.enter_context(socket.create_connection(("127.0.0.1", tool.port)))
            client.sendall(sent)
            return client

        for sent in (b"\0\xff junk\r\n\r\n", b"GET /metrics HTTP/1.1\r\nA: " + b"a" * 9000):
            assert re.match(rb"HTTP/1.\d 4", connect(sent).recv(99))
        silent = [connect(b"") for _ in range(200)]
        before = tool.elapsed()
        eventually(lambda: tool.elapsed() > before)
        eventually(lambda: sum(not is_closed(client) for client in silent) <= 33)

        dripping = connect(b"GET /metrics HTTP/1.1\r\nA: ")

        def is_cut() -> bool:
            with contextlib.suppress(ConnectionError):
                dripping.send(b"a")
            return is_closed(dripping)

        eventually(is_cut)
        assert all(is_closed(client) for client in silent)
        assert tool.elapsed() > before + 9


def test_prometheus_runs_the_dashboard_and_the_rules(tool: Tool, tmp_path: Path) -> None:
    config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
    [job] = config["scrape_configs"]
    # Debian builds Prometheus without the discovery of Kubernetes.
    del job["kubernetes_sd_configs"], job["relabel_configs"]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{tool.port}"]}]
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(DEPLOY / name) for name in config["rule_files"]]
    (tmp_path / "config.yml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]

    def ask(path: str, **query: str) -> Any:
        with contextlib.suppress(ConnectionError):
            response, text = get(port, f"/api/v1/{path}?{urllib.parse.urlencode(query)}")
            assert response.status in (200, 503), text
            return json.loads(text)["data"] if response.status == 200 else None

    def answer(query: str) -> Any:
        plain = re.sub(r"\$\w+", ".*", query.replace("$__rate_interval", "1m"))
        return (ask("query", query=plain) or {}).get("result")

    command = [
        *(str(find_program("prometheus")), f"--config.file={tmp_path}/config.yml"),
        *(f"--storage.tsdb.path={tmp_path}/data", f"--web.listen-address=127.0.0.1:{port}"),
    ]
    with subprocess.Popen(command) as prometheus:
        try:
            panels = json.loads((DEPLOY / "grafana.json").read_text())["panels"]
            for panel in panels:
                eventually(functools.partial(answer, panel["targets"][0]["expr"]))
            assert [one["value"][1] for one in answer("up")] == ["1"]
            [group] = ask("rules")["groups"]
            assert {rule["health"] for rule in group["rules"]} == {"ok"}
            assert ask("alerts")["alerts"] == []
        finally:
            prometheus.kill()


def test_each_alert_fires_for_its_cause(tmp_path: Path) -> None:
    """The series grow by so many seconds a minute."""
    causes = {
        "ThreadsThrottled": ('outside_wait_seconds_total{reason="throttled",stall="true"}', 30),
        "ThreadsStalled": ('wait_seconds_total{reason="disk",stall="true",pod="a"}', 200),
        "CallOverheadHigh": ('layer_seconds_total{layer="entry",pod="a"}', 40),
        "SyscallSplitStuck": ("elapsed_seconds_total", 0),
    }
    [group] = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"]] == list(causes)
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": f"syscall_split_{series}", "values": f"0+{step}x40"}],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "40m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}],
                }
            ],
        }
        for alert, (series, step) in causes.items()
    ]
    document = {"rule_files": [str(DEPLOY / "alerts.yml")], "tests": tests}
    (tmp_path / "test.yml").write_text(json.dumps(document))
    output_of("promtool", "test", "rules", tmp_path / "test.yml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--listen 9464", "--listen needs -i"),
        ("-i 1 --listen 99999", "needs a port"),
        ("-i 1 --listen example.org:80", "numeric address"),
        ("-i 1 --listen 9464 -o a.json", "prometheus, and not json"),
    ],
)
def test_wrong_usage_is_one_line(host: LocalMachine, arguments: str, message: str) -> None:
    outcome = host.run(f"syscall-split {arguments} -- true")
    [line] = outcome.stderr.splitlines()
    assert (outcome.status, message in line) == (2, True)


def test_a_port_in_use_is_refused_before_the_command_runs(host: LocalMachine) -> None:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = host.run(f"syscall-split -i 1 --listen {taken.getsockname()[1]} -- echo ran")
    assert (outcome.status, outcome.stdout) == (125, "")
    assert "already in use" in outcome.stderr
