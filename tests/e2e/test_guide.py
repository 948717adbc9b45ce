"""Every command in the README and the guide, run as it stands against a real nginx."""

import contextlib
import re
import threading
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import pytest

from benchmarks.nginx import start_nginx
from harness.machine import Machine
from rig.host import TOP

# These build and test the project itself, or need a guest. Each is run by the file that it names.
RUN_ELSEWHERE = {
    "sudo tools/demo": (".ci/run", "tools/demo"),
    "sudo tools/test": (".ci/run", "tools/test"),
    "sudo make install": ("tests/e2e/test_install.py", "install"),
    "sudo syscall-split --container web -d 10": ("tests/e2e/test_containers.py", "--container web"),
    "sudo syscall-split -a --by container --sort stall -d 10": ("tests/e2e/test_named.py", " -a "),
}
# Only the server that the test started is traced, and for less long than a reader would.
STAND_INS = """
    pidof() { echo "$server"; }
    sudo() {
        case " $* " in
        *" top "*) script -qec "$* -d 1" /dev/null ;;
        *" --listen "*) "$@" --listen 0 -d 1 ;;
        *" -p "*) "$@" -d 1 ;;
        *) "$@" ;;
        esac
    }
"""


def blocks(page: str) -> list[str]:
    return re.findall(r"^```sh\n(.*?)^```", (TOP / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def server(tmp_path: Path) -> Iterator[int]:
    done = threading.Event()

    def load(address: str) -> None:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while not done.wait(0.002):
            with contextlib.closing(opener.open(address)) as answer:
                answer.read()

    with start_nginx(tmp_path) as (pid, address):
        client = threading.Thread(target=load, args=(address,))
        client.start()
        try:
            yield pid
        finally:
            done.set()
            client.join()


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_every_command_runs(tracing_host: Machine, server: int, page: str) -> None:
    script = [f"server={server}", STAND_INS]
    expected = []
    for line in "".join(blocks(page)).splitlines():
        command, _, remark = (part.strip() for part in line.partition("  # "))
        if command in RUN_ELSEWHERE:
            file, words = RUN_ELSEWHERE[command]
            assert words in (TOP / file).read_text()
            continue
        script.append(f"{{ {command}; }} >>log 2>&1; echo $?")
        expected.append("1" if remark.startswith("fails") else "0")
        if written := re.search(r"-o (\S+)", command):
            script.append(f"test -s {written[1]}; echo $?")
            expected.append("0")
    outcome = tracing_host.run("\n".join([*script, "grep -a 'syscall-split:' log >&2"]))
    assert expected
    assert (outcome.stdout.split(), outcome.stderr) == (expected, "")


def words(*pages: Path) -> int:
    return sum(len(page.read_text().split()) for page in pages)


def test_the_manual_is_short() -> None:
    assert words(TOP / "README.md", TOP / "docs/guide.md") < 2000
    assert words(*TOP.glob("docs/*.md")) < 16000
