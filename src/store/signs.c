#include "store/signs.h"

#include "model/figures.h"
#include "store/json.h"

void put_signs(json_object *root, const sign_list *signs)
{
	json_object *array = signs->len ? put_member(root, "signs", json_object_new_array()) : NULL;

	vec_each(sign, signs) {
		json_object *item = append_item(array, json_object_new_object());

		put_member(item, "kind", string_json(sign->kind));
		put_member(item, "syscall", string_json(*sign->syscall ? sign->syscall : NULL));
		put_member(item, "name", string_json(sign->name));
		if (sign->is_outsider)
			put_member(item, "outsider", json_object_new_boolean(true));
		put_member(item, "count", figure_json(sign->count, 0));
		put_member(item, "ns", figure_json(sign->ns, SUM_DECIMALS));
		put_member(item, "amount", figure_json(sign->amount, 0));
	}
}

void read_signs(struct reader *reader, json_object *root, sign_list *signs)
{
	json_object *array = member_typed(reader, root, "signs", json_type_array);

	limit_items(reader, array_length(array), "signs");
	for (size_t i = 0; i < array_length(array) && !reader->bad_key; i++) {
		json_object *item = value_typed(reader, json_object_array_get_idx(array, i),
						json_type_object, "signs");
		struct sign *sign = vec_push(signs);

		sign->kind = member_required_text(reader, item, "kind");
		member_name(reader, item, "syscall", sign->syscall, sizeof(sign->syscall));
		sign->name = member_text(reader, item, "name");
		sign->is_outsider = member_flag(reader, item, "outsider");
		sign->count = or_zero(member_figure(reader, item, "count"));
		sign->ns = or_zero(member_figure(reader, item, "ns"));
		sign->amount = or_zero(member_figure(reader, item, "amount"));
	}
	signs_rank(signs, MAX_ITEMS);
}

void limit_signs(struct reader *reader, const sign_list *signs)
{
	limit_items(reader, signs->len, "signs");
	vec_each(sign, signs)
		limit_figures(reader, (double[]){ sign->count, sign->ns, sign->amount }, 3,
			      "signs");
}
