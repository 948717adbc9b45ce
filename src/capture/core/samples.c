/* The source of samples: the target's kernel stack, taken by a timer on each CPU. */
#include "capture/core/source.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/core/stack_set.h"
#include "model/calls.h"
#include "system/host/privileges.h"

#define RING_BYTES_PER_CPU (512U << 10)
#define MAX_PERIOD_NS (10 * NS_PER_MS)
#define MAX_SAMPLES_PER_S 32000 /* over all CPUs, because we must name the frames of each */
#define WHOLE_STACKS 32768

/* A fast start takes samples 2 to this power times as often, and halves that every few ticks. */
#define FIRST_RATE_SHIFT 2
#define TICKS_PER_SHIFT 2

struct samples {
	struct tracer *tracer;
	struct ring_buffer *ring; /* nothing wakes us for a sample: each tick empties it */
	struct stack_set stacks;
	uint64_t period_ns; /* the usual one */
	unsigned int ticks;
	double run_ns;
	double weight_squares;
	text_list unnamed_families;
};

static void samples_prepare(struct tracer *tracer)
{
	loader_size_ring(&tracer->loader, tracer->loader.skeleton->maps.samples,
			 RING_BYTES_PER_CPU);
}

static int count_sample(void *state, void *data, size_t size UNUSED)
{
	const struct sample_event *event = data;
	struct samples *self = state;
	struct loose_stack loose;

	if (!(event->flags & STACK_IN_WINDOW)) {
		self->run_ns += (double)event->previous_run_ns;
		self->weight_squares += pow(event_weight(event), 2);
	}
	stack_set_name(&self->stacks, event, self->tracer->stack_flags, &loose);
	stack_set_count(&self->stacks, &loose, event);
	return 0;
}

static uint64_t usual_period_ns(const struct tracer *tracer)
{
	double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
	double ns = fmin(tracer->calibration.sample_ns / tracer->sampling_share, MAX_PERIOD_NS);

	ns = fmax(ns, cpus * NS_PER_S / MAX_SAMPLES_PER_S);
	return (uint64_t)fmax(ns, (double)sampler_min_period_ns());
}

/* The cures name the privileges that are missing, so this must run before any are shed. */
static int decline(struct tracer *tracer)
{
	if (!tracer->symbols)
		note_add(&tracer->notes, NOTE_NO_SYMBOLS, privileges_cure_for_symbols(), 0);
	if (tracer->symbols || privileges_forbid_perf_events())
		note_add(&tracer->notes,
			 tracer->probe_type ? NOTE_NO_SAMPLES_BESIDE_PROBES : NOTE_NO_SAMPLES,
			 privileges_cure_for_perf_events(), 0);
	return SOURCE_DECLINES;
}

static int samples_open(struct tracer *tracer, void *state, struct error *err)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;
	struct samples *self = state;
	uint32_t rate_shift = tracer->starts_fast ? FIRST_RATE_SHIFT : 0;

	*self = (struct samples){ tracer, .stacks = { tracer->symbols, WHOLE_STACKS },
				  usual_period_ns(tracer) };
	while (rate_shift && self->period_ns >> rate_shift < sampler_min_period_ns())
		rate_shift--;
	tracer->loader.control->rate_shift = rate_shift;
	if (!tracer->can_sample ||
	    sampler_open(&tracer->sampler, bpf_program__fd(skeleton->progs.on_sample), ALL_CPUS,
			 self->period_ns >> rate_shift))
		return decline(tracer);
	for_each_family(family)
		if (kernel_symbol_named(tracer->symbols, family->vfs_function) == NO_SYMBOL)
			*vec_push(&self->unnamed_families) = xstrdup(family->vfs_function);
	return loader_open_ring(&self->ring, skeleton->maps.samples, count_sample, self, err);
}

static int samples_tick(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	struct control *control = tracer->loader.control;
	struct samples *self = state;

	ring_buffer__consume(self->ring);
	if (control->rate_shift && ++self->ticks % TICKS_PER_SHIFT == 0)
		sampler_set_period(tracer->sampler, self->period_ns >> --control->rate_shift);
	sampler_tick(tracer->sampler);
	return 0;
}

static void samples_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct samples *self = state;

	ring_buffer__consume(self->ring);
	evidence->samples.period_ns = sampler_take_period_ns(tracer->sampler);
	evidence->samples.run_ns = self->run_ns;
	evidence->samples.weight_squares = self->weight_squares;
	self->run_ns = self->weight_squares = 0;
	stack_set_take(&self->stacks, &evidence->samples.list);
	evidence->samples.unnamed_families = text_list_copy(&self->unnamed_families);
}

static void samples_close(struct tracer *tracer, void *state)
{
	struct samples *self = state;

	sampler_close(tracer->sampler);
	ring_buffer__free(self->ring);
	stack_set_free(&self->stacks);
	text_list_free(&self->unnamed_families);
}

const struct source samples_source = {
	.state_size = sizeof(struct samples),
	.prepare = samples_prepare,
	.open = samples_open,
	.tick = samples_tick,
	.drain = samples_drain,
	.close = samples_close,
};
