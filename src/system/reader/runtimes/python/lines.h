/* CPython's tables of lines, which Objects/lnotab_notes.txt and Objects/locations.md describe. */
#pragma once

#include "bpf/runtimes/python/shared.h"

/* The line of a frame at this position, or 0 if the table has none. It may hold anything. */
__u32 python_line(const struct python_code *code, __u32 position);
