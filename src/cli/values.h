/* Reading an option's value. What fails gives -EINVAL, with `err` filled. */
#pragma once

#include "cli/options.h"

/* Returns 0 unless `text` is all digits and from 1 to INT_MAX. */
int positive_int(const char *text);

/* Returns `a, b or c`, which the caller frees. */
char *list_choices(const char *const *names, size_t count);

/* Returns the place of `value` among `names`, or -EINVAL. */
int choose(const char *option, const char *const *names, size_t count, const char *value,
	   struct error *err);

/* Sets an enum whose values index `names`, and gives 0 or -EINVAL. */
#define SET_CHOICE(field, option, names, value, err)                                               \
	({                                                                                         \
		int chosen = choose(option, names, ARRAY_SIZE(names), value, err);                 \
		chosen < 0 ? chosen : ((field) = chosen, 0);                                       \
	})

/* Reads the value of the option with this letter as seconds above 0. */
int parse_seconds(char option, const char *value, uint64_t *ns, struct error *err);

/* Applies `set` to each item of a list with commas. */
int set_each(struct options *options, const char *list, struct error *err,
	     int (*set)(struct options *options, const char *item, struct error *err));
