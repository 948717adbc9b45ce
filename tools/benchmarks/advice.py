"""Whether following the advice saves what it says. The saving is measured with nobody tracing."""

import json
from pathlib import Path

from benchmarks.advice_cases import (
    HABITS,
    TRACED_TURNS,
    Commands,
    InGuest,
    Nginx,
    Outcome,
    loaded_nginx,
    trace,
    trace_turns,
)
from benchmarks.figures import Figure, Settings, at_most, error_percent, within
from benchmarks.nginx import PAGE_BYTES
from benchmarks.workloads import plant, scratch

COUNT = 400_000
FIRST_KINDS = {"failing", "vdso", "small-io", "batching"}  # these judge a row alone
NS_IN = {"ms": 1e6, "us": 1e3}

CACHE = "open_file_cache max=16;"
NO_LOG = "access_log off;"
TUNED = CACHE + NO_LOG


def dd(size: int) -> list[str]:
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "status=none", "iflag=count_bytes"]
    return [*copy, f"bs={size}", f"count={COUNT}"]


def habit(job: str, count: int, how: str = "bad") -> list[str]:
    return [HABITS, job, str(count), how]


def habits(kind: str, job: str, count: int, firewalls: tuple[str, str] | None = None) -> Commands:
    return Commands(kind, habit(job, count), habit(job, count, "good"), firewalls)


def firewall(first_rule: str) -> str:
    rules = "".join(f"ip saddr 10.0.{i // 256}.{i % 256} drop\n" for i in range(500))
    chain = f"type filter hook input priority 0\n{first_rule}\n{rules}"
    return f"table ip bench {{\nchain input {{\n{chain}}}\n}}"


REQUESTS = habit("connect", 20_000, "good")

CASES: dict[str, Commands | Nginx | InGuest] = {
    "dd bs=1, then bs=64k": Commands("small-io", dd(1), dd(65536)),
    "EAGAIN polling, then poll": habits("failing", "poll", 2 * COUNT),
    "the last of eight folders, then the first": habits("failing", "long-search", 40_000),
    "clock_gettime as a call, then not": habits("vdso", "clock", 2 * COUNT),
    "getuid each time, then once": habits("batching", "ask", 2 * COUNT),
    "nginx, then open_file_cache": Nginx("reopen", NO_LOG, TUNED),
    "nginx with 1 MiB, then sendfile on": Nginx("sendfile", TUNED, TUNED + "sendfile on;", 2**20),
    "nginx, then a buffer for access_log": Nginx(
        "log", CACHE, CACHE + "access_log access.log combined buffer=64k;"
    ),
    "nginx with keepalive_timeout 0, then without": Nginx(
        "keep-alive", TUNED + "keepalive_timeout 0;", TUNED
    ),
    "reading until EAGAIN, then once": habits("empty-reads", "drain", 200_000),
    "a second folder, then the first": habits("search-path", "search", 300_000),
    "64 KiB mapped each time, then kept": habits("remap", "remap", 10_000),
    "500 rules, then one before them": Commands(
        "firewall", REQUESTS, REQUESTS, (firewall(""), firewall("iif lo accept"))
    ),
    "1,000 checks of an argument, then none": habits("seccomp", "seccomp", 200_000),
    "Landlock, then none, in a guest": InGuest("security-module", "landlock 20000"),
    "100 rules, then none, in a guest": InGuest("audit", "audit 20000", "audit=1 habits.audit"),
}

LOOK_ALIKES = {
    "find": ["find", "tree", "-type", "f", "-size", "+1"],
    "tar": ["sh", "-c", "tar cf - tree | cat >/dev/null"],
    "grep -r": ["sh", "-c", "grep -r absent tree; true"],
    "a proxy": habit("relay", 10_000),
    "a server that encodes its files": habit("encode", 10_000),
    "a journal, synced after each write": habit("journal", 1500),
}


def summarise(title: str, unit: str, runs: list[Outcome]) -> list[Figure]:
    errors = [error_percent(run.predicted_ns, run.measured_ns) for run in runs]
    fired = sum(run.fires_when_fixed for run in runs)
    return [
        Figure(title, "predicted", unit, [run.predicted_ns / NS_IN[unit] for run in runs]),
        Figure(title, "measured", unit, [run.measured_ns / NS_IN[unit] for run in runs]),
        Figure(
            title, "error", "%", errors, within(25 if title.split(":")[0] in FIRST_KINDS else 30)
        ),
        Figure(title, "runs that advise it once fixed", "", [fired], at_most(0)),
    ]


def judge_look_alikes(folder: Path) -> list[Figure]:
    plant(folder / "tree")
    results = {name: trace(command, folder) for name, command in LOOK_ALIKES.items()}
    with loaded_nginx(folder, TUNED, PAGE_BYTES) as nginx:
        results["tuned nginx with 4 KiB"], _ = trace_turns(nginx, TRACED_TURNS)
    figures = []
    for name, result in results.items():
        kinds = {one["kind"] for one in json.loads(result)["advice"]} - FIRST_KINDS
        figures.append(Figure("findings for look-alikes", name, "", [len(kinds)], at_most(0)))
    return figures


def measure(settings: Settings) -> list[Figure]:
    """the saving that the advice predicts, against the one measured"""
    figures = []
    with scratch() as folder:
        for change, case in CASES.items():
            # A guest counts instructions, so one run will do.
            runs = [
                case.measure(folder)
                for _ in range(1 if isinstance(case, InGuest) else settings.runs)
            ]
            figures += summarise(f"{case.kind}: {change}", case.unit, runs)
        return figures + judge_look_alikes(folder)
