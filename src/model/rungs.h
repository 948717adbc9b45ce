/* The time of one read(), made from each layer downwards. Their differences are the columns. */
#pragma once

#include <math.h>

enum rung {
	/* The ladder: calls from user space that go further and further in. */
	RUNG_UNKNOWN_CALL,
	RUNG_BAD_DESCRIPTOR,
	RUNG_DEV_NULL,
	RUNG_USER,
	/* The module's: the same read as RUNG_USER, begun further and further in. */
	RUNG_DISPATCHER,
	RUNG_STUB,
	RUNG_VFS,
	RUNG_METHOD,
	RUNG_CACHED_METHOD,
	RUNG_COUNT,
};

struct rung_time {
	double best_ns;
	double median_ns;
	double harness_ns; /* reading the counter, which is taken out of the two above */
};

/* A rung that was not timed is NAN throughout. */
struct rungs {
	struct rung_time at[RUNG_COUNT];
};

static inline struct rungs rungs_untimed(void)
{
	struct rungs rungs;

	for (int rung = 0; rung < RUNG_COUNT; rung++)
		rungs.at[rung] = (struct rung_time){ NAN, NAN, NAN };
	return rungs;
}
