/* The names of Java threads, of which the kernel has only 15 bytes. */
#pragma once

#include "system/reader/runtimes/hotspot/structs.h"

/* As name_thread() in struct runtime. */
void hotspot_print_thread(const struct vm *vm, uint64_t sp, FILE *name);
