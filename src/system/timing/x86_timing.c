#include "system/timing/timing.h"

#include <math.h>
#include <sys/syscall.h>
#include <x86intrin.h>

#include "base/clock.h"
#include "system/host/facts.h"

#define MAX_BATCHES (1 << 16)
#define CLOCK_CHECKS_EVERY 32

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

long null_call_number(void)
{
	return host_filters_us() ? SYS_getuid : UNKNOWN_SYSCALL;
}

long raw_call_make(const struct raw_call *call)
{
	return make_call(*call);
}

static uint64_t batch_ticks(struct raw_call call, unsigned int batch)
{
	uint64_t start = ticks();

	while (batch--)
		make_call(call);
	return ticks() - start;
}

static double counter_cost_ticks(void)
{
	uint64_t best = UINT64_MAX;

	for (int i = 0; i < 64; i++) {
		uint64_t cost = batch_ticks((struct raw_call){ 0 }, 0);

		best = cost < best ? cost : best;
	}
	return (double)best;
}

void time_batches(const struct raw_call *call, unsigned int batch, uint64_t duration_ns,
		  timings *batches_ns)
{
	double cost_ticks = counter_cost_ticks();
	uint64_t start_ns = monotonic_ns();
	uint64_t start_ticks = ticks();
	uint64_t elapsed_ns;

	batches_ns->len = 0;
	do {
		for (int i = 0; i < CLOCK_CHECKS_EVERY; i++) {
			uint64_t taken = batch_ticks(*call, batch);

			*vec_push(batches_ns) = (double)taken;
		}
		elapsed_ns = monotonic_ns() - start_ns;
	} while (elapsed_ns < duration_ns && batches_ns->len < MAX_BATCHES);

	double ns_per_tick = (double)elapsed_ns / (double)(ticks() - start_ticks);

	vec_each(time, batches_ns)
		*time = fmax(0, *time - cost_ticks) * ns_per_tick;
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
