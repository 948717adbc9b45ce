"""--format prometheus and docs/fleet.md, against promtool and a real node_exporter."""

import contextlib
import http.client
import itertools
import json
import re
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.machine import PROGRAM, LocalMachine
from harness.tracer import Tracer, succeeded
from harness.users import NOBODY
from rig.host import TOP, find_program, output_of
from test_names import NAMES, WORKLOADS, trace

DOC = (TOP / "docs/fleet.md").read_text()
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
READS = 'syscall_split_calls_total{trace="live",syscall="read",abi="x64"}'

Series = dict[str, float]


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", DOC, re.MULTILINE | re.DOTALL)


def parse(text: str) -> Series:
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if line and line[0] != "#"]
    series = {name: float(value) for name, value in pairs}
    assert len(series) == len(pairs), "a series repeats"
    return series


def labels(name: str) -> dict[str, str]:
    return {key: json.loads(f'"{value}"') for key, value in LABEL.findall(name)}


def select(series: Series, metric: str, **wanted: str) -> Series:
    return {
        name: value
        for name, value in series.items()
        if name.partition("{")[0] == f"syscall_split_{metric}"
        and wanted.items() <= labels(name).items()
    }


def total(series: Series, metric: str, **wanted: str) -> float:
    found = select(series, metric, **wanted)
    assert found, (metric, wanted)
    return sum(found.values())


def linted(text: str) -> Series:
    command = [str(find_program("promtool")), "check", "metrics"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    return parse(text)


def check_growth(reports: list[Series]) -> None:
    for earlier, later in itertools.pairwise(reports):
        for name, value in earlier.items():
            if re.match(r"syscall_split_\w+_(total|bucket|sum|count)\b", name):
                assert later[name] >= value, name


class Exporter:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder, self.port = folder, port

    def scrape(self) -> Series:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        with contextlib.closing(connection):
            connection.request("GET", "/metrics")
            series = parse(connection.getresponse().read().decode())
        assert series["node_textfile_scrape_error"] == 0
        return series


@pytest.fixture
def exporter(tracing_host: LocalMachine) -> Iterator[Exporter]:
    """As nobody, on a socket that is handed to it as systemd would, so that no port is guessed."""
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile("w+") as log,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        Path(folder).chmod(0o755)
        script = f"""
            LISTEN_PID=$$ LISTEN_FDS=1 exec {NOBODY} {find_program("prometheus-node-exporter")} \
                --web.systemd-socket --web.disable-exporter-metrics --collector.disable-defaults \
                --collector.textfile --collector.textfile.directory={folder} 3<&0 </dev/null
        """
        with subprocess.Popen(["sh", "-c", script], stdin=listener.fileno(), stderr=log) as server:
            try:
                yield Exporter(Path(folder), listener.getsockname()[1])
            finally:
                server.kill()
        log.seek(0)
        # A series that two files share is only logged.
        assert "level=error" not in log.read()


def test_node_exporter_serves_growing_counters(exporter: Exporter) -> None:
    path = exporter.folder / "live.prom"
    load = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1"]
    command = [str(PROGRAM), "--light", "-i", "1", "-T", "1", "-o", str(path), "--", *load]
    scrapes: list[Series] = []
    deadline = time.monotonic() + 60

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, umask=0o022) as tool:
        try:
            while len({tuple(select(s, "calls_total").values()) for s in scrapes}) < 3:
                assert tool.poll() is None
                assert time.monotonic() < deadline
                scrapes.append(exporter.scrape())
                time.sleep(0.02)
        finally:
            tool.terminate()
    last = exporter.scrape()

    check_growth([*scrapes, last])
    assert total(scrapes[-1], "running") == 1
    assert total(last, "running") == 0
    assert total(last, "estimated") == 1
    assert total(last, "calls_total", syscall="read") == linted(path.read_text())[READS] > 0
    assert total(last, "calls_total", syscall="write") > 0
    assert any("--light" in name for name in select(last, "note_info"))
    assert list(exporter.folder.iterdir()) == [path]


def test_names_stay_text_and_two_traces_stay_apart(exporter: Exporter, tmp_path: Path) -> None:
    for by in WORKLOADS:
        trace(tmp_path, by, "-o", str(exporter.folder / f"{by}.prom"))
        linted((exporter.folder / f"{by}.prom").read_text())
    series = exporter.scrape()

    files = {labels(name)["path"] for name in select(series, "calls_total", trace="file")}
    assert files >= {f"{tmp_path.resolve()}/{shown}" for shown in NAMES.values()}
    threads = select(series, "calls_total", trace="thread")
    assert {labels(name)["comm"]: calls for name, calls in threads.items()} == dict.fromkeys(
        NAMES.values(), 2
    )
    assert len(select(series, "lost_events_total")) == 2
    assert total(series, "latency_seconds_bucket", trace="thread", le="+Inf") > 0


def test_a_stream_gets_whole_reports_that_end_with_exact_totals(host_tracer: Tracer) -> None:
    run = host_tracer.run("--format prometheus -i 0.05 -o - -- scenario mixed + sleeps")
    texts = succeeded(run).stdout.split("\n\n")

    assert len(texts) > 2
    check_growth([parse(text) for text in texts])
    last = linted(texts[-1])
    assert total(last, "calls_total", syscall="getuid") == 300
    assert total(last, "latency_seconds_count", syscall="clock_nanosleep") == 20
    assert total(last, "estimated") == 0
    named = {re.sub(r"^syscall_split_|(_bucket|_sum|_count)?({.*)?$", "", name) for name in last}
    assert [name for name in named if f"| `{name}` |" not in DOC] == []


@pytest.mark.parametrize(("options", "named"), [("", 1000), ("-i 100", 500)])
def test_series_are_capped_and_totals_stay_exact(
    host_tracer: Tracer, options: str, named: int
) -> None:
    """Under -i the other half is for costly rows, and no file here is one."""
    arguments = f"{options} --by file -e fcntl -o out/files.prom -- scenario many-files 1500"
    series = linted(succeeded(host_tracer.run(arguments)).files["files.prom"])

    assert len(select(series, "calls_total")) == named + 1
    assert total(series, "calls_total", other="true") == 1500 - named
    assert total(series, "calls_total") == 1500


def test_the_queries_add_up_two_machines(host_tracer: Tracer, tmp_path: Path) -> None:
    """Each machine repeats its run every minute. What is expected comes from the runs' JSON."""
    inputs = []
    calls: Counter[str] = Counter()
    ns: Counter[tuple[str, str]] = Counter()
    for instance, ms in (("a", 100), ("b", 300)):
        run = host_tracer.run(
            f"-e read,getuid -o out/result.json -- scenario mixed + hot-read /dev/zero 1 {ms}",
            after="syscall-split report out/result.json -o out/machine.prom",
        )
        for name, value in linted(run.files["machine.prom"]).items():
            series = name.replace("{", f'{{instance="{instance}",', 1)
            inputs.append({"series": series, "values": f"0+{value:.9f}x10"})
        for row in run.result.data["rows"]:
            calls[row["syscall"]] += row["calls"]
            for layer, figure in row["sum_ns"].items():
                if layer != "total" and figure is not None:
                    ns[row["syscall"], layer] += figure

    def case(query: str, value: float, series: str) -> object:
        """promtool compares exactly, so the query is asked whether it is near."""
        selected = f"({query}) and on (syscall, layer) {series} >= 0"
        return {
            "expr": f"sum(abs(({selected}) - {value}) <= bool {value * 1e-6})",
            "eval_time": "10m",
            "exp_samples": [{"labels": "{}", "value": 1}],
        }

    cores, means = blocks("promql")
    cases = []
    for call in calls:
        cpu_ns = sum(figure for key, figure in ns.items() if key[0] == call and key[1] != "wait")
        only = f'syscall_split_calls_total{{syscall="{call}"}}'
        cases.append(case(cores, cpu_ns / 60e9, only))
    for (call, layer), figure in ns.items():
        only = f'syscall_split_layer_seconds_total{{syscall="{call}",layer="{layer}"}}'
        cases.append(case(means, figure / calls[call], only))

    assert calls["getuid"] == 600
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": cases}
    (tmp_path / "test.yml").write_text(json.dumps({"tests": [test]}))
    output_of("promtool", "test", "rules", tmp_path / "test.yml")


def test_systemd_accepts_the_unit(host: LocalMachine, tmp_path: Path) -> None:
    unit = tmp_path / "syscall-split.service"
    unit.write_text(blocks("ini")[0].replace("/usr/local/bin/syscall-split", str(PROGRAM)))
    outcome = host.run(f"systemd-analyze verify {unit}")
    assert outcome.status == 0, outcome
    assert unit.name not in outcome.stderr  # a setting that it cannot read is only a warning


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("doctor --format prometheus", "prometheus is only for traces; use table, json"),
        ("diff a.json b.json -o c.prom", "prometheus is only for traces; use table, json"),
        ("doctor --format svg", "svg is only for stacks"),
        ("--stacks -o a.prom -- true", "prometheus cannot hold stacks"),
    ],
)
def test_what_it_cannot_show_is_refused(host: LocalMachine, arguments: str, message: str) -> None:
    outcome = host.run(f"syscall-split {arguments}")
    assert outcome.status == 2
    assert message in outcome.stderr
