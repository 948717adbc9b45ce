#include "analysis/cpu.h"

#include <math.h>

#define SAMPLES_TO_SHARE_OUT 10

static double tracer_ns(const struct context *context, const struct call_totals *totals)
{
	const struct calibration *calibration = context->calibration;
	const struct probe_costs *probes = &calibration->probes;
	const struct target_samples *target = context->target;
	double samples = (double)target_samples_total(target);
	double sampling_ns = target->on_cpu_ns - sampled_time_ns(context);
	/* What the calls inside windows cost is in `windows_ns`, and the others cost nothing. */
	double calls = context->estimated ? 0 : totals->calls;
	double timed_calls = context->estimated ? 0 : totals->timed_calls;

	/* A stack through a trampoline does not always show whether it is a probe's. */
	if (target->in[CPU_TRACER] < SAMPLES_TO_STAND_ALONE || context->probes_stayed)
		return sampling_ns + calls * (calibration->added_ns + probes->added_ns) +
		       totals->file_calls * probes->file_added_ns +
		       timed_calls * calibration->timing_ns +
		       fmin(totals->file_calls, timed_calls) * probes->timing_ns;
	return sampling_ns + calls * calibration->residue_ns.value +
	       sampled_time_ns(context) * (double)target->in[CPU_TRACER] / samples;
}

static void note_missing_samples(const struct target_samples *target, struct result *result)
{
	double expected = target->on_cpu_ns / target->period_ns;
	double share = (double)target_samples_total(target) / expected;

	if (expected >= 2 * SAMPLES_TO_STAND_ALONE && share < 0.7)
		note_add(&result->notes, NOTE_FEW_SAMPLES, NULL, share);
}

void split_cpu_time(const struct context *context, const struct call_totals *totals,
		    struct result *result)
{
	static const enum cpu_part outside[] = { CPU_USER, CPU_FAULTS, CPU_IRQ, CPU_OTHER };
	const struct target_samples *target = context->target;
	double *cpu_ns = result->cpu_ns;
	double own_ns = fmax(0, tracer_ns(context, totals));
	double samples = 0;

	cpu_ns[CPU_SYSCALLS] = totals->cpu_ns;
	cpu_ns[CPU_TRACER] = own_ns + totals->windows_ns;
	result->tracer_ns_per_call = totals->calls ? cpu_ns[CPU_TRACER] / totals->calls : NAN;

	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		samples += (double)target->in[outside[i]];

	/* With few samples, what the rows and the tracer leave over is the better figure. */
	double total = (double)target_samples_total(target);
	double rest_ns = total >= SAMPLES_TO_STAND_ALONE
				 ? sampled_time_ns(context) * samples / total
				 : fmax(0, target->on_cpu_ns - totals->cpu_ns - own_ns);
	bool enough = samples >= SAMPLES_TO_SHARE_OUT || total >= SAMPLES_TO_STAND_ALONE;

	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		cpu_ns[outside[i]] =
			enough ? rest_ns * (double)target->in[outside[i]] / fmax(1, samples) : NAN;
	cpu_ns[CPU_UNSPLIT] = enough ? 0 : rest_ns;
	note_missing_samples(target, result);
}
