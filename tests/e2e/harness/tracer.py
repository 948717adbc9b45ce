"""Runs syscall-split on a machine. Commands and options are sh text, so they may use variables."""

import base64
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.machine import Machine, Outcome
from harness.result import Result

PRELUDE = Path(__file__).with_name("prelude.sh").read_text()
SAVE_JSON = "-o out/result.json"


@dataclass(frozen=True)
class Run(Outcome):
    """The tool's own streams and status, and the files that the script left in out/."""

    files: dict[str, str]
    engine: str | None  # that was asked for

    @cached_property
    def result(self) -> Result:
        assert "result.json" in self.files, f"no result, status {self.status}: {self.stderr}"
        result = Result.parse(self.files["result.json"])
        assert self.engine in (None, result.data["engine"])
        return result

    @property
    def tracing_line(self) -> str:
        lines = [line for line in self.stderr.splitlines() if line.startswith("Tracing")]
        assert len(lines) == 1, self.stderr
        return lines[0]

    @property
    def processes(self) -> int:
        """How many processes the Tracing line says there are."""
        match = re.search(r"\b(\d+) process", self.tracing_line)
        assert match, self.tracing_line
        return int(match[1])


@dataclass(frozen=True)
class Tracer:
    machine: Machine
    flags: str = ""  # for every run
    engine: str | None = None
    probe_type: str | None = None
    copies_symbols: bool = False  # for speed, in a guest, where the tool runs as root
    uses_rings: bool = False  # without, such a run also leaves out the programs for io_uring

    @property
    def command(self) -> str:
        choices = {"--engine": self.engine, "--probe-type": self.probe_type}
        chosen = [f"{option} {value}" for option, value in choices.items() if value]
        if self.copies_symbols and not self.uses_rings:
            chosen.append("--no-probe io_uring")
        return " ".join(["syscall-split", *chosen, self.flags])

    def run(self, arguments: str, *, before: str = "", meanwhile: str = "", after: str = "") -> Run:
        """Runs the tool between two pieces of script, with a third once it says `Tracing`.

        They may use the functions in prelude.sh. The test fails if a command in them does; the
        tool's own status is for the test to judge.
        """
        function = f"meanwhile() {{\n{meanwhile}\n}}" if meanwhile else ""
        if self.copies_symbols:
            before += "\ncopy_symbols"
        outcome = self.machine.run(
            f"set -eu\n{PRELUDE}\n{function}\n"
            f"{before}\ntrace {self.command} {arguments}\n{after}\n"
        )
        files = {
            name: base64.b64decode(data).decode()
            for name, _, data in (line.partition(" ") for line in outcome.stdout.splitlines())
        }
        assert outcome.status == 0, f"the script failed: {outcome.stderr}{files.get('stderr', '')}"
        stdout, stderr, status = (files.pop(name) for name in ("stdout", "stderr", "status"))
        return Run(stdout, stderr, int(status), files, self.engine)

    def scaled(self, work: int) -> int:
        """Less under emulation, where a probed call takes tens of microseconds."""
        return work // 20 if self.machine.emulated else work

    def launch(self, scenario: str, options: str = "") -> Result:
        return self.launched(scenario, options).result

    def attach(self, scenario: str, options: str = "", *, by: str = "-p") -> Result:
        return self.attached(scenario, options, by=by).result

    def launched(self, scenario: str, options: str = "") -> Run:
        """Traces a scenario as a launched command."""
        return succeeded(self.run(f"{SAVE_JSON} {options} -- scenario {scenario}"))

    def attached(self, scenario: str, options: str = "", *, by: str = "-p") -> Run:
        """Traces a scenario that is already running, from its gate to its end."""
        run = self.run(
            f"{SAVE_JSON} {options} {by} $target",
            before=f"hold {scenario}",
            meanwhile="release",
            after="[ $status != 0 ] || wait $workload",
        )
        return succeeded(run)


def succeeded(run: Run) -> Run:
    assert run.status == 0, run.stderr
    return run
