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

/*
 * So many samples give a share to within 1%, and each further one tells less. The rate is then
 * halved, and with it those of timed calls and of sampled waits.
 */
#define ENOUGH_SAMPLES 8192
#define LEAST_NS_AT_A_RATE NS_PER_S
#define MOST_HALVINGS 3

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
	self->slows_down = limits.slows_down;
	self->since_ns = monotonic_ns();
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

static void set_halvings(struct tracer *tracer, unsigned int halvings)
{
	struct sampling *self = &tracer->sampling;

	tracer->loader.control->rate_halvings = halvings;
	sampler_set_period(self->sampler, self->period_ns << halvings >> self->rate_shift);
	self->taken = 0;
	self->since_ns = monotonic_ns();
}

static bool has_enough(const struct sampling *self, unsigned int halvings)
{
	return self->slows_down && self->taken >= ENOUGH_SAMPLES && halvings < MOST_HALVINGS &&
	       monotonic_ns() - self->since_ns >= LEAST_NS_AT_A_RATE &&
	       self->period_ns << (halvings + 1) <= MAX_PERIOD_NS;
}

void sampling_begin_interval(struct tracer *tracer)
{
	if (tracer->sampling.sampler)
		set_halvings(tracer, 0);
}

void sampling_tick(struct tracer *tracer)
{
	struct sampling *self = &tracer->sampling;

	if (!self->sampler)
		return;

	unsigned int halvings = tracer->loader.control->rate_halvings;

	if (has_enough(self, halvings))
		set_halvings(tracer, halvings + 1);
	else if (self->rate_shift && ++self->ticks % TICKS_PER_SHIFT == 0)
		sampler_set_period(self->sampler,
				   self->period_ns << halvings >> --self->rate_shift);
	sampling_redraw(tracer);
}
