#include "analysis/patterns.h"

#define SAMPLES_FOR_GUARDS 100 /* with fewer, chance alone can make a guard look large */

/* Failures are counted exactly, so the timed ones need only give their cost. */
static void count_failures(struct row *row)
{
	struct pattern_sum *failed = &row->patterns[PATTERN_FAILED];

	if (failed->calls == 0)
		return;
	failed->cpu_ns = fmin(failed->cpu_ns / failed->calls * (double)row->errors,
			      cpu_time_ns(row->sum_ns));
	failed->calls = (double)row->errors;
}

void estimate_patterns(const struct tally *tally, struct row *row)
{
	double cpu_ns = cpu_time_ns(row->sum_ns), entry_ns = or_zero(row->sum_ns[COL_ENTRY]);

	row->has_patterns = abis[row->abi].native && row->calls && tally->timed > 0 && cpu_ns >= 0;
	for (int pattern = 0; row->has_patterns && pattern < PATTERN_COUNT; pattern++) {
		const struct pattern_sum *timed = &tally->patterns[pattern];
		double of_calls = fmin(1, timed->calls / tally->timed);
		double of_time = tally->timed_ns > 0 ? timed->cpu_ns / tally->timed_ns : of_calls;

		if (rint(of_calls * (double)row->calls) == 0)
			continue;
		/* The clock does not see `entry`, which is the same for every call. */
		row->patterns[pattern] = (struct pattern_sum){
			rint(of_calls * (double)row->calls),
			of_calls * entry_ns +
				fmin(1, fmax(0, of_time)) * fmax(0, cpu_ns - entry_ns),
			fmin((double)row->bytes, timed->bytes / tally->timed * (double)row->calls),
		};
	}
	count_failures(row);
}

void estimate_guards(const struct row_samples *samples, double sample_ns, struct row *row)
{
	double count = row_samples_inside(samples) + samples->in[COL_ENTRY] + samples->late;

	if (count < SAMPLES_FOR_GUARDS || isnan(sample_ns) || isnan(cpu_time_ns(row->sum_ns)))
		return;
	for (int guard = 0; guard < GUARD_COUNT; guard++)
		row->guard_ns[guard] =
			fmin(samples->in_guard[guard] * sample_ns, cpu_time_ns(row->sum_ns));
}
