/* The source of each row's tally: its calls, bytes, errors, waits and timed calls. */
#include "capture/source.h"

#include "system/loader/reclaim.h"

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

static int counts_tick(struct tracer *tracer, void *state UNUSED, struct error *err UNUSED)
{
	sums_time_rare_rows(&tracer->sums);
	return 0;
}

struct counts {
	struct reclaimer reclaimer;

	/* How much of each of the kernel's counters earlier intervals have had. */
	uint64_t lost;
	uint64_t skipped_calls;
	uint64_t stalled_targets;
};

static uint64_t take_lost(const struct loader *loader, struct counts *taken)
{
	__u64 lost = loader->status->lost;
	struct bpf_program *program;

	bpf_object__for_each_program(program, loader->skeleton->obj)
		lost += loader_program_skips(bpf_program__fd(program));
	return take_unseen(&lost, &taken->lost);
}

/* Whether any may have been the target's. Skips alone may be of a bystander's calls, or ours. */
static bool take_skipped_calls(const struct loader *loader, struct counts *taken)
{
	__u64 skips = loader_program_skips(bpf_program__fd(loader->skeleton->progs.on_enter)) +
		      loader_program_skips(bpf_program__fd(loader->skeleton->progs.on_exit));
	uint64_t exposed = take_unseen(&loader->status->stalled_targets, &taken->stalled_targets);

	return take_unseen(&skips, &taken->skipped_calls) && exposed;
}

/* What was lost during the calibration was none of the target's. */
static int counts_open(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	take_skipped_calls(&tracer->loader, state);
	take_lost(&tracer->loader, state);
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
	vec_each(sighting, &evidence->census.sightings)
		sums_name_row(sums, sighting->row);
	vec_each(call, &evidence->slow.calls)
		sums_name_row(sums, call->row);
	sums_add_named(sums, &evidence->tallies);
}

static void counts_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct counts *self = state;

	take_tallies(&tracer->sums, evidence);
	if (reclaims_rows(tracer->request) && !tracer->ending)
		reclaim_idle_rows(&self->reclaimer, &tracer->sums);
	if (take_skipped_calls(&tracer->loader, state))
		note_add(&evidence->notes, NOTE_CALLS_SKIPPED, NULL, 0);
	evidence->lost += take_lost(&tracer->loader, state);
	evidence->seccomp = tracer->loader.status->saw_seccomp;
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
