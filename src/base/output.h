/*
 * Where a report goes. It is opened before the work, so that a bad path costs no trace, and written
 * after it. Functions that can fail return 0, or a negative errno with `err` filled.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct output;

/*
 * A regular file, or a name that does not exist yet, is only checked here: nothing appears or
 * changes until output_write(). A symbolic link stands for what it leads to now. A device or FIFO
 * is opened, to be written through; as in a shell, a FIFO waits for its reader. `-` is standard
 * output.
 */
int output_open(struct output **output, const char *path, struct error *err);

/* Writes to a copy of an open descriptor. `name` is for error messages. */
int output_open_fd(struct output **output, int fd, const char *name, struct error *err);

bool output_is_terminal(const struct output *output);

/* How many lines and columns its terminal has, or 0. */
unsigned int output_height(const struct output *output);
unsigned int output_width(const struct output *output);

/* Whether a write makes a new file in its folder. */
bool output_replaces_file(const struct output *output);

/*
 * A regular file is replaced atomically and keeps its mode; on failure the old one is untouched.
 * One that cannot be replaced is rewritten in place. Streams are appended to, and give -EPIPE when
 * the reader has gone, if the caller ignores SIGPIPE.
 */
int output_write(struct output *output, const char *data, size_t size, struct error *err);

/* It may be called twice. */
struct printer {
	void (*print)(FILE *out, const void *context);
	const void *context;
};

/* Likewise, for a text that may be too large to hold in memory. */
int output_print(struct output *output, struct printer printer, struct error *err);

/* Like output_write() the first time. After that it adds to the file. */
int output_append(struct output *output, const char *data, size_t size, struct error *err);

bool output_has_appended(const struct output *output);

/* Accepts NULL. */
void output_close(struct output *output);
