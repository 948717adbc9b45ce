/*
 * DWARF's call frame information, reduced to rules that take no interpreter to follow. libdw's own
 * unwinder wants a session for each process, which would read libc anew for each.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/processor.h"
#include "system/reader/shared.h"

/* The rule for a frame at this address of the file. `table` may be NULL. */
struct unwind_rule cfi_rule_at(const struct dwarf_numbers *numbers, Dwarf_CFI *table,
			       uint64_t address);

/*
 * Reduces an expression for a frame at this address. Its base is BASE_COUNT if that cannot be done.
 */
struct unwind_term cfi_reduce(const struct dwarf_numbers *numbers, const Dwarf_Op *ops,
			      size_t count, uint64_t address);
