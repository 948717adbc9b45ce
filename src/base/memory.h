/*
 * Allocation, scoped release and growing arrays. Every table here is bounded, so running out of
 * memory is no condition to recover from: these functions abort instead of returning NULL.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))

/* The caller frees what these return. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *data, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrdup_or_null(const char *text); /* NULL for NULL */
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *xvasprintf(const char *format, va_list args)
	__attribute__((format(printf, 1, 0), returns_nonnull));

/* Like open_memstream(): the caller frees `*text` after closing it. `size` may be NULL. */
FILE *xmemstream(char **text, size_t *size) __attribute__((returns_nonnull));

/* `AUTO_FREE char *text = ...` releases the variable when it leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(release_memory)
#define AUTO_CLOSE CLEANUP(release_fd)
#define AUTO_FCLOSE CLEANUP(release_file)

void release_memory(void *pointer_to_pointer);
void release_fd(int *fd); /* ignores a negative descriptor, and leaves -1 */
int take_fd(int *fd);	  /* returns it, and leaves -1 */
void release_file(FILE **file);

/* A growing array. All zeros is an empty one. */
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *at;                                                                          \
		size_t len;                                                                        \
		size_t cap;                                                                        \
	}

/* Any VEC, for code that knows only the size of its items. */
struct any_vec {
	char *at;
	size_t len;
	size_t cap;
} __attribute__((may_alias));

#define any_vec(vec) ((void)(vec)->cap, (struct any_vec *)(vec))

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->at))

/* Appends a zeroed element and gives a pointer to it, which holds until the next push. */
#define vec_push(vec)                                                                              \
	((vec)->at = vec_extend((vec)->at, (vec)->len, &(vec)->cap, vec_item_size(vec)),           \
	 &(vec)->at[(vec)->len++])

#define vec_each(item, vec)                                                                        \
	for (__typeof__(*(vec)->at) *(item) = (vec)->at;                                           \
	     (vec)->len && (item) < (vec)->at + (vec)->len; (item)++)

#define vec_sort(vec, compare)                                                                     \
	((vec)->len ? qsort((vec)->at, (vec)->len, vec_item_size(vec), compare) : (void)0)

/* Gives back the room for more. */
#define vec_trim(vec)                                                                              \
	((vec)->at = vec_shrink((vec)->at, (vec)->len, &(vec)->cap, vec_item_size(vec)))

#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->len = (vec)->cap = 0)

void *vec_extend(void *at, size_t len, size_t *cap, size_t size) __attribute__((returns_nonnull));
void *vec_shrink(void *at, size_t len, size_t *cap, size_t size);

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
