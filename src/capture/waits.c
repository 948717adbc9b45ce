/* The source of what context switches show: the target's time on CPUs, and waits in progress. */
#include "capture/source.h"

static int waits_open(struct tracer *tracer, void *state, struct error *err)
{
	*(struct switch_sums *)state = loader_switch_sums(&tracer->loader);
	return ATTACH(&tracer->loader, collect_waits, err);
}

static void waits_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct switch_sums *taken = state;

	/* A thread that woke after counting had stopped would never have its wait added. */
	loader_iterate_tasks(tracer->loader.skeleton->links.collect_waits);
	if (tracer->ending)
		loader_set_counting(&tracer->loader, false);

	struct switch_sums sums = loader_switch_sums(&tracer->loader);

	/* A CPU that was switching while we read it can make the total step back a little. */
	if (sums.on_cpu_ns <= taken->on_cpu_ns)
		return;
	evidence->on_cpu_ns = (double)(sums.on_cpu_ns - taken->on_cpu_ns);
	evidence->stolen_ns = (double)(sums.stolen_ns - taken->stolen_ns);
	evidence->switches = (double)(sums.switches - taken->switches);
	*taken = sums;
}

const struct source waits_source = { sizeof(struct switch_sums), .open = waits_open,
				     .drain = waits_drain };
