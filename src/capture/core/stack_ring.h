/*
 * A ring of events with user stacks, which are named as they are taken. While the reader is busy,
 * events wait in the ring, and the rest of the tool goes on.
 */
#pragma once

#include "capture/core/source.h"
#include "system/symbols/user.h"

/*
 * Takes an event and returns true. Only if it `may_wait`, and naming gave STACK_LATE, it changes
 * nothing and returns false. It is then given the same event again later.
 */
typedef bool (*stack_taker)(void *context, const void *event, size_t size, bool may_wait);

/* Its owner sets the first three, and zeroes the rest. `symbols` may be NULL. */
struct stack_ring {
	stack_taker take;
	void *context;
	struct user_symbols *symbols;

	struct ring_buffer *ring;
	const volatile unsigned long *consumed; /* this and the next are the kernel's positions */
	const volatile unsigned long *produced;
	size_t bytes;
	unsigned long end; /* the position at which this emptying stops */
	bool may_wait;
	void *held; /* the event that is waiting, or NULL */
	size_t held_size;
};

/* Returns 0, or a negative errno with `err` filled. stack_ring_close() follows in any case. */
int stack_ring_open(struct stack_ring *ring, const struct bpf_map *map, struct error *err);

/* Takes the events that have come, as far as the reader keeps up. It waits only for a moment. */
void stack_ring_tick(struct stack_ring *ring);

/* Sets how long naming may wait for the reader at the end of an interval. */
void stack_ring_begin_drain(struct stack_ring *ring, const struct tracer *tracer);

/* After that: takes all the events that have come, with or without names. */
void stack_ring_drain(struct stack_ring *ring);

/* It closes the symbols too. */
void stack_ring_close(struct stack_ring *ring);
