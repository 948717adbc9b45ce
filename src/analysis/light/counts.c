/*
 * Scaling a row's calls up from the call windows. All functions here estimate B, the number of
 * calls between windows for each call inside them. src/analysis/light/README.md has the formulas,
 * and the reason for each constant.
 */
#include "analysis/light/counts.h"

#include <math.h>

#include "analysis/stats.h"
#include "model/calls.h"

/* The kernel's counters are read a moment apart from a window's ends. This floor covers that. */
#define COUNTER_ERROR 0.005

#define EVEN_ERROR 0.15
#define ROUGH_ERROR 0.3
#define SLEEPS_TO_TELL 30
#define MOST_FILE_CALLS 0.9

/*
 * The relative error of a ratio estimator: from how far each window's calls were from the ratio
 * times that window's auxiliary variable.
 */
static double proportion_error(const struct window_calls *row, double calls, struct measure measure)
{
	/* Kish's effective sample size: how many windows of equal size would tell as much. */
	double count = measure.sum * measure.sum / fmax(1, measure.squares);

	if (count <= 3)
		return 1;

	double ratio = calls / measure.sum;
	double squares =
		row->squares - 2 * ratio * measure.products + ratio * ratio * measure.squares;

	/* Dividing by count - 3, not by count - 1, widens it about as Student's t would. */
	return fmin(1, sqrt(fmax(0, squares) * count / (count - 3)) / calls);
}

/* Means over the strata of a row's calls. */
struct stratum_means {
	double slowdown;	 /* their CPU time in windows, over that time untraced */
	struct estimate between; /* their CPU time between windows, over the same */
	double busy;		 /* the share of the period that they ran */
	double queued;		 /* the share of the period that they waited for a CPU */
	double window_sleeps;
	double between_sleeps;
};

static struct stratum_means mean_over_strata(const struct extrapolation *self,
					     const struct window_calls *row)
{
	const struct window_sums *windows = self->windows;
	struct estimate cost_ns = self->call_cost_ns;
	struct stratum_means means = { 0 };
	double weights = 0;

	for (int i = 0; i < STRATA; i++)
		weights += windows->strata[i].on_cpu_ns > 0 ? row->strata[i] : 0;
	if (weights == 0)
		return (struct stratum_means){ .slowdown = 1, .between = { NAN, NAN } };

	for (int i = 0; i < STRATA; i++) {
		const struct stratum_tally *stratum = &windows->strata[i], *whole = &self->whole[i];

		if (stratum->on_cpu_ns == 0)
			continue;

		double share = row->strata[i] / weights;
		double untraced_ns = window_own_ns(self, stratum, cost_ns.value);
		double between = (1 - self->sampling_between) *
				 fmax(0, whole->on_cpu_ns - stratum->on_cpu_ns) / untraced_ns;

		means.slowdown += share * stratum->on_cpu_ns / untraced_ns;
		means.between.value += share * between;
		means.between.error +=
			share * between * stratum->calls * cost_ns.error / untraced_ns;
		means.busy += share * whole->on_cpu_ns / self->period_ns;
		means.queued += share * whole->queued_ns / self->period_ns;
		means.window_sleeps += share * stratum->sleeps;
		means.between_sleeps += share * (whole->sleeps - stratum->sleeps);
	}
	return means;
}

/*
 * The CPU time of strata that no window met, as of threads that came and went, over that of the
 * others.
 */
static double unseen_share(const struct extrapolation *self)
{
	const struct window_sums *windows = self->windows;
	double unseen_ns = 0, whole_ns = 1;

	for (int stratum = 0; stratum < STRATA; stratum++) {
		whole_ns += self->whole[stratum].on_cpu_ns;
		if (windows->strata[stratum].on_cpu_ns == 0)
			unseen_ns += self->whole[stratum].on_cpu_ns;
	}
	return unseen_ns / fmax(1, whole_ns - unseen_ns);
}

/*
 * B, if the calls come at a steady rate. Tracing held the thread back inside windows, by a factor
 * that is known only within bounds.
 *
 * The thread lost no more time than tracing took from the target, and as much again in a peer that
 * it waits for. A thread that was paced by a timer or by steady clients lost none, and only got
 * busier. Such a thread lost no larger a share of its calls than of its sleeps.
 */
static struct estimate by_clock(const struct extrapolation *self, struct stratum_means strata)
{
	double gaps = fmax(0, self->period_ns / self->windows->open_ns - 1);
	double lost = 2 * windows_cost_ns(self) / self->windows->open_ns;
	double most = fmin(strata.slowdown, 1 / fmax(LEAST_OWN_SHARE, 1 - lost));
	bool got_busier = strata.between.value < gaps * sqrt(strata.slowdown);

	if (got_busier && strata.window_sleeps >= SLEEPS_TO_TELL)
		most = fmin(most, strata.between_sleeps / (gaps * strata.window_sleeps));
	most = fmax(1, most);

	/* It cannot be busy for more than all of the time. */
	double least = fmax(1, fmin(most, strata.slowdown * strata.busy));

	return estimate_scaled((struct estimate){ (least + most) / 2, (most - 1) / 2 }, gaps);
}

/*
 * B, if the calls keep step with their threads' reads or writes, which the kernel counts all the
 * time.
 */
static struct estimate by_file_calls(const struct extrapolation *self,
				     const struct window_calls *row, double calls, bool writes)
{
	const struct window_sums *windows = self->windows;
	double between = 0, weights = 0, all_weights = 0;

	for (int i = 0; i < STRATA; i++) {
		double seen = windows->strata[i].file_calls[writes];

		all_weights += row->strata[i];
		if (seen == 0)
			continue;
		weights += row->strata[i];
		between += row->strata[i] * (self->whole[i].file_calls[writes] / seen - 1);
	}
	if (weights == 0)
		return (struct estimate){ NAN, NAN };

	double uncovered = hypot(1 - weights / all_weights, unseen_share(self));
	double error = hypot(proportion_error(row, calls, row->file_calls[writes]), COUNTER_ERROR);

	return estimate_widened((struct estimate){ between / weights, 0 }, hypot(error, uncovered));
}

static struct estimate logarithm(struct estimate between)
{
	return (struct estimate){ log1p(between.value), between.error / (1 + between.value) };
}

static struct estimate exponential(struct estimate logged)
{
	return (struct estimate){ expm1(logged.value), logged.error * exp(logged.value) };
}

/*
 * Combines two estimates of B, and drops the first if they contradict each other. If both are rough
 * they are weighted as logarithms, or the one that is low by chance would have the smaller error.
 */
static struct estimate weigh(struct estimate doubted, struct estimate trusted)
{
	if (fmin(logarithm(doubted).error, logarithm(trusted).error) < ROUGH_ERROR)
		return estimate_unless_contradicted(doubted, trusted);
	return exponential(estimate_unless_contradicted(logarithm(doubted), logarithm(trusted)));
}

/*
 * `unevenness` is the relative error of the estimate by the clock. Windows grow while they meet
 * nothing, so for calls in bursts that estimate can be far too low, with an error that does not
 * show it. So it may overrule CPU time only if the calls were even. Otherwise, where the two
 * disagree, the interval reaches both.
 */
static struct estimate weigh_cpu_and_clock(struct estimate cpu, struct estimate clock,
					   double unevenness)
{
	if (unevenness < EVEN_ERROR || isnan(cpu.value))
		return weigh(cpu, clock);

	struct estimate both = exponential(estimate_combined(logarithm(cpu), logarithm(clock)));

	if (estimates_contradict(cpu, clock))
		both.error = fmax(
			both.error,
			fmax(fabs(cpu.value - both.value), fabs(clock.value - both.value)) / Z95);
	return both;
}

/*
 * B from all three estimators, each weighted by how closely the row's calls followed its variable.
 * CPU time and file calls stay right when threads compete for a CPU, but mislead if they have a
 * burst of their own between windows.
 */
static struct estimate calls_between(const struct extrapolation *self,
				     const struct window_calls *row, const struct tally *tally)
{
	const struct window_sums *windows = self->windows;
	struct measure time = { windows->open_ns, windows->open_squares, row->time_products };
	struct stratum_means strata = mean_over_strata(self, row);
	double calls = (double)tally->calls;
	double unevenness = proportion_error(row, calls, time);
	/* Where threads compete for a CPU, our own waking up changes which runs in the window. */
	double time_error = hypot(unevenness, strata.queued);
	double cpu_error = hypot(proportion_error(row, calls, row->cpu), unseen_share(self));
	struct estimate between = estimate_widened(strata.between, cpu_error);

	/* For a burst that few windows met, the clock says nothing, so CPU time stands alone. */
	if (cpu_error < 1 || unevenness < ROUGH_ERROR || isnan(between.value))
		between = weigh_cpu_and_clock(
			between, estimate_widened(by_clock(self, strata), time_error), unevenness);
	if (call_has(tally->syscall, COUNTS_AS_READ | COUNTS_AS_WRITE)) {
		bool writes = call_has(tally->syscall, COUNTS_AS_WRITE);
		struct estimate counted = by_file_calls(self, row, calls, writes);
		bool are_most = calls >= MOST_FILE_CALLS * row->file_calls[writes].sum;

		/*
		 * The kernel's count holds these very calls. It stands alone if it holds little
		 * else, or if windows are too few to give it an error.
		 */
		if (!isnan(counted.value) && (are_most || counted.error >= counted.value))
			return counted;
		return weigh(between, counted);
	}
	between = weigh(by_file_calls(self, row, calls, false), between);
	return weigh(by_file_calls(self, row, calls, true), between);
}

static uint64_t scaled(uint64_t count, double factor)
{
	return (uint64_t)llround((double)count * factor);
}

struct tally extrapolate(const struct extrapolation *self, const struct window_calls *row,
			 const struct tally *seen)
{
	struct tally tally = tally_copy(seen);

	/* A window cuts long calls off, so the latencies that it saw are not the row's. */
	vec_free(&tally.latencies);
	tally.tail_ns = tally.waking_ns = tally.waits = 0;
	if (!seen->calls || self->windows->open_ns == 0) {
		tally.calls = tally.bytes = tally.errors = tally.interrupted = 0;
		vec_free(&tally.errnos);
		return tally;
	}

	struct estimate between = calls_between(self, row, seen);
	double factor = 1 + between.value;

	tally.calls_error = between.error / factor;
	tally.calls = (uint64_t)ceil((double)seen->calls * factor);
	tally.waits = seen->waits * factor;
	tally.stopped = scaled(seen->stopped, factor);
	tally_scale_outcomes(&tally, factor);
	return tally;
}
