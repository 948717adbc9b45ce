#include "analysis/light/light.h"

#include "analysis/light/counts.h"
#include "analysis/light/waits.h"
#include "analysis/stats.h"

/* The share of the samples between windows that were in `entry`. */
static struct estimate entry_share(const struct sample_counts *samples)
{
	double count = samples->target.rowless;

	vec_each(row, &samples->rows)
		count += row->in[COL_ENTRY];
	return sampled_share(count, target_samples_total(&samples->target));
}

double light_estimate(const struct evidence *evidence, struct sample_counts *samples,
		      tally_list *estimates, note_list *notes)
{
	static const struct window_calls none;
	const struct window_evidence *windows = &evidence->windows;
	struct target_samples *target = &samples->target;
	struct extrapolation scale = {
		.windows = &windows->sums,
		.whole = evidence->scan.whole,
		.calibration = &evidence->calibration,
		.period_ns = (double)evidence->duration_ns,
		.samples = target_samples_total(&samples->in_windows),
		.tracer_samples = samples->in_windows.in[CPU_TRACER],
		.sampling_between = or_zero(evidence->calibration.sample_ns / target->period_ns),
	};

	vec_each(tally, &evidence->tallies)
		scale.timed_calls += (double)tally->clocked;
	if (!evidence->seccomp)
		scale.entry_share = entry_share(samples);
	scale.call_cost_ns = window_call_cost_ns(&scale);
	vec_each(tally, &evidence->tallies)
		*vec_push(estimates) = extrapolate(
			&scale,
			tally->row < windows->rows.len ? &windows->rows.at[tally->row] : &none,
			tally);
	estimate_waits(&evidence->scan, estimates);

	double between_ns = target->on_cpu_ns - windows->sums.all.on_cpu_ns;
	/*
	 * Attaching patches the kernel's code and interrupts every CPU. We wait for them, so each
	 * loses at most as long as we took.
	 */
	double patching_ns = (windows->patching_ns + evidence->scan.patching_ns) *
			     target->on_cpu_ns / scale.period_ns;
	double cost_ns = whole_cost_ns(&scale, evidence->scan.windowed_switches) + patching_ns;

	target->on_cpu_ns = fmax(0, target->on_cpu_ns - cost_ns);
	target->period_ns *= target->on_cpu_ns / fmax(1, between_ns);
	note_add(notes, NOTE_ESTIMATED, NULL, 0);
	note_add(notes, NOTE_TOOL_CPU, NULL, evidence->scan.tool_ns / scale.period_ns);
	if (windows->sums.count == 0)
		note_add(notes, NOTE_NO_WINDOW, NULL, 0);
	return cost_ns;
}
