/* The excerpt of the kernel's BTF. */
#include "fixtures.h"

#include <errno.h>

#include "capture/core/kernel_types.h"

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

static int add_prototype(struct btf *btf, const char *first, int arguments)
{
	int pointer = btf__add_ptr(btf, btf__add_const(btf, btf__add_struct(btf, first, 0)));
	int prototype = btf__add_func_proto(btf, 0);

	while (arguments--)
		btf__add_func_param(btf, "argument", pointer);
	return prototype;
}

static int add_function(struct btf *btf, const char *name, const char *first, int arguments)
{
	return btf__add_func(btf, name, BTF_FUNC_STATIC, add_prototype(btf, first, arguments));
}

static void a_namesake_of_another_shape_is_not_probed(void **state UNUSED)
{
	struct btf *btf = btf__new_empty();
	int plain = add_function(btf, "read_null", "file", 4);
	int iterated = add_function(btf, "pipe_read", "kiocb", 2);
	int read = btf__add_ptr(btf, add_prototype(btf, "file", 4));
	int read_iter = btf__add_ptr(btf, add_prototype(btf, "kiocb", 2));

	btf__add_struct(btf, "file_operations", 24);
	btf__add_field(btf, "read", read, 64, 0);
	btf__add_field(btf, "read_iter", read_iter, 128, 0);
	add_function(btf, "read_zero", "kvm_vcpu", 2);
	add_function(btf, "short_read", "file", 2);
	assert_int_equal(kernel_types_find_probed(btf, "read_null", "read"), plain);
	assert_int_equal(kernel_types_find_probed(btf, "pipe_read", "read_iter"), iterated);
	assert_int_equal(kernel_types_find_probed(btf, "pipe_read", "read"), -ENOTUNIQ);
	assert_int_equal(kernel_types_find_probed(btf, "read_null", "read_iter"), -ENOTUNIQ);
	assert_int_equal(kernel_types_find_probed(btf, "read_zero", "read_iter"), -ENOTUNIQ);
	assert_int_equal(kernel_types_find_probed(btf, "short_read", "read"), -ENOTUNIQ);
	assert_int_equal(kernel_types_find_probed(btf, "short_read", NULL), -ENOTUNIQ);
	assert_int_equal(kernel_types_find_probed(btf, "missing", NULL), -ENOENT);
	btf__free(btf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_namesake_of_another_shape_is_not_probed),
		cmocka_unit_test(it_has_what_is_named_and_what_that_holds),
	};

	return cmocka_run_group_tests_name("kernel types", tests, NULL, NULL);
}
