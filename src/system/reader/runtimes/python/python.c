/* CPython. Its frames are in its heap, so the programs take them: see bpf/runtimes/python/. */
#include <string.h>

#include "base/text.h"
#include "system/reader/runtimes/python/lines.h"
#include "system/reader/runtimes/runtime.h"

static struct target_memory *walked_memory;

static int read_target(void *to, size_t size, uint64_t address)
{
	return !memory_read(walked_memory, to, size, address);
}

#define WALK_STEP static
#define WALK_IS_ON true

#include "bpf/runtimes/python/walk.h"

static void walk_thread(struct target_memory *memory, uint64_t thread_block, uint64_t salt,
			FILE *records)
{
	AUTO_FREE struct python_walk *walk = xcalloc(1, sizeof(*walk));

	walked_memory = memory;
	walk->block_address = thread_block;
	walk->salt = salt;
	walk->stack.kind = SENT_INTERPRETED;
	if (!python_begin(walk))
		return;
	for (int step = 0; step < PYTHON_MOST_STEPS && python_step(walk); step++) {
		uint32_t size = walk->key ? python_read_code(walk) : 0;

		if (size)
			runtime_put_record(records, &walk->record, size);
	}
	runtime_put_record(records, &walk->stack, (uint32_t)python_end(walk));
}

static char *text_of(const struct python_text *text)
{
	return runtime_text(text->bytes, text->size <= PYTHON_TEXT_BYTES ? text->size : 0,
			    text->width);
}

static enum owner owner_of(const char *file)
{
	if (names_match(NAMES("*/site-packages/*", "*/dist-packages/*"), file))
		return OWNER_LIBRARY;
	return names_match(NAMES("*/lib*/python3.*/*", "<frozen *"), file) ? OWNER_PLATFORM
									   : OWNER_PROGRAM;
}

static void name_code(const void *record, size_t size, uint32_t position, FILE *name)
{
	const struct python_code *code = record;

	if (size < offsetof(struct python_code, lines) || code->lines_size > PYTHON_LINES_BYTES ||
	    code->lines_size > size - offsetof(struct python_code, lines) ||
	    position < code->first_position)
		return;

	AUTO_FREE char *function = text_of(&code->name), *file = text_of(&code->file);
	uint32_t line = python_line(code, position);

	if (line)
		runtime_print_line(name, owner_of(file), "%s (%s:%u)", function, basename(file),
				   line);
	else
		runtime_print_line(name, owner_of(file), "%s (%s)", function, basename(file));
}

const struct runtime python_runtime = {
	{ .loops = NAMES("_PyEval_EvalFrameDefault*", "PyEval_EvalFrameEx"),
	  .note = NOTE_PYTHON_UNREAD },
	.walk = walk_thread,
	.name_code = name_code,
};
