#include "system/symbols/user.h"

#include <fcntl.h>
#include <string.h>

#include "base/processor.h"
#include "base/text.h"
#include "model/result.h"
#include "system/host/facts.h"
#include "system/symbols/perf_maps.h"
#include "system/symbols/unwind.h"

#define SHORT_STACK 3
#define UNNAMED_IN "[in "

struct user_symbols {
	struct mappings *mappings;
	struct mapped_files files;
	struct perf_maps perf_maps;
	struct answers answers;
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

	struct user_symbols *self = *result = xcalloc(1, sizeof(*self));

	self->mappings = mappings;
	self->files = (struct mapped_files){ mappings, &self->answers };
	self->perf_maps.files = &self->files;
	self->walk_limit = limit < MAX_FRAMES ? limit : MAX_FRAMES;
	reader_start(&self->answers.reader);
	return 0;
}

void user_symbols_close(struct user_symbols *symbols)
{
	if (!symbols)
		return;
	mapped_files_free(&symbols->files);
	perf_maps_free(&symbols->perf_maps);
	answers_free(&symbols->answers);
	mappings_close(symbols->mappings);
	free(symbols);
}

uint32_t user_symbols_walk_limit(const struct user_symbols *symbols)
{
	return symbols->walk_limit;
}

void user_symbols_update(struct user_symbols *symbols, uint64_t until_ns)
{
	mappings_update(symbols->mappings);
	symbols->files.missing.len = 0;
	perf_maps_tick(&symbols->perf_maps);
	symbols->answers.reader.until_ns = until_ns;
	reader_check(&symbols->answers.reader);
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

/* NULL unless the frame is in a program that has been read. */
static const struct frame_answer *look_up(struct user_symbols *self, const struct user_stack *stack,
					  const struct frame *frame, bool with_rule)
{
	const struct mapping *mapping = &frame->mapping;
	const struct read_file *file =
		mapped_binary(&self->files, stack->pid, mapping, stack->time_ns);

	return file ? answers_frame(&self->answers, file, mapping->path,
				    frame->address - mapping->start + mapping->offset, with_rule)
		    : NULL;
}

/*
 * Frame pointers skip the caller of a function that has set up no frame, as many that make a system
 * call have not. Its rule for unwinding tells whether the link register still holds that caller.
 */
static void add_linked_caller(struct user_symbols *self, const struct user_stack *stack,
			      struct frames *frames)
{
	const struct frame_answer *known =
		processor.link_register ? look_up(self, stack, frames->at, true) : NULL;
	struct frame_registers registers = stack->registers;

	if (known &&
	    unwind_frame(&known->rule, &(struct user_stack){ 0 }, &registers) == UNWIND_CALLER)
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
		const struct frame_answer *known = frame ? look_up(self, stack, frame, true) : NULL;

		if (!known)
			return;
		step = unwind_frame(&known->rule, stack, &registers);
		frame->is_signal = step == UNWIND_INTERRUPTED;
	}
	/*
	 * In execve and exit, a thread has no stack left to copy, which is no fault of the limit.
	 */
	if (step == UNWIND_OUT_OF_COPY && stack->size)
		frames->cut = STACK_CUT_COPY;
}

static const char *generated_function(struct user_symbols *self, const struct user_stack *stack,
				      uint64_t address)
{
	uint64_t start_ns = mappings_program_start_ns(self->mappings, stack->pid, stack->time_ns);

	return perf_maps_function(&self->perf_maps, stack->pid, start_ns, address);
}

/* The caller frees it. */
static char *name_of(struct user_symbols *self, const struct user_stack *stack,
		     const struct frame *frame)
{
	const struct mapping *mapping = &frame->mapping;

	if (frame->is_signal)
		return xstrdup("[signal]");

	const struct frame_answer *known = look_up(self, stack, frame, false);
	const char *name = known ? known->name : generated_function(self, stack, frame->address);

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

	symbols->answers.reader.was_late = false;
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
	if (symbols->answers.reader.was_late)
		return frames->cut | STACK_LATE;
	/* Without its mappings a stack has no frames, whatever the program was built with. */
	if (!frames->depth && mappings_were_refused(symbols->mappings))
		return 0;
	return frames->cut ?: frames->depth < SHORT_STACK ? STACK_SHORT : 0;
}

size_t user_symbols_read_memory(struct user_symbols *symbols, int tid, uint64_t address, void *to,
				size_t size)
{
	struct reader *reader = &symbols->answers.reader;
	struct question question = { ASK_MEMORY, 0, ++symbols->answers.serials, address, size };
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || reader_ask(reader, question, &fd, 1) != REPLY_KNOWN)
		return 0;

	size_t got = reader->answer_size - offsetof(struct answer, memory);

	size = got < size ? got : size;
	memcpy(to, reader->answer.memory, size);
	return size;
}

void user_symbols_add_notes(const struct user_symbols *symbols, note_list *notes)
{
	if (mappings_were_refused(symbols->mappings) || symbols->files.was_refused)
		note_add(notes, NOTE_STACKS_REFUSED, NULL, 0);
	vec_each(path, &symbols->answers.failed_paths)
		note_add(notes, NOTE_FILE_UNREAD, *path, 0);
}
