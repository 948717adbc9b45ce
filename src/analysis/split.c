#include "analysis/split.h"

#include <math.h>
#include <string.h>

#include "analysis/latency.h"
#include "analysis/probed.h"
#include "analysis/stats.h"

#define SAMPLES_TO_SPLIT 12 /* inside a call; fewer leave its time `unsplit` */

/*
 * What no count of samples removes: a sample lands a little after its cause, and tracing disturbs
 * caches and branch predictors. It is a floor for the intervals, and changes no figure.
 */
#define METHOD_ERROR 0.02

static const struct estimate unknown = { NAN, NAN };

double sampled_time_ns(const struct context *context)
{
	const struct target_samples *target = context->target;
	double interrupts_ns =
		(double)target_samples_total(target) * context->calibration->interrupt_ns;

	return fmax(0, target->on_cpu_ns - target->run_ns - interrupts_ns);
}

/*
 * Samples give shares, and the scheduler's clock gives the time that they are shares of. Unlike
 * samples times the period, that stays right when the kernel throttles or drops them.
 */
static struct estimate sampled_ns(const struct context *context, uint64_t count, double calls)
{
	double total = (double)target_samples_total(context->target);

	if (total == 0)
		return unknown;
	return estimate_widened(estimate_scaled(sampled_share((double)count, total),
						sampled_time_ns(context) / calls),
				METHOD_ERROR);
}

/*
 * A null call is the better measure of `entry` for a row with few samples. It knows nothing of
 * seccomp or cold caches, though, so it is dropped when the samples contradict it.
 */
static struct estimate entry_ns(const struct context *context, const struct tally *tally,
				const struct row_samples *samples, double calls)
{
	struct estimate null = estimate_widened(context->calibration->entry_ns, tally->calls_error);
	struct estimate sampled = sampled_ns(context, samples->in[COL_ENTRY], calls);
	struct estimate residue =
		context->estimated ? (struct estimate){ 0, 0 } : context->calibration->residue_ns;

	if (!tally->calls)
		return context->estimated && samples->in[COL_ENTRY] ? sampled : unknown;
	if (samples->in[COL_ENTRY] < SAMPLES_TO_SPLIT)
		return null;
	/*
	 * Between windows, tracing adds nothing to `entry`, but a sample of the way out names no
	 * call. That way costs every call the same.
	 */
	if (context->estimated)
		sampled = estimate_sum(sampled, sampled_ns(context, context->target->rowless,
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
	mean = estimate_widened(mean, METHOD_ERROR);
	return estimate_scaled(mean, (calls - (double)tally->stopped) / calls);
}

/* The clock sees a call only when it ends, and one this long may span several reports. */
static bool outlasts_reports(const struct row_samples *samples, double calls)
{
	return (double)row_samples_inside(samples) >= SAMPLES_TO_STAND_ALONE * calls;
}

/* The clock is the more precise for slow or rare calls, and samples are for fast and hot ones. */
static struct estimate inside_ns(const struct context *context, const struct tally *tally,
				 const struct row_samples *samples, double calls)
{
	uint64_t inside = row_samples_inside(samples);
	struct estimate sampled = sampled_ns(context, inside, calls);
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

static void split_inside(const struct context *context, const struct row_samples *samples,
			 struct estimate inside, double calls, struct estimate columns[COL_COUNT])
{
	uint64_t count = row_samples_inside(samples);

	if (count < SAMPLES_TO_SPLIT && count + samples->in[COL_ENTRY] < SAMPLES_TO_STAND_ALONE) {
		columns[COL_UNSPLIT] = inside;
		return;
	}
	for (int column = COL_DISPATCH; column <= COL_UNSPLIT; column++) {
		double part = (double)samples->in[column];

		if (count < SAMPLES_TO_SPLIT)
			columns[column] = sampled_ns(context, samples->in[column], calls);
		else
			columns[column] =
				estimate_product(sampled_share(part, (double)count), inside);
	}
	if (!samples->in[COL_UNSPLIT])
		columns[COL_UNSPLIT].error = 0; /* every sample found its column */
}

/* A call whose `vfs` function this kernel lacks has only `unsplit` samples below its stub. */
static void drop_unmeasured(const struct row *row, const struct row_samples *samples,
			    struct estimate columns[COL_COUNT])
{
	bool opaque = samples->in[COL_UNSPLIT] && !samples->in[COL_VFS] && !samples->in[COL_OP];

	if (opaque)
		columns[COL_OP] = unknown;
	if (opaque || !call_facts(row->syscall)->vfs_function)
		columns[COL_VFS] = unknown;
}

static void store_columns(struct estimate columns[COL_COUNT], double calls, struct row *row)
{
	columns[COL_TOTAL].value = 0;
	for (int column = 0; column < COL_COUNT; column++) {
		if (isnan(columns[column].value))
			continue;

		double mean_ns = fmax(0, columns[column].value);

		if (column != COL_TOTAL)
			columns[COL_TOTAL].value += mean_ns;
		row->sum_ns[column] = mean_ns * calls;
		if (row->calls) {
			row->mean_ns[column] = mean_ns;
			row->ci95_ns[column] = hypot(Z95 * columns[column].error,
						     mean_ns * row->calls_ci95 / calls);
		}
	}
}

static void name_functions(const struct row_samples *samples, struct row *row)
{
	if (samples->in[COL_OP] < SAMPLES_TO_SPLIT)
		return;
	vec_each(function, &samples->op_functions)
		*vec_push(&row->op_top) = (struct function_share){
			.function = xstrdup(function->function),
			.share = (double)function->samples / (double)samples->in[COL_OP],
		};
}

static void copy_counts(const struct tally *tally, struct row *row)
{
	uint64_t unnamed = tally->errors;

	memcpy(row->syscall, tally->syscall, sizeof(row->syscall));
	row->abi = tally->abi;
	group_copy(&row->group, &tally->group);
	row->calls = tally->calls;
	row->calls_ci95 = Z95 * tally->calls_error * (double)tally->calls;
	row->has_bytes = call_has(row->syscall, MOVES_BYTES);
	row->bytes = row->has_bytes ? tally->bytes : 0;
	row->errors = tally->errors;
	row->interrupted = tally->interrupted;
	vec_each(error, &tally->errnos) {
		*vec_push(&row->errnos) = *error;
		unnamed -= unnamed < error->count ? unnamed : error->count;
	}
	if (unnamed)
		*vec_push(&row->errnos) = (struct errno_count){ "other", unnamed };
}

void split_row(const struct context *context, const struct tally *tally,
	       const struct row_samples *samples, struct row *row)
{
	/* A call that began before tracing did has sums alone: the means of one call. */
	double calls = fmax(1, (double)tally->calls);
	struct estimate inside;
	struct estimate columns[COL_COUNT];

	copy_counts(tally, row);
	for (int column = 0; column < COL_COUNT; column++)
		columns[column] = unknown;
	columns[COL_ENTRY] = entry_ns(context, tally, samples, calls);
	/* Stamps from a small part of the run, or of the calls, may not hold for the rest. */
	if (tally->probed > tally->timed / 2 && !outlasts_reports(samples, calls)) {
		inside = split_probed(context, tally, columns);
	} else {
		inside = inside_ns(context, tally, samples, calls);
		split_inside(context, samples, inside, calls, columns);
		drop_unmeasured(row, samples, columns);
	}
	columns[COL_WAIT] = (struct estimate){ tally->wait_ns / calls, 0 };
	columns[COL_TOTAL].error =
		hypot(columns[COL_ENTRY].error, isnan(inside.error) ? 0 : inside.error);
	store_columns(columns, calls, row);

	if (!isnan(tally->runq_ns))
		row->runq_ns = fmin(tally->runq_ns, tally->wait_ns);
	estimate_latency(tally, fmax(columns[COL_ENTRY].value, 0), &row->latency);
	if (!isnan(columns[COL_OP].value))
		name_functions(samples, row);
	row_rank(row);
}
