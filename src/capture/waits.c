/* The source of what context switches show: the target's time on CPUs, and waits in progress. */
#include "capture/source.h"

#include "base/clock.h"

static uint64_t total_on_cpu_ns(const struct loader *loader)
{
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	uint64_t now_ns = monotonic_ns(), total_ns = 0;

	for (struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++)
		total_ns += cpu->on_cpu_ns + running_ns(cpu, now_ns);
	return total_ns;
}

static int waits_open(struct tracer *tracer, void *state, struct error *err)
{
	*(uint64_t *)state = total_on_cpu_ns(&tracer->loader);
	return ATTACH(&tracer->loader, collect_waits, err);
}

static void waits_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	uint64_t *taken_ns = state;

	/* A thread that woke after counting had stopped would never have its wait added. */
	loader_iterate_tasks(tracer->loader.skeleton->links.collect_waits);
	if (tracer->ending)
		loader_set_counting(&tracer->loader, false);

	uint64_t total_ns = total_on_cpu_ns(&tracer->loader);

	/* A CPU that was switching while we read it can make the total step back a little. */
	if (total_ns > *taken_ns) {
		evidence->on_cpu_ns = (double)(total_ns - *taken_ns);
		*taken_ns = total_ns;
	}
}

const struct source waits_source = { sizeof(uint64_t), .open = waits_open, .drain = waits_drain };
