#include "system/timing/ladder.h"

#include <sys/syscall.h>

#include "base/clock.h"

#define HARNESS (RUNG_USER + 1)
#define STEPS (HARNESS + 1)

struct ladder {
	const struct readable *readable;
	struct raw_call calls[HARNESS];
	unsigned int count;
	uint64_t *ticks; /* `count` for each step */
};

static uint64_t *ticks_of(const struct ladder *ladder, int step)
{
	return ladder->ticks + (size_t)step * ladder->count;
}

/* The rungs take turns, so that a change in the machine's speed meets them all alike. */
static int climb(const struct ladder *ladder, unsigned int turn)
{
	int code = readable_prepare(ladder->readable);
	long result = 0;

	if (code)
		return code;
	ticks_of(ladder, HARNESS)[turn] = time_call(NULL, &result);
	for (int rung = 0; rung <= RUNG_USER; rung++)
		ticks_of(ladder, rung)[turn] = time_call(&ladder->calls[rung], &result);
	return readable_finish(ladder->readable, result);
}

static int compare_ticks(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void summarise(const struct ladder *ladder, double ns_per_tick, struct rungs *rungs)
{
	const uint64_t *harness = ticks_of(ladder, HARNESS);
	size_t middle = ladder->count / 2;

	for (int step = 0; step < STEPS; step++)
		qsort(ticks_of(ladder, step), ladder->count, sizeof(uint64_t), compare_ticks);
	for (int rung = 0; rung <= RUNG_USER; rung++) {
		const uint64_t *ticks = ticks_of(ladder, rung);
		double best = fmax(0, (double)ticks[0] - (double)harness[0]);
		double median = fmax(0, (double)ticks[middle] - (double)harness[middle]);

		rungs->at[rung] = (struct rung_time){
			.best_ns = fmin(best, median) * ns_per_tick,
			.median_ns = median * ns_per_tick,
			.harness_ns = (double)harness[middle] * ns_per_tick,
		};
	}
}

int ladder_time(const struct readable *readable, unsigned int count, struct rungs *rungs,
		struct error *err)
{
	CLEANUP(readable_close) struct readable null;
	int code = readable_open(&null, READABLE_NULL, readable->size, err);

	if (code)
		return code;

	AUTO_FREE uint64_t *ticks = xcalloc((size_t)STEPS * count, sizeof(*ticks));
	const struct ladder ladder = {
		.readable = readable,
		.calls = {
			[RUNG_UNKNOWN_CALL] = { null_call_number() },
			[RUNG_BAD_DESCRIPTOR] = { SYS_read, { -1 } },
			[RUNG_DEV_NULL] = readable_call(&null),
			[RUNG_USER] = readable_call(readable),
		},
		.count = count,
		.ticks = ticks,
	};
	uint64_t start_ns = monotonic_ns();
	uint64_t start_ticks = timing_ticks();

	for (unsigned int turn = 0; turn < count && !code; turn++)
		code = climb(&ladder, turn);
	if (code)
		return fail_errno(err, code, "cannot read a %s file",
				  readable_name(readable->kind));

	double elapsed_ns = (double)(monotonic_ns() - start_ns);

	summarise(&ladder, elapsed_ns / (double)(timing_ticks() - start_ticks), rungs);
	return 0;
}
