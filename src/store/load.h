/* Reading saved results. */
#pragma once

#include "base/error.h"
#include "model/result.h"
#include "store/file.h"

/* The file's end is missing. The result has its whole intervals, and `err` has a warning. */
#define STORE_CUT 1

/*
 * Reads a file, or standard input for `-`, into `result`, which the caller frees. The intervals
 * that -i wrote are added up. Returns 0, STORE_CUT, or a negative errno with a line that names the
 * file.
 */
int store_load(const char *path, struct result *result, struct error *err);

/* Likewise from a descriptor, which it closes. `name` is for the error. */
int store_read(int fd, const char *name, struct result *result, struct error *err);
