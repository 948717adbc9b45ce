/* The source of samples: the target's kernel stack, taken by a timer on each CPU. */
#include "capture/core/source.h"

#include "analysis/stats.h"
#include "capture/core/gauge.h"
#include "capture/core/stack_set.h"
#include "model/calls.h"

#define RING_BYTES_PER_CPU (512U << 10)
#define WHOLE_STACKS 32768

struct samples {
	struct ring_buffer *ring; /* nothing wakes us for a sample: each tick empties it */
	struct stack_set stacks;
	struct gauge gauge;
	double run_ns;
	double count; /* this and the next two leave out those in the windows of --light */
	double weights;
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
		self->count++;
		self->weights += event_weight(event);
		self->weight_squares += pow(event_weight(event), 2);
	}
	gauge_add(&self->gauge, event);
	stack_set_name(&self->stacks, event, &loose);
	stack_set_count(&self->stacks, &loose, event);
	return 0;
}

static int samples_open(struct tracer *tracer, void *state, struct error *err)
{
	struct samples *self = state;

	if (!tracer->can_sample)
		return SOURCE_DECLINES;
	self->stacks = (struct stack_set){ tracer->symbols, WHOLE_STACKS };
	for_each_family(family)
		if (kernel_symbol_named(tracer->symbols, family->vfs_function) == NO_SYMBOL)
			*vec_push(&self->unnamed_families) = xstrdup(family->vfs_function);
	return loader_open_ring(&self->ring, tracer->loader.skeleton->maps.samples, count_sample,
				self, err);
}

static int samples_tick(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	int count = ring_buffer__consume(((struct samples *)state)->ring);

	tracer->sampling.taken += count > 0 ? (uint64_t)count : 0;
	return 0;
}

static void samples_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct samples *self = state;

	if (!tracer->sampling.sampler)
		return;
	ring_buffer__consume(self->ring);
	evidence->samples.period_ns = sampler_take_period_ns(tracer->sampling.sampler);
	/* If the rate has fallen, it matters when the target ran. */
	if (tracer->loader.control->rate_halvings)
		evidence->samples.period_ns =
			(double)tracer->sampling.period_ns * self->weights / self->count;
	evidence->samples.gauge_ns = or_zero(gauge_take_ns(&self->gauge));
	evidence->samples.run_ns = self->run_ns;
	evidence->samples.weight_squares = self->weight_squares;
	self->run_ns = self->count = self->weights = self->weight_squares = 0;
	sampling_begin_interval(tracer);
	stack_set_take(&self->stacks, &evidence->samples.list);
	tracer_name_stack_rows(tracer, &evidence->samples.list);
	evidence->samples.unnamed_families = text_list_copy(&self->unnamed_families);
}

static void samples_close(struct tracer *tracer UNUSED, void *state)
{
	struct samples *self = state;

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
