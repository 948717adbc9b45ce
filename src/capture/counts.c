/* The source of each row's tally: its calls, bytes, errors, waits and timed calls. */
#include "capture/source.h"

static int counts_tick(struct tracer *tracer, void *state UNUSED, struct error *err UNUSED)
{
	sums_time_rare_rows(&tracer->sums);
	return 0;
}

static void counts_drain(struct tracer *tracer, void *lost_taken, struct evidence *evidence)
{
	__u64 lost = tracer->loader.status->lost;
	struct bpf_program *program;

	sums_take(&tracer->sums, &evidence->tallies);
	/* The kernel skips a program that is already running on its CPU, as after a preemption. */
	bpf_object__for_each_program(program, tracer->loader.skeleton->obj) {
		struct bpf_prog_info info = { 0 };

		bpf_obj_get_info_by_fd(bpf_program__fd(program), &info,
				       &(uint32_t){ sizeof(info) });
		lost += info.recursion_misses;
	}
	evidence->lost += take_unseen(&lost, lost_taken);
	evidence->seccomp = tracer->loader.status->saw_seccomp;
}

const struct source counts_source = { sizeof(uint64_t), .tick = counts_tick,
				      .drain = counts_drain };
