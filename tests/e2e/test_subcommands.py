"""What the subcommands have in common: their help, and how they answer a mistake."""

import re

import pytest

from harness.machine import Machine

SUBCOMMANDS = "top, flame, stat, report, diff, bench, verify or doctor"


@pytest.mark.parametrize("name", ["", *re.split(", | or ", SUBCOMMANDS)])
def test_each_help_has_the_same_shape(host: Machine, name: str) -> None:
    outcome = host.run(f"syscall-split {name} --help")
    assert (outcome.status, outcome.stderr) == (0, "")
    parts = re.findall(r"^(Usage|Output|General|Example|Exit status)s?:", outcome.stdout, re.M)
    assert parts == ["Usage", "Output", "General", "Example", "Exit status"]
    assert max(map(len, outcome.stdout.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("flam -p 1", f"'flam' is not a subcommand ({SUBCOMMANDS}); a command to run goes after"),
        ("--verbose doctor", "the subcommand 'doctor' must come first"),
        ("1234", "processes are given as -p PID[,PID]"),
        ("-d 1 ls", "unexpected argument 'ls'; a command to run goes after --"),
        ("flame --light -- true", "unknown option '--light' for flame; see flame --help"),
        ("doctor --format xml", "--format needs table, json, csv or html, not 'xml'"),
        ("bench reed", "no experiment 'reed'; give read, gates, clock, ring0 or chain"),
        ("stat", "no target; give -p PID, -t TID or -- COMMAND"),
        ("stat -d 1 -G /none", "stat takes neither -G nor -a"),
        ("report -- a.json -b.json", "unexpected argument '-b.json'"),
    ],
)
def test_a_mistake_names_its_cure(host: Machine, arguments: str, cause: str) -> None:
    outcome = host.run(f"syscall-split {arguments}")
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert cause in outcome.stderr


def test_a_file_may_follow_two_dashes(host: Machine) -> None:
    outcome = host.run("syscall-split report -- -missing.json")
    assert outcome.status == 125
    assert "cannot read -missing.json" in outcome.stderr


def test_stat_offers_only_the_targets_that_it_takes(host: Machine) -> None:
    text = host.run("syscall-split stat --help").stdout
    assert [letter for letter in "ptGa" if f"\n  -{letter} " in text] == ["p", "t"]


@pytest.mark.parametrize(
    ("arguments", "warnings"),
    [
        ("--stacks", ["the stacks will not show"]),
        ("--wait --format csv", ["the stacks will not show"]),
        ("flame --by file", ["--by does nothing"]),
        ("stat -d 1 --by file", ["--by does nothing"]),
        ("--engine sample --no-probe vfs_read", ["--no-probe does nothing"]),
        ("--light --no-probe vfs_read", ["--no-probe does nothing"]),
        ("--light --engine sample --no-probe vfs_read", ["--no-probe does nothing"]),
        ("--stacks --by file --no-probe vfs_read --format html", []),
    ],
)
def test_an_option_without_effect_gets_a_warning(
    host: Machine, arguments: str, warnings: list[str]
) -> None:
    # The missing folder ends the run before anything is traced.
    outcome = host.run(f"syscall-split {arguments} -o missing/out -p $$")
    *lines, error = outcome.stderr.splitlines()
    assert (outcome.status, "missing" in error, len(lines)) == (125, True, len(warnings))
    assert all(warning in line for warning, line in zip(warnings, lines, strict=True))
