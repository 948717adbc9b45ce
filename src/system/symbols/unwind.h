/* One step up a stack. One file per architecture implements this, for binary.c alone. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "model/stacks.h"

/* Turns `registers` into the caller's by the rules of `frame`. Returns false if it cannot. */
bool unwind_frame(Dwarf_Frame *frame, const struct user_stack *stack,
		  struct frame_registers *registers);
