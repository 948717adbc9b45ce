/* Text that is safe to show, and lists of sentences. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/*
 * Names from the traced system are arbitrary bytes, chosen by whoever runs there.
 *
 * Returns a copy, which the caller frees, that is one line of valid UTF-8 and cannot steer a
 * terminal. Each byte of invalid UTF-8, of a control character or of a mark that breaks or reorders
 * a line becomes `\xNN`. Safe text is left as it is, so a saved result can pass through again.
 * Quoting for a particular format is still that format's job.
 */
char *text_safe(const char *text) __attribute__((returns_nonnull));

/* A constant list of texts that ends with NULL. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Whether such a list has this text. */
bool names_have(const char *const *names, const char *text);

/* Likewise, where its texts are a shell's patterns. */
bool names_match(const char *const *patterns, const char *text);

/* It owns its texts. */
typedef VEC(char *) text_list;

/* Takes over `text`, and appends it unless the list has the same one. */
void text_list_add_once(text_list *list, char *text);

/* Whether the list has this text. */
bool text_list_has(const text_list *list, const char *text);

/* The caller frees the copy. */
text_list text_list_copy(const text_list *list);

/* Leaves it empty. */
void text_list_free(text_list *list);

/* A last line without its newline does not count. */
size_t text_count_lines(const char *text);
