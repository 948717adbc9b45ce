/* What the HTML pages share, and the sections of a trace's page. */
#pragma once

#include "report/format.h"

/* ---- page.c ---- */

/* All up to the heading. `detail` follows it as code, and may be NULL, like `date`. */
void page_begin(FILE *out, const char *title, const char *detail, const char *date,
		const struct machine *machine);

void page_notes(FILE *out, const text_list *notes);

/* A piece of a bar, `share` of the bar's width. Its class names its colour. */
void page_segment(FILE *out, const char *colour, const char *name, double ns, double share);

/* ---- page_overview.c ---- */

/* The threads' whole time, and then on one scale: call, column and part, and the stalls. */
void page_overview(FILE *out, const struct result *result);

/* ---- page_rows.c ---- */

/* The tables of calls and of requests, which a reader can sort, filter and open. */
void page_rows(FILE *out, const struct result *result, const struct report_style *style);

/* ---- page_latency.c ---- */

/* Prints nothing if there is nothing to show. */
void page_latencies(FILE *out, const struct result *result);

/* ---- page_threads.c ---- */

/* Each prints nothing if there is nothing to show. */
void page_faults(FILE *out, const struct result *result);
void page_rivals(FILE *out, const rival_list *rivals);

/* ---- page_diff.c ---- */

void page_diff(FILE *out, const struct sheet *sheet);

/* ---- flame.c ---- */

/* With a `unit` of work, the stacks are those of a comparison, and are coloured by their change. */
void flame_draw(FILE *out, const struct result *result, const char *title, const char *unit);
