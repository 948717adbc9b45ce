/* Gets a report to where the output options say. All return 0, or a negative errno. */
#pragma once

#include "base/output.h"
#include "cli/options.h"

/* Opens -o, or else standard output, or standard error if a launched command owns that. */
int publish_open(struct output **output, const struct options *options, struct error *err);

/* Makes a closed pipe or a file size limit an error of the write. A later child inherits that. */
void publish_ignore_signals(void);

/*
 * Folds the rows that the format has no room for, sorts them all, and writes the report. A reader
 * that has gone away is an error only beside a launched command, whose status would hide the loss.
 */
int publish(struct output *output, struct result *result, const struct options *options,
	    struct error *err);

/*
 * Likewise at an interval of -i, but it joins the rows that read alike, and a reader that has gone
 * away gives -EPIPE. `result` is the interval, or for a scraped format the run so far.
 */
int publish_interval(struct output *output, struct result *result, const struct options *options,
		     struct error *err);

/* For a terminal that has colours, unless NO_COLOR is set. */
bool publish_wants_colour(const struct output *output);

/* Whether each interval is drawn over the one before. */
bool publish_redraws(const struct output *output, const struct options *options);

/* Several are appended, in JSON as a line each. A reader that has gone away gives -EPIPE. */
int publish_sheet(struct output *output, const struct sheet *sheet, const struct options *options,
		  bool one_of_many, struct error *err);

/* Returns the exit status to give, or a negative errno with `err` filled. */
typedef int (*sheet_filler)(const struct options *options, struct sheet *sheet, struct error *err);

/* All of a subcommand that prints a sheet. Returns its exit status. */
int publish_filled_sheet(const struct options *options, sheet_filler fill);
