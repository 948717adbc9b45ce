#include "capture/probes/budget.h"

#include <math.h>

#include "base/clock.h"
#include "system/host/priority.h"

#define PERIOD_NS (200 * NS_PER_MS)
#define GLANCE_NS (10 * NS_PER_MS)
#define REMOVAL_SHARE 0.02 /* of one CPU, for taking off the probes that cost less than that */

/* Probes that take this much of a CPU for so many batches are in a hot loop. */
#define HOT_SHARE 0.15
#define HOT_BATCHES 2

void probe_budget_begin_period(struct probe_budget *budget)
{
	budget->period_start_ns = monotonic_ns();
	budget->hits_before_period = probe_links_hits(budget->links);
}

static double period_cost_ns(const struct probe_budget *self)
{
	return (double)(probe_links_hits(self->links) - self->hits_before_period) * self->hit_ns;
}

/* A burst can use up a period's allowance, so this does not wait for the period's end. */
bool probe_budget_is_spent(struct probe_budget *budget)
{
	if (!budget->applies)
		return false;

	double elapsed_ns = (double)(monotonic_ns() - budget->period_start_ns);

	if (period_cost_ns(budget) > PROBE_BUDGET_SHARE * fmax(elapsed_ns, PERIOD_NS))
		return true;
	if (elapsed_ns >= PERIOD_NS)
		probe_budget_begin_period(budget);
	return false;
}

/* Each pass meets a probe on the way in and one on the way out. */
void probe_budget_add_batch(struct probe_budget *budget, uint64_t batch_ns)
{
	if (2 * BATCH_PASSES * budget->hit_ns > HOT_SHARE * (double)batch_ns)
		budget->hot_batches++;
	else if (budget->hot_batches < HOT_BATCHES)
		budget->hot_batches = 0;
}

static void stand_aside(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = GLANCE_NS }, NULL);
}

bool probe_budget_finds_busy(struct probe_budget *budget)
{
	if (!budget->applies)
		return false;
	probe_budget_begin_period(budget);
	for (uint64_t waited_ns = GLANCE_NS; waited_ns <= PERIOD_NS; waited_ns += GLANCE_NS) {
		stand_aside();
		if (probe_budget_is_spent(budget))
			return true;
		if (period_cost_ns(budget) <= PROBE_BUDGET_SHARE * (double)waited_ns)
			break;
	}
	return false;
}

/* Rests until `until_ns`, unless the probes that are left cost more than hurrying would. */
static void rest(struct probe_budget *self, uint64_t until_ns)
{
	while (!self->closing && monotonic_ns() < until_ns) {
		probe_budget_begin_period(self);
		stand_aside();
		if (period_cost_ns(self) > REMOVAL_SHARE * GLANCE_NS)
			return;
	}
}

/*
 * For each probe the kernel goes through all its functions, which takes milliseconds of a CPU.
 * In a thread, since samples must be drained and signals heard during the seconds that it takes.
 */
static void *remove_probes(void *budget)
{
	struct probe_budget *self = budget;

	priority_raise();
	for (bool more = true; more;) {
		uint64_t start_ns = monotonic_ns(), used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		more = probe_links_drop_busiest(self->links);
		used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
		if (more)
			rest(self, start_ns + (uint64_t)((double)used_ns / REMOVAL_SHARE));
	}
	probe_links_drop_all(self->links);
	self->state = PROBES_OFF;
	return NULL;
}

bool probe_budget_enforce(struct probe_budget *budget)
{
	if (budget->state == PROBES_ON &&
	    (budget->hot_batches >= HOT_BATCHES || probe_budget_is_spent(budget))) {
		budget->state = PROBES_LEAVING;
		if (pthread_create(&budget->remover, NULL, remove_probes, budget))
			budget->state = PROBES_ON;
	}
	return budget->state == PROBES_ON;
}

void probe_budget_close(struct probe_budget *budget)
{
	budget->closing = true;
	if (budget->state == PROBES_ON)
		probe_links_drop_all(budget->links);
	else
		pthread_join(budget->remover, NULL);
}
