#include "system/symbols/frames.h"

#include <string.h>

#include "base/processor.h"
#include "system/symbols/unwind.h"

#define SHORT_STACK 3
#define CALL_INSTRUCTION_BYTES 4 /* at most */
#define FIRST_FRAME_BYTES 64

/* Returns NULL for an address that holds no code. Nothing after that can be believed. */
static struct frame *add_frame(const struct unwinder *self, const struct user_stack *stack,
			       uint64_t next, bool in_call, struct frames *frames)
{
	/* A return address points past its call, so the byte before it is the one to look up. */
	const struct mapping *mapping =
		mapping_at(self->files->mappings, stack->pid, next - in_call, stack->time_ns);

	if (!mapping)
		return NULL;
	frames->at[frames->depth] = (struct frame){ next - in_call, *mapping, .in_call = in_call };
	return &frames->at[frames->depth++];
}

const struct frame_answer *frame_in_file(const struct unwinder *unwinder,
					 const struct user_stack *stack, const struct frame *frame,
					 bool with_rule)
{
	const struct mapping *mapping = &frame->mapping;
	const struct read_file *file =
		mapped_binary(unwinder->files, stack->pid, mapping, stack->time_ns);

	return file ? answers_frame(unwinder->files->answers, file, mapping->path,
				    frame->address - mapping->start + mapping->offset, with_rule)
		    : NULL;
}

bool frame_is_generated(const struct frame *frame)
{
	const char *path = frame->mapping.path;

	return !frame->mapping.inode && (*path != '[' || !strncmp(path, "[anon", 5));
}

const struct frame_answer *frame_by_runtime(const struct unwinder *unwinder,
					    const struct user_stack *stack,
					    const struct frame *frame)
{
	struct question question = { ASK_GENERATED, .address = frame->address,
				     .size = frame->in_call };

	if (unwinder->choice != UNWIND_AUTO || !frame_is_generated(frame))
		return NULL;
	return generators_ask(unwinder->generators, stack, question,
			      2 * frame->address + frame->in_call);
}

/*
 * Frame pointers skip the caller of a function that has set up no frame, as many that make a system
 * call have not. Its rule for unwinding tells whether the link register still holds that caller.
 */
static void add_linked_caller(const struct unwinder *self, const struct user_stack *stack,
			      struct frames *frames)
{
	const struct frame_answer *known =
		processor.link_register ? frame_in_file(self, stack, frames->at, true) : NULL;
	struct frame_registers registers = stack->registers;

	if (known && unwind_frame(&known->facts.rule, &(struct user_stack){ 0 }, &registers) ==
			     UNWIND_CALLER)
		add_frame(self, stack, registers.at[INSTRUCTION_POINTER], true, frames);
}

/* By the frame pointers that the kernel has followed. */
static void walk(const struct unwinder *self, const struct user_stack *stack, struct frames *frames)
{
	frames->depth = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		if (!add_frame(self, stack, stack->frames[i], i || stack->in_call, frames))
			break;
		if (!i)
			add_linked_caller(self, stack, frames);
	}
	frames->cut = frames->depth >= self->walk_limit ? STACK_CUT_WALK : 0;
}

static bool ends_at_root(const struct unwinder *self, const struct user_stack *stack,
			 const struct frames *frames)
{
	const struct frame_answer *known =
		frames->depth ? frame_in_file(self, stack, &frames->at[frames->depth - 1], true)
			      : NULL;
	struct frame_registers nothing = { 0 };

	return known &&
	       (known->facts.is_root || unwind_frame(&known->facts.rule, &(struct user_stack){ 0 },
						     &nothing) == UNWIND_ROOT);
}

static struct frame_facts facts_of(const struct unwinder *self, const struct user_stack *stack,
				   const struct frame *frame)
{
	const struct frame_answer *known =
		frame_by_runtime(self, stack, frame) ?: frame_in_file(self, stack, frame, true);
	struct frame_facts facts = known ? known->facts : (struct frame_facts){ 0 };
	struct frame before = *frame;

	/* glibc ends its table just before the call in clone(), since the child has another stack.
	 */
	before.address -= CALL_INSTRUCTION_BYTES;
	if (known && facts.rule.kind == RULE_NONE && stack->in_call &&
	    frame->address + 1 == stack->registers.at[INSTRUCTION_POINTER] &&
	    (known = frame_in_file(self, stack, &before, true)))
		facts.rule = known->facts.rule;
	return facts;
}

/* The dynamic loader's first function has no rule. It has no frame pointer, and nothing above it.
 */
static bool is_at_top(const struct user_stack *stack, const struct frame_registers *registers)
{
	return !registers->at[FRAME_POINTER_PLACE] && stack->size < STACK_COPY_BYTES &&
	       stack->base + stack->size - registers->at[STACK_POINTER] <= FIRST_FRAME_BYTES;
}

/*
 * A frame pointer stands in for a rule. Where a link register is saved beside it, that tells
 * nothing of the stack pointer, so `*lost_sp` has only frame pointers followed from there.
 */
static enum unwind_step step_up(const struct unwinder *self, const struct user_stack *stack,
				struct frame *frame, struct frame_registers *registers,
				bool *lost_sp)
{
	struct frame_facts facts = facts_of(self, stack, frame);

	if (facts.subject.loads)
		unwind_evaluate(facts.subject, stack, registers, 0, &frame->subject);
	if (facts.is_root || (facts.rule.kind == RULE_NONE && is_at_top(stack, registers)) ||
	    (*lost_sp && !registers->at[FRAME_POINTER_PLACE]))
		return UNWIND_ROOT;
	if (facts.rule.kind == RULE_NONE || *lost_sp) {
		registers->is_32_bit |= facts.rule.is_32_bit;
		facts.rule = unwind_by_frame_pointer(registers);
		*lost_sp = processor.link_register;
	}
	frame->sp = registers->at[STACK_POINTER];

	enum unwind_step step = unwind_frame(&facts.rule, stack, registers);

	frame->end = registers->at[STACK_POINTER];
	frame->is_signal = step == UNWIND_INTERRUPTED;
	return step;
}

/* Through the copy of the stack. */
static void unwind(const struct unwinder *self, const struct user_stack *stack,
		   struct frames *frames)
{
	struct frame_registers registers = stack->registers;
	enum unwind_step step = stack->in_call ? UNWIND_CALLER : UNWIND_INTERRUPTED;
	bool lost_sp = false;

	frames->depth = 0;
	while (step == UNWIND_CALLER || step == UNWIND_INTERRUPTED) {
		if (frames->depth == MAX_UNWOUND_FRAMES) {
			frames->cut = STACK_CUT_UNWINDING;
			return;
		}

		struct frame *frame = add_frame(self, stack, registers.at[INSTRUCTION_POINTER],
						step == UNWIND_CALLER, frames);

		step = frame ? step_up(self, stack, frame, &registers, &lost_sp) : UNWIND_STUCK;
	}
	/* In execve and exit, a thread has no stack left to copy, which is no fault of the limit.
	 */
	frames->cut = step == UNWIND_ROOT || !stack->size || !frames->depth ? 0
		      : step == UNWIND_OUT_OF_COPY			    ? STACK_CUT_COPY
									    : STACK_CUT_RULES;
}

static bool prefers_walk(const struct unwinder *self, const struct user_stack *stack,
			 const struct frames *unwound)
{
	if (stack->depth <= unwound->depth || stack->interpreted_depth)
		return false;
	for (size_t i = 0; i < unwound->depth; i++)
		if (unwound->at[i].subject)
			return false;
	return self->choice == UNWIND_AUTO || unwound->depth <= SHORT_STACK;
}

void frames_find(const struct unwinder *unwinder, const struct user_stack *stack,
		 struct frames *frames)
{
	struct frames walked;

	frames->depth = frames->cut = 0;
	if (stack->bytes)
		unwind(unwinder, stack, frames);
	/* Frame pointers lead beyond the copy, and from one of Go's stacks to another. */
	if (!prefers_walk(unwinder, stack, frames))
		return;
	walk(unwinder, stack, &walked);
	if (walked.depth <= frames->depth)
		return;
	if (!walked.cut && unwinder->choice != UNWIND_FP && !ends_at_root(unwinder, stack, &walked))
		walked.cut = stack->bytes ? frames->cut ?: STACK_CUT_RULES : STACK_NOT_COPIED;
	memcpy(frames, &walked, offsetof(struct frames, at) + walked.depth * sizeof(*walked.at));
}
