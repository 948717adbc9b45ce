#include "capture/core/source.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"

void tracer_name_stack_rows(struct tracer *tracer, const struct stack_list *list)
{
	vec_each(stack, &list->stacks) {
		sums_name_row(&tracer->sums, stack->row);
		sums_name_row(&tracer->sums, stack->request);
	}
}

void tracer_name_sleep_rows(struct tracer *tracer, const struct sleep_evidence *sleeps)
{
	vec_each(sum, &sleeps->sums)
		sums_name_row(&tracer->sums, sum->row);
}

void tracer_read_tasks(struct tracer *tracer, struct bpf_link *link, size_t size,
		       ring_buffer_sample_fn deliver, void *context)
{
	int code = loader_read_tasks(link, size, deliver, context);

	if (code)
		note_add(&tracer->notes, NOTE_THREADS_UNLISTED, strerror(-code), 0);
}

int tracer_sleep(struct tracer *tracer, uint64_t until_ns)
{
	struct pollfd fds[] = { { tracer->wake_fd, POLLIN },
				{ tracer->target.exits_fd, POLLIN },
				{ tracer->alarm_fd, POLLIN },
				{ cgroups_event_fd(&tracer->cgroups), POLLIN },
				{ cgroups_name_fd(&tracer->cgroups), POLLIN } };
	uint64_t end_ns = until_ns < tracer->deadline_ns ? until_ns : tracer->deadline_ns;

	for (uint64_t now_ns = monotonic_ns();;) {
		uint64_t left_ns = now_ns < end_ns ? end_ns - now_ns : 0;
		struct timespec timeout = { left_ns / NS_PER_S, left_ns % NS_PER_S };

		if (target_gone(&tracer->target) ||
		    (tracer->loader.status && tracer->loader.status->thread_gone))
			return CAPTURE_TARGET_GONE;
		if (fds[0].revents)
			return CAPTURE_WOKEN;
		tracer->alarmed |= fds[2].revents;
		if (!left_ns || tracer->alarmed)
			return now_ns < tracer->deadline_ns ? TRACER_SLEPT : CAPTURE_TIME_UP;
		if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) < 0 && errno != EINTR)
			return -errno;
		if (fds[3].revents || fds[4].revents)
			cgroups_update(&tracer->cgroups);
		now_ns = monotonic_ns();
	}
}
