#include "analysis/extrapolate.h"

#include <math.h>

#include "analysis/stats.h"

/* How far a machine's speed may have moved since the calibration. Samples soon outweigh it. */
#define DRIFT_ERROR 0.2

/* A floor for the interval: a window is a little slower at its start, while caches fill. */
#define METHOD_ERROR 0.02

#define LEAST_OWN_SHARE 0.1 /* of a thread's CPU time, that tracing is believed to leave it */

static double sampling_ns(const struct window_sums *windows, const struct calibration *calibration)
{
	return fmin(windows->target.on_cpu_ns,
		    (double)target_samples_total(&windows->target) * calibration->sample_ns);
}

static struct estimate call_cost_ns(const struct window_sums *windows,
				    const struct calibration *calibration)
{
	double samples = (double)target_samples_total(&windows->target);
	double calls = fmax(1, windows->calls);
	double known_ns =
		calibration->added_ns + calibration->timing_ns * windows->timed_calls / calls;
	struct estimate calibrated = { known_ns, DRIFT_ERROR * known_ns };

	if (samples == 0)
		return calibrated;

	struct estimate sampled = estimate_scaled(
		sampled_share((double)windows->target.in[CPU_TRACER], samples),
		(windows->target.on_cpu_ns - sampling_ns(windows, calibration)) / calls);

	return estimate_combined(calibrated, estimate_sum(sampled, calibration->residue_ns));
}

double windows_cost_ns(const struct window_sums *windows, const struct calibration *calibration)
{
	double calls_ns = windows->calls * fmax(0, call_cost_ns(windows, calibration).value);

	return fmin(windows->target.on_cpu_ns, sampling_ns(windows, calibration) + calls_ns);
}

static double speedup_without(double share)
{
	return 1 / fmax(LEAST_OWN_SHARE, 1 - share);
}

/*
 * How much faster a row's calls come between the windows than in them. A thread that never rests
 * loses all the time that tracing takes, and one that waits for a clock or for clients only gets
 * busier. Between the two, the change in its load tells. That is a noisy figure for a thread that
 * seldom runs, so it is bounded: such a thread cannot have lost more time than tracing took from
 * the target, and as much again from a peer that it waits for.
 */
static struct estimate speedup(const struct window_sums *windows,
			       const struct calibration *calibration, const struct pace_tally *pace)
{
	if (pace->calls == 0 || windows->target.on_cpu_ns == 0)
		return (struct estimate){ 1, 0 };

	struct estimate share = estimate_scaled(call_cost_ns(windows, calibration),
						pace->calls_per_cpu_ns / pace->calls);
	double unrested = speedup_without(share.value + sampling_ns(windows, calibration) /
								windows->target.on_cpu_ns);
	double most =
		fmax(speedup_without(2 * windows_cost_ns(windows, calibration) / windows->open_ns),
		     1 + (unrested - 1) * pace->restless / pace->calls);
	double value = fmax(1, fmin(most, unrested * pace->load_ratio / pace->calls));

	return (struct estimate){ value, value < most ? value * unrested * share.error : 0 };
}

/* The relative error of the rate of calls, from how it differed between the windows. */
static double rate_error(const struct window_sums *windows, struct window_calls spread,
			 double calls)
{
	double rate = calls / windows->open_ns;
	double squares =
		spread.squares - 2 * rate * spread.products + rate * rate * windows->open_squares;

	/* Taking 3 where 1 would be unbiased widens it about as Student's t does. */
	if (windows->count <= 3)
		return 1;
	return fmin(1, sqrt(fmax(0, squares) * windows->count / (windows->count - 3)) / calls);
}

static uint64_t scaled(uint64_t count, double factor)
{
	return (uint64_t)llround((double)count * factor);
}

/* A call counts when it begins and its outcome when it ends, so a window can see more of those. */
static void scale_outcomes(struct tally *tally, double factor)
{
	uint64_t errors = 0, named = 0;

	vec_each(error, &tally->errnos) {
		named += error->count;
		error->count = (uint64_t)((double)error->count * factor);
		errors += error->count;
	}
	if (tally->errors > named)
		errors += (uint64_t)((double)(tally->errors - named) * factor);
	tally->errors = errors;
	tally->interrupted = (uint64_t)((double)tally->interrupted * factor);
}

void extrapolate(const struct window_sums *windows, const struct calibration *calibration,
		 struct window_calls spread, struct tally *tally)
{
	double seen = (double)tally->calls;

	/* A window cuts long calls off, so the latencies that it saw are not the row's. */
	tally->latencies.len = 0;
	tally->tail_ns = 0;
	if (!tally->calls || windows->open_ns == 0) {
		tally->calls = tally->bytes = tally->errors = tally->interrupted = 0;
		tally->errnos.len = 0;
		return;
	}

	struct estimate faster = speedup(windows, calibration, &tally->pace);
	double factor = 1 + faster.value * fmax(0, windows->period_ns / windows->open_ns - 1);
	double outcomes = (double)(tally->errors + tally->interrupted);

	tally->calls_error = hypot(hypot(rate_error(windows, spread, seen), METHOD_ERROR),
				   faster.error / faster.value);
	tally->calls = (uint64_t)ceil(seen * factor);
	tally->bytes = scaled(tally->bytes, factor);
	tally->stopped = scaled(tally->stopped, factor);
	scale_outcomes(tally, factor * fmin(1, seen / fmax(1, outcomes)));
}
