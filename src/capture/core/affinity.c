/* The source that keeps samples to the CPUs on which the target can run. It gives no evidence. */
#include "capture/core/source.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "system/host/cpu_list.h"

/*
 * A look visits every task on the machine, so it gets a share of one CPU's time. The share is
 * larger while the target could turn up on a CPU without samples, except under --light.
 */
#define WATCHFUL_SHARE 0.005
#define LEISURELY_SHARE 0.0003
#define WATCHFUL_GAP_NS (50 * NS_PER_MS)
#define LEISURELY_GAP_NS NS_PER_S

/* A command such as taskset moves at once, so early gaps are this part of the time so far. */
#define EARLY_GAPS 4

/* So that a thread that goes from CPU to CPU finds each of them sampled. */
#define LINGER_NS NS_PER_S

struct sampled_cpus {
	uint64_t start_ns;
	uint64_t due_ns;
	uint64_t *until_ns; /* for each CPU */
};

static void affinity_prepare(struct tracer *tracer)
{
	tracer->loader.skeleton->rodata->cpu_words =
		(tracer->loader.cpu_count + CPUS_PER_WORD - 1) / CPUS_PER_WORD;
}

static size_t cpu_count(const struct tracer *tracer)
{
	return (size_t)fmin(tracer->loader.cpu_count, CPU_WORDS * CPUS_PER_WORD);
}

static int affinity_open(struct tracer *tracer, void *state, struct error *err)
{
	struct sampled_cpus *self = state;

	if (!tracer->can_sample)
		return SOURCE_DECLINES;
	self->until_ns = xcalloc(cpu_count(tracer), sizeof(*self->until_ns));
	cpus_add_isolated(tracer->loader.skeleton->bss->affinity.isolated, cpu_count(tracer));
	return ATTACH(&tracer->loader, collect_cpus, err);
}

/* With no thread to go by, as in an empty cgroup, the next may start on any ordinary CPU. */
static const __u64 *find_usable(struct tracer *tracer)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;
	struct affinity *found = &skeleton->bss->affinity;
	__u64 any = 0;

	memset(found->usable, 0, sizeof(found->usable));

	bool failed = loader_read_tasks(skeleton->links.collect_cpus, 1, NULL, NULL);

	for (size_t word = 0; word < CPU_WORDS; word++)
		any |= found->usable[word];
	for (size_t word = 0; word < CPU_WORDS && (failed || !any); word++)
		found->usable[word] |= ~found->isolated[word];
	return found->usable;
}

static int affinity_tick(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	struct sampled_cpus *self = state;
	uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const __u64 *usable = find_usable(tracer);
	double cost_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
	uint64_t now_ns = monotonic_ns();
	bool all = true;

	self->start_ns = self->start_ns ?: now_ns;
	for (size_t cpu = 0; cpu < cpu_count(tracer); cpu++) {
		if (cpus_have(usable, cpu))
			self->until_ns[cpu] = now_ns + LINGER_NS;
		if (tracer->sampling.sampler)
			sampler_use_cpu(tracer->sampling.sampler, cpu,
					now_ns < self->until_ns[cpu]);
		all &= now_ns < self->until_ns[cpu];
	}

	double early_ns = (double)(now_ns - self->start_ns) / EARLY_GAPS;
	double gap_ns = all ? LEISURELY_GAP_NS : fmin(early_ns, WATCHFUL_GAP_NS);
	double share = all || tracer->request->light ? LEISURELY_SHARE : WATCHFUL_SHARE;

	self->due_ns = now_ns + (uint64_t)fmax(gap_ns, cost_ns / share);
	return 0;
}

static uint64_t affinity_due_ns(const void *state)
{
	return ((const struct sampled_cpus *)state)->due_ns;
}

static void affinity_close(struct tracer *tracer UNUSED, void *state)
{
	free(((struct sampled_cpus *)state)->until_ns);
}

const struct source affinity_source = {
	.state_size = sizeof(struct sampled_cpus),
	.prepare = affinity_prepare,
	.open = affinity_open,
	.start = affinity_tick,
	.due_ns = affinity_due_ns,
	.tick = affinity_tick,
	.close = affinity_close,
};
