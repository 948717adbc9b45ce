/*
 * The JSON values that every saved form is made of. All text goes through text_safe(). As always
 * in json-c, null is NULL, and an object owns what is put into it.
 */
#pragma once

#include <json-c/json.h>

#include "store/save.h"

#define SUM_DECIMALS 0
#define MEAN_DECIMALS 2
#define SHARE_DECIMALS 4

json_object *figure_json(double value, int decimals); /* null unless it is finite */
json_object *count_json(uint64_t value);
json_object *string_json(const char *text); /* accepts NULL */
json_object *texts_json(const text_list *texts);
json_object *machine_json(const struct machine *machine);

void put_member(json_object *object, const char *key, json_object *value);

/* Writes `root` and a newline, and releases it. */
void write_json(FILE *out, json_object *root, enum store_layout layout);
