/* The table of functions that Go's runtime needs for its tracebacks, which stripping leaves in. */
#pragma once

#include "system/reader/functions.h"

/* Adds the functions of a 64-bit Go program. Any other file adds none. */
void go_add_functions(function_list *functions, struct elf_file *file);

/* What says where Go's code begins, for a table that does not say so itself. */
struct go_layout {
	struct section module; /* .go.module, from Go 1.26 on */
	uint64_t text_address; /* of .text */
	uint64_t text_size;
};

/* Likewise from the table itself, which must outlive the list. A damaged one adds none. */
bool go_add_table(function_list *functions, struct section table, const struct go_layout *layout);
