#include "capture/core/sampling.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/core/source.h"
#include "system/host/privileges.h"

#define MAX_PERIOD_NS (10 * NS_PER_MS)
#define MAX_SAMPLES_PER_S 32000 /* over all CPUs, because we must name the frames of each */

/* A fast start takes samples 2 to this power times as often, and halves that every few ticks. */
#define FIRST_RATE_SHIFT 2
#define TICKS_PER_SHIFT 2

static uint64_t usual_period_ns(const struct tracer *tracer, double share)
{
	double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
	double ns = fmin(tracer->calibration.sample_ns / share, MAX_PERIOD_NS);

	ns = fmax(ns, cpus * NS_PER_S / MAX_SAMPLES_PER_S);
	return (uint64_t)fmax(ns, (double)sampler_min_period_ns());
}

/* The cures name the privileges that are missing, so this must run before any are shed. */
static void note_refusal(struct tracer *tracer, bool is_optional)
{
	if (!tracer->symbols)
		note_add(&tracer->notes, NOTE_NO_SYMBOLS, privileges_cure_for_symbols(), 0);
	if (tracer->symbols || privileges_forbid_perf_events())
		note_add(&tracer->notes,
			 is_optional ? NOTE_NO_SAMPLES_BESIDE_PROBES : NOTE_NO_SAMPLES,
			 privileges_cure_for_perf_events(), 0);
}

void sampling_open(struct tracer *tracer, struct sampling_limits limits)
{
	struct sampling *self = &tracer->sampling;
	uint32_t shift = limits.starts_fast ? FIRST_RATE_SHIFT : 0;

	self->period_ns = usual_period_ns(tracer, limits.share);
	while (shift && self->period_ns >> shift < sampler_min_period_ns())
		shift--;
	self->rate_shift = shift;
	tracer->loader.control->sample_weight = USUAL_WEIGHT >> shift;
	if (!tracer->can_sample ||
	    sampler_open(&self->sampler, bpf_program__fd(tracer->loader.skeleton->progs.on_sample),
			 ALL_CPUS, self->period_ns >> shift))
		note_refusal(tracer, limits.is_optional);
}

void sampling_redraw(struct tracer *tracer)
{
	struct sampling *self = &tracer->sampling;

	if (self->sampler)
		tracer->loader.control->sample_weight =
			(uint32_t)(USUAL_WEIGHT * sampler_tick(self->sampler) / self->period_ns);
}

void sampling_tick(struct tracer *tracer)
{
	struct sampling *self = &tracer->sampling;

	if (self->sampler && self->rate_shift && ++self->ticks % TICKS_PER_SHIFT == 0)
		sampler_set_period(self->sampler, self->period_ns >> --self->rate_shift);
	sampling_redraw(tracer);
}
