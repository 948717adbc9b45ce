#include "capture/stack_set.h"

#include <search.h>
#include <string.h>

_Static_assert(MAX_FRAMES <= MAX_KERNEL_FRAMES, "an event's frames must fit into a stack");

/* Within a set, a frame is the number of its symbol plus 1, so that NO_SYMBOL becomes 0. */
static uint32_t frame_at(const struct stack_set *set, uint64_t address)
{
	return (uint32_t)(kernel_symbol_at(set->symbols, address) + 1);
}

static const char *name_of(const struct stack_set *set, uint32_t frame)
{
	return kernel_symbol_name(set->symbols, (size_t)frame - 1);
}

enum frame_role stack_set_role(struct stack_set *set, uint32_t frame)
{
	set->roles = set->roles ?: xcalloc(kernel_symbols_count(set->symbols) + 1, 1);
	if (!set->roles[frame])
		set->roles[frame] = 1 + frame_role(name_of(set, frame));
	return set->roles[frame] - 1;
}

void stack_set_name(struct stack_set *set, const struct sample_event *event, uint32_t flags,
		    struct loose_stack *loose)
{
	static const uint32_t of_site[] = {
		[SITE_USER] = STACK_IN_USER,
		[SITE_RETURN] = STACK_IN_USER | STACK_RETURNING,
		[SITE_CALL] = STACK_IN_CALL,
	};
	struct stack *stack = &loose->stack;
	uint32_t *frames = loose->frames;

	flags |= of_site[event->site] | (event->in_window ? STACK_IN_WINDOW : 0);
	*stack = (struct stack){ event->home, flags, .frames = frames };
	if (flags & STACK_IN_USER || !event->depth)
		return;
	/* A return address follows its call, which may be the last instruction of a function. */
	for (; stack->depth < event->depth; stack->depth++)
		frames[stack->depth] = frame_at(set, event->frames[stack->depth] - !!stack->depth);
	if (event->audited)
		stack->flags |= STACK_AUDITED;
	if (frames[0] &&
	    is_landing_pad(event->frames[0] - kernel_symbol_address(set->symbols, frames[0] - 1)))
		stack->flags |= STACK_LANDING;
	/* Inside a thunk the unwinder gives no caller, or one wrong one. */
	if (stack->depth <= 2 && stack_set_role(set, frames[0]) == ROLE_THUNK &&
	    stack_set_role(set, frames[stack->depth - 1]) != ROLE_GATE) {
		frames[1] = frame_at(set, event->hidden_caller - 1);
		stack->depth = 2;
	}
}

static int compare_stacks(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;
	int order = COMPARE(a->row, b->row) ?: COMPARE(a->flags, b->flags);

	order = order ?: COMPARE(a->depth, b->depth);
	order = order ?: memcmp(a->frames, b->frames, a->depth * sizeof(*a->frames));
	return order ?: strcmp(a->program ?: "", b->program ?: "");
}

/*
 * A run of frames without a role places a sample as its first and last do. A stack that does not
 * reach the entry code stays whole, because its depth decides its column.
 */
static void abridge(struct stack_set *set, struct stack *stack)
{
	uint32_t *frames = stack->frames, kept = 0;

	stack->program = NULL;
	if (!stack->depth || stack_set_role(set, frames[stack->depth - 1]) != ROLE_GATE)
		return;
	for (uint32_t i = 0; i < stack->depth; i++)
		if (!kept || stack_set_role(set, frames[i]) || stack_set_role(set, frames[i + 1]) ||
		    stack_set_role(set, frames[kept - 1]))
			frames[kept++] = frames[i];
	stack->depth = kept;
}

struct stack *stack_set_find(struct stack_set *set, const struct loose_stack *loose)
{
	struct stack **known = tfind(&loose->stack, &set->tree, compare_stacks);
	struct loose_stack key;

	if (known)
		return *known;
	key = *loose;
	key.stack.frames = key.frames;
	if (set->count >= set->limit)
		abridge(set, &key.stack);
	known = tsearch(&key.stack, &set->tree, compare_stacks);
	if (*known == &key.stack) {
		key.stack.frames = xmemdup(key.frames, key.stack.depth * sizeof(*key.frames));
		key.stack.program = xstrdup_or_null(key.stack.program);
		*known = xmemdup(&key.stack, sizeof(key.stack));
		set->count++;
	}
	return *known;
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
	set->count = 0;
	if (!list->stacks.len)
		return;

	AUTO_FREE uint32_t *indices =
		xcalloc(kernel_symbols_count(set->symbols) + 1, sizeof(*indices));

	*vec_push(&list->functions) = NULL;
	vec_each(stack, &list->stacks) {
		for (uint32_t *frame = stack->frames; frame < stack->frames + stack->depth;
		     frame++) {
			if (*frame && !indices[*frame]) {
				indices[*frame] = (uint32_t)list->functions.len;
				*vec_push(&list->functions) = xstrdup(name_of(set, *frame));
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
}
