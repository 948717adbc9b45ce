/* The classes of calls that -e takes. They are named as strace's are, and select the same calls. */
#pragma once

#include <stdbool.h>

struct call_class {
	const char *name;  /* with its %; NULL ends the table */
	const char *calls; /* a shell's patterns, with spaces between them */
};

extern const struct call_class call_classes[];

/* NULL if there is none. */
const struct call_class *call_class_named(const char *name);

bool call_class_has(const struct call_class *class, const char *syscall);
