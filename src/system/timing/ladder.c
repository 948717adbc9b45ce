#include "system/timing/ladder.h"

#include <sys/syscall.h>

#include "base/clock.h"

#define HARNESS (RUNG_USER + 1)
#define STEPS (HARNESS + 1)

static int compare_ticks(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/*
 * An arm64 counter can tick as seldom as every 40 ns. A call then takes one count or the next, and
 * how often it takes each tells the fraction.
 */
static double fine_median(const uint64_t *sorted, size_t count)
{
	uint64_t middle = sorted[count / 2];
	double sum = 0, near = 0;

	for (size_t i = 0; i < count; i++) {
		if (sorted[i] + 1 >= middle && sorted[i] <= middle + 1) {
			sum += (double)sorted[i];
			near++;
		}
	}
	return sum / near;
}

/* Takes the harness's time out of a rung's. Both are sorted. */
static struct rung_time summarise(const uint64_t *ticks, const uint64_t *harness, size_t count,
				  double ns_per_tick)
{
	double harness_ticks = fine_median(harness, count);
	double best = fmax(0, (double)ticks[0] - (double)harness[0]);
	double median = fmax(0, fine_median(ticks, count) - harness_ticks);

	return (struct rung_time){
		.best_ns = fmin(best, median) * ns_per_tick,
		.median_ns = median * ns_per_tick,
		.harness_ns = harness_ticks * ns_per_tick,
	};
}

int ladder_time(const struct readable *readable, unsigned int count, struct rungs *rungs,
		struct error *err)
{
	CLEANUP(readable_close) struct readable null;
	int code = readable_open(&null, READABLE_NULL, readable->size, err);

	if (code)
		return code;

	AUTO_FREE uint64_t(*ticks)[count] = xcalloc(STEPS, sizeof(*ticks));
	const struct raw_call calls[HARNESS] = {
		[RUNG_UNKNOWN_CALL] = { null_call_number() },
		[RUNG_BAD_DESCRIPTOR] = { SYS_read, { -1 } },
		[RUNG_DEV_NULL] = readable_call(&null),
		[RUNG_USER] = readable_call(readable),
	};
	uint64_t start_ns = monotonic_ns();
	uint64_t start_ticks = timing_ticks();
	long result = 0;
	double cycle_ns = cycle_share_ns();

	/* The rungs take turns, so that a change in the machine's speed affects them all alike. */
	for (unsigned int turn = 0; turn < count && !code; turn++) {
		code = readable_prepare(readable);
		if (code)
			break;
		ticks[HARNESS][turn] = time_call(NULL, &result);
		for (int rung = 0; rung <= RUNG_USER; rung++)
			ticks[rung][turn] = time_call(&calls[rung], &result);
		code = readable_finish(readable, result);
	}
	if (code)
		return fail_errno(err, code, "cannot read a %s file",
				  readable_name(readable->kind));

	double elapsed_ns = (double)(monotonic_ns() - start_ns);
	double ns_per_tick = elapsed_ns / (double)(timing_ticks() - start_ticks);

	for (int step = 0; step < STEPS; step++)
		qsort(ticks[step], count, sizeof(uint64_t), compare_ticks);
	for (int rung = 0; rung <= RUNG_USER; rung++) {
		rungs->at[rung] = summarise(ticks[rung], ticks[HARNESS], count, ns_per_tick);
		rungs->at[rung].median_ns += cycle_ns;
	}
	return 0;
}
