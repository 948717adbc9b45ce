/* The saved form of a result. Within a schema, keys may be added but never change or go. */
#pragma once

#include <stdio.h>

#include "model/result.h"
#include "model/sheet.h"

#define STORE_SCHEMA 1

enum store_layout {
	STORE_PRETTY,
	STORE_ONE_LINE
};

/*
 * Writes one JSON object and a newline. Means are rounded to 0.01 ns and sums to 1 ns, a figure
 * that was not measured is null, and all text has been through text_safe(). `answer` and
 * `notes` are the result's, as sentences.
 */
void store_save(FILE *out, const struct result *result, const text_list *answer,
		const text_list *notes, enum store_layout layout);

/* Likewise: `schema`, `kind`, the facts, `notes`, `machine` and `rows`, an object each. */
void store_save_sheet(FILE *out, const struct sheet *sheet, enum store_layout layout);
