#include "fixtures.h"

#include <math.h>

static void a_new_row_has_no_figures(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	const struct row *row = result_add_row(&result);

	assert_int_equal(row->calls, 0);
	for (int column = 0; column < COL_COUNT; column++) {
		assert_true(isnan(row->mean_ns[column]));
		assert_true(isnan(row->ci95_ns[column]));
		assert_true(isnan(row->sum_ns[column]));
	}
	assert_true(isnan(row->runq_ns) && isnan(row->latency.max_ns));
	assert_true(isnan(cpu_time_ns(row->mean_ns)));
	assert_true(isnan(overhead_ns(row->mean_ns)));
}

static void figures_that_are_saved_alike_go_by_name(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	struct row *row = result_add_row(&result);

	strcpy(row->syscall, "write");
	row->sum_ns[COL_TOTAL] = 100.3;
	row = result_add_row(&result);
	strcpy(row->syscall, "read");
	row->sum_ns[COL_TOTAL] = 100.1;
	*vec_push(&row->op_top) = (struct function_share){ xstrdup("second"), 0.11632 };
	*vec_push(&row->op_top) = (struct function_share){ xstrdup("first"), 0.11629 };
	row_rank(row);
	result_sort(&result, SORT_CPU);
	assert_string_equal(result.rows.at[0].syscall, "read");
	assert_string_equal(result.rows.at[0].op_top.at[0].function, "first");
}

static void derived_times_skip_what_was_not_measured(void **state UNUSED)
{
	const double ns[COL_COUNT] = { 30, 5, NAN, 100, 0, 1000, 1135 };
	struct result result = { .cpu_ns = { 10, 20, NAN, 3, 4, NAN, NAN, 500 } };

	assert_true(cpu_time_ns(ns) == 135);
	assert_true(overhead_ns(ns) == 35);
	assert_true(result_untraced_cpu_ns(&result) == 37);
	result.cpu_ns[CPU_USER] = NAN;
	assert_true(isnan(result_untraced_cpu_ns(&result)));
	result.cpu_ns[CPU_UNSPLIT] = 1;
	assert_true(result_untraced_cpu_ns(&result) == 28);
}

static void a_note_is_kept_once(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };

	fixture_note(&result, "CPU %d", 1);
	fixture_note(&result, "CPU %d", 2);
	fixture_note(&result, "CPU 1");
	assert_int_equal(result.notes.len, 2);
	assert_string_equal(result.notes.at[1].subject, "CPU 2");
}

static void assert_order(struct result *result, enum sort_key key, const char *initials)
{
	result_sort(result, key);
	for (size_t i = 0; i < result->rows.len; i++)
		assert_int_equal(result->rows.at[i].syscall[0], initials[i]);
}

static void rows_sort_by_key_then_name(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };

	fixture_row(&result, "d", 1, (double[]){ 0, 0, 0, 900, 0, 0 });
	fixture_row(&result, "c", 2, (double[]){ 0, 0, 0, 10, 0, 5000 });
	fixture_row(&result, "b", 3, (double[]){ 0, 0, 0, 10, 0, 0 })->errors = 1;
	result_add_row(&result)->syscall[0] = 'a';
	assert_order(&result, SORT_CPU, "dbca");
	assert_order(&result, SORT_WAIT, "cabd");
	assert_order(&result, SORT_CALLS, "bcda");
	assert_order(&result, SORT_ERRORS, "bacd");
}

static void a_copied_machine_outlives_the_original(void **state UNUSED)
{
	struct result result = fixture_result();
	CLEANUP(machine_free) struct machine copy;

	machine_copy(&copy, &result.machine);
	result_free(&result);
	assert_int_equal(result.rows.len, 0);
	assert_string_equal(copy.clocksource, "tsc");
	assert_string_equal(copy.mitigations.at[0].status, "Not affected");
}

static void a_label_names_the_call_and_its_group_once(void **state UNUSED)
{
	struct row piped = { "read", abi_named("ia32"), .group.file_kind = "pipe" };
	struct row folded = { "read", .group.other = true };
	struct row overflow = { OTHER_LABEL, .group.other = true };
	AUTO_FREE char *in_sentence = row_label(&piped, true);
	AUTO_FREE char *other_group = row_label(&folded, false);
	AUTO_FREE char *other_call = row_label(&overflow, false);

	assert_string_equal(in_sentence, "read/ia32 (pipe)");
	assert_string_equal(other_group, "read (other)");
	assert_string_equal(other_call, "(other)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_row_has_no_figures),
		cmocka_unit_test(figures_that_are_saved_alike_go_by_name),
		cmocka_unit_test(derived_times_skip_what_was_not_measured),
		cmocka_unit_test(a_note_is_kept_once),
		cmocka_unit_test(rows_sort_by_key_then_name),
		cmocka_unit_test(a_copied_machine_outlives_the_original),
		cmocka_unit_test(a_label_names_the_call_and_its_group_once),
	};

	return cmocka_run_group_tests_name("result", tests, NULL, NULL);
}
