"""usage: python3 tools/python_layouts.py INCLUDE_FOLDER... >bpf/runtimes/python/layouts.h

Writes where each version of CPython keeps what the walk reads, as its own headers have it.
"""

import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

PROGRAM = r"""
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define IS(name, value) printf("%s %zu\n", #name, (size_t)(value))
#define AT(name, type, member) IS(name, offsetof(type, member))
#define STATE(member) ({ PyASCIIObject text = { 0 }; unsigned int bits; text.state.member = 1; \
                         memcpy(&bits, &text.state, sizeof(bits)); bits; })

int main(void)
{
    IS(minor, PY_MINOR_VERSION);
    AT(thread_id, PyThreadState, thread_id);
#if PY_MINOR_VERSION <= 10
    AT(thread_frame, PyThreadState, frame);
#elif PY_MINOR_VERSION >= 13
    AT(thread_frame, PyThreadState, current_frame);
#endif
#if PY_MINOR_VERSION == 10
    AT(thread_cframe, PyThreadState, cframe);
    AT(cframe_previous, CFrame, previous);
#elif PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    AT(thread_cframe, PyThreadState, cframe);
    AT(cframe_frame, _PyCFrame, current_frame);
    AT(cframe_previous, _PyCFrame, previous);
#endif

#if PY_MINOR_VERSION <= 10
    AT(frame_bytes, PyFrameObject, f_lineno);
    AT(frame_previous, PyFrameObject, f_back);
    AT(frame_code, PyFrameObject, f_code);
    AT(frame_position, PyFrameObject, f_lasti);
    IS(code_bytes, sizeof(PyCodeObject));
    IS(frame_object_bytes, sizeof(PyFrameObject));
    AT(code_name, PyCodeObject, co_name);
#else
    AT(frame_bytes, _PyInterpreterFrame, localsplus);
    AT(frame_previous, _PyInterpreterFrame, previous);
#if PY_MINOR_VERSION <= 12
    AT(frame_code, _PyInterpreterFrame, f_code);
    AT(frame_position, _PyInterpreterFrame, prev_instr);
#else
    AT(frame_code, _PyInterpreterFrame, f_executable);
    AT(frame_position, _PyInterpreterFrame, instr_ptr);
#endif
    AT(frame_owner, _PyInterpreterFrame, owner);
#if PY_MINOR_VERSION == 11
    AT(frame_is_entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION <= 13
    IS(least_entry_owner, FRAME_OWNED_BY_CSTACK);
#else
    IS(least_entry_owner, FRAME_OWNED_BY_INTERPRETER);
#endif
    AT(code_bytes, PyCodeObject, co_code_adaptive);
    AT(code_name, PyCodeObject, co_qualname);
    AT(code_first_traceable, PyCodeObject, _co_firsttraceable);
    AT(code_instructions, PyCodeObject, co_code_adaptive);
#endif
    AT(code_file, PyCodeObject, co_filename);
#if PY_MINOR_VERSION == 9
    AT(code_lines, PyCodeObject, co_lnotab);
#else
    AT(code_lines, PyCodeObject, co_linetable);
#endif
    AT(code_first_line, PyCodeObject, co_firstlineno);

    AT(object_type, PyObject, ob_type);
    AT(object_size, PyVarObject, ob_size);
    AT(type_name, PyTypeObject, tp_name);
    AT(type_bytes, PyTypeObject, tp_basicsize);
    AT(bytes_data, PyBytesObject, ob_sval);
    AT(text_length, PyASCIIObject, length);
    AT(text_hash, PyASCIIObject, hash);
    AT(text_state, PyASCIIObject, state);
    IS(state_kind_shift, __builtin_ctz(STATE(kind)));
    IS(state_compact, STATE(compact));
    IS(state_ascii, STATE(ascii));
    IS(ascii_data, sizeof(PyASCIIObject));
    IS(compact_data, sizeof(PyCompactUnicodeObject));
}
"""

HEADER = """/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* tools/python_layouts.py writes this file, from the headers of each version. */
#pragma once

#include "bpf/runtimes/python/shared.h"

#define PYTHON_VERSIONS {count}
#define PYTHON_THREAD_BYTES {thread_bytes} /* that hold all that is read of a thread's state */

// clang-format off
static const struct python_layout python_layouts[PYTHON_VERSIONS] = {{
{rows}}};
// clang-format on
"""

# A process is taken for the first version that agrees with it in these.
MARKS = ("thread_id", "code_bytes", "frame_object_bytes")
OBJECT_BYTES = 256


def layout_of(include: str) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "layout")
        command = ["cc", "-x", "c", "-", "-I", include, "-o", str(program)]
        subprocess.run(command, input=PROGRAM, text=True, check=True)
        lines = subprocess.check_output([program], text=True).splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def row(layout: dict[str, int]) -> str:
    text = ", ".join(f".{name}={value}" for name, value in layout.items())
    lines = textwrap.wrap(f"{{ {text} }},", 84, subsequent_indent="  ")
    return "".join(f"\t{line.replace('=', ' = ')}\n" for line in lines)


def header(includes: list[str]) -> str:
    layouts = sorted(map(layout_of, includes), key=lambda layout: -layout["minor"])
    if len({tuple(map(layout.get, MARKS)) for layout in layouts}) < len(layouts):
        sys.exit("two versions cannot be told apart")
    if any(layout["code_bytes"] >= OBJECT_BYTES for layout in layouts):
        sys.exit("a code object is larger than the walk reads")
    thread_bytes = 8 + max(layout["thread_id"] for layout in layouts)
    rows = "".join(map(row, layouts))
    return HEADER.format(count=len(layouts), thread_bytes=thread_bytes, rows=rows)


if __name__ == "__main__":
    sys.stdout.write(header(sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__))
