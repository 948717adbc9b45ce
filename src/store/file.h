/* The text of a saved file, which may be gzipped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define STORE_MAX_MIB 256

struct file_text {
	char *text;
	size_t size;
	bool cut; /* it was gzipped, and its end is missing */
};

/* What messages call the file: its path, or "standard input" for `-`. */
const char *file_name(const char *path);

/* Returns 0, or a negative errno with `err` filled. The caller frees `file->text` in any case. */
int file_read(const char *path, struct file_text *file, struct error *err);
