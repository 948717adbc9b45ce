/* The names of a program's variables. */
#pragma once

#include "system/reader/allowance.h"
#include "system/reader/shared.h"

/*
 * Names the variable that lies `offset` bytes after the start of a program's code, as `table+64` if
 * that is inside it. It takes over `fd`, and returns false if no symbol fits.
 */
bool variable_name(int fd, uint64_t offset, struct allowance *allowance, char name[MAX_NAME_BYTES]);
