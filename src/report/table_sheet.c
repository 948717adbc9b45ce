/* A sheet as a table. */
#include <libsmartcols/libsmartcols.h>
#include <locale.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/format.h"
#include "model/numbers.h"
#include "report/paragraph.h"

static const char *const colours[] = { [TONE_FAINT] = "halfbright", [TONE_ALARM] = "red" };

/* A count that is worked out from timings can be negative, and a sum of them too large. */
static uint64_t as_count(double number)
{
	return number < 0x1p64 ? (uint64_t)fmax(0, number) : UINT64_MAX;
}

/* Whole nanoseconds, so that a column of them can be added and compared by eye. */
char *report_cell_text(const struct field *field, struct cell cell)
{
	if (field_holds_text(field))
		return text_safe(cell.text ?: "");
	if (!isfinite(cell.number))
		return xstrdup("-");
	if (field->type == FIELD_CHANGE_PERCENT)
		return xasprintf("%+.0f%%", cell.number);
	if (field->type == FIELD_PERCENT)
		return xstrdup(number_percent(cell.number / 100).text);
	if (field->type == FIELD_AMOUNT && cell.is_time)
		return xstrdup(number_duration(cell.number).text);
	if (cell_is_fraction(field, cell))
		return xasprintf("%s%.3g", cell.estimated ? "~" : "", cell.number);
	if (field->type == FIELD_COUNT || field->type == FIELD_AMOUNT)
		return xstrdup(number_marked_count(as_count(cell.number), cell.estimated).text);
	if (round(cell.number) == 0)
		return xstrdup("0");
	return xasprintf(field->type == FIELD_CHANGE_NS ? "%+.0f" : "%.0f", cell.number);
}

/* Groups nest from left to right: where an outer one changes, the inner ones are named again. */
static bool repeats_group(const struct sheet *sheet, size_t row, size_t field)
{
	if (!row || sheet->fields.at[field].type != FIELD_GROUP)
		return false;
	for (size_t i = 0; i <= field; i++) {
		const char *above = sheet_cell(&sheet->rows.at[row - 1], i).text;
		const char *here = sheet_cell(&sheet->rows.at[row], i).text;

		if (sheet->fields.at[i].type == FIELD_GROUP && strcmp(above ?: "", here ?: ""))
			return false;
	}
	return true;
}

static void add_line(struct libscols_table *table, const struct sheet *sheet, size_t row)
{
	struct libscols_line *line = scols_table_new_line(table, NULL);
	size_t next = 0;

	for (size_t i = 0; i < sheet->fields.len; i++) {
		if (!sheet->fields.at[i].heading)
			continue;

		struct libscols_cell *shown = scols_line_get_cell(line, next++);
		struct cell cell = sheet_cell(&sheet->rows.at[row], i);

		if (repeats_group(sheet, row, i))
			continue;
		scols_cell_refer_data(shown, report_cell_text(&sheet->fields.at[i], cell));
		if (cell.tone != TONE_PLAIN)
			scols_cell_set_color(shown, colours[cell.tone]);
	}
}

static int column_flags(const struct field *field)
{
	if (field->type == FIELD_PROSE)
		return SCOLS_FL_WRAP;
	return field_holds_text(field) ? 0 : SCOLS_FL_RIGHT;
}

/* A line of headings, then the rows. The caller frees it. */
static char *lay_out(const struct sheet *sheet, size_t shown, bool colour)
{
	struct libscols_table *table = scols_new_table();
	/* With escaping off, libsmartcols 2.38 hangs on bytes that are invalid in the locale. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t usual = uselocale(utf8);
	char *text = NULL;

	scols_table_set_termforce(table, SCOLS_TERMFORCE_ALWAYS);
	scols_table_set_termwidth(table, REPORT_WIDTH);
	scols_table_enable_colors(table, colour);
	scols_table_enable_noencoding(table, utf8 != NULL); /* text_safe() has escaped it */
	vec_each(field, &sheet->fields)
		if (field->heading)
			scols_table_new_column(table, field->heading, 0, column_flags(field));
	for (size_t row = 0; row < shown; row++)
		add_line(table, sheet, row);
	if (scols_print_table_to_string(table, &text))
		abort(); /* out of memory */
	scols_unref_table(table);
	uselocale(usual);
	if (utf8)
		freelocale(utf8);
	return text;
}

static void print_grid(FILE *out, const struct sheet *sheet, const struct report_style *style)
{
	size_t shown = style->top && style->top < sheet->rows.len ? style->top : sheet->rows.len;
	AUTO_FREE char *grid = lay_out(sheet, shown, style->colour);

	for (char *rest = grid; rest;) {
		bool is_first = rest == grid;
		const char *line = strsep(&rest, "\n");
		int length = (int)strlen(line);

		while (length && line[length - 1] == ' ')
			length--;
		if (is_first)
			print_heading(out, style->colour, "%.*s", length, line);
		else
			fprintf(out, "%.*s\n", length, line);
	}
	if (shown < sheet->rows.len)
		fprintf(out, "(%zu more left out by -T)\n", sheet->rows.len - shown);
}

static void print_summary(FILE *out, const struct sheet *sheet)
{
	vec_each(sentence, &sheet->summary)
		print_paragraph(out, "", *sentence);
}

/* A comparison opens with its verdict. */
void report_sheet_table(FILE *out, const struct sheet *sheet, const struct report_style *style)
{
	if (sheet->changes) {
		print_summary(out, sheet);
		fputc('\n', out);
	}
	if (sheet->title) {
		print_paragraph(out, "", sheet->title);
		fputc('\n', out);
	}
	if (sheet->rows.len) {
		print_grid(out, sheet, style);
		if ((sheet->summary.len && !sheet->changes) || sheet->notes.len)
			fputc('\n', out);
	}
	if (!sheet->changes)
		print_summary(out, sheet);
	vec_each(note, &sheet->notes)
		print_paragraph(out, NOTE_LABEL, *note);
}
