/* Reading a row's reasons and wakers. */
#pragma once

#include "model/waits.h"
#include "store/reader.h"

/* All but its sum. */
void read_waker(struct reader *reader, json_object *object, bool with_pid, struct waker *waker);

/* `object` is the row's. A result from before these keys leaves them as not measured. */
void read_waits(struct reader *reader, json_object *object, struct waits *waits);

/* Rejects the sums that adding up has taken past MAX_FIGURE. */
void limit_waits(struct reader *reader, const struct waits *waits);

/* Reads only the parts, from the list at `key`. */
void read_reasons(struct reader *reader, json_object *object, const char *key, struct waits *waits);

/* The `sum_ns` that an item of this list must have. */
double member_sum(struct reader *reader, json_object *object, const char *list);
