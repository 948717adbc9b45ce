#include "system/symbols/user.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/processor.h"
#include "model/result.h"
#include "system/host/facts.h"
#include "system/symbols/names.h"
#include "system/target/live_thread.h"

#define SHORT_STACK 3

/* The rest of a saved stack is the kernel's frames, and a few of our own. */
#define MOST_NAMES (MAX_STACK_FRAMES - MAX_FRAMES - 8)

/* A runtime that is starting or ending has a few stacks that cannot be read, and is no news. */
#define NOTABLE_SHARE 0.2

struct user_symbols {
	struct mappings *mappings;
	struct mapped_files files;
	struct perf_maps perf_maps;
	struct generators generators;
	struct codes codes;
	struct answers answers;
	struct unwinder unwinder;
	struct interpreted_stack asleep; /* that user_symbols_read_interpreted() found last */

	/* Since the last notes. */
	double stacks;
	double unread_stacks[RUNTIME_COUNT];
};

int user_symbols_open(struct user_symbols **result, enum unwind_choice choice)
{
	long limit = host_read_number("/proc/sys/kernel/perf_event_max_stack", MAX_FRAMES);
	struct mappings *mappings;
	int code = mappings_open(&mappings);

	if (code)
		return code;

	struct user_symbols *self = *result = xcalloc(1, sizeof(*self));

	self->mappings = mappings;
	self->files = (struct mapped_files){ mappings, &self->answers };
	self->perf_maps.files = self->generators.files = &self->files;
	self->codes.answers = &self->answers;
	self->unwinder = (struct unwinder){ &self->files, &self->generators, choice,
					    MIN(limit, MAX_FRAMES) };
	reader_start(&self->answers.reader);
	return 0;
}

void user_symbols_close(struct user_symbols *symbols)
{
	if (!symbols)
		return;
	mapped_files_free(&symbols->files);
	perf_maps_free(&symbols->perf_maps);
	generators_free(&symbols->generators);
	codes_free(&symbols->codes);
	answers_free(&symbols->answers);
	mappings_close(symbols->mappings);
	free(symbols);
}

uint32_t user_symbols_walk_limit(const struct user_symbols *symbols)
{
	return symbols->unwinder.walk_limit;
}

void user_symbols_update(struct user_symbols *symbols, uint64_t until_ns)
{
	mappings_update(symbols->mappings);
	symbols->files.missing.len = 0;
	perf_maps_tick(&symbols->perf_maps);
	generators_tick(&symbols->generators);
	symbols->answers.reader.until_ns = until_ns;
	reader_check(&symbols->answers.reader);
}

uint32_t user_symbols_add_code(struct user_symbols *symbols, const void *record, size_t size)
{
	codes_add(&symbols->codes, record, size);
	return symbols->codes.salt;
}

static struct user_frames join(const struct named_stack *named, uint32_t cut)
{
	size_t depth = MIN(named->frames.len, MOST_NAMES), caller = names_caller(named);
	struct user_frames joined = { .flags = depth < named->frames.len ? STACK_CUT_UNWINDING
									 : cut };
	FILE *out = xmemstream(&joined.text, NULL);

	if (joined.flags)
		fputs("[stack cut]" FRAME_END, out);
	for (size_t i = depth; i-- > 0;)
		fprintf(out, "%s" FRAME_END, named->frames.at[i].name);
	fclose(out);
	joined.caller = caller < depth ? (uint32_t)(depth - caller) + !!joined.flags : 0;
	return joined;
}

struct user_frames user_symbols_name(struct user_symbols *symbols, const struct user_stack *stack)
{
	struct namer namer = { &symbols->unwinder, &symbols->perf_maps, &symbols->codes };
	struct frames frames;

	symbols->answers.reader.was_late = false;
	frames_find(&symbols->unwinder, stack, &frames);

	CLEANUP(named_stack_free) struct named_stack named = names_find(&namer, stack, &frames);
	struct user_frames joined =
		join(&named, stack->interpreted_is_cut ? STACK_CUT_UNWINDING : frames.cut);

	if (symbols->answers.reader.was_late) {
		joined.flags |= STACK_LATE;
		return joined;
	}
	symbols->stacks++;
	for (int runtime = 0; runtime < RUNTIME_COUNT; runtime++)
		symbols->unread_stacks[runtime] += named.is_unread[runtime];
	/* Without its mappings a stack has no frames, whatever the program was built with. */
	if (!joined.flags && frames.depth < SHORT_STACK &&
	    (frames.depth || !mappings_were_refused(symbols->mappings)))
		joined.flags = STACK_SHORT;
	return joined;
}

char *user_symbols_thread_name(struct user_symbols *symbols, const struct user_stack *stack,
			       uint32_t tid, const char *comm)
{
	struct question question = { ASK_THREAD, .address = stack->registers.at[STACK_POINTER] };
	const struct frame_answer *known = NULL;
	uint64_t key = tid;

	/* A thread that is renamed mostly tells the kernel too. */
	for (const char *letter = comm; *letter; letter++)
		key = key * 4194319 + (unsigned char)*letter;
	if (symbols->unwinder.choice == UNWIND_AUTO && generators_know(&symbols->generators, stack))
		known = generators_ask(&symbols->generators, stack, question, key);
	if (!known || !known->name || !*known->name)
		return text_safe(comm);

	AUTO_FREE char *name =
		xasprintf("%.*s", (int)strcspn(known->name + 1, "\n"), known->name + 1);

	return text_safe(name);
}

bool user_symbols_were_late(const struct user_symbols *symbols)
{
	return symbols->answers.reader.was_late;
}

static void take_interpreted(struct user_symbols *self, const void *record, size_t size,
			     struct user_stack *stack)
{
	size_t head = offsetof(struct interpreted_stack, frames);

	if (size < head || size > sizeof(self->asleep))
		return;
	memcpy(&self->asleep, record, size);
	stack->interpreted = self->asleep.frames;
	stack->interpreted_depth = (size - head) / sizeof(*self->asleep.frames);
	stack->interpreted_is_cut = self->asleep.is_cut;
}

void user_symbols_read_interpreted(struct user_symbols *symbols, int tid, uint64_t thread_block,
				   struct user_stack *stack)
{
	struct question question = { ASK_INTERPRETED, .serial = ++symbols->answers.serials,
				     .address = thread_block };
	AUTO_CLOSE int memory = thread_open_memory(tid), sink = memfd_create("frames", MFD_CLOEXEC);
	uint32_t record[MAX_CODE_BYTES / sizeof(uint32_t)], size;
	off_t at = 0;

	if (symbols->unwinder.choice != UNWIND_AUTO || memory < 0 || sink < 0 ||
	    reader_ask(&symbols->answers.reader, question, (int[]){ memory, sink }, 2) !=
		    REPLY_KNOWN)
		return;
	for (int count = 0; count <= MAX_INTERPRETED_FRAMES;
	     count++, at += (off_t)sizeof(size) + size) {
		if (pread(sink, &size, sizeof(size), at) != sizeof(size) ||
		    size < sizeof(*record) || size > sizeof(record) ||
		    pread(sink, record, size, at + (off_t)sizeof(size)) != size)
			break;
		if (*record == SENT_CODE)
			codes_add(&symbols->codes, record, size);
		else
			take_interpreted(symbols, record, size, stack);
	}
}

size_t user_symbols_read_memory(struct user_symbols *symbols, int tid, uint64_t address, void *to,
				size_t size)
{
	return answers_read_memory(&symbols->answers, tid, address, to, size);
}

void user_symbols_add_notes(struct user_symbols *symbols, note_list *notes)
{
	if (mappings_were_refused(symbols->mappings) || symbols->files.was_refused)
		note_add(notes, NOTE_STACKS_REFUSED, NULL, 0);
	vec_each(path, &symbols->answers.failed_paths)
		note_add(notes, NOTE_FILE_UNREAD, *path, 0);
	for (uint32_t runtime = 0; runtime < RUNTIME_COUNT; runtime++) {
		if (symbols->unread_stacks[runtime] > NOTABLE_SHARE * symbols->stacks)
			note_add(notes, runtime ? runtime_facts(runtime)->note : NOTE_CODE_UNNAMED,
				 NULL, 0);
		symbols->unread_stacks[runtime] = 0;
	}
	symbols->stacks = 0;
}
