/* The architected counter and the raw call. Both are inlined here, so that no return is timed. */
#include "system/timing/timing.h"

/* The barriers keep the timed instructions between two readings. */
static inline uint64_t ticks(void)
{
	uint64_t now;

	asm volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(now) : : "memory");
	return now;
}

static inline long make_call(struct raw_call call)
{
	register long first asm("x0") = call.args[0], second asm("x1") = call.args[1];
	register long third asm("x2") = call.args[2], fourth asm("x3") = call.args[3];
	register long nr asm("x8") = call.nr;

	asm volatile("svc #0"
		     : "+r"(first)
		     : "r"(second), "r"(third), "r"(fourth), "r"(nr)
		     : "memory");
	return first;
}

long raw_call_make(const struct raw_call *call)
{
	return make_call(*call);
}

uint64_t time_batch(const struct raw_call *call, unsigned int batch)
{
	struct raw_call loaded = *call;
	uint64_t start = ticks();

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
