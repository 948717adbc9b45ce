#include "fixtures.h"

#include <math.h>

#include "analysis/merge.h"

#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 1e-6)

static struct result one_second(void)
{
	return (struct result){ .duration_ns = 1000000000, .tracer_ns_per_call = NAN };
}

static struct row *add_read(struct result *result, uint64_t calls, double op_ns)
{
	return fixture_row(result, "read", calls, (double[]){ 10, 0, 0, op_ns, 0, 0 });
}

static void the_first_part_becomes_the_whole(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = { 0 };
	struct result part = fixture_result();

	result_merge(&whole, &part);
	assert_int_equal(whole.duration_ns, 5000000000);
	assert_int_equal(whole.rows.at[0].calls, 12400000);
	assert_string_equal(whole.machine.kernel, "6.12.0");
	assert_int_equal(part.rows.len, 0);
}

static void equal_parts_double_the_sums_and_keep_the_means(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = fixture_result();
	struct result part = fixture_result();

	result_merge(&whole, &part);

	const struct row *row = &whole.rows.at[0];

	assert_int_equal(whole.rows.len, 1);
	assert_int_equal(whole.duration_ns, 10000000000);
	assert_near(whole.cpu_ns[CPU_USER], 18e8);
	assert_near(whole.tracer_ns_per_call, 44);
	assert_int_equal(row->calls, 24800000);
	assert_int_equal(row->bytes, 24799994);
	assert_int_equal(row->errors, 6);
	assert_int_equal(row->errnos.at[0].count, 6);
	assert_near(row->sum_ns[COL_TOTAL], 62.0 * 24800000);
	assert_near(row->mean_ns[COL_TOTAL], 62);
	assert_near(row->ci95_ns[COL_TOTAL], 3.1);
	assert_int_equal(row->latency.histogram.at[0].calls, 300422);
	assert_near(row->latency.max_ns, 41000);
	assert_near(row->op_top.at[0].share, 0.97);
}

static void means_go_by_calls_and_functions_by_time(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = one_second();
	struct result part = one_second();
	struct row *earlier = add_read(&whole, 3, 100);
	struct row *later = add_read(&part, 1, 900);

	*vec_push(&earlier->op_top) = (struct function_share){ xstrdup("a"), 1 };
	*vec_push(&later->op_top) = (struct function_share){ xstrdup("b"), 1 };
	result_merge(&whole, &part);

	const struct row *row = &whole.rows.at[0];

	assert_near(row->mean_ns[COL_OP], 300);
	assert_string_equal(row->op_top.at[0].function, "b");
	assert_near(row->op_top.at[0].share, 0.75);
	assert_near(row->op_top.at[1].share, 0.25);
}

static void a_column_is_unmeasured_only_if_it_always_was(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = one_second();
	struct result part = one_second();

	fixture_row(&whole, "mmap", 1, (double[]){ 10, NAN, NAN, NAN, 50, 0 });
	fixture_row(&part, "mmap", 1, (double[]){ 10, 20, NAN, 30, 0, 0 });
	result_merge(&whole, &part);

	const struct row *row = &whole.rows.at[0];

	assert_true(isnan(row->mean_ns[COL_VFS]) && isnan(row->ci95_ns[COL_VFS]));
	assert_near(row->mean_ns[COL_DISPATCH], 10);
	assert_near(row->mean_ns[COL_OP], 15);
	assert_near(row->mean_ns[COL_UNSPLIT], 25);
	assert_near(row->mean_ns[COL_TOTAL], 60);
}

static void a_wait_that_spans_parts_belongs_to_its_call(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = one_second();
	struct result part = one_second();
	struct row *later = result_add_row(&part);

	fixture_row(&whole, "read", 1, (double[]){ 10, 0, 0, 0, 0, 400 });
	snprintf(later->syscall, sizeof(later->syscall), "read");
	later->sum_ns[COL_WAIT] = later->sum_ns[COL_TOTAL] = 600;
	result_merge(&whole, &part);
	assert_int_equal(whole.rows.at[0].calls, 1);
	assert_near(whole.rows.at[0].mean_ns[COL_WAIT], 1000);
	assert_near(whole.rows.at[0].mean_ns[COL_TOTAL], 1010);
}

static void only_rows_of_one_abi_and_group_are_joined(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = one_second();
	struct result part = one_second();

	add_read(&whole, 10, 1)->group = (struct group){ .pid = 7, .comm = xstrdup("sh") };
	add_read(&whole, 4, 1);
	add_read(&part, 3, 1)->abi = abi_named("ia32");
	add_read(&part, 2, 1)->group.other = true;
	add_read(&part, 1, 1)->group.path = xstrdup("/file");
	add_read(&part, 20, 1)->group = (struct group){ .pid = 7, .comm = xstrdup("cat") };
	result_merge(&whole, &part);
	result_sort(&whole, SORT_CALLS);
	assert_int_equal(whole.rows.len, 5);
	assert_int_equal(whole.rows.at[0].calls, 30);
	assert_string_equal(whole.rows.at[0].group.comm, "cat");
	assert_string_equal(whole.rows.at[4].group.path, "/file");
}

static void what_qualifies_a_part_qualifies_the_whole(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = one_second();
	struct result part = one_second();

	whole.engine = ENGINE_PROBE;
	whole.probe_type = PROBE_FENTRY;
	whole.lost = 1;
	fixture_note(&whole, "both");
	part.lost = 2;
	part.estimated = true;
	fixture_note(&part, "both");
	fixture_note(&part, "later");
	result_merge(&whole, &part);
	assert_int_equal(whole.engine, ENGINE_MIXED);
	assert_int_equal(whole.probe_type, PROBE_FENTRY);
	assert_int_equal(whole.lost, 3);
	assert_true(whole.estimated);
	assert_int_equal(whole.notes.len, 2);
}

static void a_note_with_a_changing_figure_is_kept_once(void **state UNUSED)
{
	const char *methods[] = { "ext2_read", "ext3_read", "ext4_read" };
	CLEANUP(result_free) struct result whole = { 0 };

	for (int i = 0; i < 200; i++) {
		struct result part = one_second();

		note_add(&part.notes, NOTE_FEW_SAMPLES, NULL, (i + 1) / 400.0);
		note_add(&part.notes, NOTE_METHOD_UNPROBED, methods[i % 3], 0);
		result_merge(&whole, &part);
	}
	assert_int_equal(whole.notes.len, 4);
	assert_near(whole.notes.at[0].share, 100.5 / 400);
}

static void a_column_that_a_part_left_null_is_less_certain(void **state UNUSED)
{
	const double means_ns[][COL_TOTAL] = { { 10, NAN, NAN, NAN, 25, 0 },
					       { 10, 20, NAN, 30, 0, 0 } };

	for (int first = 0; first < 2; first++) {
		CLEANUP(result_free) struct result whole = one_second();
		struct result part = one_second();

		fixture_row(&whole, "mmap", 1, means_ns[first]);
		fixture_row(&part, "mmap", 1, means_ns[!first]);
		result_merge(&whole, &part);

		const struct row *row = &whole.rows.at[0];

		/* By as much as the other part had in it, but no more than was left unsplit. */
		assert_near(row->ci95_ns[COL_DISPATCH], (1 + 20) / 2.0);
		assert_near(row->ci95_ns[COL_OP], (1.5 + 25) / 2);
		assert_near(row->ci95_ns[COL_ENTRY], 0.5);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_part_becomes_the_whole),
		cmocka_unit_test(equal_parts_double_the_sums_and_keep_the_means),
		cmocka_unit_test(means_go_by_calls_and_functions_by_time),
		cmocka_unit_test(a_column_is_unmeasured_only_if_it_always_was),
		cmocka_unit_test(a_wait_that_spans_parts_belongs_to_its_call),
		cmocka_unit_test(only_rows_of_one_abi_and_group_are_joined),
		cmocka_unit_test(what_qualifies_a_part_qualifies_the_whole),
		cmocka_unit_test(a_note_with_a_changing_figure_is_kept_once),
		cmocka_unit_test(a_column_that_a_part_left_null_is_less_certain),
	};

	return cmocka_run_group_tests_name("merge", tests, NULL, NULL);
}
