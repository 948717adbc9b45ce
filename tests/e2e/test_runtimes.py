"""Stacks through Python and Java, and the notes for runtimes that cannot be read."""

import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from harness.guests import GuestMachine
from harness.result import MS, Json
from harness.tracer import SAVE_JSON, Run, Tracer, succeeded
from rig.host import CACHE, TOP
from rig.machine import Config

PROGRAMS = Path(__file__).with_name("programs")
VERSIONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14")
DEBIAN = "/usr/bin/python3"  # static and stripped
JDKS = ("17", "21", "25")


def runtime(name: str) -> Path:
    if not (folder := CACHE / "runtimes" / name).exists():
        pytest.skip(f"no {name}: tools/setup needs micromamba for it")
    return folder


def python(version: str) -> str:
    return f"{runtime(f'python{version}')}/bin/python"


def jdk(version: str) -> str:
    """The folder of its programs."""
    if version == "17":
        return "/usr/lib/jvm/java-17-openjdk-amd64/bin"
    return f"{runtime(f'jdk{version}')}/lib/jvm/bin"


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder, shared = tmp_path_factory.mktemp("runtimes"), runtime("python3.10")
    script = f"""
        cp {PROGRAMS}/shop.py .
        gcc -O2 -shared -fPIC -I{shared}/include/python3.10 -o relay.so {PROGRAMS}/relay.c
        echo 'int Py_BytesMain(); int main(int n, char **v) {{ return Py_BytesMain(n, v); }}' |
            gcc -x c -o embedded - -L{shared}/lib -lpython3.10 -Wl,-rpath,{shared}/lib
        strip -o stripped {python("3.9")}
        {jdk("17")}/javac -encoding utf8 -d . {PROGRAMS}/Shop.java
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder


def stacks_of(run: Run, call: str) -> list[Json]:
    lined = f"\n{call}\n["
    stacks = succeeded(run).result.data["stacks"]
    return [
        one
        for one in stacks
        if lined in "\n".join(one["frames"]) and one["frames"][0] != "[stack not seen]"
    ]


def share_with(run: Run, call: str, *frames: str) -> float:
    """Of the call's weight, under these frames next to one another."""
    wanted, stacks = "\n".join(["", *frames, ""]), stacks_of(run, call)
    named = sum(one["ns"] for one in stacks if wanted in "\n".join(["", *one["frames"]]))
    return float(named / sum(one["ns"] for one in stacks))


def note_kinds(run: Run) -> list[str]:
    return [note["kind"] for note in succeeded(run).result.data["note_kinds"]]


# ---- Python ----

LINES = {
    mark: number
    for number, line in enumerate((PROGRAMS / "shop.py").read_text().splitlines(), 1)
    for mark in re.findall(r"# at: (\S+)", line)
}


def at(function: str, mark: str) -> str:
    return f"{function} (shop.py:{LINES[mark]})"


def check_shop(run: Run, *, has_classes: bool) -> None:
    repeat = at("repeat", "repeat")
    method = "Till.größe" if has_classes else "größe"
    expected = {
        "getuid": (at("main", "main-method"), at(method, "method"), repeat),
        "getgid": (at("main", "main-generator"), at("produce", "generator"), repeat),
        "geteuid": (at("accept", "awaiter"), at("serve", "coroutine"), repeat),
        "getegid": (at("work", "thread"), repeat),
        "getppid": (at("main", "main-child"), at("in_child", "child"), repeat),
        "getpgrp": (at("main", "main-callback"), "relay_call", at("called_back", "callback")),
    }
    for call, frames in expected.items():
        assert share_with(run, call, *frames) > 0.95, call
    assert share_with(run, "page_fault", at("main", "main-fault"), at("touch", "fault")) > 0
    asleep = [one for one in run.result.data["stacks"] if "[wait]" in one["frames"]]
    assert sum(one["ns"] for one in asleep if at("rest", "sleep") in one["frames"]) > 95 * MS
    assert "python-unread" not in note_kinds(run)


@pytest.mark.parametrize("build", [*VERSIONS, "debian", "shared", "stripped"])
def test_pythons_frames_are_in_their_places(host_tracer: Tracer, built: Path, build: str) -> None:
    command = {
        "debian": DEBIAN,
        "shared": f"env PYTHONHOME={runtime('python3.10')} {built}/embedded",
        "stripped": f"env PYTHONHOME={runtime('python3.9')} {built}/stripped",
    }.get(build) or python(build)
    run = host_tracer.run(f"{SAVE_JSON} --wait -- {command} {built}/shop.py 0.1")
    check_shop(run, has_classes=build in (*VERSIONS[2:], "debian"))


def test_python_is_read_in_a_container(host_tracer: Tracer, built: Path) -> None:
    inside = f"mount -t tmpfs none box && cp {DEBIAN} {built}/shop.py {built}/relay.so box"
    script = f"{inside} && box/python3 box/shop.py 0.1; true"
    run = host_tracer.run(
        f"{SAVE_JSON} --wait -- unshare -mpf --mount-proc sh -c '{script}'", before="mkdir box"
    )
    check_shop(run, has_classes=True)


def test_a_command_of_50_ms_is_read_from_its_start(host_tracer: Tracer) -> None:
    code = """import os, time
def ask():
    end = time.monotonic() + 0.04
    while time.monotonic() < end:
        os.getuid()
ask()
os._exit(0)"""
    run = host_tracer.run(f"{SAVE_JSON} --stacks -- sh -c '{DEBIAN} -S -c \"$0\"; true' '{code}'")
    assert share_with(run, "getuid", "<module> (<string>:6)", "ask (<string>:5)") > 0.95


def test_code_that_takes_the_place_of_other_code_has_its_own_name(host_tracer: Tracer) -> None:
    code = """import os
for turn in range(200):
    call = ("getuid", "getgid")[turn % 2]
    names = {"os": os}
    exec(f"def by_{call}():\\n for _ in range(3000): os.{call}()\\nby_{call}()", names)
    names.clear()"""
    run = host_tracer.run(f"{SAVE_JSON} --stacks -- {DEBIAN} -S -c '{code}'")
    for call in ("getuid", "getgid"):
        assert share_with(run, call, f"by_{call} (<string>:2)") > 0.95


def test_a_deep_python_stack_is_marked(host_tracer: Tracer) -> None:
    code = "import time\ndef down(n): down(n - 1) if n else time.sleep(0.1)\ndown(500)"
    run = host_tracer.run(f"{SAVE_JSON} --wait -- {DEBIAN} -S -c '{code}'")
    assert share_with(run, "clock_nanosleep", "[stack cut]") > 0.95
    assert share_with(run, "clock_nanosleep", *["down (<string>:2)"] * 256) > 0.95


def test_advice_and_single_calls_name_the_function(host_tracer: Tracer) -> None:
    code = """import os, time
def trickle(fd):
    for _ in range(300000):
        os.write(fd, b"x")
def rest():
    time.sleep(0.1)
trickle(os.open("file", os.O_WRONLY | os.O_CREAT))
rest()"""
    run = host_tracer.run(
        f"{SAVE_JSON} --stacks --slower-than 90ms -- {DEBIAN} -S -c '{code}'",
        after="syscall-split report out/result.json >out/table",
    )
    data = succeeded(run).result.data
    (advice,) = (one for one in data["advice"] if one["syscall"] == "write")
    assert advice["caller"] == "trickle (<string>:4)"
    assert "comes from trickle (<string>:4)." in " ".join(run.files["table"].split())
    (sleep,) = (one for one in data["slowest"] if one["syscall"] == "clock_nanosleep")
    assert sleep["frames"][sleep["caller_index"]] == "rest (<string>:6)"


def test_a_bottleneck_names_the_function(host_tracer: Tracer) -> None:
    code = """import os, threading
lock = threading.Lock()
def hold():
    os.getrandom(1 << 21)
def work():
    for _ in range(25):
        with lock:
            hold()
for _ in range(4):
    threading.Thread(target=work).start()"""
    run = host_tracer.run(f"{SAVE_JSON} --wait -- {DEBIAN} -S -c '{code}'")
    assert succeeded(run).result.data["bottlenecks"][0]["caller"] == "hold (<string>:4)"


def test_a_sleeping_server_has_the_frames_that_py_spy_finds(host_tracer: Tracer) -> None:
    code = "import http.server as h; h.HTTPServer(('127.0.0.1', 0), None).serve_forever(60)"
    run = host_tracer.run(
        f"{SAVE_JSON} --slower-than 1ms -d 0.1 -p $target",
        before=f'{DEBIAN} -c "{code}" & target=$!; await grep -q poll /proc/$target/wchan',
        after=f"{CACHE}/bin/py-spy dump --json --pid $target >out/theirs",
    )
    (thread,) = json.loads(run.files["theirs"])
    theirs = [(f["name"], Path(f["filename"]).name, str(f["line"])) for f in thread["frames"]]
    (call,) = succeeded(run).result.data["slowest"]
    ours = re.findall(r"([^.\n]+) \((.+):(\d+)\)$", "\n".join(call["frames"]), re.MULTILINE)
    assert ours == theirs[::-1]
    assert len(ours) == 3


def test_python_is_read_on_the_oldest_kernel(boot_guest: Callable[[Config], GuestMachine]) -> None:
    library = "lib/python3.11/encodings"
    files = {
        f"{library}/{name}.py": Path("/usr", library, f"{name}.py").read_text()
        for name in ("__init__", "aliases", "utf_8")
    }
    code = "import time\ndef rest(): time.sleep(0.1)\nrest()"
    run = Tracer(boot_guest(Config("6.1", programs=("python3.11",), module=False))).run(
        f"{SAVE_JSON} --wait -- python3.11 -S -X utf8 -c '{code}'",
        before=f"mkdir -p {library}; export PYTHONHOME=$PWD\n"
        + "".join(f"cat >{path} <<'END'\n{text}\nEND\n" for path, text in files.items()),
    )
    assert share_with(run, "clock_nanosleep", "<module> (<string>:3)", "rest (<string>:2)") > 0.95


def test_the_layouts_are_those_of_the_headers() -> None:
    folders = [f"{runtime(f'python{one}')}/include/python{one}" for one in VERSIONS]
    made = subprocess.check_output([DEBIAN, TOP / "tools/python_layouts.py", *folders], text=True)
    assert made == (TOP / "bpf/runtimes/python/layouts.h").read_text()


# ---- Java ----

WRITE = ("Shop.sell", "Shop$Till.ring", "Shop$Till.print", "java.io.FileOutputStream.write")
SEEK = ("Shop.count", "java.io.RandomAccessFile.seek")


def trace_shop(tracer: Tracer, java: str, *, options: str = "") -> Run:
    """The JVM has been running since before the trace."""
    return tracer.run(
        f"{SAVE_JSON} --wait {options} -p $target",
        before=f"""mkfifo go
            {java} Shop 700 <>go >ready &
            target=$!
            await grep -q ready ready""",
        meanwhile="echo >go",
    )


def check_java_shop(run: Run) -> None:
    assert share_with(run, "write", "[call_stub]", "Shop.main", *WRITE) > 0.95
    assert share_with(run, "write", "main") > 0.95
    assert share_with(run, "lseek", *SEEK) > 0.95
    assert share_with(run, "lseek", "keeper-of-the-stock-№1") > 0.95
    assert share_with(run, "futex", "Shop.main", "Shop.rest", "java.lang.Thread.sleep") > 0
    assert "jvm-unread" not in note_kinds(run)


@pytest.mark.parametrize(
    ("version", "flags"),
    [
        *((version, "") for version in JDKS),
        ("17", "-Xint -XX:-UseCompressedOops -XX:-UseCompressedClassPointers"),
        ("25", "-XX:TieredStopAtLevel=1 -XX:+UseCompactObjectHeaders"),
    ],
)
def test_javas_frames_and_threads_are_named(
    host_tracer: Tracer, built: Path, version: str, flags: str
) -> None:
    check_java_shop(trace_shop(host_tracer, f"{jdk(version)}/java {flags} -cp {built}"))


def test_java_is_read_in_a_container(host_tracer: Tracer, built: Path) -> None:
    inside = f"mount -t tmpfs none box && cp {built}/*.class box && {jdk('17')}/java -cp box"
    wrapper = f"mkdir box; unshare -mpf --mount-proc sh -c '{inside} \"$@\"; true' sh"
    check_java_shop(trace_shop(host_tracer, wrapper))


def test_a_sleeping_server_has_the_frames_that_jcmd_finds(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} --slower-than 200ms -d 0.3 -p $target",
        before=f"{jdk('21')}/jwebserver -b 127.0.0.1 -p 0 >log & target=$!; await grep -q URL log",
        after=f"{jdk('21')}/jcmd $target Thread.print >out/theirs",
    )
    dump = re.split(r'\n"', run.files["theirs"])
    theirs = {tuple(re.findall(r"\tat ([^(]+)", thread)[::-1]) for thread in dump} - {()}
    ours = {
        tuple(frame for frame in call["frames"] if re.fullmatch(r"(java|sun|jdk)\.\S+", frame))
        for call in succeeded(run).result.data["slowest"]
    } - {()}
    assert len(theirs) >= 4
    assert ours == theirs


# ---- Other runtimes ----

JS = (
    "for (const end = Date.now() + 500; Date.now() < end; ) (function ask() { process.getuid() })()"
)


def test_what_cannot_be_read_gets_one_note(host_tracer: Tracer, built: Path) -> None:
    commands = {
        "python-unread": f"{python('3.7')} {built}/shop.py 0.05",
        "node-unnamed": f"node -e '{JS}'",
        "interpreter-unread": "perl -e 'getppid for 1..1000000'",
    }
    for kind, command in commands.items():
        run = host_tracer.run(f"{SAVE_JSON} --stacks -- {command}")
        assert [one for one in note_kinds(run) if re.search("unread|unnamed", one)] == [kind]
        assert not any(".py:" in "".join(one["frames"]) for one in run.result.data["stacks"])


def test_the_cure_for_node_works(host_tracer: Tracer) -> None:
    flags = "--perf-basic-prof --interpreted-frames-native-stack"
    run = host_tracer.run(
        f"{SAVE_JSON} --stacks -- sh -c 'echo $$ >pid; exec node {flags} -e \"$0\"' '{JS}'",
        after="rm /tmp/perf-$(cat pid).map",
    )
    stacks = stacks_of(run, "getuid")
    named = sum(one["ns"] for one in stacks if "[eval]" in "".join(one["frames"]))
    assert named > 0.95 * sum(one["ns"] for one in stacks)
    assert "node-unnamed" not in note_kinds(run)
