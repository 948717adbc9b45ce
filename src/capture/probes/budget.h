/* What probes may cost the machine under `auto`, and taking them off when they cost more. */
#pragma once

#include <pthread.h>

#include "capture/probes/links.h"

#define PROBE_BUDGET_SHARE 0.05 /* of one CPU, for the target and its bystanders together */

enum probing_state {
	PROBES_ON,
	PROBES_LEAVING,
	PROBES_OFF
};

/* The owner fills the first three and zeroes the rest. It must not move once it is enforced. */
struct probe_budget {
	struct probe_links *links;
	bool applies;  /* if not, the probes stay whatever they cost */
	double hit_ns; /* the cost of a probe that fires outside a timed call */

	uint64_t period_start_ns;
	uint64_t hits_before_period;
	unsigned int hot_batches; /* in a row */
	_Atomic enum probing_state state;
	_Atomic bool closing;
	pthread_t remover; /* once the state is not PROBES_ON */
};

/* Whether the probes have cost more than they may of late. */
bool probe_budget_is_spent(struct probe_budget *budget);

/*
 * Takes the time of BATCH_PASSES on one CPU, which shows a hot loop before the allowance is spent.
 */
void probe_budget_add_batch(struct probe_budget *budget, uint64_t batch_ns);

/* Watches the probes for 10 to 200 ms, and returns whether they cost more than they may. */
bool probe_budget_finds_busy(struct probe_budget *budget);

/* Begins to take the probes off if the budget is spent. Returns whether they stay. */
bool probe_budget_enforce(struct probe_budget *budget);

/* Takes off all that are left, and waits for that. */
void probe_budget_close(struct probe_budget *budget);

/* The hits so far count no longer. */
void probe_budget_begin_period(struct probe_budget *budget);
