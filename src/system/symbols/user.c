#include "system/symbols/user.h"

#include <string.h>

#include "base/processor.h"
#include "base/text.h"
#include "model/result.h"
#include "system/host/facts.h"
#include "system/symbols/jit.h"
#include "system/symbols/mapped_files.h"

#define SHORT_STACK 3
#define UNNAMED_IN "[in "

struct user_symbols {
	struct mappings *mappings;
	struct mapped_files files;
	struct jit_maps jit;
	uint32_t walk_limit;
};

struct frame {
	uint64_t address; /* within the instruction that the function is at */
	struct mapping mapping;
	bool is_signal; /* the code that a signal's handler returns to */
};

/* The innermost frame comes first. */
struct frames {
	size_t depth;
	uint32_t cut; /* the flag of the limit that ended it, or 0 */
	struct frame at[MAX_UNWOUND_FRAMES];
};

int user_symbols_open(struct user_symbols **result)
{
	long limit = host_read_number("/proc/sys/kernel/perf_event_max_stack", MAX_FRAMES);
	struct mappings *mappings;
	int code = mappings_open(&mappings);

	if (code)
		return code;
	*result = xcalloc(1, sizeof(**result));
	**result = (struct user_symbols){ mappings,
					  { mappings, FULL_ALLOWANCE },
					  .walk_limit = limit < MAX_FRAMES ? limit : MAX_FRAMES };
	return 0;
}

void user_symbols_close(struct user_symbols *symbols)
{
	if (!symbols)
		return;
	mapped_files_free(&symbols->files);
	jit_maps_free(&symbols->jit);
	mappings_close(symbols->mappings);
	free(symbols);
}

uint32_t user_symbols_walk_limit(const struct user_symbols *symbols)
{
	return symbols->walk_limit;
}

void user_symbols_update(struct user_symbols *symbols)
{
	mappings_update(symbols->mappings);
	symbols->files.missing.len = 0;
	allowance_renew(&symbols->files.allowance);
	jit_maps_tick(&symbols->jit);
}

/* Returns NULL for an address that holds no code. Nothing after that can be believed. */
static struct frame *add_frame(struct user_symbols *self, const struct user_stack *stack,
			       uint64_t address, struct frames *frames)
{
	const struct mapping *mapping =
		mapping_at(self->mappings, stack->pid, address, stack->time_ns);

	if (!mapping)
		return NULL;
	frames->at[frames->depth] = (struct frame){ address, *mapping };
	return &frames->at[frames->depth++];
}

static struct binary *binary_of(struct user_symbols *self, const struct user_stack *stack,
				const struct frame *frame)
{
	return mapped_binary(&self->files, stack->pid, &frame->mapping, stack->time_ns);
}

static uint64_t offset_in_file(const struct frame *frame)
{
	return frame->address - frame->mapping.start + frame->mapping.offset;
}

/*
 * Frame pointers skip the caller of a function that has set up no frame, as many that make a system
 * call have not. Its rule for unwinding tells whether the link register still holds that caller.
 */
static void add_linked_caller(struct user_symbols *self, const struct user_stack *stack,
			      struct frames *frames)
{
	struct binary *binary = processor.link_register ? binary_of(self, stack, frames->at) : NULL;
	struct frame_registers registers = stack->registers;

	if (binary && binary_unwind(binary, offset_in_file(frames->at), &(struct user_stack){ 0 },
				    &registers) == UNWIND_CALLER)
		add_frame(self, stack, registers.at[0] - 1, frames);
}

/* A return address points past its call, so the byte before it is the one to look up. */
static void walk(struct user_symbols *self, const struct user_stack *stack, struct frames *frames)
{
	frames->depth = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		if (!add_frame(self, stack, stack->frames[i] - 1, frames))
			break;
		if (!i)
			add_linked_caller(self, stack, frames);
	}
	frames->cut = frames->depth >= self->walk_limit ? STACK_CUT_WALK : 0;
}

static void unwind(struct user_symbols *self, const struct user_stack *stack, struct frames *frames)
{
	struct frame_registers registers = stack->registers;
	enum unwind_step step = UNWIND_CALLER;

	frames->depth = frames->cut = 0;
	while (step == UNWIND_CALLER || step == UNWIND_INTERRUPTED) {
		if (frames->depth == MAX_UNWOUND_FRAMES) {
			frames->cut = STACK_CUT_UNWINDING;
			return;
		}

		struct frame *frame =
			add_frame(self, stack, registers.at[0] - (step == UNWIND_CALLER), frames);
		struct binary *binary = frame ? binary_of(self, stack, frame) : NULL;

		if (!binary)
			return;
		step = binary_unwind(binary, offset_in_file(frame), stack, &registers);
		frame->is_signal = step == UNWIND_INTERRUPTED;
	}
	/* In execve and exit, a thread has no stack left to copy, which is no fault of the limit.
	 */
	if (step == UNWIND_OUT_OF_COPY && stack->size)
		frames->cut = STACK_CUT_COPY;
}

static const char *generated_function(struct user_symbols *self, const struct user_stack *stack,
				      uint64_t address)
{
	uint64_t start_ns = mappings_program_start_ns(self->mappings, stack->pid, stack->time_ns);

	if (jit_maps_select(&self->jit, stack->pid, start_ns)) {
		AUTO_CLOSE int root = mapped_files_inherited_root(&self->files, stack->pid);

		jit_maps_refresh(&self->jit, stack->pid, root);
	}
	return jit_function(&self->jit, stack->pid, address);
}

/* The caller frees it. */
static char *name_of(struct user_symbols *self, const struct user_stack *stack,
		     const struct frame *frame)
{
	const struct mapping *mapping = &frame->mapping;

	if (frame->is_signal)
		return xstrdup("[signal]");

	struct binary *binary = binary_of(self, stack, frame);
	const char *name = binary ? binary_function(binary, offset_in_file(frame))
				  : generated_function(self, stack, frame->address);

	if (name)
		return xstrdup(name);
	if (mapping->inode)
		return xasprintf(UNNAMED_IN "%s]", basename(mapping->path));
	return xstrdup(*mapping->path == '[' ? mapping->path : "[unknown]");
}

static void print_frames(struct user_symbols *self, const struct user_stack *stack,
			 const struct frames *frames, FILE *out)
{
	AUTO_FREE char *outer = NULL;

	if (frames->cut)
		fputs("[stack cut]" FRAME_END, out);
	for (size_t i = frames->depth; i-- > 0;) {
		AUTO_FREE char *name = name_of(self, stack, &frames->at[i]);
		char *safe = text_safe(name);

		/* A run of frames without names says no more than one does. */
		if (!outer || strncmp(safe, UNNAMED_IN, strlen(UNNAMED_IN)) || strcmp(safe, outer))
			fprintf(out, "%s" FRAME_END, safe);
		free(outer);
		outer = safe;
	}
}

uint32_t user_symbols_print(struct user_symbols *symbols, const struct user_stack *stack, FILE *out)
{
	struct frames unwound, walked, *frames = &unwound;

	unwound.depth = unwound.cut = 0;
	if (stack->bytes)
		unwind(symbols, stack, &unwound);
	/* A JIT's code has no unwind tables, so frame pointers may get further than DWARF did. */
	if (unwound.depth <= SHORT_STACK) {
		walk(symbols, stack, &walked);
		if (!stack->bytes || walked.depth > unwound.depth)
			frames = &walked;
	}
	print_frames(symbols, stack, frames, out);
	return frames->cut ?: frames->depth < SHORT_STACK ? STACK_SHORT : 0;
}
