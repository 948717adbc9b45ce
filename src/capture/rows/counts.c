/* The source of each row's tally: its calls, bytes, errors, waits and timed calls. */
#include "capture/core/source.h"

#include "capture/rows/reclaim.h"

/* Calls and kinds of file are few, so only other groups can fill the table. */
static bool reclaims_rows(const struct trace_request *request)
{
	return request->has_intervals && grouping_keys(request->by) & ~KEY(BY_KIND);
}

static void counts_prepare(struct tracer *tracer)
{
	if (reclaims_rows(tracer->request))
		reclaim_prepare(&tracer->sums);
}

struct counts {
	struct reclaimer reclaimer;
	unsigned int tracers; /* on the syscall tracepoints, during the calibration */
	bool tracers_changed; /* in this interval */

	/* How much of each of the kernel's counters earlier intervals have had. */
	uint64_t lost;
	uint64_t any_skips;
	struct skipped_events skipped;
};

/* Between the windows of --light there is no link to look through, and nothing is timed. */
static void watch_tracers(const struct tracer *tracer, struct counts *self)
{
	if (!tracer->request->light)
		self->tracers_changed |= loader_count_tracers(&tracer->loader) != self->tracers;
}

static int counts_tick(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	sums_time_rare_rows(&tracer->sums);
	watch_tracers(tracer, state);
	return 0;
}

/* For a kernel that has begun to preempt programs since the trial, by its switch in debugfs. */
static double take_unwatched_skips(const struct loader *loader, struct counts *taken)
{
	__u64 skips = loader_program_skips(bpf_program__fd(loader->skeleton->progs.on_enter));

	return (double)take_unseen(&skips, &taken->any_skips);
}

static struct skip_evidence take_skips(const struct loader *loader, struct counts *taken)
{
	if (!loader->preemption)
		return (struct skip_evidence){ .calls.doubtful =
						       take_unwatched_skips(loader, taken) };

	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	struct skipped_events before = taken->skipped, *sum = &taken->skipped;

	*sum = (struct skipped_events){ 0 };
	for (const struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++) {
		sum->calls += cpu->skipped.calls;
		sum->results += cpu->skipped.results;
		sum->requests += cpu->skipped.requests;
		sum->completions += cpu->skipped.completions;
	}
	return (struct skip_evidence){
		.calls = { (double)(sum->calls - before.calls),
			   (double)(sum->results - before.results) },
		.requests = { (double)(sum->requests - before.requests),
			      (double)(sum->completions - before.completions) },
		.despite_classic = loader->is_classic,
	};
}

/* What was lost during the calibration was none of the target's. */
static int counts_open(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	struct counts *self = state;

	take_skips(&tracer->loader, self);
	self->lost = tracer->loader.status->lost;
	self->tracers = loader_count_tracers(&tracer->loader);
	*tracer->loader.status->debugger = '\0';
	return 0;
}

/* A row that earlier sources name needs a tally, even if its sums are idle. */
static void take_tallies(struct sums *sums, struct evidence *evidence)
{
	sums_take(sums, &evidence->tallies);
	vec_each(stack, &evidence->samples.list.stacks) {
		sums_name_row(sums, stack->row);
		sums_name_row(sums, stack->request);
	}
	vec_each(sum, &evidence->sleeps.sums)
		sums_name_row(sums, sum->row);
	vec_each(off_cpu_sum, &evidence->scan.off_cpu_sums)
		sums_name_row(sums, off_cpu_sum->row);
	sums_add_named(sums, &evidence->tallies);
}

static void counts_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct counts *self = state;

	take_tallies(&tracer->sums, evidence);
	if (reclaims_rows(tracer->request) && !tracer->ending)
		reclaim_idle_rows(&self->reclaimer, &tracer->sums);
	evidence->skips = take_skips(&tracer->loader, self);
	evidence->lost += take_unseen(&tracer->loader.status->lost, &self->lost);
	evidence->seccomp = tracer->loader.status->saw_seccomp;
	watch_tracers(tracer, self);
	evidence->tracers_changed = self->tracers_changed;
	self->tracers_changed = false;

	char *debugger = tracer->loader.status->debugger;

	if (*debugger)
		evidence->debugger = xasprintf("%.15s", debugger);
	*debugger = '\0';
}

static void counts_close(struct tracer *tracer UNUSED, void *state)
{
	reclaimer_free(&((struct counts *)state)->reclaimer);
}

const struct source counts_source = {
	.state_size = sizeof(struct counts),
	.prepare = counts_prepare,
	.open = counts_open,
	.tick = counts_tick,
	.drain = counts_drain,
	.close = counts_close,
};
