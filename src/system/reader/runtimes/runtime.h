/*
 * A language's runtime, as the reader sees it. A new one is a folder beside this file, a row in
 * runtime.c and a value of enum runtime_id. One that keeps its frames off the stack also has a
 * folder in bpf/runtimes/.
 *
 * The tool does the unwinding, the caching and the weaving of frames alike for all of them.
 */
#pragma once

#include <stdio.h>

#include "model/notes.h"
#include "system/reader/runtimes/memory.h"
#include "system/reader/shared.h"

/* The address in the process of a variable that the runtime exports, or 0. */
struct exports {
	uint64_t (*find)(void *context, const char *name);
	void *context;
};

/* Each function may be NULL. Those with a stream print a name there, as struct frame_facts says. */
struct runtime {
	struct runtime_facts facts;

	/* For frames that lie on the stack. open() returns NULL if it cannot read the process. */
	void *(*open)(struct target_memory *memory, struct exports exports);
	void (*close)(void *process);
	void (*describe)(void *process, struct target_memory *memory, uint64_t address,
			 bool in_call, struct frame_facts *facts, FILE *name);
	void (*name_subject)(void *process, struct target_memory *memory, uint64_t subject,
			     FILE *name);
	void (*name_thread)(void *process, struct target_memory *memory, uint64_t sp, FILE *name);

	/* For those that do not. name_code() prints nothing for a frame that is not to be shown. */
	void (*walk)(struct target_memory *memory, uint64_t thread_block, uint64_t salt,
		     FILE *records);
	void (*name_code)(const void *record, size_t size, uint32_t position, FILE *name);
};

/* One without any function for what is no enum runtime_id. */
const struct runtime *runtime_numbered(uint32_t id);

/* The runtime whose interpreter this function is, or RUNTIME_NONE. */
enum runtime_id runtime_of_loop(const char *function);

/* Prints a line of a name, as printf() would. */
void runtime_print_line(FILE *name, enum owner owner, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* For walk(). */
void runtime_put_record(FILE *records, const void *record, uint32_t size);

/* Makes UTF-8 of characters of 1, 2 or 4 bytes, the first being Latin-1. The caller frees it. */
char *runtime_text(const void *bytes, size_t size, size_t width);
