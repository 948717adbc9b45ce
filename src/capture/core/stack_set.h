/* Naming the frames of kernel stacks, and counting the distinct stacks. */
#pragma once

#include "analysis/place.h"
#include "bpf/shared.h"
#include "capture/core/symbol_parts.h"

/* A set is also full with so much of programs' frames, since the target chooses their names. */
#define MAX_PROGRAM_BYTES (256 << 20)

/* Its owner sets the first two, and zeroes the rest. */
struct stack_set {
	const struct kernel_symbols *symbols;
	size_t limit; /* past so many, a new stack keeps only the frames that decide its place */
	size_t count;
	size_t program_bytes;
	void *tree;	/* for tsearch() */
	uint8_t *roles; /* for each symbol, its role plus 1, or 0 until that is needed */
	struct symbol_parts symbol_parts;
};

/* A stack that is in no set yet. It must not be copied, since `stack` points at `frames`. */
struct loose_stack {
	struct stack stack;
	uint32_t frames[MAX_FRAMES];
};

/* Fills `loose` from an event. */
void stack_set_name(struct stack_set *set, const struct sample_event *event,
		    struct loose_stack *loose);

/* Where an event's time belongs, if its call is taken to be of no family. */
struct place stack_set_place(struct stack_set *set, const struct sample_event *event);

/* Returns the set's own copy of the stack, which holds until stack_set_take(), to count on. */
struct stack *stack_set_find(struct stack_set *set, const struct loose_stack *loose);

/* What a sample counts for, where one at the usual rate counts 1. */
static inline double event_weight(const struct sample_event *event)
{
	return event->weight ? (double)event->weight / USUAL_WEIGHT : 1;
}

/* Counts the stack that was named from this event. */
void stack_set_count(struct stack_set *set, const struct loose_stack *loose,
		     const struct sample_event *event);

/* Moves all stacks into an empty list. */
void stack_set_take(struct stack_set *set, struct stack_list *list);

void stack_set_free(struct stack_set *set);
