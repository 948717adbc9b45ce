/* The source of each row's tally: its calls, bytes, errors, waits and timed calls. */
#include "capture/source.h"

static int counts_tick(struct tracer *tracer, void *state UNUSED, struct error *err UNUSED)
{
	sums_time_rare_rows(&tracer->sums);
	return 0;
}

/* How much of each of the kernel's counters earlier intervals have had. */
struct counts {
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

static void counts_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	sums_take(&tracer->sums, &evidence->tallies);
	if (take_skipped_calls(&tracer->loader, state))
		note_add(&evidence->notes, NOTE_CALLS_SKIPPED, NULL, 0);
	evidence->lost += take_lost(&tracer->loader, state);
	evidence->seccomp = tracer->loader.status->saw_seccomp;
}

const struct source counts_source = { sizeof(struct counts), .open = counts_open,
				      .tick = counts_tick, .drain = counts_drain };
