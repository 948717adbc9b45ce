/* HotSpot. Its frames lie on the stack, and it exports all that it takes to read them. */
#include "base/text.h"
#include "system/reader/runtimes/hotspot/code.h"
#include "system/reader/runtimes/hotspot/threads.h"

static void *open_process(struct target_memory *memory, struct exports exports)
{
	return vm_open(memory, exports);
}

static void close_process(void *process)
{
	vm_close(process);
}

static const struct vm *reading(void *process, struct target_memory *memory)
{
	((struct vm *)process)->memory = memory;
	return process;
}

static void describe(void *process, struct target_memory *memory, uint64_t address, bool in_call,
		     struct frame_facts *facts, FILE *name)
{
	hotspot_describe(reading(process, memory), address, in_call, facts, name);
}

static void name_subject(void *process, struct target_memory *memory, uint64_t subject, FILE *name)
{
	hotspot_print_method(reading(process, memory), subject, name);
}

static void name_thread(void *process, struct target_memory *memory, uint64_t sp, FILE *name)
{
	hotspot_print_thread(reading(process, memory), sp, name);
}

const struct runtime hotspot_runtime = {
	{ .files = NAMES("libjvm.so*"), .note = NOTE_JVM_UNREAD },
	.open = open_process,
	.close = close_process,
	.describe = describe,
	.name_subject = name_subject,
	.name_thread = name_thread,
};
