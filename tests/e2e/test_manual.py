"""--help, the man page and the completion name the same subcommands, options and choices."""

import re
import shlex
from functools import cache

import pytest

from harness.machine import LocalMachine, Machine
from rig.host import TOP

# Each option, with its choices if it has any.
Options = dict[str, set[str]]

DEFAULT = ""  # the command that runs when none is named
SUBCOMMANDS = ("top", "flame", "stat", "report", "diff", "bench", "verify", "doctor")
OPTION = r"(?<![\w-])--?[A-Za-z][\w-]*"
PAGE = re.sub(r"[*_\\]", "", (TOP / "docs/syscall-split.1.scd").read_text())

each_command = pytest.mark.parametrize("command", [DEFAULT, *SUBCOMMANDS])


@cache
def help_of(command: str) -> str:
    outcome = LocalMachine().run(f"syscall-split {command} --help")
    assert outcome.status == 0
    return outcome.stdout


def lists_in(text: str) -> list[set[str]]:
    """Such as `a|b`, and `a (the default), b or c`."""
    found = re.findall(r"\w+(?:(?:,? or |, |\|)\w+)+", re.sub(r" \(.*?\)", "", text))
    return [set(re.findall(r"\w+", one)) - {"or"} for one in found]


@cache
def parser_choices(command: str, option: str) -> set[str]:
    """The program lists them when it refuses a value."""
    refusal = LocalMachine().run(f"syscall-split {command} {option} '?' --help").stderr
    match = re.search(rf"{option} needs (\w+(?:(?: or |, |\|)\w+)+)(?::NAME)?, not", refusal)
    return lists_in(match[1])[0] if match else set()


@cache
def help_options(command: str) -> Options:
    options: Options = {}
    unwrapped = re.sub(r"\n {20,}", " ", help_of(command))
    for names, rest in re.findall(rf"^  ({OPTION}(?:, {OPTION})?)(.*)", unwrapped, re.M):
        for name in names.split(", "):
            known = parser_choices(command, name)
            options[name] = {word for one in lists_in(rest) if one & known for word in one}
    return options


def section(title: str) -> str:
    return PAGE.partition(f"\n# {title}\n")[2].partition("\n# ")[0]


def synopses() -> dict[str, str]:
    """Each command's, with the groups that `NAME := ...` defines written out."""
    paragraphs = [" ".join(text.split()) for text in section("SYNOPSIS").split("\n\n")]
    groups = dict(text.split(" := ") for text in paragraphs if " := " in text)
    return {
        match[1] or DEFAULT: "".join(groups.get(part, part) for part in re.split("([A-Z]+)", text))
        for text in paragraphs
        if (match := re.match(r"syscall-split ([a-z]+)?", text))
    }


def complete(host: Machine, *lines: str, before: str = "") -> list[set[str]]:
    """What Tab offers at the end of each line, which follows the program's name."""
    script = f"""
        . /usr/share/bash-completion/bash_completion
        . {shlex.quote(str(TOP / "completion/syscall-split.bash"))}
        compopt() {{ :; }} # works only under readline
        {before}
        for line; do
            COMP_LINE="syscall-split $line" COMP_POINT=${{#COMP_LINE}} COMPREPLY=()
            read -ra COMP_WORDS <<<"${{COMP_LINE/=/ = }}"
            [[ $COMP_LINE != *' ' ]] || COMP_WORDS+=('')
            COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            $(complete -p syscall-split | cut -d' ' -f3)
            echo "${{COMPREPLY[*]}}"
        done
    """
    outcome = host.run(shlex.join(["bash", "-c", script, "bash", *lines]))
    assert (outcome.status, outcome.stderr) == (0, "")
    return [set(line.split()) for line in outcome.stdout.splitlines()]


def test_all_name_the_same_subcommands(host: Machine) -> None:
    listed = re.findall(r"^  ([a-z]+)  ", help_of(DEFAULT), re.M)
    assert set(listed) == set(SUBCOMMANDS)
    assert synopses().keys() == {DEFAULT, *listed}
    assert re.findall(r"^\w+$", section("SUBCOMMANDS"), re.M) == listed
    assert complete(host, "") == [set(listed)]


def test_all_name_the_same_experiments(host: Machine) -> None:
    [listed] = lists_in(help_of("bench").splitlines()[0])
    assert listed == set(re.findall(r"^  (\w+)  ", help_of("bench"), re.M))
    assert lists_in(synopses()["bench"])[0] == listed
    assert complete(host, "bench ") == [listed]


@each_command
def test_help_names_the_choices_that_the_parser_takes(command: str) -> None:
    for option, choices in help_options(command).items():
        if option == "--format" and command != DEFAULT:
            # One parser serves them all, and a subcommand then refuses what it cannot write.
            assert set() < choices <= parser_choices(command, option)
        else:
            assert choices == parser_choices(command, option), option


@each_command
def test_the_synopsis_has_the_options_and_choices_of_help(command: str) -> None:
    found = re.findall(rf"({OPTION})(?: ([a-z]\w*(?:\|\w+)+))?", synopses()[command])
    options = {name: set(choices.split("|")) - {""} for name, choices in found}
    assert options == help_options(command)


def test_the_man_page_describes_every_option() -> None:
    headings = "\n".join(re.findall(r"^-.*", section("OPTIONS"), re.M))
    every = {name for command in (DEFAULT, *SUBCOMMANDS) for name in help_options(command)}
    assert sorted(re.findall(OPTION, headings)) == sorted(every)


def test_the_man_pages_examples_parse(host: Machine) -> None:
    examples = re.findall(r"^(?:sudo )?(syscall-split .*?)(?: -- .*)?$", section("EXAMPLES"), re.M)
    assert examples
    for example in examples:
        # Parsing ends at --version, so nothing is traced.
        outcome = host.run(re.sub(r'"\$\(.*\)"', "$$", example) + " --version")
        assert (outcome.status, outcome.stderr) == (0, ""), example


@each_command
def test_completion_has_the_options_and_choices_of_help(host: Machine, command: str) -> None:
    expected = help_options(command)
    assert complete(host, f"{command} -") == [set(expected)]

    # The folder is empty, so only pids and cgroups are neither choices nor nothing.
    valued = set(re.findall(rf"^  ({OPTION}) \S", help_of(command), re.M)) - {"-p", "-t", "-G"}
    offers = complete(host, *(f"{command} {name} " for name in sorted(valued)))
    assert dict(zip(sorted(valued), offers, strict=True)) == {one: expected[one] for one in valued}


def test_completion_offers_files_pids_and_commands(host: Machine) -> None:
    cases = {
        "diff a": "a.json",
        "-o a.t": "a.txt",
        "--format=j": "json",
        "-p 7,": "7,1",
        "flame -- objdum": "objdump",
    }
    offers = complete(host, *cases, before="touch a.json a.txt")
    for expected, offered in zip(cases.values(), offers, strict=True):
        assert expected in offered
    assert "a.txt" not in offers[0]
