/* Errors travel upwards as a negative errno and one line for the user. Only src/cli prints it. */
#pragma once

struct error {
	char text[512]; /* the cause and the cure, without a newline or the program's name */
};

/* Fills `err` and returns `code`, a negative errno: `return fail(err, -ESRCH, "no process")`. */
int fail(struct error *err, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Like fail(), with ": " and the description of `code` after the text. */
int fail_errno(struct error *err, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
