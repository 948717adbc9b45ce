/* The text of a saved file, which may be gzipped, as a window that moves through it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <zlib.h>

#include "base/error.h"

#define STORE_MAX_PIECE_MIB 32	  /* of the window, and so of one row, stack or other value */
#define STORE_MAX_RESULT_MIB 1024 /* of one result; a file can hold any number of intervals */

struct file_text {
	const char *at; /* what is before it may be dropped */
	const char *end;
	bool cut; /* its end is missing: of the gzip stream, or zeros stand for it */
	int code; /* a negative errno if it could not be read, and then `err` is filled */

	const char *name;
	struct error *err;
	gzFile stream;
	char *buffer;
	size_t result_bytes; /* read since the owner last cleared it */
	size_t zeros;	     /* that were read last, and are not in the window */
	size_t lines;	     /* that have ended before `end` */
	size_t last_line;    /* the number of the last one so far that is not blank */
};

/* What messages call the file: its path, or "standard input" for `-`. */
const char *file_name(const char *path);

/*
 * Takes over `fd`. If that is negative, errno says why. The window is empty at first. The caller
 * calls file_close() in any case.
 */
void file_open(struct file_text *file, int fd, const char *name, struct error *err);

/* Adds to the window, which may move. Returns false at the end, or if `code` is set. */
bool file_read_more(struct file_text *file);

/* The number of the line that `at` is in, from 1. */
size_t file_line(const struct file_text *file);

void file_close(struct file_text *file);
