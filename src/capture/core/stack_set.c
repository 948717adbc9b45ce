#include "capture/core/stack_set.h"

#include <search.h>
#include <string.h>

/*
 * Within a set, 0 is code without a name. The numbers of the parts stand for functions whose names
 * a full set has dropped, and a symbol's number is raised past them.
 */
#define ELIDED PART_CALLERS
#define FIRST_SYMBOL PART_COUNT

#define NAMELESS_FACTOR 4 /* times the limit, past which a stack loses its innermost name too */

static uint32_t frame_at(const struct stack_set *set, uint64_t address)
{
	size_t symbol = kernel_symbol_at(set->symbols, address);

	return symbol == NO_SYMBOL ? 0 : (uint32_t)symbol + FIRST_SYMBOL;
}

static const char *name_of(const struct stack_set *set, uint32_t frame)
{
	if (frame < FIRST_SYMBOL)
		return frame ? "[other]" : NULL;
	return kernel_symbol_name(set->symbols, frame - FIRST_SYMBOL);
}

static enum frame_role role_of(struct stack_set *set, uint32_t frame)
{
	set->roles = set->roles ?: xcalloc(kernel_symbols_count(set->symbols) + FIRST_SYMBOL, 1);
	if (!set->roles[frame])
		set->roles[frame] = 1 + frame_role(name_of(set, frame));
	return set->roles[frame] - 1;
}

static enum part part_of(struct stack_set *set, uint32_t frame)
{
	if (frame < FIRST_SYMBOL)
		return frame ?: PART_BPF;
	set->symbol_parts.symbols = set->symbols;
	return symbol_part(&set->symbol_parts, frame - FIRST_SYMBOL);
}

static size_t find_naming_frame(struct stack_set *set, const struct stack *stack)
{
	struct loose_stack numbered = { *stack };
	enum frame_role roles[MAX_FRAMES];
	enum part parts[MAX_FRAMES];

	numbered.stack.frames = numbered.frames;
	for (uint32_t i = 0; i < stack->depth; i++) {
		roles[i] = role_of(set, stack->frames[i]);
		parts[i] = part_of(set, stack->frames[i]);
		numbered.frames[i] = i;
	}
	return naming_frame(&numbered.stack, roles, parts);
}

/* Puts in the innermost function's caller, where the kernel's unwinder has missed it. */
static void restore_caller(struct stack_set *set, const struct sample_event *event,
			   struct stack *stack)
{
	uint32_t *frames = stack->frames;

	if (event->flags & STACK_BY_FRAME_POINTERS) {
		/* In a function that has a frame, the word is data or an address of its own. */
		uint32_t caller = frame_at(set, event->hidden_caller - 1);

		if (!caller || caller == frames[0] || stack->depth == MAX_FRAMES ||
		    (stack->depth > 1 && caller == frames[1]))
			return;
		memmove(frames + 2, frames + 1, (stack->depth++ - 1) * sizeof(*frames));
		frames[1] = caller;
	} else if (stack->depth <= 2 && role_of(set, frames[0]) == ROLE_THUNK &&
		   role_of(set, frames[stack->depth - 1]) != ROLE_GATE) {
		/* Inside a thunk, ORC gives no caller or one wrong one. */
		frames[1] = frame_at(set, event->hidden_caller - 1);
		stack->depth = 2;
	}
}

void stack_set_name(struct stack_set *set, const struct sample_event *event,
		    struct loose_stack *loose)
{
	struct stack *stack = &loose->stack;
	uint32_t *frames = loose->frames;

	*stack = (struct stack){ event->row_id, event->flags, .frames = frames,
				 .request = (uint32_t)event->request,
				 .fault_site = event->fault_site };
	if (!event->depth)
		return;
	/* A return address follows its call, which may be the last instruction of a function. */
	for (; stack->depth < event->depth; stack->depth++)
		frames[stack->depth] = frame_at(set, event->frames[stack->depth] - !!stack->depth);
	if (frames[0] &&
	    is_landing_pad(event->frames[0] -
			   kernel_symbol_address(set->symbols, frames[0] - FIRST_SYMBOL)))
		stack->flags |= STACK_LANDING;
	restore_caller(set, event, stack);
}

struct place stack_set_place(struct stack_set *set, const struct sample_event *event)
{
	enum frame_role roles[MAX_FRAMES];
	struct loose_stack loose;

	stack_set_name(set, event, &loose);
	for (uint32_t i = 0; i < loose.stack.depth; i++) {
		roles[i] = role_of(set, loose.frames[i]);
		loose.frames[i] = i;
	}
	return place_stack(&loose.stack, roles, SHAPE_PLAIN);
}

static int compare_stacks(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;
	int order = COMPARE(a->row, b->row) ?: COMPARE(a->flags, b->flags);

	order = order ?: COMPARE(a->request, b->request);
	order = order ?: COMPARE(a->fault_site, b->fault_site);
	order = order ?: COMPARE(a->depth, b->depth);
	order = order ?: memcmp(a->frames, b->frames, a->depth * sizeof(*a->frames));
	return order ?: strcmp(a->program ?: "", b->program ?: "");
}

/*
 * Frames without a role matter only in that they are there, so this drops their names and all but
 * two in a row. The frame that names the subsystem leaves its part behind. A call's stack that was
 * cut short keeps its depth, which decides its column.
 */
static void abridge(struct stack_set *set, struct stack *stack)
{
	uint32_t *frames = stack->frames, kept = 0;
	size_t naming = find_naming_frame(set, stack);
	bool keeps_name = set->count < NAMELESS_FACTOR * set->limit;
	bool keeps_depth = stack->flags & STACK_IN_CALL;

	for (uint32_t i = 0; i < stack->depth; i++)
		keeps_depth &= role_of(set, frames[i]) != ROLE_GATE;
	for (uint32_t i = 0; i < stack->depth; i++) {
		enum frame_role role = role_of(set, frames[i]);
		uint32_t frame = frames[i];

		if (!role && !keeps_name)
			frame = i == naming ? part_of(set, frame) : ELIDED;
		keeps_name &= role == ROLE_THUNK || role == ROLE_UNNAMED || role == ROLE_UNMASK;
		if (keeps_depth || kept < 2 || frame != ELIDED || frames[kept - 1] != ELIDED)
			frames[kept++] = frame;
	}
	stack->depth = kept;
	stack->program = NULL;
	stack->caller = 0;
	stack->fault_site = 0;
}

struct stack *stack_set_find(struct stack_set *set, const struct loose_stack *loose)
{
	struct stack **known = tfind(&loose->stack, &set->tree, compare_stacks);
	struct loose_stack key;

	if (known)
		return *known;
	key = *loose;
	key.stack.frames = key.frames;
	if (set->count >= set->limit || set->program_bytes >= MAX_PROGRAM_BYTES)
		abridge(set, &key.stack);
	known = tsearch(&key.stack, &set->tree, compare_stacks);
	if (*known == &key.stack) {
		key.stack.frames = xmemdup(key.frames, key.stack.depth * sizeof(*key.frames));
		key.stack.program = xstrdup_or_null(key.stack.program);
		*known = xmemdup(&key.stack, sizeof(key.stack));
		set->count++;
		set->program_bytes += strlen(key.stack.program ?: "");
	}
	return *known;
}

void stack_set_count(struct stack_set *set, const struct loose_stack *loose,
		     const struct sample_event *event)
{
	struct stack *stack = stack_set_find(set, loose);

	stack->count++;
	stack->weight += event_weight(event);
}

static void move_stack(const void *node, VISIT order, void *list)
{
	if (order == postorder || order == leaf)
		*vec_push(&((struct stack_list *)list)->stacks) = **(struct stack *const *)node;
}

void stack_set_take(struct stack_set *set, struct stack_list *list)
{
	twalk_r(set->tree, move_stack, list);
	tdestroy(set->tree, free);
	set->tree = NULL;
	set->count = set->program_bytes = 0;
	if (!list->stacks.len)
		return;

	AUTO_FREE uint32_t *indices =
		xcalloc(kernel_symbols_count(set->symbols) + FIRST_SYMBOL, sizeof(*indices));

	*vec_push(&list->functions) = NULL;
	*vec_push(&list->symbol_parts) = PART_UNKNOWN;
	vec_each(stack, &list->stacks) {
		for (uint32_t *frame = stack->frames; frame < stack->frames + stack->depth;
		     frame++) {
			if (*frame && !indices[*frame]) {
				indices[*frame] = (uint32_t)list->functions.len;
				*vec_push(&list->functions) = xstrdup(name_of(set, *frame));
				*vec_push(&list->symbol_parts) = part_of(set, *frame);
			}
			*frame = indices[*frame];
		}
	}
}

void stack_set_free(struct stack_set *set)
{
	CLEANUP(stack_list_free) struct stack_list rest = { 0 };

	stack_set_take(set, &rest);
	free(set->roles);
	symbol_parts_free(&set->symbol_parts);
}
