#include "analysis/budget.h"

#include <math.h>

#include "analysis/stats.h"

/*
 * From 0 if cold caches make no difference, as in an emulator, to 1 if they double our code's time.
 */
static double cache_effect(const struct calibration *calibration)
{
	return fmax(0, fmin(1, calibration->cold_factor - 1));
}

/* What the calls would cost inside our own frames if caches were as warm as in the calibration. */
static double warm_frames_ns(const struct calibration *calibration,
			     const struct call_totals *totals)
{
	const struct probe_costs *probes = &calibration->probes;

	/* A request passes two programs, as a call does. */
	return totals->requests * (calibration->added_ns - calibration->residue_ns.value) +
	       totals->calls *
		       (calibration->added_ns - calibration->residue_ns.value + probes->added_ns) +
	       totals->file_calls * probes->file_added_ns +
	       totals->timed_calls * calibration->timing_ns +
	       fmin(totals->file_calls, totals->timed_calls) * probes->timing_ns;
}

/*
 * What tracing costs beyond the calibration's loop, in which nothing competes for caches and
 * predictors. The calibration stands as far as the samples allow, since a neighbouring
 * instruction's delay can show in our frames. Where they find those clearly slower, our code is
 * fetching lines, and each pushes out one that the target must fetch again: so that excess counts
 * twice.
 */
static struct estimate beyond_warm_ns(const struct calibration *calibration, struct estimate frames,
				      double warm_ns)
{
	double excess_ns = frames.value - warm_ns;
	double chance_ns = Z95 * hypot(frames.error, calibration->added_error * warm_ns);
	double belief = pow(excess_ns / hypot(excess_ns, chance_ns), 2);

	return (struct estimate){ belief * excess_ns * (excess_ns > 0 ? 2 : 1),
				  hypot(excess_ns / 2, fmin(frames.error, warm_ns / 2)) };
}

/* With fewer skips than this for each call, the stamps are off by less than their intervals. */
#define HARMLESS_SKIPS 0.02

/* A skipped probe still costs its trampoline, and no program takes that out of the call's time. */
static struct estimate skipped_probes_ns(const struct evidence *evidence,
					 const struct call_totals *totals)
{
	const struct probe_costs *costs = &evidence->calibration.probes;
	double share = fmin(1, (double)evidence->probes.skips / fmax(1, totals->calls));
	double most_ns = share * (costs->added_ns + costs->file_added_ns);

	return (struct estimate){ 0, share > HARMLESS_SKIPS ? most_ns : 0 };
}

struct budget draw_budget(const struct evidence *evidence, const struct target_samples *target,
			  const struct call_totals *totals)
{
	const struct calibration *calibration = &evidence->calibration;
	const struct switch_costs *switches = &calibration->switches;
	double samples = target_samples_total(target);
	double sampling_ns = target->run_ns + target->taken * calibration->interrupt_ns;
	double present_ns = fmax(0, target->on_cpu_ns - evidence->stolen_ns);
	/* This is the time that the samples were drawn from. */
	double pool_ns =
		fmax(0, present_ns + evidence->switches * switches->unclocked_ns - sampling_ns);
	double warm_ns = warm_frames_ns(calibration, totals);
	double residue_ns = (totals->calls + totals->requests) * calibration->residue_ns.value;
	double on_calls = fmax(0, target->in[CPU_TRACER] - target->on_faults);
	struct estimate frames = estimate_scaled(sampled_share(on_calls, samples), pool_ns);
	/* Probes, and looking up each call's file, are work that the calibration's loop
	 * did not do.
	 */
	bool comparable = !evidence->probes.type && !(grouping_keys(evidence->by) & CALL_KEYS) &&
			  !evidence->uncorrected && !evidence->tracers_changed;
	struct estimate disturbance = { 0, 0 };

	if (comparable && totals->calls && samples) {
		disturbance = beyond_warm_ns(calibration, frames, warm_ns);
		if (on_calls >= SAMPLES_TO_STAND_ALONE)
			disturbance.value -= frames.value - warm_ns;
		disturbance = estimate_scaled(disturbance, cache_effect(calibration));
	} else if (totals->calls && samples && warm_ns > 0) {
		disturbance.error = residue_ns * frames.value / warm_ns;
	}

	struct estimate foreign = skipped_probes_ns(evidence, totals);
	bool probes_skipped = foreign.error > 0;

	/*
	 * Another tracer's frames pass for ours, and are taken out with them. One of its two
	 * programs runs between ours, where the clock sees it. It may take samples and follow
	 * switches as we do.
	 */
	if (evidence->tracers_changed && totals->calls && samples) {
		double each_ns = (frames.value - warm_ns) / totals->calls;

		foreign = estimate_sum(
			foreign, (struct estimate){ each_ns / 2,
						    hypot(each_ns, calibration->added_ns) / 2 });
		disturbance.error =
			hypot(hypot(disturbance.error, totals->calls * calibration->entry_ns.error),
			      hypot(sampling_ns,
				    evidence->switches * switches->added_ns + totals->waking_ns));
	}
	/* A stack through a trampoline does not always show whether it is a probe's. */
	if (on_calls < SAMPLES_TO_STAND_ALONE ||
	    (evidence->probes.type && !evidence->probes.taken_off && !probes_skipped))
		frames.value = warm_ns;

	double direct_ns = frames.value + residue_ns + evidence->switches * switches->added_ns +
			   totals->waking_ns + pool_ns * target->on_faults / fmax(1, samples);
	double rest_ns = fmax(1, pool_ns - direct_ns);
	/* A sample's interrupt was timed in the calibration's loop too, and may cost more here. */
	double each_ns = hypot(calibration->sample_error_ns,
			       calibration->interrupt_ns * cache_effect(calibration) / 2);
	double doubt_ns = hypot(disturbance.error, target->taken * each_ns);

	/* The same holds for the unwinder, whose tables are large. */
	disturbance.value += cache_effect(calibration) *
			     fmax(0, sampling_ns - target->taken * calibration->sample_ns);
	disturbance.value = fmin(disturbance.value, rest_ns / 2);
	return (struct budget){
		.own_ns = fmax(0, pool_ns - direct_ns - disturbance.value),
		.tracer_ns = fmax(0, sampling_ns + direct_ns + disturbance.value),
		.request_residue_ns = totals->requests * calibration->residue_ns.value,
		.sample_ns = samples ? pool_ns / samples : 0,
		.scale = { 1 - disturbance.value / rest_ns, fmin(1, doubt_ns / rest_ns) },
		.foreign_ns = foreign,
		.probes_skipped = probes_skipped,
		.unstolen = target->on_cpu_ns > 0 ? present_ns / target->on_cpu_ns : 1,
	};
}
