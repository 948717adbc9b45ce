/* CSV as in RFC 4180: a line of headings, then a line for each row. Null is an empty cell. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/format.h"

/*
 * Scripts may count columns, so these come first, in this order. `a:b` is all from a to b, in the
 * order in which add_cells() makes them. Any other column follows.
 */
#define PLACED                                                                                     \
	"syscall abi file_kind path pid tid comm other calls bytes errors interrupted "            \
	"mean_entry_ns:sum_total_ns runq_ns p50_ns:max_ns duration_ns:sum_op_other_ns "            \
	"waited_calls ci95_wait_cpu_ns:sum_wait_memory_ns ci95_wait_lock_ns sum_wait_lock_ns "     \
	"ci95_wait_disk_ns:sum_wait_other_ns p999_ns peer cgroup opcode requests "                 \
	"request_errors request_bytes inline polled:request_cpu_sum_ns "                           \
	"request_p50_ns:request_max_ns calls_ci95 requests_ci95 request_enter_sum_ns"

/* The cells of one line. Only the first line keeps their headings. */
struct line {
	text_list cells;
	text_list *headings;
};

/* A spreadsheet would run a cell that starts like a formula, so such a one starts with a quote. */
static char *text_cell(const char *text)
{
	AUTO_FREE char *safe = text_safe(text ?: "");
	char first = safe[strspn(safe, " ")], *cell;

	if (!*safe)
		return NULL;

	FILE *out = xmemstream(&cell, NULL);

	fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
	for (const char *at = safe; *at; at++)
		fprintf(out, *at == '"' ? "\"%c" : "%c", *at);
	fputc('"', out);
	fclose(out);
	return cell;
}

static char *number_cell(long double value, int decimals)
{
	return isfinite(value) ? xasprintf("%.*Lf", decimals, value) : NULL;
}

static char *notes_cell(const text_list *notes)
{
	AUTO_FREE char *all = NULL;
	FILE *joined = xmemstream(&all, NULL);

	vec_each(note, notes)
		fprintf(joined, "%s%s", note == notes->at ? "" : " ", *note);
	fclose(joined);
	return text_cell(all);
}

/* Takes over `cell`, which is NULL for an empty one. The rest is the heading's format. */
#define ADD(line, cell, ...)                                                                       \
	(*vec_push(&(line)->cells) = (cell),                                                       \
	 (line)->headings ? (void)(*vec_push((line)->headings) = xasprintf(__VA_ARGS__))           \
			  : (void)0)

/* With NULL for `row`, the cells are empty. */
static void add_scalars(struct line *line, const struct figure_field *table, const void *row,
			bool counted)
{
	for_each_figure(field, table)
		ADD(line,
		    number_cell(row ? figure_value(field, row, counted) : NAN,
				figure_decimals(field)),
		    "%s", field->heading ?: field->key);
}

static void add_group(struct line *line, const struct group *group)
{
	for_each_group_field(field) {
		AUTO_FREE char *text = group_field_text(group, field);

		ADD(line, field->is_id ? xstrdup_or_null(text) : text_cell(text), "%s",
		    field->name);
	}
	ADD(line, number_cell(group->other, 0), "other");
	ADD(line, number_cell(group->partial, 0), "partial");
}

static void add_times(struct line *line, const struct row *row)
{
	for (int column = 0; column < COL_COUNT; column++)
		ADD(line, number_cell(row->mean_ns[column], 2), "mean_%s_ns", column_names[column]);
	for (int column = 0; column < COL_COUNT; column++)
		ADD(line, number_cell(row->ci95_ns[column], 2), "ci95_%s_ns", column_names[column]);
	for (int column = 0; column < COL_COUNT; column++)
		ADD(line, number_cell(row->sum_ns[column], 0), "sum_%s_ns", column_names[column]);
	ADD(line, number_cell(row->latency.p999_ns, 2), "p999_ns");
}

static void add_percentiles(struct line *line, const char *prefix, const struct latency *latency)
{
	ADD(line, number_cell(latency->p50_ns, 2), "%sp50_ns", prefix);
	ADD(line, number_cell(latency->p99_ns, 2), "%sp99_ns", prefix);
	ADD(line, number_cell(latency->max_ns, 2), "%smax_ns", prefix);
}

static void add_whole(struct line *line, const struct result *result)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);

	ADD(line, number_cell(result->duration_ns, 0), "duration_ns");
	ADD(line, xstrdup(engine_names[result->engine]), "engine");
	ADD(line, number_cell(result->estimated, 0), "estimated");
	ADD(line, number_cell(result->lost, 0), "lost");
	ADD(line, notes_cell(&notes), "notes");
}

static void add_thread_time(struct line *line, const struct thread_time *time)
{
	const struct rival *rival = time->rivals.len ? time->rivals.at : NULL;

	for (int part = 0; part < THREAD_PART_COUNT; part++)
		ADD(line, number_cell(time->measured ? time->ns[part] : NAN, 0), "thread_%s_ns",
		    thread_part_names[part]);
	for_each_reason(reason)
		ADD(line, number_cell(waits_find(&time->outside, reason).sum_ns, 0),
		    "outside_wait_%s_ns", reason_names[reason]);
	ADD(line, rival ? text_cell(rival->comm) : NULL, "rival");
	ADD(line, rival ? number_cell(rival->in_target, 0) : NULL, "rival_in_target");
	ADD(line, rival ? number_cell(rival->sum_ns, 0) : NULL, "rival_ns");

	AUTO_FREE char *container = rival ? group_container_label(&rival->place) : NULL;

	ADD(line, text_cell(container), "rival_container");
}

static void add_faults(struct line *line, const struct faults *faults)
{
	for_each_fault_kind(kind) {
		double none = faults->counted ? 0 : NAN;
		double count = none, major = none, cpu_ns = none, wait_ns = none;
		char name[16];

		vec_each(row, &faults->rows) {
			if (row->kind != kind)
				continue;
			count += (double)row->count;
			major += row->major ? (double)row->count : 0;
			cpu_ns += row->cpu_ns;
			wait_ns += row->wait_ns;
		}
		snprintf(name, sizeof(name), "%s", fault_kind_names[kind]);
		for (char *dash; (dash = strchr(name, '-'));)
			*dash = '_';
		ADD(line, number_cell(count, 0), "faults_%s", name);
		ADD(line, number_cell(major, 0), "faults_%s_major", name);
		ADD(line, number_cell(cpu_ns, 0), "faults_%s_cpu_ns", name);
		ADD(line, number_cell(wait_ns, 0), "faults_%s_wait_ns", name);
	}
}

static void add_parts(struct line *line, const struct row *row)
{
	for_each_part(part) {
		struct part_time time = parts_find(&row->op_parts, part);

		ADD(line, number_cell(time.mean_ns, 2), "mean_op_%s_ns", part_names[part]);
		ADD(line, number_cell(time.ci95_ns, 2), "ci95_op_%s_ns", part_names[part]);
		ADD(line, number_cell(time.sum_ns, 0), "sum_op_%s_ns", part_names[part]);
	}
	for_each_reason(reason) {
		struct wait_part part = waits_find(&row->waits, reason);

		ADD(line, number_cell(part.ci95_ns, 0), "ci95_wait_%s_ns", reason_names[reason]);
		ADD(line, number_cell(part.sum_ns, 0), "sum_wait_%s_ns", reason_names[reason]);
	}
}

/* Requests have columns of their own, so that no sum over the calls' columns holds them. */
static void add_request(struct line *line, const struct request_row *row)
{
	ADD(line, row ? text_cell(row->opcode) : NULL, "opcode");
	add_scalars(line, request_figures, row, true);
	ADD(line, row ? number_cell(request_inline_count(row), 0) : NULL, "inline");
	add_percentiles(line, "request_",
			row ? &row->latency : &(struct latency){ NAN, NAN, NAN, NAN });
}

/* `request` is NULL in a line of calls. Otherwise `row` has only its name and its group. */
static void add_cells(struct line *line, const struct result *result, const struct row *row,
		      const struct request_row *request)
{
	ADD(line, text_cell(row->syscall), "syscall");
	ADD(line, request ? NULL : text_cell(abis[row->abi].name), "abi");
	add_group(line, &row->group);
	add_scalars(line, row_figures, row, row_is_counted(row, result));
	add_times(line, row);
	add_percentiles(line, "", &row->latency);
	add_whole(line, result);
	add_parts(line, row);
	add_request(line, request);
	add_thread_time(line, &result->threads);
	add_faults(line, &result->faults);
}

typedef VEC(size_t) column_order; /* indices of cells */

static size_t index_of(const text_list *headings, const char *heading)
{
	size_t index = 0;

	while (strcmp(headings->at[index], heading) != 0)
		index++;
	return index;
}

static column_order order_of(const text_list *headings)
{
	AUTO_FREE bool *is_placed = xcalloc(headings->len, sizeof(*is_placed));
	char placed[] = PLACED;
	column_order order = { 0 };

	for (char *rest = placed; rest;) {
		char *last = strsep(&rest, " "), *first = strsep(&last, ":");

		for (size_t i = index_of(headings, first); i <= index_of(headings, last ?: first);
		     i++)
			is_placed[*vec_push(&order) = i] = true;
	}
	for (size_t i = 0; i < headings->len; i++)
		if (!is_placed[i])
			*vec_push(&order) = i;
	return order;
}

static void put_cells(FILE *out, const text_list *cells, const column_order *order)
{
	for (size_t i = 0; i < order->len; i++)
		fprintf(out, "%s%c", cells->at[order->at[i]] ?: "",
			i + 1 < order->len ? ',' : '\n');
}

static void put_line(FILE *out, const column_order *order, const struct result *result,
		     const struct row *row, const struct request_row *request)
{
	struct line line = { 0 };

	add_cells(&line, result, row, request);
	put_cells(out, &line.cells, order);
	text_list_free(&line.cells);
}

void report_csv(FILE *out, const struct result *result, const struct report_style *style)
{
	CLEANUP(text_list_free) text_list headings = { 0 };
	struct line first = { .headings = &headings };
	struct row named = row_blank();

	add_cells(&first, result, &named, NULL);
	text_list_free(&first.cells);

	column_order order = order_of(&headings);

	if (!style->continued)
		put_cells(out, &headings, &order);
	vec_each(row, &result->rows)
		put_line(out, &order, result, row, NULL);
	vec_each(row, &result->uring.rows) {
		struct row call = request_as_call(row);

		memcpy(named.syscall, call.syscall, sizeof(named.syscall));
		named.group = row->group;
		put_line(out, &order, result, &named, row);
	}
	vec_free(&order);
}

static char *sheet_cell_text(const struct field *field, struct cell cell)
{
	if (field_holds_text(field))
		return text_cell(cell.text);
	if (cell_is_fraction(field, cell))
		return number_cell(cell.number, FRACTION_DECIMALS);
	return number_cell(cell.number, field->type == FIELD_COUNT ? 0 : 2);
}

void report_sheet_csv(FILE *out, const struct sheet *sheet, const struct report_style *style UNUSED)
{
	AUTO_FREE char *notes = notes_cell(&sheet->notes);

	vec_each(field, &sheet->fields)
		if (field->key)
			fprintf(out, "%s,", field->key);
	fputs("notes\n", out);
	vec_each(row, &sheet->rows) {
		for (size_t i = 0; i < sheet->fields.len; i++) {
			AUTO_FREE char *cell =
				sheet_cell_text(&sheet->fields.at[i], sheet_cell(row, i));

			if (sheet->fields.at[i].key)
				fprintf(out, "%s,", cell ?: "");
		}
		fprintf(out, "%s\n", notes ?: "");
	}
}
