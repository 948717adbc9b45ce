// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The same programs, maps and variables, without the code for --by and for slow calls. The verifier
 * would drop that code too, but only after libbpf and the kernel had taken the time to load it.
 */
#define LEAN 1

#include "bpf/trace.bpf.c" // NOLINT(bugprone-suspicious-include)
