/* The architected counter and the raw call. */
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

/* Reading the counter overwrites no argument's register. */
static inline void hold_arguments(struct raw_call *call UNUSED)
{
}

#include "arch/timed_calls.h"
