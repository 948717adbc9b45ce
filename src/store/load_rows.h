/* Reading the rows of calls and of requests. */
#pragma once

#include "model/uring.h"
#include "store/reader.h"

/* Fills a blank row. */
void read_row(struct reader *reader, json_object *object, struct row *row);

/* Overwrites `row` with an item of `io_uring`. */
void read_request(struct reader *reader, json_object *object, struct request_row *row);

/* Rejects the sums and lists that adding up has taken past their limits. */
void limit_row(struct reader *reader, const struct row *row);
void limit_request(struct reader *reader, const struct request_row *row);

/* The list of subsystems at `key`, and the limits on it. */
void read_parts(struct reader *reader, json_object *row, const char *key, part_list *parts);
void limit_parts(struct reader *reader, const part_list *parts);
