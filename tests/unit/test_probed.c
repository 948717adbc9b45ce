#include "fixtures.h"

#include <math.h>

#include "analysis/calibration.h"
#include "analysis/split.h"

#define assert_ns(value, expected) assert_int_equal(llround(100 * (value)), 100 * (expected))

static const struct calibration calibration = {
	.entry_ns = { 200, 10 },
	.clock_error = 0.02,
	.probes = { .stopwatch_ns = 300,
		    .inside_ns = 100,
		    .vfs_outside_ns = 200,
		    .method_outside_ns = 150,
		    .dispatcher_ns = 25 },
};

static const struct budget no_cost = { .scale.value = 1, .unstolen = 1 };

/* Ten calls, all of them timed. */
static struct row split(struct tally tally, bool vfs_probed)
{
	CLEANUP(result_free) struct result result = { 0 };
	struct target_samples target = { .period_ns = NAN };
	text_list families = { (char *[]){ "vfs_read" }, vfs_probed };
	struct context context = { &calibration, &target, &families, no_cost };
	struct row *row = result_add_row(&result);

	tally.calls = 10;
	tally.timed = tally.probed = 10;
	split_row(&context, &tally, &(struct row_samples){ 0 }, row);
	return *row;
}

static void stamps_give_every_column_without_a_sample(void **state UNUSED)
{
	struct row row = split((struct tally){ .syscall = "read",
					       .layer_ns = { 0, 1200, 2500, 700 },
					       .removed_ns = 8500 },
			       true);

	assert_ns(row.mean_ns[COL_ENTRY], 200);
	assert_ns(row.mean_ns[COL_DISPATCH], 120);
	assert_ns(row.mean_ns[COL_VFS], 250);
	assert_ns(row.mean_ns[COL_OP], 70);
	assert_ns(row.mean_ns[COL_UNSPLIT], 0);
	assert_ns(row.mean_ns[COL_TOTAL], 640);
	assert_ns(row.ci95_ns[COL_DISPATCH] / 1.96, 10);
	assert_ns(row.ci95_ns[COL_VFS] / 1.96, 5);
	assert_ns(row.ci95_ns[COL_OP] / 1.96, 2);
}

static void an_overcorrected_layer_is_paid_for_by_the_one_above(void **state UNUSED)
{
	struct row row = split(
		(struct tally){ .syscall = "read", .layer_ns = { 0, 1200, 2500, -50 } }, true);

	assert_ns(row.mean_ns[COL_OP], 0);
	assert_ns(row.mean_ns[COL_VFS], 245);
}

static void a_method_without_probes_costs_its_columns(void **state UNUSED)
{
	struct row row = split((struct tally){ .syscall = "read",
					       .opaque = 10,
					       .layer_ns = { 0, 1200, 0, 0, 3200 } },
			       true);

	assert_ns(row.mean_ns[COL_DISPATCH], 120);
	assert_true(isnan(row.mean_ns[COL_VFS]) && isnan(row.mean_ns[COL_OP]));
	assert_ns(row.mean_ns[COL_UNSPLIT], 320);
}

static void a_vfs_function_without_probes_leaves_all_unsplit(void **state UNUSED)
{
	struct row row = split((struct tally){ .syscall = "read", .layer_ns = { 0, 4400 } }, false);

	assert_true(isnan(row.mean_ns[COL_DISPATCH]) && isnan(row.mean_ns[COL_OP]));
	assert_ns(row.mean_ns[COL_UNSPLIT], 440);
}

static void other_calls_are_op_from_their_stub_on(void **state UNUSED)
{
	struct row row = split(
		(struct tally){ .syscall = "sendfile", .layer_ns = { 0, 5000, 300, 700 } }, true);

	assert_ns(row.mean_ns[COL_DISPATCH], 25);
	assert_true(isnan(row.mean_ns[COL_VFS]));
	assert_ns(row.mean_ns[COL_OP], 575);
}

static void each_stage_shows_the_cost_of_its_probes(void **state UNUSED)
{
	const struct probe_timings timings = {
		.bare = { .refused_ns = 90, .barred_ns = 40, .step_ns = 280, .unassigned_ns = 25 },
		.first = { .refused_ns = 390, .barred_ns = 330, .step_ns = 820, .op_ns = 100 },
		.last = { .refused_ns = 390, .barred_ns = 340, .step_ns = 830, .op_ns = 100 },
		.has_method = true,
	};
	struct probe_costs costs;

	derive_probe_costs(&timings, &costs);
	assert_memory_equal(&costs, &calibration.probes, sizeof(costs));
}

static void drift_between_stages_is_an_error_of_the_costs(void **state UNUSED)
{
	const struct probe_timings timings = { .first.refused_ns = 400, .last.refused_ns = 500 };
	struct probe_costs costs;

	derive_probe_costs(&timings, &costs);
	assert_ns(100 * costs.error, 25);
}

static void without_a_dispatcher_the_tracepoints_stopwatch_cost_holds(void **state UNUSED)
{
	const struct probe_timings timings = { .bare.refused_ns = 101,
					       .first.refused_ns = 100,
					       .last.refused_ns = 120,
					       .tracepoint_stopwatch_ns = 300 };
	struct probe_costs costs;

	derive_probe_costs(&timings, &costs);
	assert_ns(costs.stopwatch_ns, 300);
	assert_ns(100 * costs.error, 5);
}

static void noise_never_makes_a_cost_negative(void **state UNUSED)
{
	const struct probe_timings timings = { .bare.step_ns = 900,
					       .bare.barred_ns = 400,
					       .last = { .step_ns = 400, .op_ns = 100 },
					       .has_method = true };
	struct probe_costs costs;

	derive_probe_costs(&timings, &costs);
	assert_ns(costs.vfs_outside_ns, 0);
	assert_ns(costs.method_outside_ns, 0);
	assert_ns(costs.error, 1);
}

static void stamps_from_a_small_part_of_the_calls_are_not_used(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	struct target_samples target = { .period_ns = NAN };
	struct context context = { &calibration, &target, .budget = no_cost };
	struct tally tally = { .syscall = "read",
			       .calls = 10,
			       .timed = 10,
			       .timed_ns = 9000,
			       .probed = 2,
			       .layer_ns = { 0, 100, 100, 100 } };
	struct row *row = result_add_row(&result);

	split_row(&context, &tally, &(struct row_samples){ 0 }, row);
	assert_true(isnan(row->mean_ns[COL_OP]));
	assert_ns(row->mean_ns[COL_UNSPLIT], 900);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stamps_give_every_column_without_a_sample),
		cmocka_unit_test(an_overcorrected_layer_is_paid_for_by_the_one_above),
		cmocka_unit_test(a_method_without_probes_costs_its_columns),
		cmocka_unit_test(a_vfs_function_without_probes_leaves_all_unsplit),
		cmocka_unit_test(other_calls_are_op_from_their_stub_on),
		cmocka_unit_test(each_stage_shows_the_cost_of_its_probes),
		cmocka_unit_test(drift_between_stages_is_an_error_of_the_costs),
		cmocka_unit_test(without_a_dispatcher_the_tracepoints_stopwatch_cost_holds),
		cmocka_unit_test(noise_never_makes_a_cost_negative),
		cmocka_unit_test(stamps_from_a_small_part_of_the_calls_are_not_used),
	};

	return cmocka_run_group_tests_name("probed", tests, NULL, NULL);
}
