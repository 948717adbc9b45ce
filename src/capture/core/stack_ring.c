#include "capture/core/stack_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

#define TICK_PATIENCE_NS (20 * NS_PER_MS)
#define DRAIN_PATIENCE_NS (2 * NS_PER_S) /* from the interval's end, for all rings together */

/* A stack without names is better than one that finds the ring full. */
static bool may_wait(const struct stack_ring *self)
{
	return self->may_wait && *self->produced - *self->consumed < self->bytes / 2;
}

/* libbpf goes on until the ring is empty, which a busy target may never let it be. */
static int take_event(void *ring, void *event, size_t size)
{
	struct stack_ring *self = ring;

	if (self->take(self->context, event, size, may_wait(self)))
		return (long)(self->end - *self->consumed) > (long)size ? 0 : -EAGAIN;
	self->held = xmemdup(event, size);
	self->held_size = size;
	return -EAGAIN;
}

/* The first two pages of a ring start with its positions. */
int stack_ring_open(struct stack_ring *ring, const struct bpf_map *map, struct error *err)
{
	for (off_t page = 0; page < 2; page++) {
		void *position = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, bpf_map__fd(map),
				      page * getpagesize());

		if (position == MAP_FAILED)
			return fail_errno(err, -errno, "cannot map the kernel's samples");
		*(page ? &ring->produced : &ring->consumed) = position;
	}
	ring->bytes = bpf_map__max_entries(map);
	return loader_open_ring(&ring->ring, map, take_event, ring, err);
}

static void take_events(struct stack_ring *self)
{
	if (self->held && !self->take(self->context, self->held, self->held_size, may_wait(self)))
		return;
	free(self->held);
	self->held = NULL;
	self->end = *self->produced;
	ring_buffer__consume(self->ring);
}

void stack_ring_tick(struct stack_ring *ring)
{
	if (ring->symbols)
		user_symbols_update(ring->symbols, monotonic_ns() + TICK_PATIENCE_NS);
	ring->may_wait = true;
	take_events(ring);
}

void stack_ring_begin_drain(struct stack_ring *ring, const struct tracer *tracer)
{
	if (ring->symbols)
		user_symbols_update(ring->symbols, tracer->taken_ns + DRAIN_PATIENCE_NS);
	ring->may_wait = false;
}

void stack_ring_drain(struct stack_ring *ring)
{
	take_events(ring);
}

void stack_ring_close(struct stack_ring *ring)
{
	ring_buffer__free(ring->ring);
	if (ring->consumed)
		munmap((void *)ring->consumed, getpagesize());
	if (ring->produced)
		munmap((void *)ring->produced, getpagesize());
	free(ring->held);
	user_symbols_close(ring->symbols);
}
