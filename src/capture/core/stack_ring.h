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

/* The parts of the last stack that a CPU sent. */
struct stack_parts {
	struct stack_copy *copy;
	size_t copy_size;
	struct interpreted_stack *interpreted;
	size_t interpreted_size;
};

/* Its owner sets the first three, and zeroes the rest. `symbols` may be NULL. */
struct stack_ring {
	stack_taker take;
	void *context;
	struct user_symbols *symbols;

	struct stack_parts *parts; /* by CPU */
	uint32_t cpu_count;
	uint32_t *key_salt; /* the programs' own */
	struct ring_buffer *ring;
	const volatile unsigned long *consumed; /* this and the next are the kernel's positions */
	const volatile unsigned long *produced;
	size_t bytes;
	unsigned long end; /* the position at which this emptying stops */
	bool may_wait;
	void *held; /* the event that is waiting, or NULL */
	size_t held_size;
};

/* Before loading: has the programs send what the request's way of unwinding needs to this ring. */
void stack_ring_prepare(struct tracer *tracer, enum stack_ring_id id);

/* Returns 0, or a negative errno with `err` filled. stack_ring_close() follows in any case. */
int stack_ring_open(struct stack_ring *ring, const struct loader *loader, enum stack_ring_id id,
		    const struct bpf_map *map, struct error *err);

/* The stack of the event that is being taken, with its parts. It holds until that has been. */
struct user_stack stack_ring_stack(const struct stack_ring *ring,
				   const struct program_stack *program, uint64_t time_ns);

/* Takes the events that have come, as far as the reader keeps up. It waits only for a moment. */
void stack_ring_tick(struct stack_ring *ring);

/* Sets how long naming may wait for the reader at the end of an interval. */
void stack_ring_begin_drain(struct stack_ring *ring, const struct tracer *tracer);

/* After that: takes all the events that have come, with or without names. */
void stack_ring_drain(struct stack_ring *ring);

/* It closes the symbols too. */
void stack_ring_close(struct stack_ring *ring);
