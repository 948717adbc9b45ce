#include "analysis/split.h"

#include <math.h>
#include <string.h>

#include "analysis/latency.h"
#include "analysis/patterns.h"
#include "analysis/probed.h"
#include "analysis/stats.h"

static const struct estimate unknown = { NAN, NAN };

/*
 * Samples give shares, and the scheduler's clock gives the time that they are shares of. Unlike
 * samples times the period, that stays right when the kernel throttles or drops them.
 */
struct estimate sampled_ns(const struct context *context, double count)
{
	double total = target_samples_total(context->target);

	if (total == 0)
		return unknown;
	return estimate_scaled(sampled_share(count, total),
			       total * context->budget.sample_ns * context->budget.scale.value);
}

static struct estimate sampled_mean_ns(const struct context *context, double count, double calls)
{
	return estimate_scaled(sampled_ns(context, count), 1 / calls);
}

/*
 * For a row with few samples under seccomp. The kernel spares some calls the filter, and runs more
 * of it for others, so the interval reaches from none of the mean call's filtering to twice that.
 */
static struct estimate filtered_entry_ns(const struct context *context, struct estimate null,
					 struct estimate residue)
{
	struct estimate mean = sampled_mean_ns(context, context->entry_samples, context->calls);
	double filter_ns = mean.value - residue.value - null.value;

	if (context->entry_samples < SAMPLES_TO_SPLIT || !(filter_ns > 0))
		return null;
	return estimate_sum(null,
			    (struct estimate){ filter_ns, hypot(mean.error, filter_ns / Z95) });
}

/*
 * A null call is the better measure of `entry` for a row with few samples. It knows nothing of
 * seccomp or cold caches, though, so it is dropped when the samples contradict it.
 */
static struct estimate entry_ns(const struct context *context, const struct tally *tally,
				const struct row_samples *samples, double calls)
{
	struct estimate null = estimate_widened(context->calibration->entry_ns, tally->calls_error);
	struct estimate sampled = sampled_mean_ns(context, samples->in[COL_ENTRY], calls);
	struct estimate residue =
		context->estimated ? (struct estimate){ 0, 0 } : context->calibration->residue_ns;

	if (!tally->calls)
		return context->estimated && samples->in[COL_ENTRY] ? sampled : unknown;
	if (samples->in[COL_ENTRY] < SAMPLES_TO_SPLIT)
		return context->seccomp ? filtered_entry_ns(context, null, residue) : null;
	/*
	 * Between windows, tracing adds nothing to `entry`, but a sample of the way out names no
	 * call. That way costs every call the same.
	 */
	if (context->estimated)
		sampled = estimate_sum(sampled, sampled_mean_ns(context, context->target->rowless,
								context->estimated_calls));

	/* A count that is low by chance has a low error too, so use that of the expected count. */
	double expected_ns = null.value + residue.value;

	if (sampled.value > 0 && sampled.value < expected_ns)
		sampled.error *= sqrt(expected_ns / sampled.value);
	return estimate_unless_contradicted(null, estimate_difference(sampled, residue));
}

/* The mean time between the tracepoints, by the clock. */
static struct estimate timed_ns(const struct context *context, const struct tally *tally)
{
	if (tally->timed == 0 || tally->calls == 0)
		return unknown;

	double calls = (double)tally->calls;
	struct estimate mean = { tally->timed_ns / tally->timed,
				 sqrt(tally->timed_variance) / tally->timed };

	mean.error = hypot(mean.error,
			   context->calibration->stopwatch_ns * context->calibration->clock_error);
	mean = estimate_difference(mean, context->budget.foreign_ns);
	return estimate_scaled(mean, (calls - (double)tally->stopped) / calls);
}

/* The clock sees a call only when it ends, and one this long may span several reports. */
static bool outlasts_reports(const struct row_samples *samples, double calls)
{
	return row_samples_inside(samples) >= SAMPLES_TO_STAND_ALONE * calls;
}

/* The clock is the more precise for slow or rare calls, and samples are for fast and hot ones. */
static struct estimate inside_ns(const struct context *context, const struct tally *tally,
				 const struct row_samples *samples, double calls)
{
	double inside = row_samples_inside(samples);
	struct estimate sampled = sampled_mean_ns(context, inside, calls);
	/* Samples measure a sum. To be weighed against them, a mean takes on the count's error. */
	struct estimate timed = estimate_widened(timed_ns(context, tally), tally->calls_error);

	if (outlasts_reports(samples, calls))
		return sampled;
	if (isnan(timed.value) && tally->tail_ns > 0)
		timed = (struct estimate){ 0, context->calibration->stopwatch_ns / calls };
	timed.value += tally->tail_ns / calls;
	/* The clock has seen only the calls that fitted into a window. */
	if (context->estimated && inside >= SAMPLES_TO_SPLIT)
		return estimate_unless_contradicted(timed, sampled);
	if (inside + samples->in[COL_ENTRY] >= SAMPLES_TO_STAND_ALONE || inside >= SAMPLES_TO_SPLIT)
		return estimate_combined(timed, sampled);
	return isnan(timed.value) && inside ? sampled : timed;
}

/*
 * What `dispatch` or `vfs` costs on this machine, whatever the row. It is between the calibration's
 * figure and that with all caches cold. The interval reaches twice as far, because a real file has
 * more checks to pass than /dev/null. The two together never exceed the call.
 */
static struct estimate usual_ns(const struct calibration *calibration, const struct row *row,
				struct estimate inside, enum column column)
{
	const struct usual_layers *usual = &calibration->usual;
	bool has_vfs = call_facts(row->syscall)->vfs_function;
	double warm_ns[] = { [COL_DISPATCH] = has_vfs ? usual->lookup_ns : usual->dispatcher_ns,
			     [COL_VFS] = has_vfs ? usual->vfs_ns : 0 };
	double cold_factor = fmax(1, calibration->cold_factor), inside_ns = fmax(0, inside.value);
	double ns = warm_ns[column] *
		    fmin(sqrt(cold_factor),
			 inside_ns / fmax(1, warm_ns[COL_DISPATCH] + warm_ns[COL_VFS]));
	double most_ns = fmin(2 * cold_factor * warm_ns[column], inside_ns + Z95 * inside.error);

	return (struct estimate){ ns, fmax(ns, most_ns - ns) / Z95 };
}

/* For a row with too few samples: the layers above `op` as usual, and `op` is the rest. */
static void split_as_usual(const struct context *context, const struct row *row,
			   struct estimate inside, struct estimate columns[COL_COUNT])
{
	columns[COL_OP] = inside;
	columns[COL_UNSPLIT] = (struct estimate){ 0, 0 };
	for (int column = COL_DISPATCH; column <= COL_VFS; column++) {
		columns[column] = usual_ns(context->calibration, row, inside, column);
		columns[COL_OP] = estimate_difference(columns[COL_OP], columns[column]);
	}
}

/*
 * In a slow call few samples hit the layers above `op`, and their usual cost is the better guide.
 */
static void weigh_against_usual(const struct context *context, const struct row *row,
				struct estimate inside, struct estimate columns[COL_COUNT])
{
	for (int column = COL_DISPATCH; column <= COL_VFS; column++) {
		struct estimate usual = usual_ns(context->calibration, row, inside, column);
		struct estimate both = estimate_unless_contradicted(usual, columns[column]);
		double moved_ns = both.value - columns[column].value;

		if (usual.value > 0 && usual.error < columns[column].error &&
		    moved_ns < columns[COL_OP].value) {
			columns[column] = both;
			columns[COL_OP].value -= moved_ns;
		}
	}
}

static void split_inside(const struct context *context, const struct row *row,
			 const struct row_samples *samples, struct estimate inside, double calls,
			 struct estimate columns[COL_COUNT])
{
	double count = row_samples_inside(samples);

	if (count < SAMPLES_TO_SPLIT && count + samples->in[COL_ENTRY] < SAMPLES_TO_STAND_ALONE) {
		/* Where the kernel allows no samples, a note says that calls are not split. */
		if (row->calls && !isnan(inside.value) && !isnan(context->target->period_ns))
			split_as_usual(context, row, inside, columns);
		else
			columns[COL_UNSPLIT] = inside;
		return;
	}
	for (int column = COL_DISPATCH; column <= COL_UNSPLIT; column++) {
		double part = samples->in[column];

		if (count < SAMPLES_TO_SPLIT)
			columns[column] = sampled_mean_ns(context, samples->in[column], calls);
		else
			columns[column] = estimate_product(sampled_share(part, count), inside);
	}
	if (row->calls && count >= SAMPLES_TO_SPLIT)
		weigh_against_usual(context, row, inside, columns);
	if (!samples->in[COL_UNSPLIT])
		columns[COL_UNSPLIT].error = 0; /* every sample found its column */
}

/* A call whose `vfs` function this kernel lacks has only `unsplit` samples below its stub. */
static void drop_unmeasured(const struct row *row, const struct row_samples *samples,
			    struct estimate columns[COL_COUNT])
{
	bool opaque =
		columns[COL_UNSPLIT].value > 0 && !samples->in[COL_VFS] && !samples->in[COL_OP];

	if (opaque)
		columns[COL_OP] = unknown;
	if (opaque || !call_facts(row->syscall)->vfs_function)
		columns[COL_VFS] = unknown;
}

/*
 * A thread that has waited finds its registers and address translations gone, and gets them back
 * on the way out. That is part of regaining the CPU, which is `op`, and not of every call's
 * `entry`. Returns what it moved.
 */
static struct estimate move_cost_of_waking(const struct context *context, const struct tally *tally,
					   struct estimate columns[COL_COUNT])
{
	struct estimate *entry = &columns[COL_ENTRY], null = context->calibration->entry_ns;
	double waited = fmin(1, tally->waits / fmax(1, (double)tally->calls));

	if (context->seccomp || isnan(columns[COL_OP].value) || !(entry->value > null.value))
		return (struct estimate){ 0, 0 };

	struct estimate moved = estimate_scaled(estimate_difference(*entry, null), waited);

	columns[COL_OP] = estimate_sum(columns[COL_OP], moved);
	*entry = estimate_sum(estimate_scaled(*entry, 1 - waited), estimate_scaled(null, waited));
	return moved;
}

/* Neither the clock nor a sample sees a CPU leave its idle state. Returns what it added to `op`. */
static double add_idle_exit(double mean_ns, struct estimate columns[COL_COUNT])
{
	bool is_split = !isnan(columns[COL_OP].value);
	struct estimate *column = &columns[is_split ? COL_OP : COL_UNSPLIT];

	if (mean_ns > 0)
		*column = (struct estimate){ fmax(0, column->value) + mean_ns,
					     or_zero(column->error) };
	return is_split ? mean_ns : 0;
}

/* `doubt` is the relative error that all CPU times of a result share. */
static void store_columns(struct estimate columns[COL_COUNT], double calls, double doubt,
			  struct row *row)
{
	columns[COL_TOTAL].value = 0;
	for (int column = 0; column < COL_COUNT; column++) {
		if (isnan(columns[column].value))
			continue;

		double mean_ns = fmax(0, columns[column].value);
		double cpu_ns = mean_ns - (column >= COL_WAIT ? columns[COL_WAIT].value : 0);

		if (column != COL_TOTAL)
			columns[COL_TOTAL].value += mean_ns;
		row->sum_ns[column] = mean_ns * calls;
		if (row->calls) {
			row->mean_ns[column] = mean_ns;
			row->ci95_ns[column] =
				hypot(Z95 * hypot(columns[column].error, doubt * cpu_ns),
				      mean_ns * row->calls_ci95 / calls);
		}
	}
}

/* Shares the stored `op` out by the samples. `waking` is in it, but was not in their stacks. */
static void store_parts(const struct row_samples *samples, struct estimate waking, double calls,
			struct row *row)
{
	double op_ns = row->sum_ns[COL_OP] / calls, count = row_samples_in_parts(samples);
	struct estimate sampled = { fmax(0, op_ns - waking.value), row->ci95_ns[COL_OP] / Z95 };

	if (fmax(count, samples->pooled) < SAMPLES_TO_SPLIT || count <= 0 || isnan(op_ns))
		return;
	waking.value = op_ns - sampled.value;
	for_each_part(part) {
		struct estimate mean =
			estimate_product(sampled_share(samples->in_part[part], count), sampled);

		if (part == PART_SCHEDULER)
			mean = estimate_sum(mean, waking);
		*vec_push(&row->op_parts) =
			(struct part_time){ part, mean.value * calls, row->calls ? mean.value : NAN,
					    Z95 * mean.error };
	}
}

static void name_functions(const struct row_samples *samples, struct row *row)
{
	if (samples->in[COL_OP] < SAMPLES_TO_SPLIT)
		return;
	vec_each(function, &samples->op_functions)
		*vec_push(&row->op_top) =
			(struct function_share){ xstrdup(function->function),
						 function->samples / samples->in[COL_OP] };
}

/*
 * Takes out of copies of a row's sums what the programs could not: stolen time, our disturbance,
 * and our programs on io_uring and on the scheduler. Interrupts are off while the latter run, so
 * their samples are `op`.
 */
static void correct_sums(const struct context *context, struct tally *tally,
			 struct row_samples *samples)
{
	const struct switch_costs *switches = &context->calibration->switches;
	double factor = context->budget.scale.value * context->budget.unstolen;
	double each_ns = tally->waits * (switches->added_ns - switches->unclocked_ns) /
			 fmax(1, (double)tally->calls);
	/* What our programs on io_uring cost outside their frames is in the code around them. */
	double residue_ns = context->budget.request_residue_ns * samples->on_requests /
			    fmax(1, context->target->on_requests);

	each_ns += (samples->on_requests * context->budget.sample_ns + residue_ns) /
		   fmax(1, (double)tally->calls);
	/* The stamps of a call outside the families put all its time under `dispatch`. */
	enum column waits_in = !call_facts(tally->syscall)->vfs_function ? COL_DISPATCH
			       : tally->opaque < tally->probed		 ? COL_OP
									 : COL_UNSPLIT;

	tally->timed_ns = factor * (tally->timed_ns - each_ns * tally->timed -
				    context->calibration->stopwatch_drift_ns *
					    (tally->timed - tally->probed));
	tally->layer_ns[waits_in] -= each_ns * tally->probed;
	for (int column = COL_DISPATCH; column <= COL_UNSPLIT; column++)
		tally->layer_ns[column] *= factor;
	if (residue_ns > 0) {
		double ours = fmin(samples->in_part[PART_IO_URING],
				   residue_ns / context->budget.sample_ns);

		samples->in[COL_OP] -= fmin(samples->in[COL_OP], ours);
		samples->in_part[PART_IO_URING] -= ours;
	}
	if ((samples->in[COL_OP] || samples->pooled) && !context->estimated) {
		double ours = (tally->waits * switches->added_ns + tally->waking_ns) /
			      context->budget.sample_ns;

		samples->in[COL_OP] -= fmin(samples->in[COL_OP], ours);
		samples->in_part[PART_SCHEDULER] -= fmin(samples->in_part[PART_SCHEDULER], ours);
	}
}

static void copy_counts(const struct tally *tally, struct row *row)
{
	memcpy(row->syscall, tally->syscall, sizeof(row->syscall));
	row->abi = tally->abi;
	group_copy(&row->group, &tally->group);
	row->calls = tally->calls;
	row->calls_ci95 = Z95 * tally->calls_error * (double)tally->calls;
	row->has_bytes = call_has(row->syscall, MOVES_BYTES);
	row->bytes = row->has_bytes ? tally->bytes : 0;
	row->errors = tally->errors;
	row->interrupted = tally->interrupted;
	row->errnos = tally_errnos(tally);
}

void split_row(const struct context *context, const struct tally *measured,
	       const struct row_samples *counted, struct row *row)
{
	struct tally corrected = tally_without_idle_exit(measured), *tally = &corrected;
	struct row_samples kept = *counted, *samples = &kept;
	/* A call that began before tracing did has sums alone: the means of one call. */
	double calls = fmax(1, (double)tally->calls);
	struct estimate inside;
	struct estimate columns[COL_COUNT];

	copy_counts(tally, row);
	correct_sums(context, tally, samples);
	for (int column = 0; column < COL_COUNT; column++)
		columns[column] = unknown;
	columns[COL_ENTRY] = entry_ns(context, tally, samples, calls);
	/* Stamps from a small part of the run, or of the calls, may not hold for the rest. */
	if (!context->budget.probes_skipped && tally->probed > tally->timed / 2 &&
	    !outlasts_reports(samples, calls)) {
		inside = split_probed(context, tally, columns);
	} else {
		inside = inside_ns(context, tally, samples, calls);
		split_inside(context, row, samples, inside, calls, columns);
		drop_unmeasured(row, samples, columns);
	}
	if (samples->late && !isnan(columns[COL_OP].value)) {
		struct estimate late = sampled_mean_ns(context, samples->late, calls);

		columns[COL_OP] = estimate_sum(columns[COL_OP], late);
		inside = estimate_sum(inside, late);
	}
	columns[COL_WAIT] =
		(struct estimate){ tally->wait_ns / calls,
				   hypot(tally->sleep_error_ns, tally->runq_error_ns) / calls };
	columns[COL_TOTAL].error = hypot(hypot(columns[COL_ENTRY].error, or_zero(inside.error)),
					 columns[COL_WAIT].error);

	struct estimate waking = move_cost_of_waking(context, tally, columns);

	waking.value += add_idle_exit(tally_idle_exit_ns(measured) / calls, columns);
	store_columns(columns, calls, context->budget.scale.error, row);
	store_parts(samples, waking, calls, row);
	estimate_patterns(measured, row);
	estimate_guards(counted, sampled_ns(context, 1).value, row);
	estimate_latency(
		measured,
		(struct latency_correction){ fmax(columns[COL_ENTRY].value, 0), tally->timed_ns },
		row->mean_ns[COL_TOTAL], &row->latency);
	if (!isnan(columns[COL_OP].value))
		name_functions(counted, row);
	row_rank(row);
}
