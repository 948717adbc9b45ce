/* From the sums and the samples of a run to its result. */
#include "trace/run.h"

#include <math.h>
#include <string.h>

#include "analysis/advice.h"
#include "analysis/cpu.h"
#include "base/clock.h"
#include "system/host/facts.h"
#include "system/host/privileges.h"

struct numbered_tally {
	uint32_t number;
	struct tally tally;
};

struct collection {
	struct trace *trace;
	struct result *result;
	VEC(struct numbered_tally) tallies;
	struct target_samples target;
	struct calibration calibration;
	struct context context;
	struct call_totals totals;
	double entry_samples;
};

static void note_family(const struct collection *self, const struct call_facts *family,
			const struct tally *tally)
{
	const struct trace *trace = self->trace;

	note_list *notes = &self->result->notes;

	if (tally->opaque > 0)
		note_add(notes, NOTE_METHOD_LATE, NULL, 0);
	if (trace->probing && !text_list_has(probing_splits(trace->probing), family->vfs_function))
		note_add(notes, NOTE_FAMILY_UNPROBED, family->vfs_function, 0);
	else if (!trace->probing && trace->sampler && !ledger_can_split(trace->ledger, family))
		note_add(notes, NOTE_FAMILY_UNNAMED, family->vfs_function, 0);
}

static void keep_tally(void *context, uint32_t number, struct tally *tally)
{
	struct collection *self = context;

	*vec_push(&self->tallies) = (struct numbered_tally){ number, *tally };
	*tally = (struct tally){ 0 };
}

/* Makes the evidence of --light that of a target which nothing slowed but the samples. */
static void extrapolate_windows(struct collection *self)
{
	const struct trace *trace = self->trace;
	struct window_sums windows = windows_take_sums(trace->windows);

	windows.period_ns = (double)self->result->duration_ns;
	windows.samples = (double)target_samples_total(ledger_windows(trace->ledger));
	windows.tracer_samples = (double)ledger_windows(trace->ledger)->in[CPU_TRACER];
	windows.sampling_between = or_zero(trace->calibration.sample_ns / self->target.period_ns);
	vec_each(row, &self->tallies)
		windows.timed_calls += (double)row->tally.clocked;
	vec_each(row, &self->tallies) {
		struct window_calls seen = windows_take_row(trace->windows, row->number);

		extrapolate(&windows, &trace->calibration, &seen, &row->tally);
		self->context.estimated_calls += (double)row->tally.calls;
	}

	double sampled_ns = self->target.on_cpu_ns - windows.all.on_cpu_ns;

	self->totals.windows_ns = windows_cost_ns(&windows, &trace->calibration);
	self->target.on_cpu_ns = fmax(0, self->target.on_cpu_ns - self->totals.windows_ns);
	self->target.period_ns *= self->target.on_cpu_ns / fmax(1, sampled_ns);
	self->calibration.residue_ns = (struct estimate){ 0, 0 };
	self->calibration.added_ns = self->calibration.timing_ns = 0;
	self->context.estimated = self->result->estimated = true;
	note_add(&self->result->notes, NOTE_ESTIMATED, NULL, 0);
	if (windows.count == 0)
		note_add(&self->result->notes, NOTE_NO_WINDOW, NULL, 0);
}

static void add_row(struct collection *self, uint32_t number, const struct tally *tally)
{
	const struct row_samples *samples = ledger_row(self->trace->ledger, number);

	if (!tally->calls && !tally->wait_ns && !tally->timed && !tally->tail_ns && !tally->bytes &&
	    !tally->errors && !tally->interrupted && !row_samples_inside(samples))
		return;

	struct row *row = result_add_row(self->result);

	split_row(&self->context, tally, samples, row);
	self->entry_samples += (double)samples->in[COL_ENTRY];
	self->totals.calls += (double)tally->calls;
	self->totals.timed_calls += (double)tally->clocked;
	self->totals.cpu_ns += cpu_time_ns(row->sum_ns);

	const struct call_facts *family = call_facts(row->syscall);

	if (tally->group.other)
		note_add(&self->result->notes,
			 self->result->estimated ? NOTE_TABLE_FULL_ESTIMATE : NOTE_TABLE_FULL, NULL,
			 0);
	if (family->vfs_function)
		self->totals.file_calls += (double)tally->calls;
	if (!request_shows(self->trace->request, row->syscall))
		row_free(&self->result->rows.at[--self->result->rows.len]);
	else if (family->vfs_function)
		note_family(self, family, tally);
}

void describe_outset(struct trace *trace)
{
	struct result *result = &trace->outset;

	host_describe(&result->machine);
	if (!trace->symbols)
		note_add(&result->notes, NOTE_NO_SYMBOLS, privileges_cure_for_symbols(), 0);
	if (trace->symbols ? trace->sampling : privileges_forbid_perf_events())
		note_add(&result->notes,
			 trace->probing ? NOTE_NO_SAMPLES_BESIDE_PROBES : NOTE_NO_SAMPLES,
			 privileges_cure_for_perf_events(), 0);
	if (trace->calibration.crowded)
		note_add(&result->notes,
			 trace->request->light ? NOTE_CROWDED_ESTIMATE : NOTE_CROWDED, NULL, 0);
}

static void add_notes(const struct trace *trace, struct result *result)
{
	notes_add_all(&result->notes, &trace->outset.notes);
	if (trace->probing)
		probing_note(trace->probing, result);
	if (result->seccomp)
		note_add(&result->notes, NOTE_SECCOMP, NULL, 0);
}

/* The kernel drops a sample that lands in a kprobe's program. Those were all the tracer's. */
static void restore_hidden_samples(struct target_samples *target)
{
	double missing =
		target->on_cpu_ns / target->period_ns - (double)target_samples_total(target);

	if (missing > 0)
		target->in[CPU_TRACER] += (uint64_t)missing;
}

static struct stack_weights stack_weights(const struct collection *self)
{
	double sample_ns = sampled_time_ns(&self->context) /
			   fmax(1, (double)target_samples_total(self->context.target));
	double residue_ns = self->totals.calls * self->context.calibration->residue_ns.value;

	return (struct stack_weights){
		sample_ns, fmax(0, sample_ns - residue_ns / fmax(1, self->entry_samples))
	};
}

static enum engine engine_of(const struct trace *trace)
{
	if (!trace->probing)
		return ENGINE_SAMPLE;
	return probing_state(trace->probing) == PROBES_ON ? ENGINE_PROBE : ENGINE_MIXED;
}

int trace_collect(struct trace *trace, struct result *result, struct error *err)
{
	if (trace->windows)
		windows_close(trace->windows, trace->sampler);

	uint64_t now_ns = trace->stop_ns ?: monotonic_ns();

	(void)err;
	*result = (struct result){ .engine = engine_of(trace),
				   .probe_type = trace->probing ? probing_type(trace->probing)
								: PROBE_AUTO,
				   .duration_ns = now_ns - trace->collected_ns };
	result->by = trace->request->by;
	trace->collected_ns = now_ns;
	ledger_update(trace->ledger);

	struct collection collection = {
		trace,
		result,
		.target = ledger_target(trace->ledger),
		.calibration = trace->calibration,
		.context = { &collection.calibration, &collection.target },
	};

	collection.target.on_cpu_ns = loader_take_on_cpu_ns(trace->loader);
	collection.target.period_ns = trace->sampler ? sampler_take_period_ns(trace->sampler) : NAN;
	collection.context.probes_stayed = result->engine == ENGINE_PROBE;
	if (result->probe_type == PROBE_KPROBE)
		restore_hidden_samples(&collection.target);
	if (trace->probing)
		collection.context.probed_families = probing_splits(trace->probing);
	loader_take_rows(trace->loader, keep_tally, &collection);
	if (trace->windows)
		extrapolate_windows(&collection);
	vec_each(row, &collection.tallies) {
		add_row(&collection, row->number, &row->tally);
		tally_free(&row->tally);
	}
	vec_free(&collection.tallies);
	ledger_clear(trace->ledger);

	split_cpu_time(&collection.context, &collection.totals, result);
	if (trace->stacks)
		stack_book_take(trace->stacks, stack_weights(&collection), now_ns, trace->request,
				result);
	result->lost = loader_take_lost(trace->loader);
	machine_copy(&result->machine, &trace->outset.machine);
	result->seccomp = loader_status(trace->loader).saw_seccomp;
	add_notes(trace, result);
	advise(result);
	return 0;
}
