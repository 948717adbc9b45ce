/* The names of a program's variables. */
#pragma once

#include "system/reader/elf_file.h"
#include "system/reader/shared.h"

/*
 * Names the variable that lies `offset` bytes after the start of a program's code, as `table+64` if
 * that is inside it. It takes over `fd`, and returns false if no symbol fits.
 */
bool variable_name(int fd, uint64_t offset, struct allowance *allowance, char name[MAX_NAME_BYTES]);

/* The address in the file of a variable that it exports, or 0. */
uint64_t variable_exported(struct elf_file *file, const char *name);
