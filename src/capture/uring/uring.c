/*
 * The source of io_uring's requests. The programs count them in rows, which counts.c drains. This
 * file attaches them, and has the inflight_table settled whose end no tracepoint showed: see
 * bpf/inflight_table.h.
 */
#include "capture/core/source.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "system/host/facts.h"
#include "capture/uring/programs.h"
#include "capture/core/variants.h"

static const char *const sweep_moments[] = { "sched/sched_process_exit",
					     "io_uring/io_uring_create" };

struct uring_state {
	struct bpf_link *sweeps[ARRAY_SIZE(sweep_moments)];
};

static bool uring_wanted(const struct trace_request *request)
{
	return !request->light;
}

static int uring_open(struct tracer *tracer, void *state, struct error *err)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;
	struct uring_state *self = state;

	if (!tracer->loader.follows_uring)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(sweep_moments); i++) {
		self->sweeps[i] =
			tracer->loader.is_classic
				? variants_attach_classic(&tracer->loader,
							  skeleton->progs.sweep_at_event,
							  sweep_moments[i])
				: bpf_program__attach_raw_tracepoint(skeleton->progs.reap_requests,
								     basename(sweep_moments[i]));
		if (!self->sweeps[i])
			return fail_errno(err, -errno, "cannot attach to %s", sweep_moments[i]);
	}
	return loader_attach_uring(&tracer->loader, err);
}

/* Returns whether a closed ring needs another look. */
static bool sweep(const struct loader *loader)
{
	const struct uring_status *status = &loader->skeleton->bss->uring_status;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	return (status->overflows || status->has_cqe_skips) &&
	       !bpf_prog_test_run_opts(bpf_program__fd(loader->skeleton->progs.reap_requests),
				       &run) &&
	       run.retval;
}

static int uring_tick(struct tracer *tracer, void *state UNUSED, struct error *err UNUSED)
{
	__u64 *overflows = &tracer->loader.skeleton->bss->uring_status.overflows;

	if (!sweep(&tracer->loader) && *overflows)
		__atomic_sub_fetch(overflows, 1, __ATOMIC_RELAXED);
	return 0;
}

/* The table is mapped only for this moment, since its pages would count as ours. */
static void hold_rows(struct sums *sums)
{
	const struct bpf_map *table = sums->loader->skeleton->maps.inflight_table;
	struct inflight *inflight_table = loader_map_array(table);

	sums->held.len = 0;
	for (const struct inflight *inflight = inflight_table;
	     inflight_table && inflight < inflight_table + INFLIGHT_SLOTS; inflight++)
		if (inflight->tag & TAG_LIVE)
			*vec_push(&sums->held) = inflight->record;
	loader_unmap_array(table, inflight_table);
}

static void uring_drain(struct tracer *tracer, void *state UNUSED, struct evidence *evidence)
{
	struct loader *loader = &tracer->loader;
	struct uring_status *status = &loader->skeleton->bss->uring_status;

	evidence->uring = !loader->follows_uring ? URING_UNKNOWN
			  : host_read_number("/proc/sys/kernel/io_uring_disabled", 0)
				  ? URING_DISABLED
				  : URING_COUNTED;
	if (!status->submitted)
		return;
	if (sweep(loader) && tracer->ending) {
		nanosleep(&(struct timespec){ .tv_nsec = CLOSING_NS }, NULL);
		sweep(loader);
	}
	if (!tracer->ending && grouping_keys(evidence->by))
		hold_rows(&tracer->sums);
	if (take(&status->unfollowed))
		note_add(&evidence->notes, NOTE_URING_UNFOLLOWED, NULL, 0);
}

static void uring_close(struct tracer *tracer UNUSED, void *state)
{
	struct uring_state *self = state;

	for (size_t i = 0; i < ARRAY_SIZE(sweep_moments); i++)
		loader_detach(&self->sweeps[i]);
}

const struct source uring_source = {
	.state_size = sizeof(struct uring_state),
	.wanted = uring_wanted,
	.open = uring_open,
	.tick = uring_tick,
	.drain = uring_drain,
	.close = uring_close,
};
