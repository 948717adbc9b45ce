/* The stream of samples. Nothing wakes us for one: the caller drains it on its own tick. */
#include "system/loader/internal.h"

int loader_sample_program(const struct loader *loader)
{
	return bpf_program__fd(loader->skeleton->progs.on_sample);
}

int deliver_sample(void *context, void *data, size_t size)
{
	const struct sample_event *event = data;
	const struct loader *loader = context;
	struct sample sample = {
		.row = event->home,
		.in_user = event->site == SITE_USER || event->site == SITE_RETURN,
		.returning = event->site == SITE_RETURN,
		.in_call = event->site == SITE_CALL,
		.audited = event->audited,
		.depth = event->depth,
		.frames = (const uint64_t *)event->frames,
	};

	(void)size;
	loader->visit_sample(loader->visit_context, &sample);
	return 0;
}

void loader_take_samples(struct loader *loader, sample_visitor visit, void *context)
{
	loader->visit_sample = visit;
	loader->visit_context = context;
	ring_buffer__consume(loader->samples);
}
