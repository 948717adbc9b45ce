/* The code that a JVM has generated: whose it is, and how its frames lie. */
#pragma once

#include "system/reader/runtimes/hotspot/structs.h"

/* As describe() in struct runtime. */
void hotspot_describe(const struct vm *vm, uint64_t address, bool in_call,
		      struct frame_facts *facts, FILE *name);

/* Prints a line for a Method, and returns true, if that is what the address holds. */
bool hotspot_print_method(const struct vm *vm, uint64_t method, FILE *name);
