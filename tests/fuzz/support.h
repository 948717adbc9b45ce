/* What the fuzz targets share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

/* Each target defines it, and libFuzzer or replay.c calls it. It returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that holds for every input. */
#define require(property) ((property) ? (void)0 : property_failed(#property, __FILE__, __LINE__))

_Noreturn void property_failed(const char *property, const char *file, int line);

/* The input as a string, which the caller frees, or as a stream, which the caller closes. */
char *input_text(const uint8_t *data, size_t size);
FILE *input_file(const uint8_t *data, size_t size);

/* Likewise as a file in memory. */
int input_descriptor(const uint8_t *data, size_t size);

/* Whether it is valid UTF-8 with no control character but newlines. */
bool is_clean_text(const char *text, size_t size);
