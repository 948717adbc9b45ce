#include "report/table_grid.h"

#include <libsmartcols/libsmartcols.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/bar.h"
#include "model/numbers.h"
#include "report/outline.h"

#define LONGEST_GROUP 44 /* leaves room on its line for the longest name of a call */
#define BRIEF_WIDTH 100
#define NAME_HEADING "call"
#define TOTAL_LABEL "all" /* no wider than that heading */
#define ERRORS_HEADING "errs"
#define MEANS_HEADING " mean time per call "

/* If more of a call's CPU time than this is unsplit, its overhead is shown as a lower bound. */
#define NOTABLE_UNSPLIT_SHARE 0.1

/* The line that is being filled, from left to right. */
struct cells {
	struct libscols_line *line;
	size_t next;
	struct grid_marks *marks;
};

/* A brief grid leaves out an `unsplit` that is next to nothing. */
static bool shows_column(const struct grid_marks *marks, enum column column)
{
	return column != COL_UNSPLIT || !marks->all_split;
}

/* A character takes no more columns than bytes. */
char *grid_shortened(const char *name, size_t room)
{
	AUTO_FREE char *safe = text_safe(name);
	size_t length = strlen(safe);

	if (length <= room)
		return xstrdup(safe);

	const char *tail = safe + length - (room - strlen("..."));

	while ((*tail & 0xc0) == 0x80)
		tail++;
	return xasprintf("...%s", tail);
}

static char *label_of(const char *indent, const char *call, const char *group, size_t room)
{
	AUTO_FREE char *safe = text_safe(call ?: "");
	AUTO_FREE char *name = grid_shortened(group ?: "", room);

	return xasprintf("%s%s%s%s", indent, safe, call && group ? " " : "", name);
}

char *grid_row_label(const struct row *row)
{
	AUTO_FREE char *call = row_call_label(row);
	AUTO_FREE char *group = row_group_label(row);

	return label_of("", call, group, LONGEST_GROUP);
}

char *grid_narrow_label(const struct row *row, size_t width)
{
	AUTO_FREE char *call = row_call_label(row);
	AUTO_FREE char *group = row_group_label(row);

	return label_of("", call, group, width - 1 - strlen(call));
}

static char *line_label(const struct outline *outline, const struct outline_line *line)
{
	const char *indent = outline->has_titles && !line->is_title ? "  " : "";

	return label_of(indent, line->call, line->group,
			line->call ? LONGEST_GROUP : REPORT_WIDTH - strlen(indent));
}

/* Only ASCII is sure to take a column for each byte. */
bool grid_label_fits(const char *label, int width)
{
	for (const char *at = label; *at; at++)
		if (*at & 0x80)
			return false;
	return (int)strlen(label) <= width;
}

struct paragraph grid_begin_items(FILE *out, const struct row *row, char **label)
{
	AUTO_FREE char *name = grid_row_label(row);

	*label = xasprintf("  %s", name);
	if (grid_label_fits(*label, ITEMS_INDENT - 1))
		return paragraph_begin(out, *label, ITEMS_INDENT);
	fprintf(out, "%s\n", *label);
	return paragraph_begin(out, "", ITEMS_INDENT);
}

static void add_cell(struct cells *cells, const char *mark, struct number number,
		     const char *colour)
{
	struct libscols_cell *cell = scols_line_get_cell(cells->line, cells->next++);

	scols_cell_refer_data(cell, xasprintf("%s%s", mark, number.text));
	if (colour)
		scols_cell_set_color(cell, colour);
	cells->marks->missing |= strcmp(number.text, "-") == 0;
}

static void add_mean(struct cells *cells, const struct row *row, enum column column)
{
	double mean_ns = row->mean_ns[column];

	if (column == COL_WAIT && isnan(mean_ns) && row->sum_ns[column] > 0) {
		cells->marks->summed = true;
		add_cell(cells, "*", number_duration(row->sum_ns[column]), NULL);
	} else if (is_rough(mean_ns, row->ci95_ns[column])) {
		cells->marks->rough = true;
		add_cell(cells, "~", number_duration(mean_ns), "halfbright");
	} else {
		add_cell(cells, "", number_duration(mean_ns), NULL);
	}
}

/* Part and whole are separate estimates, so the part can come out a little larger. */
static double share_of(double part, double whole)
{
	if (isnan(part) || !(whole > 0))
		return NAN;
	return part < whole ? part / whole : 1;
}

static void add_overhead(struct cells *cells, const struct row *row)
{
	double cpu_ns = cpu_time_ns(row->mean_ns);
	double share = share_of(overhead_ns(row->mean_ns), cpu_ns);
	bool at_least = !isnan(share) && row->mean_ns[COL_UNSPLIT] > cpu_ns * NOTABLE_UNSPLIT_SHARE;

	cells->marks->at_least |= at_least;
	add_cell(cells, at_least ? ">" : "", number_whole_percent(share), NULL);
}

static void add_figures(struct cells *cells, const struct row *row, const struct result *result)
{
	double cpu_share = share_of(cpu_time_ns(row->sum_ns), result_untraced_cpu_ns(result));

	add_cell(cells, "", number_row_count(row->calls, row, result), NULL);
	add_cell(cells, "", number_row_count(row->errors, row, result), row->errors ? "red" : NULL);
	for (enum column column = COL_ENTRY; column < COL_TOTAL; column++)
		if (shows_column(cells->marks, column))
			add_mean(cells, row, column);
	add_cell(cells, "", number_percent(cpu_share), "cyan");
	if (!cells->marks->bars)
		add_overhead(cells, row);
}

static void add_column(struct libscols_table *table, const char *heading)
{
	scols_table_new_column(table, heading, 0, SCOLS_FL_RIGHT);
}

/* Everything but the names: a line of headings, then one for each row. The caller frees it. */
static char *lay_out_figures(const struct result *result, const struct outline *outline,
			     bool colour, struct grid_marks *marks)
{
	struct libscols_table *table = scols_new_table();
	char *text = NULL;

	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_colors(table, colour);
	add_column(table, "calls");
	add_column(table, ERRORS_HEADING);
	for (enum column column = COL_ENTRY; column < COL_TOTAL; column++)
		if (shows_column(marks, column))
			add_column(table, column_names[column]);
	add_column(table, "CPU");
	if (!marks->bars)
		add_column(table, "ovhd");

	vec_each(line, &outline->lines)
		if (line->row)
			add_figures(&(struct cells){ scols_table_new_line(table, NULL),
						     .marks = marks },
				    line->row, result);
	if (scols_print_table_to_string(table, &text))
		abort(); /* out of memory */
	scols_unref_table(table);
	return text;
}

/* As wide as the longest name that fits in `room`. */
static int name_width(const struct outline *outline, int room)
{
	int width = (int)strlen(NAME_HEADING);

	vec_each(line, &outline->lines) {
		AUTO_FREE char *label = line_label(outline, line);
		int length = (int)strlen(label);

		if (line->row && length > width && grid_label_fits(label, room))
			width = length;
	}
	return width;
}

static int end_of(const char *headings, const char *heading)
{
	return (int)((size_t)(strstr(headings, heading) - headings) + strlen(heading));
}

/* A rule over the columns that hold means, with its title in the middle. */
static void print_means_heading(FILE *out, const char *headings, int offset)
{
	int from = end_of(headings, ERRORS_HEADING) + 1;
	int dashes = end_of(headings, column_names[COL_WAIT]) - from - (int)strlen(MEANS_HEADING);
	char rule[REPORT_WIDTH];

	memset(rule, '-', sizeof(rule));
	fprintf(out, "%*s%.*s" MEANS_HEADING "%.*s\n", offset + from, "", dashes / 2, rule,
		dashes - dashes / 2, rule);
}

static void print_cells(FILE *out, enum column column, int cells)
{
	if (cells)
		fprintf(out, "\033[4%dm%*s" PLAIN, bar_colour(column), cells, "");
}

static void print_bar(FILE *out, struct bar bar)
{
	fputc(' ', out);
	for (enum column column = 0; column < COL_WAIT; column++)
		print_cells(out, column, bar.cells[column]);
}

void grid_print_key(FILE *out, struct grid_marks marks, bool colour)
{
	for (enum column column = 0; column < COL_WAIT; column++) {
		if (!shows_column(&marks, column))
			continue;
		print_cells(out, column, colour);
		fprintf(out, "%s%s%s", colour ? " " : "", column_names[column],
			column < COL_VFS    ? " + "
			: column == COL_VFS ? " = overhead; "
			: column == COL_OP  ? " = the work"
					    : "");
		fputs(column == COL_OP && !marks.all_split ? "; " : "", out);
	}

	const char *tilde = marks.estimated ? "; ~ estimate" : marks.rough ? "; ~ rough" : "";
	bool is_full = colour && !marks.all_split && *tilde;

	fprintf(out, "%s%s\n", tilde, !marks.summed ? "" : is_full ? "\n* a sum" : "; * a sum");
}

/*
 * The names get what the figures leave, and a longer one gets a line to itself, as in df(1).
 * libsmartcols could only cut it short or break it mid-word, and then it could not be searched for.
 */
struct grid_marks grid_print(FILE *out, const struct result *result, size_t shown,
			     const struct report_style *style)
{
	CLEANUP(outline_free) struct outline outline = outline_of(result, shown, style->sort);
	bool brief = style->brief && !style->interval;
	struct grid_marks marks = { .estimated = result->estimated,
				    .all_split = brief,
				    .bars = brief && style->colour };
	double longest_ns = 0;

	vec_each(line, &outline.lines) {
		double ns = line->row ? cpu_time_ns(line->row->sum_ns) : 0;

		longest_ns = fmax(longest_ns, ns);
		marks.all_split &= !(line->row && line->row->sum_ns[COL_UNSPLIT] > ns / 100);
	}

	AUTO_FREE char *figures = lay_out_figures(result, &outline, style->colour, &marks);
	char *rest = figures;
	const char *headings = strsep(&rest, "\n");
	int width = name_width(&outline, REPORT_WIDTH - 1 - (int)strlen(headings));

	int bar_width = (int)fmin(style->width ?: REPORT_WIDTH, BRIEF_WIDTH) - width -
			(int)strlen(headings) - 2;

	print_means_heading(out, headings, width + 1);
	print_heading(out, style->colour, "%-*s %s", width, NAME_HEADING, headings);
	vec_each(line, &outline.lines) {
		AUTO_FREE char *label = line_label(&outline, line);
		bool fits = line->row && grid_label_fits(label, width);
		bool bold = style->colour && line->is_title;

		fprintf(out, "%s%-*s%s", bold ? BOLD : "", fits ? width : 0, label,
			bold ? PLAIN : "");
		if (!fits)
			fputc('\n', out);
		if (!line->row)
			continue;
		fprintf(out, "%-*s %s", fits ? 0 : width,
			!fits && line->is_title ? TOTAL_LABEL : "", strsep(&rest, "\n"));
		if (marks.bars && bar_width > 0)
			print_bar(out, bar_of(line->row, longest_ns, bar_width));
		fputc('\n', out);
	}
	return marks;
}
