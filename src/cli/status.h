/* Exit statuses of our own, and the one way in which an error reaches the user. */
#pragma once

#include "base/error.h"

enum {
	STATUS_OK = 0,
	STATUS_DIFFERENT = 1, /* a comparison was made, and found a difference */
	STATUS_USAGE = 2,
	STATUS_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128, /* plus the signal's number */
};

/* Prints `syscall-split: TEXT` as one line of safe text on standard error. */
void print_message(const char *text);

/* Prints a warning that came as a positive `code`, and returns 0. Any other code passes through. */
int warn_if_positive(int code, const struct error *err);

/* Prints the error and returns `status`. */
int complain(int status, const struct error *err);
