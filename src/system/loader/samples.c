/* The stream of samples. Nothing wakes us for one: the caller drains it on its own tick. */
#include "system/loader/internal.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"

int loader_sample_program(const struct loader *loader)
{
	return bpf_program__fd(loader->skeleton->progs.on_sample);
}

static struct sample sample_of(const struct sample_event *event)
{
	return (struct sample){
		.row = event->home,
		.in_user = event->site == SITE_USER || event->site == SITE_RETURN,
		.returning = event->site == SITE_RETURN,
		.in_call = event->site == SITE_CALL,
		.audited = event->audited,
		.in_window = event->in_window,
		.hidden_caller = event->hidden_caller,
		.depth = event->depth,
		.frames = (const uint64_t *)event->frames,
	};
}

int deliver_sample(void *context, void *data, size_t size)
{
	const struct loader *loader = context;
	struct sample sample = sample_of(data);

	(void)size;
	loader->visit_sample(loader->visit_context, &sample);
	return 0;
}

int deliver_stack(void *context, void *data, size_t size)
{
	const struct stack_event *event = data;
	const struct loader *loader = context;
	struct stack_sample stack = { STACK_OF_WAKING, event->head.task,
				      .user.time_ns = event->head.time_ns };

	if (event->head.kind != STACK_WAIT_END) {
		stack.event = event->head.kind == STACK_SAMPLE ? STACK_OF_SAMPLE : STACK_OF_WAITING;
		stack.comm = event->comm;
		stack.kernel = sample_of(&event->kernel);
		stack.user.pid = (int)event->pid;
		stack.user.frames = (const uint64_t *)event->user_frames;
		stack.user.depth = event->user_depth;
	}
	if (size == sizeof(*event)) {
		const struct stack_copy *copy = &event->copy;

		memcpy(stack.user.registers.at, copy->registers, sizeof(copy->registers));
		stack.user.bytes = copy->bytes;
		stack.user.base = copy->base;
		stack.user.size = copy->size;
	}
	if (loader->visit_stack)
		loader->visit_stack(loader->visit_context, &stack);
	/* libbpf goes on until the ring is empty, which a busy target may never let it be. */
	return event->head.time_ns > loader->visit_until_ns ? -EAGAIN : 0;
}

void loader_take_stacks(struct loader *loader, stack_visitor visit, void *context)
{
	loader->visit_stack = visit;
	loader->visit_context = context;
	loader->visit_until_ns = monotonic_ns();
	ring_buffer__consume(loader->stacks);
}

void loader_take_samples(struct loader *loader, sample_visitor visit, void *context)
{
	loader->visit_sample = visit;
	loader->visit_context = context;
	ring_buffer__consume(loader->samples);
}
