#include "analysis/place.h"

#include "model/calls.h"

#define DEEP_STACK 12

struct frames {
	size_t depth;
	uint32_t flags;
	enum call_shape shape;
	enum frame_role roles[MAX_FRAMES]; /* the innermost first */
};

static const struct place late_op = { .part = CPU_SYSCALLS, .column = COL_OP, .late = true };

static struct place in_column(enum column column)
{
	return (struct place){ .part = CPU_SYSCALLS, .column = column };
}

static struct place in_part(enum cpu_part part)
{
	return (struct place){ .part = part, .column = COL_UNSPLIT };
}

static bool has_role(const struct frames *stack, enum frame_role role)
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
static bool is_our_code(const struct frames *stack, size_t frame)
{
	if (stack->flags & STACK_PROBED)
		return frame == 0 || stack->roles[frame - 1] == ROLE_UNNAMED ||
		       stack->roles[frame - 1] == ROLE_HELPER ||
		       stack->roles[frame - 1] == ROLE_VFS_CHORE;
	return frame + 1 == stack->depth || stack->roles[frame + 1] == ROLE_GATE;
}

static bool is_tracer(const struct frames *stack)
{
	if (has_role(stack, ROLE_FILTER))
		return false;
	if (has_role(stack, ROLE_AUDIT))
		return !(stack->flags & STACK_AUDITED);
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
	if (shape == SHAPE_PLAIN || shape == SHAPE_CLOSE)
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
static enum column column_of_fragment(const struct frames *stack)
{
	if (stack->depth >= DEEP_STACK)
		return COL_OP;
	return stack->shape == SHAPE_FILE && has_role(stack, ROLE_VFS_CHORE) ? COL_VFS
									     : COL_UNSPLIT;
}

static enum column column_in_call(const struct frames *stack)
{
	enum column column = COL_ENTRY;

	if (has_role(stack, ROLE_AUDIT) || has_role(stack, ROLE_FILTER))
		return COL_ENTRY;
	if (!has_role(stack, ROLE_GATE) && !has_role(stack, ROLE_VFS))
		return column_of_fragment(stack);
	for (size_t i = stack->depth; i-- > 0 && column != COL_OP;) {
		/* The indirect call to the method, slow under retpolines, shows on its landing. */
		if (column == COL_VFS &&
		    (stack->roles[i] == ROLE_VFS_CHORE || (!i && stack->flags & STACK_LANDING)))
			break;
		if (column == COL_ENTRY && stack->roles[i] == ROLE_GATE_CHORE)
			break;
		column = column_below(column, stack->roles[i], stack->shape);
	}
	return column;
}

static struct place place_frames(const struct frames *stack)
{
	if (has_role(stack, ROLE_INTERRUPT))
		return in_part(CPU_IRQ);
	if (has_role(stack, ROLE_FAULT_EVENT))
		return (struct place){ CPU_TRACER, COL_UNSPLIT, .counts_fault = true };
	if (is_tracer(stack))
		return in_part(CPU_TRACER);
	if (stack->flags & STACK_IO_THREAD)
		return in_part(CPU_IO_WORKERS);
	if (stack->flags & STACK_IN_CALL)
		return in_column(column_in_call(stack));
	if (!has_role(stack, ROLE_GATE))
		return in_part(has_role(stack, ROLE_FAULT) ? CPU_FAULTS : CPU_OTHER);
	if (has_role(stack, ROLE_FILTER))
		return in_column(COL_ENTRY);
	if (has_role(stack, ROLE_DETOUR))
		return in_part(CPU_OTHER);
	if (has_role(stack, ROLE_DEFERRED))
		return stack->shape == SHAPE_CLOSE ? late_op : in_part(CPU_OTHER);
	return in_column(COL_ENTRY);
}

struct place place_stack(const struct stack *stack, const enum frame_role *roles,
			 enum call_shape shape)
{
	struct frames frames = { stack->depth, stack->flags, shape };

	if (stack->flags & STACK_WAITING)
		return in_column(COL_WAIT);
	if (stack->flags & STACK_HIDDEN)
		return in_part(CPU_TRACER);
	if (stack->flags & STACK_AFTER_FAULT)
		return in_part(CPU_FAULTS);
	if (stack->flags & STACK_IN_USER)
		return stack->flags & STACK_RETURNING ? in_column(COL_ENTRY) : in_part(CPU_USER);
	for (size_t i = 0; i < stack->depth; i++)
		frames.roles[i] = roles[stack->frames[i]];
	return place_frames(&frames);
}

enum call_shape call_shape(const struct evidence *evidence, const struct tally *tally)
{
	const char *function = tally ? call_facts(tally->syscall)->vfs_function : NULL;

	if (!function)
		return tally && call_has(tally->syscall, CLOSES_FD) ? SHAPE_CLOSE : SHAPE_PLAIN;
	return text_list_has(&evidence->samples.unnamed_families, function) ? SHAPE_OPAQUE
									    : SHAPE_FILE;
}

enum frame_role *frame_roles(const struct stack_list *list)
{
	enum frame_role *roles = xcalloc(list->functions.len, sizeof(*roles));

	for (size_t i = 0; i < list->functions.len; i++)
		roles[i] = frame_role(list->functions.at[i]);
	return roles;
}

enum part *frame_parts(const struct stack_list *list)
{
	enum part *parts = xcalloc(list->functions.len, sizeof(*parts));

	for (size_t i = 0; i < list->functions.len; i++) {
		const char *function = list->functions.at[i];

		parts[i] = function ? part_of_function(function) : PART_BPF;
		if (!parts[i] && i < list->symbol_parts.len)
			parts[i] = list->symbol_parts.at[i];
	}
	return parts;
}

size_t naming_frame(const struct stack *stack, const enum frame_role *roles, const enum part *parts)
{
	size_t end = stack->depth;

	/* The layers above `op` name nothing, or they would hide what the rules do not know. */
	for (size_t i = 0; i < stack->depth; i++)
		if (roles[stack->frames[i]] == ROLE_VFS)
			end = i;
	for (size_t i = 0; i < end; i++) {
		enum frame_role role = roles[stack->frames[i]];

		/* Under probes, code without a name is a trampoline and not somebody's program. */
		if (role == ROLE_THUNK || role == ROLE_GATE || role == ROLE_DISPATCHER ||
		    (role == ROLE_UNNAMED && stack->flags & STACK_PROBED))
			continue;
		if (parts[stack->frames[i]] >= FIRST_PART)
			return i;
	}
	return stack->depth;
}

enum part stack_part(const struct stack *stack, const enum frame_role *roles,
		     const enum part *parts)
{
	size_t frame = naming_frame(stack, roles, parts);

	if (stack->flags & STACK_AFTER_FAULT)
		return PART_MEMORY;
	return frame < stack->depth ? parts[stack->frames[frame]] : PART_OTHER;
}
