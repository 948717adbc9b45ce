/* The formats of results and sheets. A new one is its writers, and a row in format.c. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "model/result.h"
#include "model/sheet.h"

/* A format ignores what does not apply to it. */
struct report_style {
	size_t top;	    /* the most rows that a table shows; 0 for all */
	enum sort_key sort; /* which the rows are in, and a table's groups will be */
	bool colour;
	bool brief;	    /* a table that is no interval's keeps to one screen */
	unsigned int width; /* of the terminal, or 0 */
	bool continued;	    /* an earlier interval has been written */
	bool interval;	    /* one of many reports: a table is brief, and JSON is one line */
	const char *path;   /* as given to -o, or NULL */
};

struct format {
	const char *name;
	const char *extensions[2]; /* each with its dot, or NULL */
	/* Writes the rows in the order that they have. The caller checks `out` for errors. */
	void (*write)(FILE *out, const struct result *result, const struct report_style *style);
	/* NULL if it shows only traces. */
	void (*write_sheet)(FILE *out, const struct sheet *sheet, const struct report_style *style);
	size_t most_names; /* the rows of --by that it has room for; 0 for all */
	bool for_people;   /* under -i it ends with the whole run, and a terminal redraws it */
	bool shows_stacks;
	bool needs_stacks; /* it shows nothing else */
	bool shows_slow;
	bool needs_slow; /* it shows nothing else */
	bool whole_file; /* it cannot be added to, so it is not for -i */
	bool is_binary;	 /* it must not reach a terminal */
	bool scraped; /* a monitor reads it: under -i the totals so far replace the last report */
};

/* The first is the default. The list ends with a row whose name is NULL. */
extern const struct format formats[];

/* Returns NULL for an unknown name. */
const struct format *format_by_name(const char *name);

/* The format that the file's extension names, or the default. `path` may be NULL. */
const struct format *format_for_path(const char *path);

void report_table(FILE *out, const struct result *result, const struct report_style *style);
void report_brief(FILE *out, const struct result *result, const struct report_style *style);
void report_json(FILE *out, const struct result *result, const struct report_style *style);
void report_csv(FILE *out, const struct result *result, const struct report_style *style);
void report_html(FILE *out, const struct result *result, const struct report_style *style);
void report_prometheus(FILE *out, const struct result *result, const struct report_style *style);
void report_timeline(FILE *out, const struct result *result, const struct report_style *style);

/* For these three, the result's stacks have been through result_fold_stacks(). */
void report_svg(FILE *out, const struct result *result, const struct report_style *style);
void report_pprof(FILE *out, const struct result *result, const struct report_style *style);
void report_folded(FILE *out, const struct result *result, const struct report_style *style);

/* The result's notes as sentences. The caller frees the list. */
text_list report_notes(const struct result *result);

/* Adds those sentences to a sheet's notes, each after `prefix`. */
void report_pass_on_notes(struct sheet *sheet, const char *prefix, const struct result *result);

/* A sentence about the runs, which the caller frees, or NULL unless there were several. */
char *report_runs(const struct result *result);

/* A sentence for the footer if --light would have spared the target much, or else "". */
const char *report_light_hint(const struct result *result);

/* A cell as people read it. The caller frees it. */
char *report_cell_text(const struct field *field, struct cell cell);

void report_sheet_csv(FILE *out, const struct sheet *sheet, const struct report_style *style);
void report_sheet_html(FILE *out, const struct sheet *sheet, const struct report_style *style);
void report_sheet_table(FILE *out, const struct sheet *sheet, const struct report_style *style);
void report_sheet_json(FILE *out, const struct sheet *sheet, const struct report_style *style);
