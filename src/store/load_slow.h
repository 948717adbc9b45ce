/* Reading the slow calls. */
#pragma once

#include "model/slow.h"
#include "store/reader.h"

/* Appends an item of `slowest`. */
void read_slow_call(struct reader *reader, json_object *object, struct slow_calls *slow);

/* Reads the keys beside that list, once it has been read. `root` is the result's. */
void read_slow_limits(struct reader *reader, json_object *root, struct slow_calls *slow);
