/* The names of C++ and Rust functions as their programmers write them, by libiberty. */
#pragma once

#include "system/reader/allowance.h"
#include "system/reader/shared.h"

/*
 * Puts a symbol's readable name into `name`. Returns false if the symbol is not mangled, if the
 * name would not fit, or if working it out takes too long. Only one thread may use it.
 */
bool demangle(const char *symbol, char name[MAX_NAME_BYTES], struct allowance *allowance);
