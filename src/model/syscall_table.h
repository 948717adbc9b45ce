/* The named calls of each ABI. One file per architecture implements this, for syscalls.c alone. */
#pragma once

#include "model/syscalls.h"

/* Returns the name, which the caller frees, or NULL for a number without one. */
char *syscall_table_name(enum abi abi, int nr);

/* Returns the number, or -1 if this ABI has no such call. */
int syscall_table_number(enum abi abi, const char *name);
