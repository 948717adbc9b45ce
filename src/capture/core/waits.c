/*
 * The source of what the scheduler shows: the target's time on CPUs, its waits in no call, and
 * samples of its sleeps.
 */
#include "capture/core/source.h"

#include "capture/core/sleep_set.h"

#define RING_BYTES_PER_CPU (256U << 10)

struct waits_state {
	struct switch_sums taken;
	struct ring_buffer *ring; /* NULL if the kernel hides its symbols */
	struct sleep_set sleeps;
};

static bool waits_wanted(const struct trace_request *request)
{
	return !request->light;
}

static void waits_prepare(struct tracer *tracer)
{
	loader_size_ring(&tracer->loader, tracer->loader.skeleton->maps.sleeps, RING_BYTES_PER_CPU);
	LOAD(&tracer->loader, on_waking);
	LOAD(&tracer->loader, on_lifetime_end);
	LOAD(&tracer->loader, collect_waits);
}

static int add_sleep(void *sleeps, void *event, size_t size UNUSED)
{
	sleep_set_add(sleeps, event);
	return 0;
}

static int waits_open(struct tracer *tracer, void *state, struct error *err)
{
	struct loader *loader = &tracer->loader;
	struct waits_state *self = state;
	int code = ATTACH(loader, collect_waits, err) ?: ATTACH(loader, on_waking, err) ?: ATTACH(loader, on_lifetime_end, err);

	self->sleeps.symbols = tracer->symbols;
	if (code || !tracer->symbols)
		return code;
	loader->control->sends_sleeps = true;
	return loader_open_ring(&self->ring, loader->skeleton->maps.sleeps, add_sleep,
				&self->sleeps, err);
}

static void waits_ready(struct tracer *tracer, void *state)
{
	((struct waits_state *)state)->taken = loader_switch_sums(&tracer->loader);
}

static int waits_tick(struct tracer *tracer UNUSED, void *state, struct error *err UNUSED)
{
	struct waits_state *self = state;

	if (self->ring)
		ring_buffer__consume(self->ring);
	return 0;
}

/* A thread that woke after counting had stopped would never have its wait added. */
static void waits_cut(struct tracer *tracer, void *state)
{
	struct waits_state *self = state;

	tracer->loader.control->end_ns = tracer->taken_ns;
	tracer_read_tasks(tracer, tracer->loader.skeleton->links.collect_waits, UNENDED_SLEEP_BYTES,
			  add_sleep, &self->sleeps);
}

static struct outside_evidence take_outside(const struct outside_sums *sums,
					    struct outside_sums *taken)
{
	struct outside_evidence outside = { true,
					    (double)(sums->lifetime_ns - taken->lifetime_ns),
					    (double)(sums->wait_ns - taken->wait_ns),
					    (double)(sums->runq_ns - taken->runq_ns),
					    (double)(sums->throttled_ns - taken->throttled_ns),
					    (double)(sums->displaced_ns - taken->displaced_ns),
					    (double)(sums->waking_ns - taken->waking_ns) };

	*taken = *sums;
	return outside;
}

static void waits_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct waits_state *self = state;
	struct switch_sums *taken = &self->taken;
	struct switch_sums sums = loader_switch_sums(&tracer->loader);

	waits_tick(tracer, self, NULL);
	evidence->sleeps.present = self->ring;
	sleep_set_take(&self->sleeps, &evidence->sleeps);
	tracer_name_sleep_rows(tracer, &evidence->sleeps);
	evidence->outside = take_outside(&sums.outside, &taken->outside);
	/* A CPU that was switching while we read it can make the total step back a little. */
	if (sums.on_cpu_ns <= taken->on_cpu_ns)
		return;
	evidence->on_cpu_ns = (double)(sums.on_cpu_ns - taken->on_cpu_ns);
	evidence->stolen_ns = (double)(sums.stolen_ns - taken->stolen_ns);
	evidence->switches = (double)(sums.switches - taken->switches);
	*taken = sums;
}

static void waits_close(struct tracer *tracer UNUSED, void *state)
{
	struct waits_state *self = state;

	ring_buffer__free(self->ring);
	sleep_set_free(&self->sleeps);
}

const struct source waits_source = {
	.state_size = sizeof(struct waits_state),
	.wanted = waits_wanted,
	.prepare = waits_prepare,
	.open = waits_open,
	.ready = waits_ready,
	.tick = waits_tick,
	.cut = waits_cut,
	.drain = waits_drain,
	.close = waits_close,
};
