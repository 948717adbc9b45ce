/* The source of each row's tally: its calls, bytes, errors, waits and timed calls. */
#include "capture/rows/counts.h"

#include <errno.h>

#include "capture/core/source.h"
#include "capture/rows/reclaim.h"
#include "model/opcodes.h"

#define KIND_RECORDS 1024

/*
 * A trace that fits the table is analysed whole, which is cheaper and more precise. Once it does
 * not, drains come long before the table is full, since a row is free again only after three.
 */
#define ROWS_BEFORE_DRAINS (GROUPED_RECORDS - GROUPED_RECORDS / 12)
#define ROWS_PER_DRAIN (GROUPED_RECORDS / 6)

struct counts {
	struct labels labels;
	struct reclaimer reclaimer;
	__u64 *folded;	      /* the kernel's filter; NULL unless rows are reclaimed */
	int32_t granted_rows; /* the table's room at the last drain */
	unsigned int tracers; /* on the syscall tracepoints, during the calibration */
	bool tracers_changed; /* in this interval */

	/* How much of each of the kernel's counters earlier intervals have had. */
	uint64_t lost;
	uint64_t any_skips;
	uint64_t skipped_entries;
	uint64_t skipped_exits;
};

/* Calls and kinds of file are few, so only other groups can fill the table. */
static bool reclaims_rows(const struct trace_request *request)
{
	return grouping_keys(request->by) & ~KEY(BY_KIND);
}

/* How many rows groups may get in a trace, or in its first interval. */
static uint32_t first_room(uint32_t keys)
{
	return keys == KEY(BY_KIND) ? KIND_RECORDS : keys ? GROUPED_RECORDS : 0;
}

static uint32_t grouped_records(const struct trace_request *request)
{
	return reclaims_rows(request) ? RECLAIMED_RECORDS : first_room(grouping_keys(request->by));
}

uint32_t shared_records_for(const struct trace_request *request)
{
	return UNGROUPED_RECORDS + grouped_records(request);
}

static void counts_prepare(struct tracer *tracer)
{
	struct loader *loader = &tracer->loader;
	uint32_t keys = grouping_keys(tracer->request->by);
	uint32_t rows = grouped_records(tracer->request);

	sums_set_size(&tracer->sums, rows);
	labels_prepare(loader, tracer->request->by, rows);
	if (reclaims_rows(tracer->request))
		reclaim_prepare(&tracer->sums);
	if (keys & TASK_KEYS) {
		LOAD(loader, on_rename);
		loader_follow_execs(loader);
	}
}

/* Between the windows of --light there is no link to look through, and nothing is timed. */
static void watch_tracers(const struct tracer *tracer, struct counts *self)
{
	if (!tracer->request->light)
		self->tracers_changed |= loader_count_tracers(&tracer->loader) != self->tracers;
}

static int counts_tick(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	struct counts *self = state;
	const struct row_table *table = tracer->sums.table;

	sums_time_rare_rows(&tracer->sums);
	watch_tracers(tracer, self);
	/* The estimates of --light need whole intervals. */
	tracer->wants_drain = self->folded && !tracer->request->light &&
			      (table->overflowed ||
			       self->granted_rows - table->room >=
				       (tracer->interval_ns ? ROWS_PER_DRAIN : ROWS_BEFORE_DRAINS));
	return 0;
}

/* For a kernel that has begun to preempt programs since the trial, by its switch in debugfs. */
static double take_unwatched_skips(const struct loader *loader, struct counts *taken)
{
	__u64 skips = loader_program_skips(bpf_program__fd(loader->skeleton->progs.on_enter));

	return (double)take_unseen(&skips, &taken->any_skips);
}

static struct skips take_skips(const struct loader *loader, struct counts *taken)
{
	if (!loader->preemption)
		return (struct skips){ .doubtful = take_unwatched_skips(loader, taken) };

	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	__u64 entries = 0, exits = 0;

	for (const struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++) {
		entries += cpu->entries.lacked;
		exits += cpu->exits.lacked;
	}
	return (struct skips){ (double)take_unseen(&entries, &taken->skipped_entries),
			       (double)take_unseen(&exits, &taken->skipped_exits) };
}

static int counts_open(struct tracer *tracer, void *state, struct error *err)
{
	struct counts *self = state;

	self->labels = labels_of(&tracer->loader);
	if (reclaims_rows(tracer->request) &&
	    !(self->folded = loader_map_array(tracer->loader.skeleton->maps.folded)))
		return fail_errno(err, -errno, "cannot map the kernel's sums");
	return ATTACH(&tracer->loader, on_rename, err);
}

/* What was lost during the calibration was none of the target's. */
static void counts_ready(struct tracer *tracer, void *state)
{
	struct counts *self = state;

	tracer->sums.table->room = (int32_t)first_room(self->labels.keys) -
				   (int32_t)tracer->loader.status->shared_records;
	tracer->sums.table->reserve =
		(int32_t)(grouped_records(tracer->request) - first_room(self->labels.keys));
	self->granted_rows = tracer->sums.table->room;
	take_skips(&tracer->loader, self);
	self->lost = tracer->loader.status->lost;
	self->tracers = loader_count_tracers(&tracer->loader);
	*tracer->loader.status->debugger = '\0';
}

static void name_tally(const struct counts *self, const struct row_key *key, struct tally *tally)
{
	tally->is_request = key->call & CALL_REQUEST;
	if (tally->is_request)
		opcode_name(REQUEST_OPCODE(key->call), tally->syscall);
	else
		tally->abi = loader_name_call(key->call, tally->syscall);
	describe_group(&self->labels, key, &tally->group);
}

static void take_folded(struct counts *self, struct row_table *table, struct evidence *evidence)
{
	if (!self->folded || !__atomic_exchange_n(&table->overflowed, false, __ATOMIC_SEQ_CST))
		return;
	evidence->folded = xcalloc(FOLDED_WORDS, sizeof(*evidence->folded));
	for (size_t i = 0; i < FOLDED_WORDS; i++)
		evidence->folded[i] = take(&self->folded[i]);
}

/* This comes last, since a row that any source names needs a tally, even if its sums are idle. */
static void counts_finish(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct counts *self = state;

	sums_take(&tracer->sums, &evidence->tallies);
	vec_each(tally, &evidence->tallies) {
		name_tally(self, &tracer->sums.records[tally->row].key, tally);
		cgroups_add_owners(&tracer->cgroups, self->labels.keys, &tally->group);
	}
	take_folded(self, tracer->sums.table, evidence);
	if (reclaims_rows(tracer->request) && !tracer->ending)
		reclaim_idle_rows(&self->reclaimer, &tracer->sums, &self->labels);
	self->granted_rows = tracer->sums.table->room;
	sums_forget_uses(&tracer->sums);
	evidence->skips.calls = take_skips(&tracer->loader, self);
	evidence->skips.despite_classic = tracer->loader.is_classic;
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

static void counts_close(struct tracer *tracer, void *state)
{
	struct counts *self = state;

	loader_unmap_array(tracer->loader.skeleton->maps.folded, self->folded);
	reclaimer_free(&self->reclaimer);
	labels_free(&self->labels);
}

const struct source counts_source = {
	.state_size = sizeof(struct counts),
	.prepare = counts_prepare,
	.open = counts_open,
	.ready = counts_ready,
	.tick = counts_tick,
	.finish = counts_finish,
	.close = counts_close,
};
