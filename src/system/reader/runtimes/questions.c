#include "system/reader/runtimes/questions.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/reader/variables.h"

static struct target_memory *memory_behind(int fd)
{
	static struct target_memory memory;

	memory.fd = fd;
	memory.reads = 0;
	memory_forget(&memory);
	return &memory;
}

struct loaded_file {
	struct elf_file *file;
	uint64_t bias;
};

static uint64_t find_export(void *context, const char *name)
{
	const struct loaded_file *loaded = context;
	uint64_t address = variable_exported(loaded->file, name);

	return address ? loaded->bias + address : 0;
}

/* How far the file's addresses have moved, if its code is mapped at `start` from `offset`. */
static uint64_t bias_of(const struct elf_file *file, uint64_t start, uint64_t offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset < segment.p_offset + segment.p_filesz)
			return start - (offset - segment.p_offset + segment.p_vaddr);
	return 0;
}

bool runtime_process_open(struct runtime_process *process, const struct question *question,
			  int *fds, struct allowance *allowance)
{
	const struct runtime *runtime = runtime_numbered(question->runtime);
	struct loaded_file loaded = { elf_file_open(take_fd(&fds[1]), allowance) };

	if (!process->state && loaded.file && runtime->open) {
		loaded.bias = bias_of(loaded.file, question->address, question->size);
		*process = (struct runtime_process){
			runtime, runtime->open(memory_behind(fds[0]),
					       (struct exports){ find_export, &loaded })
		};
	}
	elf_file_close(loaded.file);
	return process->state;
}

void runtime_process_close(struct runtime_process *process)
{
	if (process->state)
		process->runtime->close(process->state);
	*process = (struct runtime_process){ 0 };
}

static void name_code(const struct question *question, int fd, FILE *name)
{
	static union {
		struct code_head head;
		char bytes[MAX_CODE_BYTES];
	} record;
	ssize_t size = pread(fd, &record, sizeof(record), 0);
	const struct runtime *runtime = runtime_numbered(record.head.runtime);

	if (size >= (ssize_t)sizeof(record.head) && runtime->name_code)
		runtime->name_code(&record, (size_t)size, (uint32_t)question->address, name);
}

void runtime_describe(const struct runtime_process *process, const struct question *question,
		      int fd, struct answer *answer)
{
	const struct runtime *runtime = process->state ? process->runtime : runtime_numbered(0);
	struct target_memory *memory = memory_behind(fd);
	AUTO_FREE char *text = NULL;
	FILE *name = xmemstream(&text, NULL);

	answer->frame.facts = (struct frame_facts){ 0 };
	if (question->kind == ASK_CODE)
		name_code(question, fd, name);
	else if (question->kind == ASK_GENERATED && runtime->describe)
		runtime->describe(process->state, memory, question->address, question->size,
				  &answer->frame.facts, name);
	else if (question->kind == ASK_SUBJECT && runtime->name_subject)
		runtime->name_subject(process->state, memory, question->address, name);
	else if (question->kind == ASK_THREAD && runtime->name_thread)
		runtime->name_thread(process->state, memory, question->address, name);
	fclose(name);

	/* If they do not all fit, the innermost of the inlined functions are left out. */
	const char *kept = text;

	while (strlen(kept) >= MAX_NAME_BYTES)
		kept = strchr(kept, '\n') + 1;
	snprintf(answer->frame.name, MAX_NAME_BYTES, "%s", kept);
}

void runtime_walk(const struct question *question, int *fds)
{
	AUTO_FCLOSE FILE *records = fdopen(take_fd(&fds[1]), "w");

	for (uint32_t id = 0; records && id < RUNTIME_COUNT; id++)
		if (runtime_numbered(id)->walk)
			runtime_numbered(id)->walk(memory_behind(fds[0]), question->address,
						   question->serial, records);
}
