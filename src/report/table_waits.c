#include "report/table_waits.h"

#include "report/bottlenecks.h"
#include "model/numbers.h"
#include "report/paragraph.h"
#include "report/table_grid.h"
#include "report/table_threads.h"
#include "report/wait_summary.h"

#define LISTED_WAITS 3
#define LISTED_STALLS 5
#define LEAST_SHARE 0.01

static int compare_waits(const void *left, const void *right)
{
	const struct row *a = *(const struct row *const *)left;
	const struct row *b = *(const struct row *const *)right;
	int order = COMPARE(b->sum_ns[COL_WAIT], a->sum_ns[COL_WAIT]);

	return order ? order : COMPARE(a, b);
}

/* Without this, a server that is starved of CPU would look like an idle one. */
static void print_starvation(FILE *out, const struct result *result)
{
	double wait_ns = 0, runq_ns = 0;

	vec_each(row, &result->rows) {
		if (isnan(row->runq_ns))
			continue;
		wait_ns += row->sum_ns[COL_WAIT];
		runq_ns += row->runq_ns;
	}
	if (runq_ns > 0)
		fprintf(out, "Waiting for a CPU: %s, or %s of all wait\n",
			number_duration(runq_ns).text, number_percent(runq_ns / wait_ns).text);
}

/* For a result without reasons. */
static void print_longest_waits(FILE *out, const struct result *result)
{
	struct paragraph line = paragraph_begin(out, "Most wait, summed:", 19);
	VEC(const struct row *) waiting = { 0 };

	vec_each(row, &result->rows) {
		if (row->sum_ns[COL_WAIT] > 0)
			*vec_push(&waiting) = row;
	}
	vec_sort(&waiting, compare_waits);
	if (waiting.len)
		fputc('\n', out);
	for (size_t i = 0; i < waiting.len && i < LISTED_WAITS; i++) {
		AUTO_FREE char *label = grid_row_label(waiting.at[i]);

		paragraph_item(&line, "%s %s", label,
			       number_duration(waiting.at[i]->sum_ns[COL_WAIT]).text);
	}
	paragraph_end(&line);
	vec_free(&waiting);
	print_starvation(out, result);
}

static void list_reasons(struct paragraph *line, const struct waits *whole)
{
	vec_each(part, &whole->parts)
		if (reason_is_stall(part->reason) &&
		    part->sum_ns >= LEAST_SHARE * waits_stall_ns(whole))
			paragraph_item(line, "%s %s", reason_names[part->reason],
				       number_duration(part->sum_ns).text);
}

static void print_class(FILE *out, const struct result *result, const struct waits *whole,
			enum wait_class class, size_t most_rows)
{
	double rest_ns;
	CLEANUP(wait_summary_free) struct wait_summary summary = wait_summary_of(result, class);
	AUTO_FREE char *heading = wait_class_heading(result, class, summary.ns);
	AUTO_FREE char *rest = wait_summary_rest(
		&summary, class == WAITS_IDLE ? LISTED_WAITS : most_rows, &rest_ns);
	bool has_rest = rest && rest_ns >= LEAST_SHARE * summary.ns;
	struct paragraph line = paragraph_begin(out, "", 0);

	if (!summary.rows.len)
		return;
	paragraph_lead(&line, heading);
	if (class == WAITS_STALLED)
		list_reasons(&line, whole);
	for (size_t i = 0; class == WAITS_IDLE && i < summary.rows.len && i < LISTED_WAITS; i++) {
		AUTO_FREE char *label = grid_row_label(summary.rows.at[i].row);

		paragraph_item(&line, "%s %s", label, number_duration(summary.rows.at[i].ns).text);
	}
	if (has_rest && class == WAITS_IDLE)
		paragraph_item(&line, "%s %s", rest, number_duration(rest_ns).text);
	paragraph_end(&line);
	for (size_t i = 0; i < summary.rows.len && i < most_rows; i++) {
		const struct row *row = summary.rows.at[i].row;
		CLEANUP(text_list_free) text_list phrases = wait_phrases(row, class);
		AUTO_FREE char *label = NULL;
		struct paragraph items = grid_begin_items(out, row, &label);

		vec_each(phrase, &phrases)
			paragraph_item(&items, "%s", *phrase);
		paragraph_end(&items);
	}
	if (has_rest && most_rows > 1)
		fprintf(out, "  %s: %s\n", rest, number_duration(rest_ns).text);
}

void print_waits(FILE *out, const struct result *result, bool brief)
{
	CLEANUP(waits_free) struct waits whole = result_waits(result);

	if (!whole.has_parts) {
		print_longest_waits(out, result);
		print_thread_time(out, result);
		print_rivals(out, result, brief);
		return;
	}
	if (whole.parts.len || result->threads.measured)
		fputc('\n', out);
	print_thread_time(out, result);
	print_bottlenecks(out, result, brief);
	print_class(out, result, &whole, WAITS_STALLED, brief ? 1 : LISTED_STALLS);
	print_rivals(out, result, brief);
	print_class(out, result, &whole, WAITS_STOPPED, 0);
	print_class(out, result, &whole, WAITS_WITHIN, brief ? 1 : LISTED_WAITS);
	print_class(out, result, &whole, WAITS_IDLE, 0);
}
