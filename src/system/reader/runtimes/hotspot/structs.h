/*
 * The layout of a JVM's own structures, from the tables that it exports for debuggers. A name is as
 * in C++, such as `Method::_constMethod`. What cannot be found or read is 0.
 */
#pragma once

#include "base/memory.h"
#include "system/reader/runtimes/runtime.h"

struct vm_entry {
	char *name;
	uint64_t value; /* a field's offset or address, a type's size, a constant, or a flag's
			   address */
	uint64_t bytes; /* of a field */
};

struct vm {
	VEC(struct vm_entry) entries; /* by name */
	struct target_memory *memory; /* its user sets this for each question */
};

/* Returns NULL if the process has no such tables. */
struct vm *vm_open(struct target_memory *memory, struct exports exports);
void vm_close(struct vm *vm);

/* `names` has one for each version that calls it differently, with `|` between. NULL for none. */
const struct vm_entry *vm_find(const struct vm *vm, const char *names);

/* A type's size, or a constant. */
uint64_t vm_value(const struct vm *vm, const char *names);

/* The address of an object's field, and what it holds. For a static one, `object` is 0. */
uint64_t vm_place(const struct vm *vm, uint64_t object, const char *names);
uint64_t vm_get(const struct vm *vm, uint64_t object, const char *names);

/* Whether an option of -XX is on. */
bool vm_flag(const struct vm *vm, const char *name);

/* Reads one of the numbers of varying length at `*at`, and moves that past it. */
uint32_t vm_next_number(const struct vm *vm, uint64_t *at);

#define VM_SYMBOL_BYTES 1024

/* The text of a Symbol, cut to fit. Returns `text`. */
char *vm_symbol(const struct vm *vm, uint64_t symbol, char text[VM_SYMBOL_BYTES]);

/* Likewise of the one at an index of a ConstantPool. */
char *vm_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index,
		     char text[VM_SYMBOL_BYTES]);
