/* The functions of one program or library, by address. */
#pragma once

#include "base/memory.h"
#include "system/reader/elf_file.h"

struct function {
	uint64_t start;
	uint64_t end;
	const char *symbol; /* it belongs to the file that it was read from */
	char *name;	    /* NULL until it is needed */
	uint32_t rank;	    /* of those that start at one address, the lowest is shown */
	bool sizeless;	    /* `end` is its section's, and any later function ends it too */
};

/* All zeros is an empty one. */
typedef VEC(struct function) function_list;

/* Adds those of the file's SHT_SYMTAB or SHT_DYNSYM. Returns whether there were any. */
bool functions_add_symbols(function_list *functions, struct elf_file *file, GElf_Word type);

/* Call it between the last addition and the first look-up. */
void functions_sort(function_list *functions);

/* The demangled name of the function at this address, which the list owns, or NULL. */
const char *functions_name_at(function_list *functions, uint64_t address,
			      struct allowance *allowance);

void functions_free(function_list *functions);
