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

/* Reads the value of the option with this letter as seconds above 0. */
int parse_seconds(char option, const char *value, uint64_t *ns, struct error *err);

/* Does what the option's row says. `value` is NULL for an option that takes none. */
int set_option(struct options *options, const struct option_spec *spec, const char *value,
	       struct error *err);
