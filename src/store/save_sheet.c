#include "store/save.h"

#include <math.h>
#include <string.h>

#include "store/values.h"

static void put_at_path(json_object *object, const char *path, json_object *value)
{
	AUTO_FREE char *copy = xstrdup(path);
	char *rest = copy;
	const char *key = strsep(&rest, ".");

	for (; rest; key = strsep(&rest, ".")) {
		json_object *inner = json_object_object_get(object, key);

		if (!inner) {
			inner = json_object_new_object();
			put_member(object, key, inner);
		}
		object = inner;
	}
	put_member(object, key, value);
}

static json_object *cell_json(const struct field *field, struct cell cell)
{
	if (field_holds_text(field))
		return string_json(cell.text);
	if (field->type == FIELD_COUNT && isfinite(cell.number))
		return count_json((uint64_t)cell.number);
	return figure_json(cell.number, MEAN_DECIMALS);
}

static json_object *row_json(const struct sheet *sheet, const struct sheet_row *row)
{
	json_object *object = json_object_new_object();

	for (size_t i = 0; i < sheet->fields.len; i++) {
		const struct field *field = &sheet->fields.at[i];

		if (field->key)
			put_at_path(object, field->key, cell_json(field, sheet_cell(row, i)));
	}
	return object;
}

void store_save_sheet(FILE *out, const struct sheet *sheet, enum store_layout layout)
{
	json_object *root = json_object_new_object();
	json_object *rows = json_object_new_array();

	vec_each(row, &sheet->rows)
		json_object_array_add(rows, row_json(sheet, row));

	put_member(root, "schema", count_json(STORE_SCHEMA));
	put_member(root, "kind", string_json(sheet->kind));
	vec_each(fact, &sheet->facts)
		put_at_path(root, fact->key,
			    string_json(fact->text) ?: figure_json(fact->number, SHARE_DECIMALS));
	put_member(root, "notes", texts_json(&sheet->notes));
	put_member(root, "machine", machine_json(&sheet->machine));
	put_member(root, "rows", rows);
	write_json(out, root, layout);
}
