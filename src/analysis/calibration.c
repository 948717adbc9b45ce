#include "analysis/calibration.h"

#include <math.h>

#include "analysis/stats.h"

/*
 * Floors for two intervals; neither changes a figure. A null call in a loop has every cache and
 * predictor warm, and the machine's speed drifts after the calibration.
 */
#define NULL_CALL_ERROR 0.05
#define WINDOW_ERROR 0.5

double sample_cost_ns(const double *sorted_ns, size_t count, size_t samples)
{
	if (!samples || samples >= count)
		return NAN;
	return sorted_ns[count - 1 - samples / 2] - sorted_ns[(count - samples) / 2];
}

void derive_calibration(const struct null_round rounds[NULL_ROUNDS],
			const struct null_samples *samples, struct calibration *calibration)
{
	double untraced[NULL_ROUNDS], traced[NULL_ROUNDS], slowdown[NULL_ROUNDS];
	double timing[NULL_ROUNDS], window[NULL_ROUNDS], sample[NULL_ROUNDS];
	double total = samples->tracer + samples->entry + samples->inside;
	size_t sampled_rounds = 0;

	for (size_t i = 0; i < NULL_ROUNDS; i++) {
		untraced[i] = rounds[i].untraced_ns;
		traced[i] = rounds[i].traced_ns;
		/* A ratio of neighbours, because a change of the machine's speed leaves it alone.
		 */
		slowdown[i] = traced[i] / untraced[i];
		timing[i] = rounds[i].clocked_ns - traced[i];
		window[i] = rounds[i].window_ns;
		if (!isnan(rounds[i].sample_ns))
			sample[sampled_rounds++] = rounds[i].sample_ns;
	}

	struct estimate null_ns = median_estimate(untraced, NULL_ROUNDS);
	struct estimate traced_ns =
		estimate_scaled(median_estimate(slowdown, NULL_ROUNDS), null_ns.value);
	double inside_ns = total ? traced_ns.value * samples->inside / total : 0;
	double window_ns = fmax(0, median(window, NULL_ROUNDS) - inside_ns);

	*calibration = (struct calibration){
		.entry_ns = { null_ns.value - inside_ns,
			      hypot(null_ns.error, NULL_CALL_ERROR * null_ns.value) },
		.window_ns = { window_ns, WINDOW_ERROR * window_ns },
		.added_ns = fmax(0, traced_ns.value - null_ns.value),
		.timing_ns = fmax(0, median(timing, NULL_ROUNDS)),
		.sample_ns = sampled_rounds ? median(sample, sampled_rounds) : 0,
	};
	if (total == 0)
		return;

	/* Outside the tracer's frames the call should cost what it did untraced. It costs more. */
	struct estimate kept = sampled_share(samples->entry + samples->inside, total);
	struct estimate *residue_ns = &calibration->residue_ns;

	residue_ns->value = kept.value * traced_ns.value - null_ns.value;
	residue_ns->error = hypot(kept.error * traced_ns.value, kept.value * traced_ns.error);

	/* If it costs far less, the "untraced" call was already paying for another tracer. */
	calibration->crowded = residue_ns->value < -0.1 * null_ns.value - 3 * residue_ns->error;
	if (calibration->crowded) {
		calibration->entry_ns.value += residue_ns->value;
		*residue_ns = (struct estimate){ 0, -residue_ns->value / 2 };
	}
}
