#include "analysis/series.h"

#define TAIL_OF_95 0.025

static double total_of(const struct run *run, enum run_total total)
{
	switch (total) {
	case RUN_DURATION:
		return (double)run->duration_ns;
	case RUN_CALLS:
		return (double)run->calls;
	case RUN_CPU:
		return run->cpu_ns;
	default:
		return 1;
	}
}

/* NAN unless every run has some of it. */
static double sum_over_runs(const struct result *result, enum run_total total)
{
	double sum = 0;

	vec_each(run, &result->runs)
		sum += total_of(run, total) >= 1 ? total_of(run, total) : NAN;
	return sum;
}

void series_add(struct series *series, const struct result *result, struct amount amount,
		enum run_total follows, struct divisor divisor)
{
	double value = amount.value / divisor.value;
	double scale = sum_over_runs(result, divisor.follows) / sum_over_runs(result, follows);

	if (!isfinite(value))
		return;
	series->sum.value += amount.value;
	series->sum.margin += or_zero(amount.margin);
	series->divisor += divisor.value;
	if (result->runs.len < 2 || isnan(scale)) {
		*vec_push(&series->runs) = value;
		return;
	}
	series->shared_out = true;
	vec_each(run, &result->runs)
		*vec_push(&series->runs) =
			value * scale * total_of(run, follows) / total_of(run, divisor.follows);
}

double series_value(const struct series *series)
{
	return series->runs.len ? series->sum.value / series->divisor : NAN;
}

static struct change by_intervals(const struct series *before, const struct series *after)
{
	double old = series_value(before), new = series_value(after);
	double margin =
		hypot(before->sum.margin / before->divisor, after->sum.margin / after->divisor);

	return (struct change){
		.percent = old == 0 && new == 0 ? 0 : 100 * (new / old - 1),
		.error_percent = 100 * margin / old,
		.direction = fabs(new - old) > margin ? COMPARE(new, old) : 0,
	};
}

struct change series_compare_totals(struct series *before, struct series *after, double tail)
{
	struct change change = by_intervals(before, after);

	if (!before->runs.len || !after->runs.len || before->runs.len + after->runs.len == 2)
		return change;

	struct shift shift = spread_compare(&before->runs, &after->runs, tail);
	double percent =
		shift.set_aside[0] || shift.set_aside[1] ? 100 * (shift.ratio - 1) : change.percent;

	return (struct change){
		.percent = percent,
		.error_percent = 100 * shift.error,
		.direction = shift.direction * percent > 0 ? shift.direction : 0,
		.by_spread = true,
		.set_aside = { shift.set_aside[0], shift.set_aside[1] },
	};
}

struct change series_compare_rows(struct series *before, struct series *after)
{
	struct change change = series_compare_totals(before, after, TAIL_OF_95);

	if ((before->shared_out || after->shared_out) &&
	    change.direction != by_intervals(before, after).direction)
		change.direction = 0;
	return change;
}

void series_free(struct series *series)
{
	vec_free(&series->runs);
}
