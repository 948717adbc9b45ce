/* The cycle counter and the raw call. */
#include "system/timing/timing.h"

#include <x86intrin.h>

/* The fences keep the timed instructions between two readings. */
static inline uint64_t ticks(void)
{
	_mm_lfence();

	uint64_t now = __rdtsc();

	_mm_lfence();
	return now;
}

static inline long make_call(struct raw_call call)
{
	register long fourth asm("r10") = call.args[3];
	long result;

	asm volatile("syscall"
		     : "=a"(result)
		     : "a"(call.nr), "D"(call.args[0]), "S"(call.args[1]), "d"(call.args[2]),
		       "r"(fourth)
		     : "rcx", "r11", "memory");
	return result;
}

/* rdtsc overwrites rdx. Without this, the compiler would load it again for every call. */
static inline void hold_arguments(struct raw_call *call)
{
	asm volatile("" : "+d"(call->args[2]));
}

#include "arch/timed_calls.h"
