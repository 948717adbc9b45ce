"""Saved results: those of earlier releases, and damaged or odd ones."""

import gzip
import json
import socket
import subprocess
from pathlib import Path

import pytest

from harness.machine import PROGRAM, Machine

INPUTS = Path(__file__).parents[1] / "fuzz/inputs/result"
INTERVALS = INPUTS / "released-intervals.json"
BY_FILE = INPUTS / "released-by-file.json"
SAVED = Path(__file__).parents[1] / "saved"
ONE_RESULT = [BY_FILE, INPUTS / "released-stacks.json", *sorted(SAVED.glob("*/*.json"))]


def reported(path: Path) -> object:
    command = [str(PROGRAM), "report", "--format", "json", str(path)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def assert_holds(new: object, old: object, where: str = "") -> None:
    """Keys may have been added since, but nothing else may differ."""
    if isinstance(new, dict) and isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value, f"{where}.{key}")
    elif isinstance(new, list) and isinstance(old, list):
        for index, (new_item, old_item) in enumerate(zip(new, old, strict=True)):
            assert_holds(new_item, old_item, f"{where}[{index}]")
    else:
        assert new == old, where


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("path", ONE_RESULT, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_value_of_a_released_result_is_kept(path: Path) -> None:
    assert_holds(reported(path), json.loads(path.read_text(encoding="utf-8")))


@pytest.mark.usefixtures("host")
def test_a_call_that_was_saved_by_its_number_gets_its_name(tmp_path: Path) -> None:
    saved = json.loads(BY_FILE.read_text(encoding="utf-8"))
    saved["rows"][0]["syscall"] = "syscall_462"
    (tmp_path / "old.json").write_text(json.dumps(saved))
    saved["rows"][0]["syscall"] = "mseal"
    assert_holds(reported(tmp_path / "old.json"), {"rows": saved["rows"]})


@pytest.mark.usefixtures("host")
def test_released_intervals_add_up() -> None:
    parts = [json.loads(line) for line in INTERVALS.read_text(encoding="utf-8").splitlines()]
    whole = {
        "duration_ns": sum(part["duration_ns"] for part in parts),
        "rows": [{"calls": sum(row["calls"] for part in parts for row in part["rows"])}],
    }
    assert len(parts) > 1
    assert_holds(reported(INTERVALS), whole)


@pytest.mark.usefixtures("host")
def test_released_intervals_keep_one_note_of_a_kind() -> None:
    """Each says how much of a CPU the tool used in it, and has no kind to say that they are one."""
    path = SAVED / "1ab1d13/light.jsonl"
    parts = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    notes = {note for part in parts for note in part["notes"] if "the tool itself" in note}
    whole = reported(path)
    assert isinstance(whole, dict)
    assert len(notes) > 1
    assert len(notes & set(whole["notes"])) == 1


@pytest.mark.parametrize(
    "script",
    [
        "gzip <$f >r.gz; $report r.gz",
        "gzip <$f | $report -",
        "(head -n 1 $f | gzip; tail -n +2 $f | gzip) >r; $report r",
    ],
)
def test_a_gzipped_result_is_the_same(host: Machine, script: str) -> None:
    outcome = host.run(f"f={INTERVALS}; report='syscall-split report --format json'; {script}")
    assert (outcome.status, outcome.stderr) == (0, "")
    assert json.loads(outcome.stdout) == reported(INTERVALS)


@pytest.mark.usefixtures("host")
def test_standard_input_may_be_a_socket() -> None:
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(INTERVALS.read_bytes())
        ours.shutdown(socket.SHUT_WR)
        command = [str(PROGRAM), "report", "--format", "json", "-"]
        text = subprocess.check_output(command, stdin=theirs.fileno())
    assert json.loads(text) == reported(INTERVALS)


@pytest.mark.parametrize(
    "cut",
    [
        "head -c -100 $f",
        "head -c -100 $f; head -c 4096 /dev/zero",
        "head -n 2 $f | gzip; tail -n 1 $f | gzip | head -c 20",
    ],
)
def test_a_cut_file_gives_its_whole_intervals_and_a_warning(host: Machine, cut: str) -> None:
    outcome = host.run(f"f={INTERVALS}; ({cut}) >r; syscall-split report --format json r")
    whole = host.run(f"head -n 2 {INTERVALS} | syscall-split report --format json -")
    assert (outcome.status, whole.status, outcome.stdout) == (0, 0, whole.stdout)
    assert outcome.stderr == "syscall-split: warning: r is cut short, after 2 whole intervals\n"


@pytest.mark.parametrize(
    ("unit", "status"), [("", 125), ("--units 5,5", 125), ("--per second", 0), ("--per call", 0)]
)
def test_a_gate_takes_a_cut_file_only_by_a_rate(host: Machine, unit: str, status: int) -> None:
    outcome = host.run(f"""
        head -n 2 {INTERVALS} >old; head -c -100 {INTERVALS} >new
        syscall-split diff old new --fail-above 10 {unit}
    """)
    assert outcome.status == status
    assert "new is cut short" in outcome.stderr


def refusal(host: Machine, script: str, status: int = 125) -> str:
    outcome = host.run(script)
    assert (outcome.status, outcome.stdout) == (status, ""), outcome.stderr
    [line] = outcome.stderr.splitlines()
    return line


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_another_encoding_is_named(host: Machine, tmp_path: Path, encoding: str) -> None:
    path = tmp_path / "r.json"
    path.write_text(BY_FILE.read_text(encoding="utf-8"), encoding=encoding)
    assert "r.json is not JSON in UTF-8" in refusal(host, f"syscall-split report {path}")


def test_a_damaged_gzip_is_refused(host: Machine, tmp_path: Path) -> None:
    packed = bytearray(gzip.compress(BY_FILE.read_bytes()))
    packed[-8] ^= 1  # the checksum
    (tmp_path / "r.gz").write_bytes(packed)
    assert "r.gz is gzipped, and damaged" in refusal(host, f"syscall-split report {tmp_path}/r.gz")


@pytest.mark.parametrize(
    ("start", "limit"), [(b"", "1024 MiB"), (b'{"notes":"', "32 MiB")], ids=["result", "value"]
)
def test_the_size_limits_are_of_the_unpacked_text(
    host: Machine, tmp_path: Path, start: bytes, limit: str
) -> None:
    (tmp_path / "r.gz").write_bytes(gzip.compress(start) + gzip.compress(b" " * 2**20) * 4096)
    script = f"ulimit -v 200000; syscall-split report {tmp_path}/r.gz"
    assert f"over the limit of {limit}" in refusal(host, script)


def test_a_long_run_of_intervals_opens_in_little_memory(host: Machine, tmp_path: Path) -> None:
    line = INTERVALS.read_bytes().splitlines()[0]
    copies, padded = 1200, line[:-1] + b',"padding":"' + b"x" * 2**18 + b'"}\n'
    (tmp_path / "r.gz").write_bytes(gzip.compress(padded) * copies)
    outcome = host.run(f"ulimit -v 100000; syscall-split report --format json {tmp_path}/r.gz")
    assert outcome.status == 0, outcome.stderr
    assert json.loads(outcome.stdout)["duration_ns"] == copies * json.loads(line)["duration_ns"]


TRACE = '{"schema":1,"kind":"trace","duration_ns":1,"cpu_ns":{},'


@pytest.mark.parametrize(
    ("start", "item", "end", "cause"),
    [
        ("[", "{},", "{}]", "not a result"),
        ("{", '"":0,', '"":0}', "more values"),
        (TRACE + '"rows":[', "{},", "{}]}", '"syscall"'),
        (TRACE + '"rows":[[', "[],", "[]]]}", '"rows"'),
        (TRACE + '"rows":[],"stacks":[', "{},", "{}]}", '"stacks"'),
        (TRACE + '"rows":[],"notes":[', '"",', '""]}', '"notes"'),
        (TRACE + '"unknown":[', "0,", "0]}", '"rows"'),
    ],
)
def test_tiny_values_take_no_more_memory_than_their_text(
    host: Machine, tmp_path: Path, start: str, item: str, end: str, cause: str
) -> None:
    (tmp_path / "r").write_text(start + item * (15_000_000 // len(item)) + end)
    assert cause in refusal(host, f"ulimit -v 100000; syscall-split report {tmp_path}/r")


@pytest.mark.parametrize("files", ["good bad", "bad good", "good good --vs good bad"])
@pytest.mark.parametrize(
    ("change", "lack"),
    [(None, "calls"), ({"calls": 0}, "calls"), ({"sum_ns": {}}, "CPU time in its calls")],
)
def test_a_gate_does_not_judge_nothing(
    host: Machine, tmp_path: Path, files: str, change: dict[str, object] | None, lack: str
) -> None:
    data = json.loads(BY_FILE.read_text(encoding="utf-8"))
    (tmp_path / "good").write_text(json.dumps(data))
    data["rows"] = [row | change for row in data["rows"]] if change else []
    (tmp_path / "bad").write_text(json.dumps(data))
    diff = f"cd {tmp_path}; syscall-split diff {files}"
    assert f"bad has no {lack}," in refusal(host, f"{diff} --fail-above 10")
    assert host.run(diff).status == 0


@pytest.mark.parametrize("words", ["diff a b -o b", "diff a b -o link.json", "report b -o ./b"])
def test_a_report_never_takes_the_place_of_its_result(host: Machine, words: str) -> None:
    script = f"cp {BY_FILE} a; cp a b; ln -s b link.json; trap 'cmp a b' 0; syscall-split {words}"
    assert "-o would destroy the result b" in refusal(host, script, 2)


def test_diff_says_which_side_left_calls_out(tracing_host: Machine) -> None:
    outcome = tracing_host.run("""
        syscall-split -o old.json -- scenario mixed
        syscall-split -o new.json -e getuid -- scenario mixed
        syscall-split diff old.json new.json --format json
    """)
    notes = [note for note in json.loads(outcome.stdout)["notes"] if "under -e" in note]
    assert [note.split(":")[0] for note in notes] == ["In the new run"]
