#include "model/sheet.h"

#include <math.h>

#include "model/changes.h"

void sheet_add_fact(struct sheet *sheet, const char *key, const char *text)
{
	*vec_push(&sheet->facts) = (struct sheet_fact){ xstrdup(key), xstrdup_or_null(text), NAN };
}

void sheet_add_figure(struct sheet *sheet, const char *key, double number)
{
	*vec_push(&sheet->facts) = (struct sheet_fact){ xstrdup(key), NULL, number };
}

void sheet_add_flag(struct sheet *sheet, const char *key, bool value)
{
	*vec_push(&sheet->facts) =
		(struct sheet_fact){ xstrdup(key), NULL, value, .is_flag = true };
}

void sheet_add_field(struct sheet *sheet, const char *key, const char *heading,
		     enum field_type type)
{
	*vec_push(&sheet->fields) =
		(struct field){ xstrdup_or_null(key), xstrdup_or_null(heading), type };
}

struct sheet_row *sheet_add_row(struct sheet *sheet)
{
	return vec_push(&sheet->rows);
}

void sheet_add_text(struct sheet_row *row, const char *text, enum tone tone)
{
	*vec_push(&row->cells) =
		(struct cell){ .text = xstrdup_or_null(text), .number = NAN, .tone = tone };
}

void sheet_add_number(struct sheet_row *row, double number, enum tone tone)
{
	*vec_push(&row->cells) = (struct cell){ .number = number, .tone = tone };
}

void sheet_add_amount(struct sheet_row *row, double number, bool is_time)
{
	*vec_push(&row->cells) = (struct cell){ .number = number, .is_time = is_time };
}

void sheet_add_estimated_count(struct sheet_row *row, double count)
{
	*vec_push(&row->cells) = (struct cell){ .number = count, .estimated = true };
}

struct cell sheet_cell(const struct sheet_row *row, size_t field)
{
	return field < row->cells.len ? row->cells.at[field] : (struct cell){ .number = NAN };
}

bool cell_is_fraction(const struct field *field, struct cell cell)
{
	return field->type == FIELD_AMOUNT && !cell.is_time && cell.number < 100 &&
	       cell.number != floor(cell.number);
}

bool field_holds_text(const struct field *field)
{
	return field->type == FIELD_TEXT || field->type == FIELD_GROUP ||
	       field->type == FIELD_PROSE;
}

void sheet_free(struct sheet *sheet)
{
	free(sheet->title);
	vec_each(fact, &sheet->facts) {
		free(fact->key);
		free(fact->text);
	}
	vec_free(&sheet->facts);
	vec_each(field, &sheet->fields) {
		free(field->key);
		free(field->heading);
	}
	vec_free(&sheet->fields);
	vec_each(row, &sheet->rows) {
		vec_each(cell, &row->cells)
			free(cell->text);
		vec_free(&row->cells);
	}
	vec_free(&sheet->rows);
	text_list_free(&sheet->summary);
	text_list_free(&sheet->notes);
	machine_free(&sheet->machine);
	changes_free(sheet->changes);
	*sheet = (struct sheet){ 0 };
}
