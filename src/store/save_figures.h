/* The saved form of the figures that several kinds of row have. */
#pragma once

#include "model/row.h"
#include "store/json.h"

/* An object at `key`, with one of `values` for each of `names`. */
void put_figures(json_object *object, const char *key, const char *const *names,
		 const double *values, int size, int decimals);

/* The fields that a group has under these keys of --by. */
void put_group(json_object *object, const struct group *group, unsigned int keys);

/* Each figure of the table. Unless the row is `counted`, its counts are null. */
void put_scalars(json_object *object, const struct figure_field *table, const void *row,
		 bool counted);

/* These two put null for a list that was not measured. */
void put_parts(json_object *object, const char *key, const part_list *parts);
void put_reasons(json_object *object, const char *key, const struct waits *waits);

/* `wait_parts` and `wakers`. */
void put_waits(json_object *object, const struct waits *waits);
