#include "report/top_view.h"

#include <stdarg.h>
#include <string.h>

#include "analysis/fold.h"
#include "analysis/merge_threads.h"
#include "report/answer.h"
#include "model/numbers.h"
#include "report/table_grid.h"
#include "report/table_threads.h"
#include "report/wait_summary.h"

#define ROW_FORMAT "%-18.18s%8s%7s%6s%7s%7s%7s%7s%7s "
#define ROW_WIDTH 75
#define ITEM_FORMAT "  %-18s%7s%6s  "
#define LISTED_PARTS 8
#define LISTED_ERRNOS 4
#define LISTED_GROUPS 100
#define ROOMY_HEIGHT 20 /* below this, the answer is cut to its first sentence */

static const struct {
	char letter;
	const char *name;
} sorts[] = {
	[SORT_CPU] = { 'c', "cpu" },	   [SORT_WAIT] = { 'w', "wait" },
	[SORT_STALL] = { 's', "stall" },   [SORT_CALLS] = { 'n', "calls" },
	[SORT_ERRORS] = { 'e', "errors" }, [SORT_P99] = { 'p', "p99" },
	[SORT_MAX] = { 'm', "max" },
};

/* Faults get a row for each kind, and opening that lists their files. */
static void add_outside_rows(struct top_view *view)
{
	struct result kinds = { .threads = view->result.threads,
				.faults = faults_by_kind(&view->result.faults) };
	row_list rows = result_outside_rows(&kinds);

	vec_each(row, &rows)
		*vec_push(&view->calls) = *row;
	vec_free(&rows);
	faults_free(&kinds.faults);
	rows_sort(&view->calls, view->sort);
}

static void arrange(struct top_view *view)
{
	rows_free(&view->calls);
	view->calls = result_by_call(&view->result, view->sort);
	add_outside_rows(view);

	request_list requests = result_by_opcode(&view->result, view->sort);

	/* Each call takes over what its request owns. */
	vec_each(row, &requests)
		*vec_push(&view->calls) = request_as_call(row);
	vec_free(&requests);
	result_sort(&view->result, view->sort);
}

void top_view_show(struct top_view *view, struct result *result)
{
	if (view->paused)
		return;
	result_free(&view->result);
	view->result = *result;
	*result = (struct result){ 0 };
	arrange(view);
}

/* The count of the rows if the chosen call was not made in this interval. */
static size_t chosen_index(const struct top_view *view)
{
	size_t index = 0;

	while (view->has_chosen && index < view->calls.len &&
	       row_compare_keys(&view->calls.at[index], &view->chosen))
		index++;
	return index;
}

static void choose(struct top_view *view, size_t index)
{
	const struct row *row = &view->calls.at[index];

	view->chosen = (struct row){ .abi = row->abi };
	memcpy(view->chosen.syscall, row->syscall, sizeof(row->syscall));
	view->has_chosen = true;
}

static size_t moved(size_t from, long steps, size_t last)
{
	return (size_t)fmin(fmax((double)from + (double)steps, 0), (double)last);
}

void top_view_move(struct top_view *view, long steps)
{
	size_t index = chosen_index(view), count = view->calls.len;

	if (view->opened)
		view->scroll = moved(view->scroll, steps, INT32_MAX);
	else if (count)
		choose(view, index < count ? moved(index, steps, count - 1) : 0);
}

void top_view_open(struct top_view *view, bool opened)
{
	if (opened && !view->opened)
		top_view_move(view, 0);
	view->opened = opened && view->has_chosen;
	view->scroll = 0;
}

void top_view_sort(struct top_view *view, int letter)
{
	for (enum sort_key key = 0; key < ARRAY_SIZE(sorts); key++) {
		if (sorts[key].letter != letter)
			continue;
		view->sort = key;
		view->has_chosen = view->opened;
		arrange(view);
	}
}

__attribute__((format(printf, 3, 4))) static struct top_line *
add_line(top_lines *lines, enum top_tone tone, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	*vec_push(lines) = (struct top_line){ text_safe(text), tone };
	return &lines->at[lines->len - 1];
}

static void add_paragraph(top_lines *lines, const char *label, const char *text, int width)
{
	AUTO_FREE char *wrapped = NULL;
	FILE *out = xmemstream(&wrapped, NULL);
	struct paragraph paragraph = paragraph_begin(out, label, (int)strlen(label));

	paragraph.width = width > REPORT_WIDTH / 2 ? width : REPORT_WIDTH / 2;
	paragraph_text(&paragraph, "%s", text);
	paragraph_end(&paragraph);
	fclose(out);
	for (char *rest = wrapped; *rest;)
		add_line(lines, TOP_PLAIN, "%s", strsep(&rest, "\n"));
}

static void add_whole_time(top_lines *lines, const struct result *result)
{
	AUTO_FREE char *text = NULL;
	FILE *out = xmemstream(&text, NULL);

	print_thread_time(out, result);
	print_rivals(out, result, true);
	fclose(out);
	for (char *rest = text; *rest;)
		add_line(lines, TOP_PLAIN, "%s", strsep(&rest, "\n"));
}

static struct number per_second(const struct result *result, const struct row *row, uint64_t count)
{
	return number_row_count((uint64_t)ceil((double)count * 1e9 / (double)result->duration_ns),
				row, result);
}

static void add_headings(top_lines *lines, const char *first)
{
	add_line(lines, TOP_HEADING, ROW_FORMAT, first, "calls/s", "errs/s", "CPU", "each", "wait",
		 "stall", "p99", "max");
}

static struct top_line *add_row(top_lines *lines, enum top_tone tone, const char *name,
				const struct result *result, const struct row *row)
{
	return add_line(
		lines, tone, ROW_FORMAT, name, per_second(result, row, row->calls).text,
		per_second(result, row, row->errors).text,
		number_percent(cpu_time_ns(row->sum_ns) / result_untraced_cpu_ns(result)).text,
		number_duration(cpu_time_ns(row->mean_ns)).text,
		number_duration(row->sum_ns[COL_WAIT]).text,
		number_duration(waits_stall_ns(&row->waits)).text,
		number_duration(row->latency.p99_ns).text,
		number_duration(row->latency.max_ns).text);
}

static void list_calls(top_lines *lines, const struct top_view *view, int width, int height)
{
	CLEANUP(text_list_free) text_list answer = report_answer(&view->result);
	size_t chosen = chosen_index(view);
	double longest_ns = 0;

	for (size_t i = 0; i < answer.len && (!i || height >= ROOMY_HEIGHT); i++)
		add_paragraph(lines, "", answer.at[i], width);
	if (height >= ROOMY_HEIGHT)
		add_whole_time(lines, &view->result);
	add_line(lines, TOP_PLAIN, "%s", "");
	add_headings(lines, "call");
	vec_each(row, &view->calls)
		longest_ns = fmax(longest_ns, cpu_time_ns(row->sum_ns));

	size_t room = (size_t)fmax(1, height - (double)lines->len);

	for (size_t i = chosen < view->calls.len && chosen >= room ? chosen + 1 - room : 0;
	     i < view->calls.len && room--; i++) {
		const struct row *row = &view->calls.at[i];
		AUTO_FREE char *name = row_call_label(row);

		add_row(lines, i == chosen ? TOP_CHOSEN : TOP_PLAIN, name, &view->result, row)
			->bar = bar_of(row, longest_ns, width > ROW_WIDTH ? width - ROW_WIDTH : 0);
	}
}

static void list_parts(top_lines *lines, const struct row *row, int width)
{
	double cpu_ns = cpu_time_ns(row->sum_ns);
	int bar_width = width > REPORT_WIDTH / 2 ? REPORT_WIDTH / 2 : 0;

	add_line(lines, TOP_HEADING, ITEM_FORMAT, "parts", "each", "share");
	for (int column = 0; column < COL_WAIT; column++) {
		size_t parts = column == COL_OP ? row->op_parts.len : 0;

		if (row->sum_ns[column] > 0)
			add_line(lines, TOP_PLAIN, ITEM_FORMAT, column_names[column],
				 number_duration(row->mean_ns[column]).text,
				 number_whole_percent(row->sum_ns[column] / cpu_ns).text)
				->bar.cells[column] =
				(int)lround(bar_width * fmin(1, row->sum_ns[column] / cpu_ns));
		for (size_t i = 0; i < parts && i < LISTED_PARTS && row->op_parts.at[i].sum_ns > 0;
		     i++) {
			const struct part_time *part = &row->op_parts.at[i];
			AUTO_FREE char *name = xasprintf("  %s", part_names[part->part]);

			add_line(lines, TOP_PLAIN, ITEM_FORMAT, name,
				 number_duration(part->mean_ns).text,
				 number_whole_percent(part->sum_ns / cpu_ns).text)
				->bar.cells[column] =
				(int)lround(bar_width * fmin(1, part->sum_ns / cpu_ns));
		}
	}
}

static void list_reasons(top_lines *lines, const struct row *row)
{
	if (row->waits.parts.len)
		add_line(lines, TOP_HEADING, ITEM_FORMAT, "reasons of waits", "in all", "share");
	vec_each(part, &row->waits.parts) {
		const struct waker *waker =
			part->wakers.len && part->wakers.at->by ? part->wakers.at : NULL;
		AUTO_FREE char *who = waker ? waker_phrase(waker) : xstrdup("");

		add_line(lines, TOP_PLAIN, ITEM_FORMAT "%s%s%s", reason_names[part->reason],
			 number_duration(part->sum_ns).text,
			 number_whole_percent(part->sum_ns / row->sum_ns[COL_WAIT]).text,
			 reason_is_stall(part->reason) ? "a stall" : "an event",
			 waker ? ", ended by " : "", who);
	}
	if (row->errnos.len)
		add_line(lines, TOP_HEADING, ITEM_FORMAT, "errors", "in all", "");
	for (size_t i = 0; i < row->errnos.len && i < LISTED_ERRNOS; i++)
		add_line(lines, TOP_PLAIN, ITEM_FORMAT, row->errnos.at[i].name,
			 number_count(row->errnos.at[i].count).text, "");
}

static void list_groups(top_lines *lines, const struct result *result, const struct row *call,
			int width)
{
	static const char format[] = "%9s%6s%7s%7s  %s";
	unsigned int keys = grouping_keys(result->by);
	CLEANUP(rows_free) row_list outside = result_outside_rows(result);
	size_t listed = 0, calls = result->rows.len, all = calls + result->uring.rows.len;

	for (size_t i = 0; i < all + outside.len; i++) {
		struct row copy = i < calls ? result->rows.at[i]
				  : i < all ? request_as_call(&result->uring.rows.at[i - calls])
					    : outside.at[i - all];
		const struct row *row = &copy;
		AUTO_FREE char *label = strcmp(row->syscall, call->syscall) || row->abi != call->abi
						? NULL
						: row_group_label(row);

		if (!label || listed >= LISTED_GROUPS)
			continue;
		AUTO_FREE char *name = grid_shortened(label, (size_t)fmax(10, width - 32));

		if (!listed++)
			add_line(lines, TOP_HEADING, format, "calls/s", "CPU", "each", "wait",
				 keys & PATH_KEYS || i >= all ? "files"
							      : grouping_name(result->by).text);
		add_line(lines, TOP_PLAIN, format, per_second(result, row, row->calls).text,
			 number_percent(cpu_time_ns(row->sum_ns) / result_untraced_cpu_ns(result))
				 .text,
			 number_duration(cpu_time_ns(row->mean_ns)).text,
			 number_duration(row->sum_ns[COL_WAIT]).text, name);
	}
}

static void list_details(top_lines *lines, struct top_view *view, int width, int height)
{
	AUTO_FREE char *name = row_call_label(&view->chosen);
	CLEANUP(top_lines_free) top_lines details = { 0 };
	size_t index = chosen_index(view);

	if (index == view->calls.len) {
		add_line(lines, TOP_PLAIN, "%s was not called in this interval.", name);
		return;
	}
	const struct row *row = &view->calls.at[index];

	add_headings(lines, "call");
	add_row(lines, TOP_CHOSEN, name, &view->result, row);
	add_line(lines, TOP_PLAIN, "%s", "");
	list_parts(&details, row, width);
	list_reasons(&details, row);
	list_groups(&details, &view->result, row, width);
	view->scroll = moved(view->scroll, 0,
			     (size_t)fmax(0, (double)(details.len + lines->len) - height));
	for (size_t i = view->scroll; i < details.len; i++) {
		*vec_push(lines) = details.at[i];
		details.at[i].text = NULL;
	}
}

/* The last lines: what qualifies the figures, and the keys. */
static top_lines footer_of(const struct top_view *view, int width, int height)
{
	CLEANUP(text_list_free) text_list notes = report_notes(&view->result);
	double share = result_tracer_share(&view->result);
	top_lines lines = { 0 };

	if (notes.len && height >= ROOMY_HEIGHT)
		add_paragraph(&lines, NOTE_LABEL, notes.at[0], width);
	add_line(&lines, TOP_PLAIN, "%sSorted by %s. Tracing costs %s, which is taken out.%s",
		 view->paused ? "PAUSED. " : "", sorts[view->sort].name, number_percent(share).text,
		 view->result.lost ? " Events were lost." : "");
	add_line(&lines, TOP_HEADING,
		 "Enter %s, Space pause, q quit. Sort: c cpu, w wait, s stall, n calls, e, p, m",
		 view->opened ? "back" : "open");
	return lines;
}

top_lines top_view_lines(struct top_view *view, int width, int height)
{
	top_lines lines = { 0 }, footer = footer_of(view, width, height);
	int room = height > (int)footer.len + 2 ? height - (int)footer.len : height;

	if (!view->result.duration_ns)
		add_line(&lines, TOP_PLAIN, "Waiting for the first interval.");
	else if (view->opened)
		list_details(&lines, view, width, room);
	else
		list_calls(&lines, view, width, room);
	while ((int)lines.len < room)
		add_line(&lines, TOP_PLAIN, "%s", "");
	while ((int)lines.len > room)
		free(lines.at[--lines.len].text);
	for (size_t i = 0; room < height && i < footer.len; i++)
		add_line(&lines, footer.at[i].tone, "%s", footer.at[i].text);
	top_lines_free(&footer);
	return lines;
}

void top_lines_free(top_lines *lines)
{
	vec_each(line, lines)
		free(line->text);
	vec_free(lines);
}

void top_view_free(struct top_view *view)
{
	result_free(&view->result);
	rows_free(&view->calls);
}
