/* Timing short things from user space, with the CPU's cycle counter. */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "base/memory.h"

/* A system call, made without the C library. */
struct raw_call {
	long nr;
	long args[4];
};

/*
 * src/arch has these four. They make a call, read the cycle counter, and return the ticks that one
 * call or a batch of them took. Given no call, time_call() times the counter alone.
 */
long raw_call_make(const struct raw_call *call);
uint64_t timing_ticks(void);
uint64_t time_call(const struct raw_call *call, long *result);
uint64_t time_batch(const struct raw_call *call, unsigned int batch);

/*
 * The number of the cheapest call, which is one that does not exist. Under seccomp it is getuid,
 * because a filter runs in full for an unknown number and may kill us for it.
 */
long null_call_number(void);

typedef VEC(double) timings;

/*
 * Makes the call in batches of `batch` for about `duration_ns`. Replaces `batches_ns` with the
 * time of each batch, less the cost of reading the counter.
 */
void time_batches(const struct raw_call *call, unsigned int batch, uint64_t duration_ns,
		  timings *batches_ns);

/* The least number of calls, from `calls` up, that holds whole cycles of the entry code. */
unsigned int whole_cycles(unsigned int calls);

/* What a call takes when nothing interrupts it, from batches of `batch`. */
double undisturbed_call_ns(const struct raw_call *call, unsigned int batch, uint64_t duration_ns);

/* What the extra work of a cycle adds to the mean call, and a median of single calls leaves out. */
double cycle_share_ns(void);

/* Keeps this thread on its present CPU, which it returns. `saved` is for timing_unpin(). */
int timing_pin(cpu_set_t *saved);
void timing_unpin(const cpu_set_t *saved);

/* Moves this thread to a CPU, and keeps it there. */
void timing_pin_to(int cpu);
