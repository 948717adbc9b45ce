#include "analysis/analyse.h"

#include "analysis/advice/advice.h"
#include "analysis/advice/signs.h"
#include "analysis/calibration.h"
#include "analysis/cpu.h"
#include "analysis/faults/faults.h"
#include "analysis/light/light.h"
#include "analysis/light/waits.h"
#include "analysis/flame.h"
#include "analysis/fold.h"
#include "analysis/heaviest.h"
#include "analysis/latency.h"
#include "analysis/part_pool.h"
#include "analysis/roots/roots.h"
#include "analysis/skips.h"
#include "analysis/stats.h"
#include "analysis/uring/uring.h"
#include "analysis/waits.h"
#include "model/request.h"

/* With less CPU time than this between switches, our program on them can be 1% of it. */
#define BRIEF_TURN_NS 50000
#define MANY_SWITCHES 1000

struct analysis {
	const struct evidence *evidence;
	struct result *result;
	struct sample_counts samples;
	tally_list estimates; /* the tallies scaled up, if not every call was counted */
	struct context context;
	struct sleep_index sleeps;
	double in_calls_ns;
	double entry_samples;
	struct ring_calls ring;
};

/* The kernel drops a sample that lands in a kprobe's program. Those were all the tracer's. */
static void restore_hidden_samples(struct target_samples *target)
{
	double missing = target->on_cpu_ns / target->period_ns - target->taken;

	if (missing > 0) {
		target->in[CPU_TRACER] +=
			missing *
			(target->taken ? target_samples_total(target) / target->taken : 1);
		target->taken += missing;
	}
}

static struct call_totals total_calls(const tally_list *tallies)
{
	struct call_totals totals = { 0 };

	vec_each(tally, tallies) {
		if (tally->is_request) {
			totals.requests += (double)(tally->calls + tally->requests.multishot);
			continue;
		}
		totals.calls += (double)tally->calls;
		totals.file_calls +=
			call_facts(tally->syscall)->vfs_function ? (double)tally->calls : 0;
		totals.timed_calls += (double)tally->clocked;
		totals.waking_ns += tally->waking_ns;
	}
	return totals;
}

static void add_skipped(struct analysis *self)
{
	const struct evidence *evidence = self->evidence;

	if (!evidence->windows.present) {
		vec_each(tally, &evidence->tallies)
			*vec_push(&self->estimates) = tally_copy(tally);
		note_add(&self->result->notes,
			 evidence->skips.despite_classic ? NOTE_SKIPPED_DESPITE_CLASSIC
							 : NOTE_CALLS_SKIPPED,
			 NULL, 0);
		self->result->lost += skips_lost(&evidence->skips);
	}
	correct_for_skips(evidence, &self->estimates);
}

static void note_family(const struct evidence *evidence, const struct tally *tally,
			const char *vfs_function, note_list *notes)
{
	if (tally->opaque > 0)
		note_add(notes, NOTE_METHOD_LATE, NULL, 0);
	if (evidence->probes.type && !text_list_has(&evidence->probes.families, vfs_function))
		note_add(notes, NOTE_FAMILY_UNPROBED, vfs_function, 0);
	if (!evidence->probes.type &&
	    text_list_has(&evidence->samples.unnamed_families, vfs_function))
		note_add(notes, NOTE_FAMILY_UNNAMED, vfs_function, 0);
}

/*
 * Whether samples alone show a call that goes on. A few may be of a call that was counted and timed
 * just after the last interval's samples were read.
 */
static bool is_under_way(const struct analysis *self, const struct row_samples *samples)
{
	const struct evidence *evidence = self->evidence;
	double count = row_samples_inside(samples);

	if (!evidence->is_interval || evidence->windows.present || count >= SAMPLES_TO_SPLIT)
		return count > 0;
	return 2 * sampled_ns(&self->context, count).value > (double)evidence->duration_ns;
}

/* A row that -e hides is worked out too, because its CPU time is part of the target's. */
static void add_row(struct analysis *self, const struct tally *tally,
		    const struct row_samples *samples)
{
	if (tally->is_request)
		return;
	if (!tally->calls && !tally->wait_ns && !tally->timed && !tally->tail_ns && !tally->bytes &&
	    !tally->errors && !tally->interrupted && !is_under_way(self, samples))
		return;

	const char *vfs_function = call_facts(tally->syscall)->vfs_function;
	struct result *result = self->result;
	struct row *row = result_add_row(result);
	struct tally waited = tally_without_idle_exit(tally);

	split_row(&self->context, tally, samples, row);
	split_wait(&self->sleeps, &waited, row);
	vec_each(call, &self->evidence->slow.calls)
		if (call->row == tally->row && call->start_ns >= 0 && !call->start_unseen)
			latency_include(&row->latency, call->total_ns);
	self->entry_samples += samples->in[COL_ENTRY];
	self->in_calls_ns += cpu_time_ns(row->sum_ns);
	ring_calls_add(&self->ring, row);
	if (tally->group.other)
		note_add(&result->notes,
			 result->estimated ? NOTE_TABLE_FULL_ESTIMATE : NOTE_TABLE_FULL, NULL, 0);
	if (!call_is_shown(&self->evidence->only_calls, tally->syscall))
		row_free(&result->rows.at[--result->rows.len]);
	else if (vfs_function)
		note_family(self->evidence, tally, vfs_function, &result->notes);
}

static void describe_run(const struct evidence *evidence, struct result *result)
{
	const struct probe_evidence *probes = &evidence->probes;

	*result = (struct result){
		.engine = probes->taken_off ? ENGINE_MIXED
			  : probes->type    ? ENGINE_PROBE
					    : ENGINE_SAMPLE,
		.probe_type = probes->type,
		.by = evidence->by,
		.started_unix_ns = evidence->started_unix_ns,
		.duration_ns = evidence->duration_ns,
		.estimated = evidence->windows.present || any_skips(&evidence->skips),
		.lost = evidence->lost,
		.seccomp = evidence->seccomp,
		.debugger = xstrdup_or_null(evidence->debugger),
	};
	machine_copy(&result->machine, &evidence->machine);
	slow_calls_add(&result->slow, &evidence->slow, 0);
}

static void settle_groups(const struct evidence *evidence, struct result *result)
{
	if (evidence->folded)
		result->folded = xmemdup(evidence->folded, FOLDED_WORDS * sizeof(*result->folded));
	result_mark_partial(result);
	/* An owner can have many cgroups, and a task's `(other)` row one for each of its names. */
	if (grouping_keys(evidence->by) & OWNER_KEYS || evidence->folded)
		result_join_namesakes(result);
}

static void analyse_at_speed(const struct evidence *evidence, struct result *result)
{
	struct analysis self = { evidence, result, .sleeps = sleep_index_make(evidence) };
	bool in_windows = evidence->windows.present;

	describe_run(evidence, result);
	self.context = (struct context){ &evidence->calibration, &self.samples.target,
					 &evidence->probes.families, .seccomp = evidence->seccomp,
					 .estimated = in_windows };
	count_samples(evidence, &self.samples);
	pool_parts(&evidence->tallies, grouping_rest_keys(evidence->by), &self.samples);
	if (evidence->probes.type == PROBE_KPROBE)
		restore_hidden_samples(&self.samples.target);

	double windows_ns = in_windows ? light_estimate(evidence, &self.samples, &self.estimates,
							&result->notes)
				       : 0;

	if (any_skips(&evidence->skips))
		add_skipped(&self);

	if (in_windows)
		self.context.estimated_calls = total_calls(&self.estimates).calls;

	const tally_list *tallies = self.estimates.len ? &self.estimates : &evidence->tallies;
	/* What the calls inside windows cost is worked out apart, and the others cost nothing. */
	struct call_totals traced = in_windows ? (struct call_totals){ 0 } : total_calls(tallies);
	double calls = in_windows ? self.context.estimated_calls : traced.calls;
	struct budget *budget = &self.context.budget;

	self.context.workers_waking_ns = evidence->uncorrected ? 0 : evidence->outside.waking_ns;
	traced.waking_ns += self.context.workers_waking_ns;
	*budget = draw_budget(evidence, &self.samples.target, &traced);
	budget->tracer_ns += windows_ns;
	vec_each(tally, tallies)
		budget->own_ns += tally_idle_exit_ns(tally);
	self.context.preemptions = evidence->switches;
	vec_each(tally, &evidence->tallies)
		self.context.preemptions = fmax(0, self.context.preemptions - tally->waits);
	self.context.fault_switches = fmin(self.context.preemptions, evidence->faults.major);
	self.context.preemptions -= self.context.fault_switches;
	self.context.calls = calls;
	vec_each(row, &self.samples.rows)
		self.context.entry_samples += row->in[COL_ENTRY];
	result->tracer_ns_per_call = calls ? budget->tracer_ns / calls : NAN;
	for (size_t i = 0; i < evidence->tallies.len; i++)
		add_row(&self, &tallies->at[i], &self.samples.rows.at[i]);
	/* One path can come as a name of its own, and as a name under a folder's descriptor. */
	if (grouping_keys(evidence->by) & KEY(BY_PATH))
		result_join_namesakes(result);
	split_cpu_time(&self.context, self.in_calls_ns, result);
	if (evidence->outside.present)
		add_thread_time(evidence, &self.sleeps, tallies,
				in_windows ? estimate_outside(&evidence->scan)
					   : counted_outside(&evidence->outside),
				&result->threads);
	if (evidence->faults.present)
		add_faults(evidence, &self.context, result);
	if (evidence->roots.present)
		add_bottlenecks(evidence, result);

	struct evidence corrected = *evidence;

	corrected.tallies = *tallies;
	add_requests(&corrected, &self.context, &self.ring, result);
	settle_groups(evidence, result);

	/* Some of each sample in `entry` is what tracing costs outside its own frames. */
	double residue = calls * evidence->calibration.residue_ns.value /
			 fmax(1, self.entry_samples * budget->sample_ns);

	if (evidence->flame.present)
		add_flame_stacks(evidence, &self.context, fmax(0, 1 - residue), result);
	if (evidence->debugger)
		note_add(&result->notes, NOTE_DEBUGGER, evidence->debugger, 0);
	if (budget->probes_skipped) {
		result->engine = ENGINE_MIXED;
		note_add(&result->notes, NOTE_PROBES_SKIPPED, NULL, 0);
	}
	if (evidence->tracers_changed)
		note_add(&result->notes, NOTE_TRACERS_CHANGED, NULL, 0);
	notes_add_all(&result->notes, &evidence->notes);
	if (evidence->calibration.crowded)
		note_add(&result->notes, result->estimated ? NOTE_CROWDED_ESTIMATE : NOTE_CROWDED,
			 NULL, 0);
	if (evidence->calibration.implausible)
		note_add(&result->notes, NOTE_IMPLAUSIBLE_CALIBRATION, NULL, 0);
	if (evidence->calibration.switches.added_ns == 0 &&
	    evidence->switches > fmax(MANY_SWITCHES, evidence->on_cpu_ns / BRIEF_TURN_NS))
		note_add(&result->notes, NOTE_SWITCHES_UNTIMED, NULL, 0);
	if (evidence->seccomp)
		note_add(&result->notes, NOTE_SECCOMP, NULL, 0);
	add_signs(evidence, &self.context, result);
	advise(result);

	vec_each(estimate, &self.estimates)
		tally_free(estimate);
	vec_free(&self.estimates);
	sample_counts_free(&self.samples);
	sleep_index_free(&self.sleeps);
}

void analyse(const struct evidence *evidence, struct result *result)
{
	struct evidence view = *evidence;

	view.calibration = calibration_at_speed(evidence->calibration, evidence->samples.gauge_ns);
	analyse_at_speed(&view, result);
}
