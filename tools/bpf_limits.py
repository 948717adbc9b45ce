"""Prints how much of the verifier's limits on stack and call depth each BPF program uses.

usage: bpf_limits.py OBJECT

The figures come from the object's instructions, so they hold whichever options are on. They are
counted as the strictest kernels do: each frame's stack is rounded up to 32 bytes.
"""

import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

STACK_STEP = 32
INSTRUCTION_BYTES = 8
CALL_OF_FUNCTION = "85 10"  # the first bytes of such an instruction; a helper's are 85 00

# An instruction's index, first bytes and text, and the symbol of its relocation if it has one.
INSTRUCTION = re.compile(
    r"^ +(\d+):\t(\w\w \w\w)[ \w]*\t(.*)(?:\n\t\t\w+: +R_BPF_\w+\t(\S+))?", re.MULTILINE
)


@dataclass
class Function:
    name: str
    stack_bytes: int = 0
    callees: set[str | int] = field(default_factory=set)  # by name, or by index in .text


@dataclass(frozen=True)
class Usage:
    """Each chain starts with the program. The one with most stack need not be the deepest."""

    stack_bytes: int
    stack_chain: tuple[str, ...]
    call_chain: tuple[str, ...]


def read_function(name: str, body: str) -> Function:
    function = Function(name)
    frame_pointers: set[str] = set()  # the registers that hold a copy of r10
    for index, opcode, text, symbol in INSTRUCTION.findall(body):
        offsets = re.findall(r"\(r10 - (\w+)\)", text)
        if (step := re.match(r"(r\d) \+= -(\w+)", text)) and step[1] in frame_pointers:
            offsets.append(step[2])
        function.stack_bytes = max([function.stack_bytes, *(int(n, 0) for n in offsets)])
        frame_pointers.discard(text[:2])
        if re.fullmatch(r"r\d = r10", text):
            frame_pointers.add(text[:2])
        if opcode == CALL_OF_FUNCTION and symbol in ("", ".text"):
            function.callees.add(int(text.split()[1], 0) + 1 + (0 if symbol else int(index)))
        elif opcode == CALL_OF_FUNCTION:
            function.callees.add(symbol)
        elif symbol == ".text":  # the callback of a bpf_loop()
            function.callees.add(int(text.split()[2], 0) // INSTRUCTION_BYTES)
    return function


def usage_of(function: Function, known: dict[str | int, Function]) -> Usage:
    own_bytes = -(-max(1, function.stack_bytes) // STACK_STEP) * STACK_STEP
    below = [Usage(0, (), ()), *(usage_of(known[callee], known) for callee in function.callees)]
    largest = max(below, key=lambda usage: (usage.stack_bytes, usage.stack_chain))
    deepest = max(below, key=lambda usage: (len(usage.call_chain), usage.call_chain))
    return Usage(
        own_bytes + largest.stack_bytes,
        (f"{function.name}:{function.stack_bytes}", *largest.stack_chain),
        (function.name, *deepest.call_chain),
    )


def measure(path: Path) -> dict[str, Usage]:
    """By the name of each program."""
    listing = subprocess.check_output(["llvm-objdump", "-dr", path], text=True)
    sections = re.split(r"Disassembly of section (.*):", listing)[1:]
    known: dict[str | int, Function] = {}
    programs = []
    for section, code in zip(sections[::2], sections[1::2], strict=True):
        parts = re.split(r"^(\w+) <(?!LBB)(\w+)>:", code, flags=re.MULTILINE)[1:]
        for address, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            function = read_function(name, body)
            if section == ".text":
                known[name] = known[int(address, 16) // INSTRUCTION_BYTES] = function
            else:
                programs.append(function)
    return {program.name: usage_of(program, known) for program in programs}


if __name__ == "__main__":
    for usage in sorted(measure(Path(sys.argv[1])).values(), key=lambda one: -one.stack_bytes):
        print(f"{usage.stack_bytes:4} bytes   {' > '.join(usage.stack_chain)}")
        print(f"{len(usage.call_chain):4} frames  {' > '.join(usage.call_chain)}")
