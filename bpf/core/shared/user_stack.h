/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The program's side of a stack. An event holds its small part. The parts whose sizes vary go ahead
 * of the event through the same ring, as records of their own.
 */
#pragma once

#include "bpf/core/shared/rows.h"

/* The rings that carry stacks. */
enum stack_ring_id {
	RING_OF_STACKS,
	RING_OF_SLOW_CALLS,
	STACK_RINGS
};

/* The first word of whatever is in those rings. An event has a lower one. */
enum part_kind {
	SENT_COPY = 16,
	SENT_INTERPRETED,
	SENT_CODE
};

/* A CPU sends one stack at a time to a ring, so this tells which event a part belongs to. */
struct ticket {
	__u32 cpu;
	__u32 serial; /* 0 for an event that has no parts */
};

struct program_stack {
	__u32 pid;
	__u32 tid;
	struct ticket ticket;
	char comm[16];
	__u64 registers[UNWIND_REGISTERS];
	__u64 depth;
	__u64 frames[MAX_FRAMES]; /* by frame pointers */
};

#define STACK_COPY_BYTES 32768

/* For a signal's handler on a stack of its own, the one that it interrupted is a second piece. */
struct stack_copy {
	__u32 kind;
	struct ticket ticket;
	__u32 second_at; /* where that piece begins in `bytes`, or 0 */
	__u64 base;
	__u64 second_base;
	unsigned char bytes[STACK_COPY_BYTES + 4096]; /* the record ends with those that are used */
};

#define THREAD_BLOCK_BYTES 1792 /* see thread_block() */
#define MAX_INTERPRETED_FRAMES 256

/* A frame that an interpreter keeps off the stack. */
struct interpreted_frame {
	__u64 code;	/* the key of its function's code_head */
	__u64 anchor;	/* with the next: an address in the frame of the interpreter's loop, or 0 */
	__u32 is_entry; /* that loop was entered to run it, so its caller is native */
	__u32 position; /* in its function, as the runtime counts */
};

struct interpreted_stack {
	__u32 kind;
	struct ticket ticket;
	__u32 is_cut;						 /* outer frames are missing */
	struct interpreted_frame frames[MAX_INTERPRETED_FRAMES]; /* the innermost first */
};

enum runtime_id {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_HOTSPOT,
	RUNTIME_V8,
	RUNTIME_OTHER,
	RUNTIME_COUNT
};

#define MAX_CODE_BYTES 20000

/* It starts what a runtime needs to name a function's frames. That is sent once for each key. */
struct code_head {
	__u32 kind;
	__u32 runtime;
	__u64 key;
};

struct user_stack_control {
	__u32 first_slots[STACK_RINGS]; /* in the scratch maps, of CPU 0 */
	__u32 key_salts[STACK_RINGS];	/* a change has every function's code sent again */
};
