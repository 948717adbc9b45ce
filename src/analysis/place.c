#include "analysis/place.h"

#define DEEP_STACK 12

static struct place in_column(enum column column)
{
	return (struct place){ .part = CPU_SYSCALLS, .column = column };
}

static struct place in_part(enum cpu_part part)
{
	return (struct place){ .part = part, .column = COL_UNSPLIT };
}

static bool has_role(const struct stack *stack, enum frame_role role)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->roles[i] == role)
			return true;
	return false;
}

/*
 * Generated code has no name. It is ours if the unwinder lost its way in it, or if the entry code
 * called it; a socket filter, say, has a named caller. A probe runs under a trampoline, and so
 * does the probed function itself, which is not ours.
 */
static bool is_our_code(const struct stack *stack, size_t frame)
{
	if (stack->probed)
		return frame == 0 || stack->roles[frame - 1] == ROLE_UNNAMED ||
		       stack->roles[frame - 1] == ROLE_HELPER ||
		       stack->roles[frame - 1] == ROLE_VFS_CHORE;
	return frame + 1 == stack->depth || stack->roles[frame + 1] == ROLE_GATE;
}

static bool is_tracer(const struct stack *stack)
{
	if (has_role(stack, ROLE_FILTER))
		return false;
	if (has_role(stack, ROLE_AUDIT))
		return !stack->audited;
	if (has_role(stack, ROLE_TRACER))
		return true;
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->roles[i] == ROLE_UNNAMED && is_our_code(stack, i))
			return true;
	return false;
}

/* Tail calls drop frames, so a column also begins at any frame that the one above cannot own. */
static enum column column_below(enum column column, enum frame_role role, enum call_shape shape)
{
	if (role == ROLE_THUNK || role == ROLE_GATE || role == ROLE_UNNAMED)
		return column;
	if (role == ROLE_DISPATCHER)
		return COL_DISPATCH;
	if (shape == SHAPE_PLAIN)
		return COL_OP;
	if (role == ROLE_VFS)
		return COL_VFS;
	if (column == COL_VFS)
		return COL_OP;
	return shape == SHAPE_OPAQUE && role != ROLE_STUB ? COL_UNSPLIT : COL_DISPATCH;
}

/*
 * A stack that was cut short says nothing of the layers above its outermost frame. A long one is
 * deep in the work, and a short one is a retpoline with its caller.
 */
static enum column column_of_fragment(const struct stack *stack)
{
	if (stack->depth >= DEEP_STACK)
		return COL_OP;
	return stack->shape == SHAPE_FILE && has_role(stack, ROLE_VFS_CHORE) ? COL_VFS
									     : COL_UNSPLIT;
}

static enum column column_in_call(const struct stack *stack)
{
	enum column column = COL_ENTRY;

	if (has_role(stack, ROLE_AUDIT) || has_role(stack, ROLE_FILTER))
		return COL_ENTRY;
	if (!has_role(stack, ROLE_GATE) && !has_role(stack, ROLE_VFS))
		return column_of_fragment(stack);
	for (size_t i = stack->depth; i-- > 0 && column != COL_OP;) {
		/* The indirect call to the method, slow under retpolines, shows on its landing. */
		if (column == COL_VFS &&
		    (stack->roles[i] == ROLE_VFS_CHORE || (!i && stack->landing)))
			break;
		column = column_below(column, stack->roles[i], stack->shape);
	}
	return column;
}

struct place place_stack(const struct stack *stack)
{
	if (has_role(stack, ROLE_INTERRUPT))
		return in_part(CPU_IRQ);
	if (is_tracer(stack))
		return in_part(CPU_TRACER);
	if (stack->in_call)
		return in_column(column_in_call(stack));
	if (!has_role(stack, ROLE_GATE))
		return in_part(has_role(stack, ROLE_FAULT) ? CPU_FAULTS : CPU_OTHER);
	if (has_role(stack, ROLE_DEFERRED) && !has_role(stack, ROLE_FILTER))
		return in_part(CPU_OTHER);
	return in_column(COL_ENTRY);
}
