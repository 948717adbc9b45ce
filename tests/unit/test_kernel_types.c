/* The excerpt of the kernel's BTF. */
#include "fixtures.h"

#include "system/loader/kernel_types.h"

static const struct btf_type *find(const struct btf *btf, const char *name)
{
	int id = btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);

	return id < 0 ? NULL : btf__type_by_id(btf, (__u32)id);
}

static const struct btf_type *member(const struct btf *btf, const struct btf_type *type, int index)
{
	return btf__type_by_id(btf, (__u32)btf__resolve_type(btf, btf_members(type)[index].type));
}

static void it_has_what_is_named_and_what_that_holds(void **state UNUSED)
{
	struct btf *whole = btf__new_empty(), *object = btf__new_empty();
	int pointer = btf__add_ptr(whole, btf__add_struct(whole, "pointed_at", 0));
	int word = btf__add_int(whole, "long", 8, BTF_INT_SIGNED);
	int words = btf__add_typedef(whole, "words", btf__add_array(whole, word, word, 3));
	int held = btf__add_struct(whole, "held", 24);

	btf__add_field(whole, "bits", words, 0, 0);
	btf__add_struct(whole, "task", 40);
	btf__add_field(whole, "other", pointer, 0, 0);
	btf__add_field(whole, "mask", held, 128, 0);
	btf__add_struct(whole, "task_group", 0);
	btf__add_struct(object, "task___x86", 0);
	btf__add_struct(object, "missing", 0);

	struct btf *excerpt = kernel_types_excerpt(whole, object);
	const struct btf_type *task = find(excerpt, "task");

	assert_non_null(task);
	assert_true(btf_is_ptr(member(excerpt, task, 0)));
	assert_int_equal(btf_member_bit_offset(task, 1), 128);
	assert_ptr_equal(member(excerpt, task, 1), find(excerpt, "held"));
	assert_int_equal(btf__resolve_size(excerpt, btf_members(find(excerpt, "held"))->type), 24);
	assert_null(find(excerpt, "pointed_at"));
	assert_null(find(excerpt, "task_group"));
	assert_null(find(excerpt, "missing"));
	btf__free(excerpt);
	btf__free(object);
	btf__free(whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_has_what_is_named_and_what_that_holds),
	};

	return cmocka_run_group_tests_name("kernel types", tests, NULL, NULL);
}
