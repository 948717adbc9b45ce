/* Gets a report to where the output options say. All return 0, or a negative errno. */
#pragma once

#include "base/output.h"
#include "cli/options.h"

/* Opens -o, or else standard output, or standard error if a launched command owns that. */
int publish_open(struct output **output, const struct options *options, struct error *err);

/* Sorts the rows and writes the report. A reader that has gone away is not an error. */
int publish(struct output *output, struct result *result, const struct options *options,
	    struct error *err);

/* Likewise for a sheet, whose rows keep their order. */
int publish_sheet(struct output *output, const struct sheet *sheet, const struct options *options,
		  struct error *err);
