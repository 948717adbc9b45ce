/* What a kernel function means for the sample that has it on its stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

enum frame_role {
	ROLE_NONE,
	ROLE_UNNAMED,	 /* JIT code or a trampoline, which the symbol table does not cover */
	ROLE_THUNK,	 /* part of its caller */
	ROLE_GATE,	 /* the entry code of a system call */
	ROLE_GATE_CHORE, /* `entry`, with all under it, where that code itself calls it */
	ROLE_FILTER,	 /* seccomp or ptrace: `entry`, even under a frame of the tracer */
	ROLE_AUDIT,	 /* `entry` where audit is on; elsewhere only tracing makes it run */
	ROLE_DISPATCHER,
	ROLE_STUB,
	ROLE_VFS,	/* the generic file layer on its way to the file's method */
	ROLE_VFS_CHORE, /* called by that layer for itself: all under it is `vfs` */
	ROLE_TRACER,
	ROLE_HELPER, /* called by BPF programs, ours or not */
	ROLE_UNMASK, /* turns interrupts on, so its samples are its caller's */
	ROLE_INTERRUPT,
	ROLE_FAULT,
	ROLE_FAULT_EVENT, /* perf counts a page fault, for us */
	ROLE_DEFERRED,	  /* work on the way back to user space, which the call may have left */
	ROLE_DETOUR,	  /* work on that way that others cause, such as a signal */
};

/* `name` may carry a compiler's suffix, such as `.isra.0`. NULL gives ROLE_UNNAMED. */
enum frame_role frame_role(const char *name);

/* ---- What src/arch supplies ---- */

struct frame_rule {
	enum frame_role role;
	const char *const *patterns; /* for fnmatch() */
};

/* They are tried before the portable rules in frames.c, and end with a row of ROLE_NONE. */
extern const struct frame_rule arch_frame_rules[];

/* In the native ABI: the dispatcher's name, and what precedes a call's name in that of its stub. */
extern const char *const dispatcher_function; /* NULL if there is none */
extern const char stub_prefix[];

/* Whether a function that is interrupted this many bytes in has yet to do any work of its own. */
bool is_landing_pad(uint64_t offset);
