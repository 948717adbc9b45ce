#include "analysis/calibration.h"

#include <math.h>

#include "analysis/stats.h"

/* Floors for errors, as a loop is kinder than a real program. */
#define NULL_CALL_ERROR 0.05
#define CLOCK_ERROR 0.02

/* A share of the untraced call's samples in tracing frames that cannot be chance. */
#define CROWDED_SHARE 0.05

/* On a steady machine, a cost's median is within a few percent of its least round. */
#define IMPLAUSIBLE_FACTOR 2.0

/* The tracer's frames make a stack about twice as deep, and its sample that much dearer. */
#define TRACED_DEPTH_FACTOR 2.0

double sample_cost_ns(const double *sorted_ns, size_t count, size_t samples)
{
	if (!samples || samples >= count)
		return NAN;
	return sorted_ns[count - 1 - samples / 2] - sorted_ns[(count - samples) / 2];
}

/* The machine's speed drifts, so more rounds would not narrow this: its error is their range. */
static struct estimate over_rounds(const double rounds[NULL_ROUNDS])
{
	double values[NULL_ROUNDS];
	size_t count = 0;

	for (size_t i = 0; i < NULL_ROUNDS; i++)
		if (!isnan(rounds[i]))
			values[count++] = rounds[i];
	if (!count)
		return (struct estimate){ 0, 0 };

	double middle = median(values, count);

	return (struct estimate){ middle, (values[count - 1] - values[0]) / 2 };
}

/* The time of the call outside the tracer's frames. */
static struct estimate kept_ns(const struct null_phase *phase)
{
	struct estimate call_ns = over_rounds(phase->call_ns);

	if (phase->kept == 0)
		return call_ns;
	return estimate_product(call_ns, sampled_share(phase->kept, phase->kept + phase->tracer));
}

/*
 * Tracing also slows a call outside the tracer's frames. The clock measures that, if the machine
 * kept its speed between the phases. The crossing's share of the samples measures it at any speed,
 * because tracing does not change what the crossing costs.
 */
static struct estimate residue_ns(const struct null_timings *null)
{
	const struct null_phase *before = &null->untraced, *after = &null->traced;

	if (before->crossing == 0 || after->crossing == 0)
		return (struct estimate){ 0, kept_ns(before).value * NULL_CALL_ERROR };

	struct estimate growth = estimate_ratio(sampled_share(before->crossing, before->kept),
						sampled_share(after->crossing, after->kept));

	growth.value -= 1;
	return estimate_combined(estimate_product(growth, kept_ns(before)),
				 estimate_difference(kept_ns(after), kept_ns(before)));
}

static double inside_ns(const struct null_phase *phase)
{
	return phase->kept ? kept_ns(phase).value * phase->inside / phase->kept : 0;
}

/* A rare call finds our programs cold. Its interval must reach from the warm cost to the cold. */
static double clock_error(const struct null_timings *null)
{
	struct estimate warm = over_rounds(null->stopwatch_ns);
	double cold_factor_ns = fmax(0, over_rounds(null->cold_stopwatch_ns).value - warm.value);

	return warm.value > 0
		       ? hypot(hypot(warm.error, cold_factor_ns / Z95) / warm.value, CLOCK_ERROR)
		       : 1;
}

static double least_of(const double rounds[NULL_ROUNDS])
{
	double least = NAN;

	for (size_t i = 0; i < NULL_ROUNDS; i++)
		least = fmin(least, rounds[i]);
	return least;
}

/* Other programs can only add time, so a median far above the least round has been spoilt. */
static bool is_implausible(const struct null_timings *null)
{
	const struct null_phase *before = &null->untraced, *after = &null->traced;
	double untraced_ns = over_rounds(before->call_ns).value;
	double traced_ns = over_rounds(after->call_ns).value;
	double sample_ns = over_rounds(after->sample_ns).value;
	double shallow_sample_ns = over_rounds(before->sample_ns).value ?: sample_ns;

	return untraced_ns > IMPLAUSIBLE_FACTOR * fmin(least_of(before->call_ns), traced_ns) ||
	       traced_ns > IMPLAUSIBLE_FACTOR * least_of(after->call_ns) ||
	       sample_ns > IMPLAUSIBLE_FACTOR * TRACED_DEPTH_FACTOR * shallow_sample_ns;
}

/* Nothing is taken out unless both phases had rounds in which the threads took turns. */
static struct switch_costs derive_switch_costs(const struct null_timings *null)
{
	double untraced_ns = over_rounds(null->untraced_switches.cpu_ns).value;
	double added_ns = over_rounds(null->traced_switches.cpu_ns).value - untraced_ns;
	double unclocked_ns = over_rounds(null->traced_switches.unclocked_ns).value;

	if (untraced_ns == 0 || added_ns <= 0)
		return (struct switch_costs){ 0 };
	return (struct switch_costs){ added_ns, fmax(0, fmin(added_ns, unclocked_ns)) };
}

struct usual_layers derive_usual_layers(const struct probe_stage *bare)
{
	return (struct usual_layers){ fmax(0, bare->unassigned_ns), fmax(0, bare->refused_ns),
				      fmax(0, bare->step_ns) };
}

/* The speed can change between rounds, so this is the reading that goes with the median call. */
static double gauge_ns(const struct null_phase *phase)
{
	double per_call[NULL_ROUNDS];

	for (size_t i = 0; i < NULL_ROUNDS; i++)
		per_call[i] = phase->gauge_ns[i] / phase->call_ns[i];
	return over_rounds(per_call).value * over_rounds(phase->call_ns).value;
}

static double speed_factor(double gauge_then_ns, double gauge_now_ns)
{
	return gauge_then_ns > 0 && gauge_now_ns > 0 ? gauge_now_ns / gauge_then_ns : 1;
}

/* With the untraced calls as they would have been at the speed of the traced ones. */
static struct null_timings at_one_speed(struct null_timings null)
{
	double factor = speed_factor(gauge_ns(&null.untraced), gauge_ns(&null.traced));

	for (size_t i = 0; i < NULL_ROUNDS; i++) {
		null.untraced.call_ns[i] *= factor;
		null.untraced.success_ns[i] *= factor;
	}
	return null;
}

void derive_calibration(const struct null_timings *timed, struct calibration *calibration)
{
	const struct null_timings levelled = at_one_speed(*timed), *null = &levelled;
	const struct null_phase *before = &null->untraced, *after = &null->traced;
	double traced_ns = over_rounds(after->call_ns).value;
	double stopwatch_ns = fmax(0, over_rounds(null->stopwatch_ns).value - inside_ns(after));
	struct estimate null_ns = kept_ns(before);
	/* The null call fails, and unlike most calls pays for the counting of its errno. */
	double errno_ns =
		over_rounds(before->success_ns).value - over_rounds(after->success_ns).value;

	*calibration = (struct calibration){
		.entry_ns = { fmax(0, null_ns.value - inside_ns(after)),
			      hypot(null_ns.error, NULL_CALL_ERROR * null_ns.value) },
		.residue_ns = residue_ns(null),
		.stopwatch_ns = stopwatch_ns,
		.clock_error = clock_error(null),
		.added_ns = fmax(0, traced_ns - null_ns.value - errno_ns),
		.added_error = hypot(over_rounds(after->call_ns).error / fmax(1, traced_ns),
				     NULL_CALL_ERROR),
		.timing_ns = fmax(0, over_rounds(null->clocked_ns).value - traced_ns),
		.sample_ns = over_rounds(after->sample_ns).value,
		.interrupt_ns = fmax(0, over_rounds(after->sample_ns).value -
						over_rounds(after->sample_run_ns).value),
		.sample_error_ns = over_rounds(after->sample_ns).error,
		.cold_factor = over_rounds(null->cold_stopwatch_ns).value /
			       fmax(1, over_rounds(null->stopwatch_ns).value),
		.gauge_ns = gauge_ns(after),
		.switches = derive_switch_costs(null),
		.implausible = is_implausible(timed),
		.crowded = before->tracer > CROWDED_SHARE * before->kept,
	};
}

struct calibration calibration_at_speed(struct calibration calibration, double gauge_ns)
{
	double factor = speed_factor(calibration.gauge_ns, gauge_ns);
	double *const costs[] = { &calibration.added_ns,	  &calibration.timing_ns,
				  &calibration.sample_ns,	  &calibration.interrupt_ns,
				  &calibration.switches.added_ns, &calibration.usual.dispatcher_ns,
				  &calibration.usual.lookup_ns,	  &calibration.usual.vfs_ns,
				  &calibration.gauge_ns };

	for (size_t i = 0; i < ARRAY_SIZE(costs); i++)
		*costs[i] *= factor;
	calibration.entry_ns = estimate_scaled(calibration.entry_ns, factor);
	calibration.residue_ns = estimate_scaled(calibration.residue_ns, factor);
	/* The gauge is only like our programs, so a change of speed is not known exactly. */
	calibration.added_error = hypot(calibration.added_error, (factor - 1) / Z95);
	calibration.stopwatch_drift_ns = calibration.stopwatch_ns * (factor - 1);
	calibration.switches.added_ns =
		fmax(calibration.switches.added_ns, calibration.switches.unclocked_ns);
	return calibration;
}

void derive_probe_costs(const struct probe_timings *timings, struct probe_costs *costs)
{
	const struct probe_stage *bare = &timings->bare, *all = &timings->last;
	double vfs_pair_ns = all->barred_ns - bare->barred_ns;
	double method_pair_ns = all->step_ns - bare->step_ns - vfs_pair_ns;
	/* With no method to show how a pair's cost divides, half is the least wrong. */
	double inside_ns = timings->has_method ? all->op_ns : vfs_pair_ns / 2;

	*costs = (struct probe_costs){
		.stopwatch_ns =
			timings->tracepoint_stopwatch_ns ?: all->refused_ns - bare->refused_ns,
		.inside_ns = inside_ns,
		.vfs_outside_ns = vfs_pair_ns - inside_ns,
		.method_outside_ns = timings->has_method ? method_pair_ns - inside_ns : 0,
		.dispatcher_ns = bare->unassigned_ns < 0 ? 0 : bare->unassigned_ns,
		.added_ns = fmax(0, all->refused_call_ns - bare->refused_call_ns),
		.timing_ns = fmax(0, all->timed_call_ns - all->call_ns -
					     (bare->timed_call_ns - bare->call_ns)),
	};
	/* A bad descriptor meets the same probes in both stages, so any change is drift. */
	costs->error = fabs(all->refused_ns - timings->first.refused_ns) /
		       fmax(1, timings->first.refused_ns + timings->tracepoint_stopwatch_ns);
	/* Where noise has made a cost negative, none of them is known to better than its size. */
	double *parts[] = { &costs->stopwatch_ns, &costs->inside_ns, &costs->vfs_outside_ns,
			    &costs->method_outside_ns };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (*parts[i] < 0)
			costs->error = fmax(costs->error, 1);
		*parts[i] = fmax(0, *parts[i]);
	}
	costs->file_added_ns = fmax(0, all->call_ns - bare->call_ns - costs->added_ns);
}
