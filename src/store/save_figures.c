#include "store/save_figures.h"

void put_figures(json_object *object, const char *key, const char *const *names,
		 const double *values, int size, int decimals)
{
	json_object *inner = put_member(object, key, json_object_new_object());

	for (int i = 0; i < size; i++)
		put_member(inner, names[i], figure_json(values[i], decimals));
}

void put_parts(json_object *object, const char *key, const part_list *parts)
{
	json_object *array = put_member(object, key, parts->len ? json_object_new_array() : NULL);

	vec_each(entry, parts) {
		json_object *item = append_item(array, json_object_new_object());

		put_member(item, "part", string_json(part_names[entry->part]));
		put_member(item, "sum_ns", figure_json(entry->sum_ns, SUM_DECIMALS));
		put_member(item, "mean_ns", figure_json(entry->mean_ns, MEAN_DECIMALS));
		put_member(item, "ci95_ns", figure_json(entry->ci95_ns, MEAN_DECIMALS));
	}
}

static json_object *wakers_json(const waker_list *wakers, bool with_pids)
{
	json_object *array = json_object_new_array();

	vec_each(waker, wakers) {
		json_object *item = append_item(array, waker_json(waker, with_pids));

		put_member(item, "sum_ns", figure_json(waker->sum_ns, SUM_DECIMALS));
	}
	return array;
}

void put_reasons(json_object *object, const char *key, const struct waits *waits)
{
	json_object *array =
		put_member(object, key, waits->has_parts ? json_object_new_array() : NULL);

	vec_each(part, &waits->parts) {
		json_object *item = append_item(array, json_object_new_object());

		put_member(item, "reason", string_json(reason_names[part->reason]));
		put_member(item, "stall", json_object_new_boolean(reason_is_stall(part->reason)));
		put_member(item, "sum_ns", figure_json(part->sum_ns, SUM_DECIMALS));
		put_member(item, "ci95_ns", figure_json(part->ci95_ns, SUM_DECIMALS));
		put_member(item, "wakers", wakers_json(&part->wakers, false));
	}
}

void put_waits(json_object *object, const struct waits *waits)
{
	put_reasons(object, "wait_parts", waits);
	put_member(object, "wakers", waits->has_parts ? wakers_json(&waits->wakers, true) : NULL);
}

void put_scalars(json_object *object, const struct figure_field *table, const void *row,
		 bool counted)
{
	for_each_figure(field, table) {
		long double value = figure_value(field, row, counted);

		put_member(object, field->key,
			   field->type == FIGURE_COUNT && !isnan(value)
				   ? count_json((uint64_t)value)
				   : figure_json((double)value, figure_decimals(field)));
	}
}

void put_group(json_object *object, const struct group *group, unsigned int keys)
{
	for_each_group_field(field)
		if (keys & field->keys)
			put_member(object, field->name,
				   field->is_id
					   ? id_json(FIELD_OF(int, group, field->offset))
					   : string_json(FIELD_OF(char *, group, field->offset)));
	if (group->other)
		put_member(object, "other", json_object_new_boolean(true));
	if (group->partial)
		put_member(object, "partial", json_object_new_boolean(true));
}
