/* The saved form of the bottlenecks. */
#pragma once

#include "model/result.h"
#include "store/reader.h"

void put_bottlenecks(json_object *root, const struct result *result);
void read_bottlenecks(struct reader *reader, json_object *root, struct bottlenecks *bottlenecks);
void limit_bottlenecks(struct reader *reader, const struct bottlenecks *bottlenecks);
