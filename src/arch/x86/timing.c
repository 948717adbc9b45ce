/* The cycle counter and the raw call. Both are inlined here, so that no return is timed. */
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

long raw_call_make(const struct raw_call *call)
{
	return make_call(*call);
}

uint64_t time_batch(const struct raw_call *call, unsigned int batch)
{
	struct raw_call loaded = *call;
	uint64_t start = ticks();

	/* rdtsc overwrites rdx. Without this, the compiler would load it again for every call. */
	asm volatile("" : "+d"(loaded.args[2]));
	while (batch--)
		make_call(loaded);
	return ticks() - start;
}

uint64_t timing_ticks(void)
{
	return ticks();
}

uint64_t time_call(const struct raw_call *call, long *result)
{
	if (!call) {
		uint64_t start = ticks();

		return ticks() - start;
	}

	struct raw_call loaded = *call;
	uint64_t start = ticks();
	long returned = make_call(loaded);
	uint64_t taken = ticks() - start;

	*result = returned;
	return taken;
}
