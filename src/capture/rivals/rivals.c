/* The source of rivals: samples of who had a CPU that one of the target's threads waited for. */
#include "capture/core/source.h"

#define RING_BYTES_PER_CPU (64U << 10)
#define MOST_UNRANKED 4096 /* so many samples are added up at a time */
#define KEPT_RIVALS 1024

struct rival_source {
	struct ring_buffer *ring;
	struct rival_evidence evidence;
	struct cgroups *cgroups;
};

static void rivals_prepare(struct tracer *tracer)
{
	struct loader *loader = &tracer->loader;

	loader_size_ring(loader, loader->skeleton->maps.rival_events, RING_BYTES_PER_CPU);
}

static int add_event(void *state, void *data, size_t size UNUSED)
{
	const struct rival_event *event = data;
	struct rival_source *self = state;
	struct rival_evidence *evidence = &self->evidence;
	double ns = (double)event->ns;

	if (event->holder == HOLDER_NOBODY) {
		evidence->nobody_ns += ns;
	} else if (event->holder == HOLDER_TOOL) {
		evidence->tool_ns += ns;
		evidence->tool_outside_ns += event->is_outside ? ns : 0;
	} else {
		struct rival rival = { "",
				       (int)event->pid,
				       { .cgroup = (char *)cgroups_path(self->cgroups,
									event->cgroup_id) },
				       event->holder == HOLDER_TARGET,
				       ns };
		AUTO_FREE char *comm = text_safe(event->comm);

		snprintf(rival.comm, sizeof(rival.comm), "%s", comm);
		rivals_add(&evidence->rivals, &rival);
	}
	if (evidence->rivals.len >= MOST_UNRANKED)
		rivals_rank(&evidence->rivals, KEPT_RIVALS);
	return 0;
}

static int rivals_open(struct tracer *tracer, void *state, struct error *err)
{
	struct rival_source *self = state;

	self->cgroups = &tracer->cgroups;
	return loader_open_ring(&self->ring, tracer->loader.skeleton->maps.rival_events, add_event,
				state, err);
}

static int rivals_tick(struct tracer *tracer UNUSED, void *state, struct error *err UNUSED)
{
	ring_buffer__consume(((struct rival_source *)state)->ring);
	return 0;
}

static void rivals_drain(struct tracer *tracer UNUSED, void *state, struct evidence *evidence)
{
	struct rival_source *self = state;

	ring_buffer__consume(self->ring);
	rivals_rank(&self->evidence.rivals, KEPT_RIVALS);
	vec_each(rival, &self->evidence.rivals)
		cgroups_add_owners(self->cgroups, CGROUP_KEYS, &rival->place);
	evidence->rivals = self->evidence;
	self->evidence = (struct rival_evidence){ 0 };
}

static void rivals_close(struct tracer *tracer UNUSED, void *state)
{
	struct rival_source *self = state;

	ring_buffer__free(self->ring);
	rivals_free(&self->evidence.rivals);
}

const struct source rivals_source = {
	.state_size = sizeof(struct rival_source),
	.prepare = rivals_prepare,
	.open = rivals_open,
	.tick = rivals_tick,
	.drain = rivals_drain,
	.close = rivals_close,
};
