#include "analysis/light/window_cost.h"

#include <math.h>

#include "analysis/stats.h"

/* How far `entry` and our own cost may differ in what slows them. */
#define ENTRY_LIKENESS 0.1
#define MOST_SLOWNESS 8

static double sampling_ns(const struct extrapolation *self)
{
	return fmin(self->windows->all.on_cpu_ns, self->samples * self->calibration->sample_ns);
}

/* Of what on_switch() takes, our own clock counts only this much as the target's CPU time. */
static double clocked_switch_ns(const struct extrapolation *self)
{
	return self->calibration->switches.added_ns - self->calibration->switches.unclocked_ns;
}

double window_own_ns(const struct extrapolation *self, const struct stratum_tally *stratum,
		     double cost_ns)
{
	double sampling = sampling_ns(self) / fmax(1, self->windows->all.on_cpu_ns);

	return fmax(LEAST_OWN_SHARE * stratum->on_cpu_ns,
		    (1 - sampling) * stratum->on_cpu_ns - stratum->calls * cost_ns -
			    stratum->switches * clocked_switch_ns(self));
}

/*
 * The share of the target's untraced CPU time that `entry` would have, if the machine were
 * `slowness` times as slow as in the calibration.
 */
static double entry_share_at(const struct extrapolation *self, double slowness)
{
	const struct calibration *calibration = self->calibration;
	double entry_ns = 0, whole_ns = 0;

	for (int i = 0; i < STRATA; i++) {
		const struct stratum_tally *stratum = &self->windows->strata[i];

		if (stratum->on_cpu_ns == 0)
			continue;
		whole_ns += self->whole[i].on_cpu_ns;
		entry_ns += self->whole[i].on_cpu_ns * stratum->calls * slowness *
			    calibration->entry_ns.value /
			    window_own_ns(self, stratum, slowness * calibration->added_ns);
	}
	return entry_ns / fmax(1, whole_ns);
}

/* The inverse of that, by bisection. */
static double slowness_for(const struct extrapolation *self, double entry_share)
{
	double least = 0, most = MOST_SLOWNESS;

	while (most - least > 0.001)
		*(entry_share_at(self, (least + most) / 2) < entry_share ? &least : &most) =
			(least + most) / 2;
	return least;
}

/*
 * What tracing adds to a call, from the machine's present speed. Where tracing takes most of a
 * window, a small drift of speed since the calibration would spoil the count. But a drift slows
 * `entry` as it slows our code, and the samples between windows show the share of `entry`. Only one
 * speed fits both that share and the rate of calls inside windows.
 */
static struct estimate cost_by_entry_ns(const struct extrapolation *self)
{
	struct estimate share = estimate_widened(self->entry_share, ENTRY_LIKENESS);
	double added_ns = self->calibration->added_ns;

	if (!(share.value > 0) || self->calibration->entry_ns.value == 0)
		return (struct estimate){ NAN, NAN };

	double slowness = slowness_for(self, share.value);
	double error = slowness - slowness_for(self, share.value - share.error);

	return (struct estimate){ added_ns * slowness, added_ns * error };
}

/* The same from the calibration, and from the samples inside windows that hit our code. */
static struct estimate cost_by_frames_ns(const struct extrapolation *self)
{
	double calls = fmax(1, self->windows->all.calls);
	double known_ns = self->calibration->added_ns +
			  self->calibration->timing_ns * self->timed_calls / calls;
	/* The stopwatch's error reaches to its cost with cold caches, and so does this. */
	struct estimate calibrated = { known_ns, self->calibration->clock_error * known_ns };

	if (self->samples == 0)
		return calibrated;

	struct estimate sampled =
		estimate_scaled(sampled_share(self->tracer_samples, self->samples),
				(self->windows->all.on_cpu_ns - sampling_ns(self)) / calls);

	sampled = estimate_sum(sampled, self->calibration->residue_ns);

	struct estimate cost = estimate_combined(calibrated, sampled);

	/* As much as our frames differ from the calibration, so may our cost outside them. */
	cost.error = hypot(cost.error, cost.value - known_ns);
	return cost;
}

struct estimate window_call_cost_ns(const struct extrapolation *self)
{
	return estimate_unless_contradicted(cost_by_entry_ns(self), cost_by_frames_ns(self));
}

double windows_cost_ns(const struct extrapolation *self)
{
	const struct stratum_tally *all = &self->windows->all;
	double calls_ns = all->calls * fmax(0, self->call_cost_ns.value);

	return fmin(all->on_cpu_ns, sampling_ns(self) + calls_ns) +
	       all->switches * self->calibration->switches.added_ns;
}

double whole_cost_ns(const struct extrapolation *self, double windowed_switches)
{
	/* On average, half of the programs are attached during the edges. */
	double edges = self->windows->edges_ns / 2 / fmax(1, self->windows->open_ns);

	return (1 + edges) * windows_cost_ns(self) +
	       windowed_switches * windowed_switch_ns(self->calibration);
}
