#include "fixtures.h"

#include <math.h>

#include "analysis/diff.h"
#include "analysis/merge.h"

#define TRIALS 2000
#define SIDE 5

#define assert_close(value, expected) assert_true(fabs((value) / (expected)-1) < 1e-3)

/* A second with `calls` reads of 100 + 10 + 20 ns and `op_ns`, all `slowness` times as slow. */
static struct result reads(uint64_t calls, double op_ns, double slowness)
{
	struct result result = { .duration_ns = 1000000000 };
	const double means_ns[] = {
		100 * slowness, 10 * slowness, 20 * slowness, op_ns * slowness, 0, 0
	};
	struct row *row = fixture_row(&result, "read", calls, means_ns);

	result.cpu_ns[CPU_SYSCALLS] = row->sum_ns[COL_TOTAL];
	return result;
}

/* What -r makes of runs that are this slow. */
static struct result repeated(const double *slowness, size_t count)
{
	struct result whole = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct result run = reads(1000, 70, slowness[i]);

		*vec_push(&run.runs) = result_as_run(&run);
		result_merge(&whole, &run);
	}
	return whole;
}

#define REPEATED(...) repeated((double[]){ __VA_ARGS__ }, ARRAY_SIZE(((double[]){ __VA_ARGS__ })))

/* A saturated second in which each request takes one accept4 and `each` reads. */
static struct result server(uint64_t each)
{
	uint64_t requests = 5000000 / (each + 1);
	struct result result = reads(requests * each, 70, 1);

	fixture_row(&result, "accept4", requests, (double[]){ 100, 10, 20, 70, 0, 0 });
	vec_sort(&result.rows, row_compare_keys);
	result.cpu_ns[CPU_SYSCALLS] = 1e9;
	return result;
}

/* Frees the results and whatever `sheet` held. The gate is at 10%. */
static struct verdict compare(struct sheet *sheet, struct diff_request request, size_t old_count,
			      struct result *results, size_t count)
{
	request.gated = true;
	request.fail_above = 10;
	sheet_free(sheet);

	struct verdict verdict =
		diff_results(&(struct sides){ results, count, old_count }, &request, sheet);

	for (size_t i = 0; i < count; i++)
		result_free(&results[i]);
	return verdict;
}

static struct verdict pair(struct sheet *sheet, enum diff_unit per, struct result before,
			   struct result after)
{
	return compare(sheet, (struct diff_request){ .per = per, .call = "accept4" }, 1,
		       (struct result[]){ before, after }, 2);
}

static double fact(const struct sheet *sheet, const char *key)
{
	vec_each(one, &sheet->facts)
		if (!strcmp(one->key, key))
			return one->number;
	abort();
}

static struct cell cell(const struct sheet *sheet, const char *call, const char *figure,
			const char *key)
{
	vec_each(line, &sheet->rows)
		vec_each(field, &sheet->fields)
			if (!strcmp(sheet_cell(line, 0).text, call) &&
			    !strcmp(sheet_cell(line, 1).text, figure) && !strcmp(field->key, key))
				return sheet_cell(line, (size_t)(field - sheet->fields.at));
	abort();
}

static void students_t_matches_its_table(void **state UNUSED)
{
	assert_close(student_t(0.025, 1), 12.706);
	assert_close(student_t(0.025, 2), 4.303);
	assert_close(student_t(0.025, 8), 2.306);
	assert_close(student_t(0.05, 4), 2.132);
	assert_close(student_t(0.025, 8000), 1.960);
}

static double uniform(uint64_t *seed)
{
	return ((double)(fixture_random(seed) >> 11) + 0.5) / 0x1p53;
}

static double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));

	return radius * cos(2 * M_PI * uniform(seed));
}

static double even_noise(uint64_t *seed)
{
	return exp(0.08 * normal(seed));
}

static double wild_noise(uint64_t *seed)
{
	return exp(0.3 * normal(seed));
}

static double skewed_noise(uint64_t *seed)
{
	return 1 - 0.08 * log(uniform(seed));
}

static double spiky_noise(uint64_t *seed)
{
	double spike = uniform(seed) < 0.04 ? 1.6 : 1;

	return spike * exp(0.04 * normal(seed));
}

/* The share of trials in which the new side is judged over 10% dearer. */
static double alarms(double (*noise)(uint64_t *), double growth, size_t old_runs)
{
	static const struct result single;
	uint64_t seed = 88172645463325252;
	double count = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct series both[SIDE_COUNT] = { 0 };

		for (size_t i = 0; i < old_runs + SIDE; i++)
			series_add(&both[i >= old_runs], &single,
				   (struct amount){ noise(&seed) * (i < old_runs ? 1 : growth) },
				   RUN_CPU, (struct divisor){ 1 });

		struct change change = gate_change(both);

		count += change.direction > 0 && change.percent > 10;
		series_free(&both[SIDE_OLD]);
		series_free(&both[SIDE_NEW]);
	}
	return count / TRIALS;
}

static void identical_programs_fail_at_most_1_time_in_20(void **state UNUSED)
{
	assert_true(alarms(even_noise, 1, SIDE) <= 0.05);
	assert_true(alarms(skewed_noise, 1, SIDE) <= 0.05);
	assert_true(alarms(spiky_noise, 1, SIDE) <= 0.05);
	assert_true(alarms(wild_noise, 1, SIDE) <= 0.05);
	assert_true(alarms(even_noise, 1, 1) <= 0.05);
}

static void a_quarter_more_is_caught_19_times_in_20(void **state UNUSED)
{
	assert_true(alarms(even_noise, 1.25, SIDE) >= 0.95);
	assert_true(alarms(skewed_noise, 1.25, SIDE) >= 0.95);
	assert_true(alarms(spiky_noise, 1.25, SIDE) >= 0.95);
}

static void one_run_a_side_is_judged_by_its_intervals_and_says_so(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };

	assert_false(pair(&sheet, PER_RUN, reads(1000, 70, 1), reads(1090, 70, 1)).fails);
	assert_true(pair(&sheet, PER_RUN, reads(1000, 70, 1), reads(2000, 70, 1)).fails);
	assert_false(pair(&sheet, PER_CALL, reads(1000, 70, 1), reads(2000, 70, 1)).fails);
	assert_true(pair(&sheet, PER_CALL, reads(1000, 70, 1), reads(10, 270, 1)).fails);
	assert_true(pair(&sheet, PER_SECOND, reads(1000, 70, 1), reads(2000, 70, 1)).fails);
	assert_contains(sheet.summary.at[0], "cannot show the spread");
}

static void a_change_in_entry_is_not_taken_for_the_machines_speed(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };

	assert_false(pair(&sheet, PER_RUN, reads(1000, 70, 1), reads(1000, 120, 0.8)).fails);
	assert_true(fabs(fact(&sheet, "change_percent")) < 1e-6);
}

static void repeats_are_divided_out_and_give_the_error(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };

	assert_true(
		pair(&sheet, PER_RUN, REPEATED(1, 1.01, 0.99, 1), REPEATED(1.29, 1.3, 1.31)).fails);
	assert_close(fact(&sheet, "change_percent"), 30);
	assert_true(fact(&sheet, "runs.old") == 4 &&
		    cell(&sheet, "read", "calls", "new").number == 1000);
	assert_string_equal(cell(&sheet, "read", "cpu time", "verdict").text, "up");
	assert_null(cell(&sheet, "read", "calls", "verdict").text);
	assert_int_equal(sheet.notes.len, 0);

	assert_false(pair(&sheet, PER_RUN, REPEATED(0.6, 1, 1.4), REPEATED(0.9, 1.3, 1.7)).fails);
	assert_null(cell(&sheet, "read", "cpu time", "verdict").text);
	assert_contains(sheet.summary.at[1], "more runs would decide");
}

static void a_stray_run_neither_hides_a_change_nor_makes_one(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };

	assert_true(pair(&sheet, PER_RUN, REPEATED(1, 1, 3, 1, 1), REPEATED(1.2, 1.2, 1.2)).fails);
	assert_contains(sheet.notes.at[0], "One old run was far slower");
	assert_false(pair(&sheet, PER_RUN, REPEATED(1, 1, 1), REPEATED(1.01, 1.01, 1.01, 1.01, 3))
			     .fails);
}

static void several_results_give_each_row_its_own_spread(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	struct result results[] = { reads(1000, 20, 1),	    reads(1000, 120, 1),
				    reads(1000, 70, 1),	    reads(1000, 50, 1.02),
				    reads(1000, 170, 1.02), reads(1000, 110, 1.02) };

	assert_false(compare(&sheet, (struct diff_request){ 0 }, 3, results, 6).fails);
	assert_string_equal(cell(&sheet, "read", "entry", "verdict").text, "up");
	assert_null(cell(&sheet, "read", "op", "verdict").text);
}

static void a_saturated_server_needs_a_unit_and_a_whole_command_does_not(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	struct result before = server(1), after = server(3);

	before.ending = after.ending = ENDING_COMMAND;
	assert_false(pair(&sheet, PER_RUN, before, after).needs_unit);
	assert_false(pair(&sheet, PER_RUN, reads(1000, 70, 1), server(3)).needs_unit);
	assert_true(pair(&sheet, PER_CALL, server(1), server(3)).needs_unit);
	assert_true(pair(&sheet, PER_RUN, server(1), server(3)).needs_unit);
	assert_contains(sheet.summary.at[2], "without a unit of work");
}

static void a_server_that_competes_for_its_cpu_is_busy_if_it_hardly_sleeps(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };

	for (int sleeps = 0; sleeps < 2; sleeps++) {
		struct result both[] = { server(1), server(3) };

		for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
			both[i].cpu_ns[CPU_SYSCALLS] = 4e8;
			both[i].rows.at[0].runq_ns = 1e8;
			both[i].rows.at[0].sum_ns[COL_WAIT] = sleeps ? 6e8 : 2e8;
		}
		assert_int_equal(pair(&sheet, PER_RUN, both[0], both[1]).needs_unit, !sleeps);
	}
}

static void a_unit_of_work_gives_the_right_sign(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	double units[] = { 2 * 1250000, 2500000 };
	struct diff_request given = { .per = PER_GIVEN_UNIT, .units = { units, 2 } };
	struct verdict verdict = pair(&sheet, PER_NAMED_CALL, server(1), server(3));

	assert_true(verdict.fails && !verdict.needs_unit);
	assert_close(fact(&sheet, "change_percent"), 100);
	assert_close(cell(&sheet, "read", "calls", "new").number, 3);
	assert_null(cell(&sheet, "accept4", "cpu time", "verdict").text);

	compare(&sheet, given, 2, (struct result[]){ server(3), server(3), server(1) }, 3);
	assert_close(fact(&sheet, "change_percent"), -50);
}

static void a_line_is_per_unit(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	struct result longer = reads(2000, 70, 1);

	longer.duration_ns *= 2;
	pair(&sheet, PER_SECOND, reads(1000, 70, 1), longer);
	assert_close(cell(&sheet, "read", "calls", "new").number, 1000);
	assert_null(cell(&sheet, "read", "calls", "verdict").text);
}

static void another_machine_is_named(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	struct result after = reads(1000, 70, 2);

	after.machine.kernel = xstrdup("6.12");
	*vec_push(&after.machine.mitigations) =
		(struct mitigation){ xstrdup("mds"), xstrdup("on") };
	assert_true(pair(&sheet, PER_RUN, reads(1000, 70, 1), after).fails);
	assert_string_equal(sheet.notes.at[0], "The kernel differs: none, then 6.12.");
	assert_string_equal(sheet.notes.at[1], "The mitigation of mds differs: none, then on.");
}

static void too_few_samples_to_split_is_no_change(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	struct result after = { .duration_ns = 1000000000 };

	fixture_row(&after, "read", 1000, (double[]){ 100, NAN, NAN, NAN, 100, 0 });
	pair(&sheet, PER_RUN, reads(1000, 70, 1), after);
	assert_close(cell(&sheet, "read", "unsplit", "new").number, 100);
	assert_true(isnan(cell(&sheet, "read", "op", "new").number));
	vec_each(line, &sheet.rows)
		assert_null(sheet_cell(line, sheet.fields.len - 1).text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(students_t_matches_its_table),
		cmocka_unit_test(identical_programs_fail_at_most_1_time_in_20),
		cmocka_unit_test(a_quarter_more_is_caught_19_times_in_20),
		cmocka_unit_test(one_run_a_side_is_judged_by_its_intervals_and_says_so),
		cmocka_unit_test(a_change_in_entry_is_not_taken_for_the_machines_speed),
		cmocka_unit_test(repeats_are_divided_out_and_give_the_error),
		cmocka_unit_test(a_stray_run_neither_hides_a_change_nor_makes_one),
		cmocka_unit_test(several_results_give_each_row_its_own_spread),
		cmocka_unit_test(a_saturated_server_needs_a_unit_and_a_whole_command_does_not),
		cmocka_unit_test(a_server_that_competes_for_its_cpu_is_busy_if_it_hardly_sleeps),
		cmocka_unit_test(a_unit_of_work_gives_the_right_sign),
		cmocka_unit_test(a_line_is_per_unit),
		cmocka_unit_test(another_machine_is_named),
		cmocka_unit_test(too_few_samples_to_split_is_no_change),
	};

	return cmocka_run_group_tests_name("diff", tests, NULL, NULL);
}
