/* The saved form of `thread_ns`, `outside_waits`, `rivals` and `faults`. */
#pragma once

#include "model/result.h"
#include "store/reader.h"

/* A result from before these figures gets none of the keys. */
void put_thread_time(json_object *root, const struct result *result);
void read_thread_time(struct reader *reader, json_object *root, struct result *result);

/* Rejects what adding up has made too large. */
void limit_thread_time(struct reader *reader, const struct result *result);
