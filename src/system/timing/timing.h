/* Timing short things from user space, with the CPU's cycle counter. */
#pragma once

#include <sched.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

/* A system call, made without the C library. */
struct raw_call {
	long nr;
	long args[4];
};

long raw_call_make(const struct raw_call *call);

/* A number that the entry code rejects before it reaches the dispatcher. */
#define UNKNOWN_SYSCALL 0x3fff

/* That number; but a seccomp filter runs in full for it, and may kill us, so under one getuid. */
long null_call_number(void);

/* One that reaches the dispatcher and finds no call: x86-64 keeps 387 to 423 free for good. */
#define UNASSIGNED_SYSCALL 400

typedef VEC(double) timings;

/*
 * Makes the call in batches of `batch` for about `duration_ns`. Replaces `batches_ns` with the
 * time of each batch, less the cost of reading the counter.
 */
void time_batches(const struct raw_call *call, unsigned int batch, uint64_t duration_ns,
		  timings *batches_ns);

/* The cycle counter. */
uint64_t timing_ticks(void);

/* Makes the call once, and returns the ticks that took. With NULL it times only the counter. */
uint64_t time_call(const struct raw_call *call, long *result);

/* Keeps this thread on its present CPU, which it returns. `saved` is for timing_unpin(). */
int timing_pin(cpu_set_t *saved);
void timing_unpin(const cpu_set_t *saved);

/* Moves this thread to a CPU, and keeps it there. */
void timing_pin_to(int cpu);
