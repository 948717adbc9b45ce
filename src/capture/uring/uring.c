/*
 * The source of io_uring's requests. The programs count them in rows, whose tallies come with those
 * of calls. This file attaches the programs, and runs the sweep that finds requests whose end no
 * tracepoint showed: see bpf/uring/inflight.h.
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
	struct bpf_link *sweep_before_free;
	uint64_t skipped_submissions; /* this and the next are what earlier intervals have had */
	uint64_t skipped_completions;
};

static bool uring_wanted(const struct trace_request *request)
{
	return !request->light;
}

static void uring_prepare(struct tracer *tracer)
{
	if (!text_list_has(&tracer->request->unprobed, NO_URING))
		uring_programs_prepare(&tracer->loader);
}

static bool is_followed(const struct loader *loader)
{
	return loader->skeleton->rodata->uring_rules.followed;
}

/* The other moments remain if this one cannot be had. */
static struct bpf_link *attach_before_free(const struct tracer *tracer)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;
	size_t symbol = tracer->symbols ? kernel_symbol_named(tracer->symbols, "io_ring_exit_work")
					: NO_SYMBOL;

	if (symbol == NO_SYMBOL)
		return NULL;
	skeleton->bss->uring_status.exit_work = kernel_symbol_address(tracer->symbols, symbol);
	return bpf_program__attach_raw_tracepoint(skeleton->progs.reap_requests,
						  "workqueue_execute_start");
}

static int uring_open(struct tracer *tracer, void *state, struct error *err)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;
	struct uring_state *self = state;

	if (!is_followed(&tracer->loader))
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
	self->sweep_before_free = attach_before_free(tracer);
	return uring_programs_attach(&tracer->loader, err);
}

/* Returns whether a closed ring needs another look. */
static bool sweep(const struct loader *loader)
{
	const struct uring_status *status = &loader->skeleton->bss->uring_status;
	__u64 no_work = 0;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &no_work, .ctx_size_in = sizeof(no_work));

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

/*
 * Keeps the rows of requests in flight from being freed. The table is mapped only for this moment,
 * since its pages would count as our memory.
 */
static void hold_rows(struct sums *sums)
{
	const struct bpf_map *table = sums->loader->skeleton->maps.inflight_table;
	struct inflight *entries = loader_map_array(table);

	for (const struct inflight *entry = entries; entries && entry < entries + INFLIGHT_SLOTS;
	     entry++)
		if (entry->tag & TAG_LIVE)
			sums_hold_record(sums, entry->record);
	loader_unmap_array(table, entries);
}

static struct skips take_skips(const struct loader *loader, struct uring_state *self)
{
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	__u64 submissions = 0, completions = 0;

	for (const struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++) {
		submissions += cpu->uring.submissions.lacked;
		completions += cpu->uring.completions.lacked;
	}
	return (struct skips){ (double)take_unseen(&submissions, &self->skipped_submissions),
			       (double)take_unseen(&completions, &self->skipped_completions) };
}

static void uring_ready(struct tracer *tracer, void *state)
{
	take_skips(&tracer->loader, state);
}

static void uring_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct loader *loader = &tracer->loader;
	struct uring_status *status = &loader->skeleton->bss->uring_status;

	evidence->uring = !is_followed(loader) ? URING_UNKNOWN
			  : host_read_number("/proc/sys/kernel/io_uring_disabled", 0)
				  ? URING_DISABLED
				  : URING_COUNTED;
	if (loader->preemption)
		evidence->skips.requests = take_skips(loader, state);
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
	loader_detach(&self->sweep_before_free);
}

const struct source uring_source = {
	.state_size = sizeof(struct uring_state),
	.is_expendable = true, /* io_uring's insides change often */
	.wanted = uring_wanted,
	.prepare = uring_prepare,
	.open = uring_open,
	.ready = uring_ready,
	.tick = uring_tick,
	.drain = uring_drain,
	.close = uring_close,
};
