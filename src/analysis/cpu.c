#include "analysis/cpu.h"

#include <math.h>
#include <string.h>

#include "analysis/stats.h"

#define SAMPLES_TO_SHARE_OUT 10

static void note_missing_samples(const struct target_samples *target, struct result *result)
{
	double expected = target->on_cpu_ns / target->period_ns;
	double share = target->taken / expected;

	if (expected >= 2 * SAMPLES_TO_STAND_ALONE && share < 0.7)
		note_add(&result->notes, NOTE_FEW_SAMPLES, NULL, share);
}

void split_cpu_time(const struct context *context, double in_calls_ns, struct result *result)
{
	static const enum cpu_part outside[] = { CPU_USER, CPU_FAULTS, CPU_IRQ, CPU_OTHER,
						 CPU_IO_WORKERS };
	const struct target_samples *target = context->target;
	bool has_many = target_samples_total(target) >= SAMPLES_TO_STAND_ALONE;
	double rest_ns = fmax(0, context->budget.own_ns - in_calls_ns);
	double *cpu_ns = result->cpu_ns;
	double samples = 0, in[CPU_PART_COUNT];

	/*
	 * Interrupts are off in our program on sched_switch, so its samples are in these two parts.
	 */
	double ours = context->preemptions * context->calibration->switches.added_ns /
		      context->budget.sample_ns;
	double switching = target->in[CPU_OTHER] + target->in[CPU_IO_WORKERS];

	memcpy(in, target->in, sizeof(in));
	if (context->fault_switches)
		in[CPU_FAULTS] -=
			fmin(in[CPU_FAULTS], context->fault_switches *
						     context->calibration->switches.added_ns /
						     context->budget.sample_ns);
	if (switching > 0) {
		in[CPU_OTHER] *= 1 - fmin(switching, ours) / switching;
		in[CPU_IO_WORKERS] *= 1 - fmin(switching, ours) / switching;
	}
	if (context->workers_waking_ns)
		in[CPU_IO_WORKERS] -= fmin(in[CPU_IO_WORKERS],
					   context->workers_waking_ns / context->budget.sample_ns);
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		samples += in[outside[i]];
	/* What the rows leave over makes the parts add up, and holds unless the samples deny it. */
	if (has_many) {
		struct estimate sampled = sampled_ns(context, samples);

		rest_ns = fmin(fmax(rest_ns, sampled.value - Z95 * sampled.error),
			       sampled.value + Z95 * sampled.error);
	}

	bool enough = samples >= SAMPLES_TO_SHARE_OUT || has_many;

	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		cpu_ns[outside[i]] = enough ? rest_ns * in[outside[i]] / fmax(1, samples) : NAN;
	cpu_ns[CPU_UNSPLIT] = enough ? 0 : rest_ns;
	cpu_ns[CPU_SYSCALLS] = in_calls_ns;
	cpu_ns[CPU_TRACER] = context->budget.tracer_ns;
	note_missing_samples(target, result);
}
