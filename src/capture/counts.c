/* The source of each row's tally: its calls, bytes, errors, waits and timed calls. */
#include "capture/source.h"

static int counts_tick(struct tracer *tracer, void *state UNUSED, struct error *err UNUSED)
{
	sums_time_rare_rows(&tracer->sums);
	return 0;
}

static uint64_t take_lost(const struct loader *loader, uint64_t *taken)
{
	__u64 lost = loader->status->lost;
	struct bpf_program *program;

	bpf_object__for_each_program(program, loader->skeleton->obj)
		lost += loader_program_skips(bpf_program__fd(program));
	return take_unseen(&lost, taken);
}

/* What was lost during the calibration was none of the target's. */
static int counts_open(struct tracer *tracer, void *lost_taken, struct error *err UNUSED)
{
	take_lost(&tracer->loader, lost_taken);
	return 0;
}

static void counts_drain(struct tracer *tracer, void *lost_taken, struct evidence *evidence)
{
	sums_take(&tracer->sums, &evidence->tallies);
	evidence->lost += take_lost(&tracer->loader, lost_taken);
	evidence->seccomp = tracer->loader.status->saw_seccomp;
}

const struct source counts_source = { sizeof(uint64_t), .open = counts_open, .tick = counts_tick,
				      .drain = counts_drain };
