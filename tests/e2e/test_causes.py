"""What advice learns from a live target. tests/unit/test_incidents.c judges the rules."""

from xml.etree import ElementTree

import pytest

from benchmarks.stories import STORIES
from harness.machine import Machine
from harness.result import Result
from harness.tracer import SAVE_JSON, Tracer, succeeded

BY_NAME = {story.name: story for story in STORIES}


def advice_on(result: Result, kind: str) -> str:
    return " ".join(one["text"] for one in result.data["advice"] if one["kind"] == kind)


@pytest.mark.parametrize(
    "name", ["restat", "remap-file", "scan", "purge", "close-all", "nagle", "overflow"]
)
def test_a_story_gets_its_cause_with_the_evidence(tracing_host: Machine, name: str) -> None:
    story = BY_NAME[name]
    script = story.script("sick", "syscall-split -o ../result.json --")
    outcome = tracing_host.run(f"set -e; {script}; cat result.json")
    assert outcome.status == 0, outcome.stderr
    assert story.evidence in advice_on(Result.parse(outcome.stdout), story.kind)


@pytest.mark.parametrize(
    ("job", "kind", "file"), [("reopen 50000", "reopen", "page"), ("log 200000", "log", "lines")]
)
def test_the_file_is_named_and_no_other_program(
    host_tracer: Tracer, job: str, kind: str, file: str
) -> None:
    result = succeeded(host_tracer.run(f"{SAVE_JSON} -- habits {job} bad")).result
    assert "most of all /" in advice_on(result, kind)
    assert f"/{file}" in advice_on(result, kind)
    assert "nginx" not in advice_on(result, kind)


def test_a_library_of_another_user_gets_its_hint(host_tracer: Tracer) -> None:
    as_nobody = "setpriv --reuid nobody --regid nogroup --clear-groups /proc/self/fd/3"
    run = host_tracer.run(
        f"{SAVE_JSON} -d 0.5 -p $target",
        before=f"""
            {as_nobody} trim 100000000 sick 3<"$(command -v incidents)" & target=$!
            await grep -q '^Uid:.65534' /proc/$target/status
        """,
        after="kill $target",
    )
    assert "(glibc: " in advice_on(succeeded(run).result, "give-back")


def test_every_report_for_people_opens_with_the_saved_answer(host_tracer: Tracer) -> None:
    run = host_tracer.run(
        f"{SAVE_JSON} -- habits ask 200000 bad",
        after="""
            syscall-split report out/result.json | cat >out/full
            syscall-split report --brief out/result.json >out/brief
            syscall-split diff out/result.json out/result.json >out/diff
        """,
    )
    answer = " ".join(succeeded(run).result.data["answer"]).split()
    assert "getuid" in answer
    for name in ("full", "brief"):
        assert run.files[name].split()[: len(answer)] == answer
    assert run.files["diff"].startswith("One run a side cannot show the spread")
    assert run.files["diff"].splitlines()[2].startswith("CPU time in calls")


def test_an_interval_and_a_flame_graph_open_with_the_answer(host_tracer: Tracer) -> None:
    run = succeeded(host_tracer.run("-i 0.1 -o out/table.txt -- sleep 0.35"))
    intervals = run.files["table.txt"].partition("The whole run:")[0]
    assert intervals.startswith("In ")
    assert intervals.count(", sleep used ") == intervals.count(" the target used ") >= 2

    run = host_tracer.run(
        f"{SAVE_JSON} --stacks -- habits ask 200000 bad",
        after="syscall-split report out/result.json -o out/flame.svg",
    )
    answer = " ".join(succeeded(run).result.data["answer"]).split()
    _title, *lines = ElementTree.fromstring(run.files["flame.svg"]).findall("{*}text")
    assert " ".join(line.text or "" for line in lines).split()[: len(answer)] == answer
