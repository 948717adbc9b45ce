/* Reading saved results. */
#pragma once

#include "base/error.h"
#include "model/result.h"

#define STORE_MAX_MIB 256

/*
 * Reads a file, or standard input for `-`, into `result`, which the caller frees. The intervals
 * that -i wrote are added up. Returns 0, or a negative errno with a line that names the file.
 */
int store_load(const char *path, struct result *result, struct error *err);

/* Likewise for text in memory. `name` is for the error. */
int store_parse(const char *text, size_t size, const char *name, struct result *result,
		struct error *err);
