/* The machine on which something was measured. It owns its texts, and one not known is NULL. */
#pragma once

#include "base/memory.h"

struct mitigation {
	char *name;
	char *status;
};

struct machine {
	char *kernel;
	char *cpu;
	char *clocksource;
	VEC(struct mitigation) mitigations;
};

/* Overwrites `to`, which the caller frees. */
void machine_copy(struct machine *to, const struct machine *from);

/* Releases what it owns and zeroes it. */
void machine_free(struct machine *machine);
