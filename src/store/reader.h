/* Checked values out of parsed JSON. `key` is the name under which a bad one is reported. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

#include "model/group.h"
#include "model/syscalls.h"

/* Many threads' waits can add up to more than 2^64 ns. This is 30,000 years of them. */
#define MAX_FIGURE 1e21

/* Reading goes on after a bad value, so that each key takes one line. The first is reported. */
struct reader {
	const char *name; /* of the file */
	const char *bad_key;
	int64_t counted;  /* every count in the file: while this fits, no sum of them overflows */
	bool lacks_calls; /* a row of this result has null for them, which only an estimate may */
};

/* Marks the value of this key as bad, unless an earlier one was. */
void reader_reject(struct reader *reader, const char *key);

/* Null and a missing key both give NULL. */
json_object *value_typed(struct reader *reader, json_object *value, json_type type,
			 const char *key);
json_object *member_typed(struct reader *reader, json_object *object, const char *key,
			  json_type type);

/* From 0 to MAX_FIGURE. Null and a missing key give NAN. */
double value_figure(struct reader *reader, json_object *value, const char *key);
double member_figure(struct reader *reader, json_object *object, const char *key);

/* Whole numbers. Null and a missing key give 0. */
int member_int(struct reader *reader, json_object *object, const char *key);
int64_t member_signed(struct reader *reader, json_object *object, const char *key);
uint64_t value_count(struct reader *reader, json_object *value, const char *key);
uint64_t member_count(struct reader *reader, json_object *object, const char *key);

/* Safe text, which the caller frees. What is missing gives NULL, or "" if it is required. */
char *member_text(struct reader *reader, json_object *object, const char *key);
char *value_required_text(struct reader *reader, json_object *value, const char *key);
char *member_required_text(struct reader *reader, json_object *object, const char *key);

/* Copies a name as safe text, and rejects one that is empty or does not fit. */
void reader_copy_name(struct reader *reader, char *to, size_t size, const char *name,
		      const char *key);

/* Likewise for the name at a key. Where that is missing or empty, `to` stays as it is. */
void member_name(struct reader *reader, json_object *object, const char *key, char *to,
		 size_t size);

/* Copies `syscall`, and returns the index of `abi`. */
int member_call(struct reader *reader, json_object *object, char syscall[SYSCALL_NAME_SIZE]);

/* The keys of --by that the object has. The caller frees the group. */
struct group member_group(struct reader *reader, json_object *object);

/* Reads each figure of the table into `row`. */
void member_scalars(struct reader *reader, json_object *object, const struct figure_field *table,
		    void *row);

/* The list at `frames`, each with its FRAME_END. The caller frees it. */
char *member_frames(struct reader *reader, json_object *object);

/* A missing key gives false. */
bool member_flag(struct reader *reader, json_object *object, const char *key);

/* The index of the value among `names`. A missing key gives the first. */
int member_choice(struct reader *reader, json_object *object, const char *key,
		  const char *const *names, int size);

/* Reads the object at `key`, which must be there, into one value for each of `names`. */
void member_figures(struct reader *reader, json_object *object, const char *key,
		    const char *const *names, double *values, int size);

/* 0 for NULL. */
size_t array_length(json_object *array);

/* For the lists that merging and diff search item by item. There are 4,095 errnos. */
#define MAX_ITEMS 4096

/* These reject what adding up has taken past MAX_FIGURE or MAX_ITEMS. */
void limit_figures(struct reader *reader, const double *values, size_t count, const char *key);
void limit_scalars(struct reader *reader, const struct figure_field *table, const void *row);
void limit_items(struct reader *reader, size_t count, const char *key);
