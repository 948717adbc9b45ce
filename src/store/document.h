/*
 * JSON objects that follow each other in a text. json-c takes up to 800 bytes for a value of two,
 * so it is given a bounded piece at a time: one member of the object, or one item of a long list.
 */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>

#include "store/file.h"

struct document {
	struct file_text text;
	const char *const *lists; /* the keys of the long lists, ending with NULL */
	/* Gets each item of lists[list], and returns whether it wants more. It keeps none. */
	bool (*take)(void *context, size_t list, json_object *item);
	void *context;
	const char *syntax_error; /* what is wrong at `text.at`, after -EINVAL */
};

/* Moves to the next value, and returns whether there is one. */
bool document_has_more(struct document *document);

/*
 * Reads the next value into `*root`, which the caller puts in any case. It is NULL for a value that
 * is no object. The long lists are empty in it. A member or item that holds more than any result's
 * is not parsed, and the number NaN stands for it.
 *
 * Returns 0, -ENODATA if the text ends too soon, -EINVAL if it is not JSON, or -E2BIG if the
 * members together hold too much.
 */
int document_read(struct document *document, json_object **root);
