#include "analysis/extrapolate.h"

#include <math.h>

#include "analysis/stats.h"

/* How far a machine's speed may have moved since the calibration. Samples soon outweigh it. */
#define DRIFT_ERROR 0.1

/* A floor for the interval: a window is a little slower at its start, while caches fill. */
#define METHOD_ERROR 0.02

#define SLEEPS_TO_TELL 30
#define LEAST_OWN_SHARE 0.1 /* of a thread's CPU time, that tracing is believed to leave it */

void window_sums_add(struct window_sums *sums, const struct window *window)
{
	sums->count++;
	sums->open_ns += window->open_ns;
	sums->open_squares += window->open_ns * window->open_ns;
	for (int lane = 0; lane < LANE_COUNT; lane++) {
		sums->lanes[lane].calls += window->lanes[lane].calls;
		sums->lanes[lane].on_cpu_ns += window->lanes[lane].on_cpu_ns;
		sums->lanes[lane].sleeps += window->lanes[lane].sleeps;
		sums->all.calls += window->lanes[lane].calls;
		sums->all.on_cpu_ns += window->lanes[lane].on_cpu_ns;
	}
}

void window_calls_add(struct window_calls *row, const struct window *window, double calls)
{
	double cpu_ns = 0, weights = 0;

	for (int lane = 0; lane < LANE_COUNT; lane++) {
		cpu_ns += row->lanes[lane] * window->lanes[lane].on_cpu_ns;
		weights += row->lanes[lane];
	}
	cpu_ns /= fmax(1, weights);
	row->squares += calls * calls;
	row->time_products += calls * window->open_ns;
	row->cpu_products += calls * cpu_ns;
	row->cpu_ns += cpu_ns;
	row->cpu_squares += cpu_ns * cpu_ns;
}

static double sampling_ns(const struct window_sums *windows, const struct calibration *calibration)
{
	return fmin(windows->all.on_cpu_ns, windows->samples * calibration->sample_ns);
}

static struct estimate call_cost_ns(const struct window_sums *windows,
				    const struct calibration *calibration)
{
	double calls = fmax(1, windows->all.calls);
	double known_ns =
		calibration->added_ns + calibration->timing_ns * windows->timed_calls / calls;
	struct estimate calibrated = { known_ns, DRIFT_ERROR * known_ns };

	if (windows->samples == 0)
		return calibrated;

	struct estimate sampled = estimate_scaled(
		sampled_share(windows->tracer_samples, windows->samples),
		(windows->all.on_cpu_ns - sampling_ns(windows, calibration)) / calls);

	return estimate_combined(calibrated, estimate_sum(sampled, calibration->residue_ns));
}

double windows_cost_ns(const struct window_sums *windows, const struct calibration *calibration)
{
	double calls_ns = windows->all.calls * fmax(0, call_cost_ns(windows, calibration).value);

	return fmin(windows->all.on_cpu_ns, sampling_ns(windows, calibration) + calls_ns);
}

/* A quantity that a row's calls are taken to be in proportion to, over the windows. */
struct measure {
	double sum;
	double squares;
	double products; /* with the calls */
};

/* The relative error of that proportion, from how it differed between the windows. */
static double proportion_error(const struct window_calls *row, double calls, struct measure measure)
{
	/* How many equal windows would tell as much. */
	double count = measure.sum * measure.sum / fmax(1, measure.squares);

	if (count <= 3)
		return 1;

	double ratio = calls / measure.sum;
	double squares =
		row->squares - 2 * ratio * measure.products + ratio * ratio * measure.squares;

	/* Taking 3 where 1 would be unbiased widens it about as Student's t does. */
	return fmin(1, sqrt(fmax(0, squares) * count / (count - 3)) / calls);
}

/* Means over the lanes of a row's calls. */
struct lane_means {
	double slowdown;	 /* their CPU time in windows, for what it would be untraced */
	struct estimate between; /* their CPU time between windows, for the same */
	double queued;		 /* the share of the period that they waited for a CPU */
	double window_sleeps;
	double between_sleeps;
};

static struct lane_means mean_over_lanes(const struct window_sums *windows,
					 const struct calibration *calibration,
					 const struct window_calls *row)
{
	struct estimate cost_ns = call_cost_ns(windows, calibration);
	double sampling = sampling_ns(windows, calibration) / fmax(1, windows->all.on_cpu_ns);
	struct lane_means means = { 0 };
	double weights = 0;

	for (int i = 0; i < LANE_COUNT; i++)
		weights += windows->lanes[i].on_cpu_ns > 0 ? row->lanes[i] : 0;
	if (weights == 0)
		return (struct lane_means){ .slowdown = 1, .between = { NAN, NAN } };

	for (int i = 0; i < LANE_COUNT; i++) {
		const struct lane_tally *lane = &windows->lanes[i], *whole = &windows->whole[i];

		if (lane->on_cpu_ns == 0)
			continue;

		double share = row->lanes[i] / weights;
		double own_ns =
			fmax(LEAST_OWN_SHARE * lane->on_cpu_ns,
			     (1 - sampling) * lane->on_cpu_ns - lane->calls * cost_ns.value);
		double between = (1 - windows->sampling_between) *
				 fmax(0, whole->on_cpu_ns - lane->on_cpu_ns) / own_ns;

		means.slowdown += share * lane->on_cpu_ns / own_ns;
		means.between.value += share * between;
		means.between.error += share * between * lane->calls * cost_ns.error / own_ns;
		means.queued += share * whole->queued_ns / windows->period_ns;
		means.window_sleeps += share * lane->sleeps;
		means.between_sleeps += share * (whole->sleeps - lane->sleeps);
	}
	return means;
}

/* The share of the target's CPU time in lanes that no window saw, as of threads that came and went.
 */
static double unseen_share(const struct window_sums *windows)
{
	double unseen_ns = 0, whole_ns = 1;

	for (int lane = 0; lane < LANE_COUNT; lane++) {
		whole_ns += windows->whole[lane].on_cpu_ns;
		if (windows->lanes[lane].on_cpu_ns == 0)
			unseen_ns += windows->whole[lane].on_cpu_ns;
	}
	return unseen_ns / whole_ns;
}

/*
 * The calls between the windows for each one in them, if they keep step with the clock. How far
 * tracing held a thread back is known only within bounds. It lost no more time than tracing took
 * from the target, and as much again from a peer that it waits for. One that got busier instead,
 * as under a timer or steady clients, lost no larger a share of its calls than of its sleeps.
 */
static struct estimate by_clock(const struct window_sums *windows,
				const struct calibration *calibration, struct lane_means lanes)
{
	double gaps = fmax(0, windows->period_ns / windows->open_ns - 1);
	double lost = 2 * windows_cost_ns(windows, calibration) / windows->open_ns;
	double most = fmin(lanes.slowdown, 1 / fmax(LEAST_OWN_SHARE, 1 - lost));
	bool got_busier = lanes.between.value < gaps * sqrt(lanes.slowdown);

	if (got_busier && lanes.window_sleeps >= SLEEPS_TO_TELL)
		most = fmin(most, lanes.between_sleeps / (gaps * lanes.window_sleeps));
	most = fmax(1, most);
	return estimate_scaled((struct estimate){ (1 + most) / 2, (most - 1) / 2 }, gaps);
}

static struct estimate widened(struct estimate estimate, double relative)
{
	return (struct estimate){ estimate.value,
				  hypot(estimate.error, estimate.value * relative) };
}

/*
 * The same from two measures, of which the one that the row's calls follow more closely counts for
 * more. CPU time holds however threads compete, but misleads where one burns it between its calls.
 */
static struct estimate calls_between(const struct window_sums *windows,
				     const struct calibration *calibration,
				     const struct window_calls *row, double calls)
{
	struct measure time = { windows->open_ns, windows->open_squares, row->time_products };
	struct measure cpu = { row->cpu_ns, row->cpu_squares, row->cpu_products };
	struct lane_means lanes = mean_over_lanes(windows, calibration, row);
	/* Where threads compete, our own waking up has a say in which of them gets the window. */
	double time_error = hypot(proportion_error(row, calls, time), lanes.queued);
	double cpu_error = hypot(proportion_error(row, calls, cpu), unseen_share(windows));

	return estimate_unless_contradicted(
		widened(lanes.between, hypot(cpu_error, METHOD_ERROR)),
		widened(by_clock(windows, calibration, lanes), hypot(time_error, METHOD_ERROR)));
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
		 const struct window_calls *row, struct tally *tally)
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

	struct estimate between = calls_between(windows, calibration, row, seen);
	double factor = 1 + between.value;
	double outcomes = (double)(tally->errors + tally->interrupted);

	tally->calls_error = between.error / factor;
	tally->calls = (uint64_t)ceil(seen * factor);
	tally->bytes = scaled(tally->bytes, factor);
	tally->stopped = scaled(tally->stopped, factor);
	scale_outcomes(tally, factor * fmin(1, seen / fmax(1, outcomes)));
}
