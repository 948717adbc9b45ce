#include "fixtures.h"

#include "analysis/agree.h"

#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 0.01)

/* With every time multiplied by `speed`. */
static struct rungs round_at(double speed)
{
	static const double ns[RUNG_COUNT] = {
		[RUNG_UNKNOWN_CALL] = 200, [RUNG_BAD_DESCRIPTOR] = 260, [RUNG_DEV_NULL] = 540,
		[RUNG_USER] = 650,	   [RUNG_DISPATCHER] = 440,	[RUNG_STUB] = 410,
		[RUNG_VFS] = 320,	   [RUNG_METHOD] = 70,		[RUNG_CACHED_METHOD] = 68,
	};
	struct rungs rungs;

	for (int rung = 0; rung < RUNG_COUNT; rung++)
		rungs.at[rung] = (struct rung_time){ 0, ns[rung] * speed, 10 };
	return rungs;
}

static double by_module(const struct rungs *rungs, enum span span)
{
	return agree_reference(REFERENCE_MODULE, span, rungs, 1).ns;
}

static void columns_are_the_differences_of_rungs(void **state UNUSED)
{
	struct rungs rungs = round_at(1);

	assert_near(by_module(&rungs, SPAN_ENTRY), 210);
	assert_near(by_module(&rungs, SPAN_DISPATCH), 120);
	assert_near(by_module(&rungs, SPAN_VFS), 250);
	assert_near(by_module(&rungs, SPAN_OP), 70);
	assert_near(by_module(&rungs, SPAN_TOTAL), 650);
}

static void missing_rungs_cost_only_their_columns(void **state UNUSED)
{
	struct rungs rungs = round_at(1);

	rungs.at[RUNG_DISPATCHER].median_ns = NAN;
	assert_near(by_module(&rungs, SPAN_ENTRY), 200);
	assert_near(by_module(&rungs, SPAN_DISPATCH), 130);
	rungs.at[RUNG_VFS].median_ns = NAN;
	assert_true(isnan(by_module(&rungs, SPAN_VFS)));
	assert_near(by_module(&rungs, SPAN_OP), 70);
}

static void the_ladder_owns_up_to_its_blurred_boundary(void **state UNUSED)
{
	struct rungs rungs = round_at(1);
	struct figure op = agree_reference(REFERENCE_LADDER, SPAN_OP, &rungs, 1);

	assert_false(agree_compares(REFERENCE_LADDER, SPAN_VFS));
	assert_near(op.ns, 110);
	assert_true(op.ci95_ns > 280);
	assert_true(agree_reference(REFERENCE_LADDER, SPAN_TOTAL, &rungs, 1).ci95_ns < 20);
	rungs.at[RUNG_USER].median_ns = 530;
	assert_near(agree_reference(REFERENCE_LADDER, SPAN_OP, &rungs, 1).ns, 0);
}

static void drift_widens_a_reference_and_one_spoilt_round_does_not(void **state UNUSED)
{
	struct rungs rounds[10];

	for (size_t i = 0; i < ARRAY_SIZE(rounds); i++)
		rounds[i] = round_at(i ? 1 : 9);

	struct figure steady = agree_reference(REFERENCE_MODULE, SPAN_TOTAL, rounds, 10);

	rounds[1] = rounds[2] = round_at(1.3);

	struct figure drifting = agree_reference(REFERENCE_MODULE, SPAN_TOTAL, rounds, 10);

	assert_near(steady.ns, 650);
	assert_true(steady.ci95_ns > 0 && steady.ci95_ns < 20);
	assert_near(drifting.ns, 650);
	assert_near(drifting.ci95_ns - steady.ci95_ns, 0.3 * 650);
}

static void a_trace_is_compared_without_its_wait(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	struct row *row = fixture_row(&result, "read", 9, (double[]){ 200, 60, 80, 20, 40, 5000 });

	assert_near(agree_traced(row, SPAN_TOTAL).ns, 400);
	assert_near(agree_traced(row, SPAN_DISPATCH_VFS).ns, 140);
	assert_near(agree_traced(row, SPAN_ENTRY).ci95_ns, 10);
	assert_near(agree_traced(row, SPAN_OP).ci95_ns, 1 + 40);
	row->mean_ns[COL_VFS] = NAN;
	assert_true(isnan(agree_traced(row, SPAN_DISPATCH_VFS).ns));
}

static void the_middle_figure_gets_the_narrowest_interval(void **state UNUSED)
{
	struct figure figures[] = { { NAN, NAN }, { 900, 800 }, { 12, 2 }, { 10, 1 }, { 11, 3 } };
	struct figure middle = agree_middle(figures, ARRAY_SIZE(figures));

	assert_near(middle.ns, 12);
	assert_near(middle.ci95_ns, 1);
}

static void a_mismatch_is_beyond_a_fifth_and_beyond_both_intervals(void **state UNUSED)
{
	static const struct {
		struct figure reference, traced;
		enum verdict verdict;
	} cases[] = {
		{ { 100, 1 }, { 120, 1 }, VERDICT_OK },
		{ { 100, 1 }, { 121, 1 }, VERDICT_MISMATCH },
		{ { 100, 1 }, { 79, 1 }, VERDICT_MISMATCH },
		{ { 100, 15 }, { 130, 15 }, VERDICT_OK },
		{ { 100, 15 }, { 131, 15 }, VERDICT_MISMATCH },
		{ { 100, 51 }, { 100, 1 }, VERDICT_INCONCLUSIVE },
		{ { 100, 1 }, { 100, 51 }, VERDICT_INCONCLUSIVE },
		{ { 1, 5 }, { 200, 10 }, VERDICT_MISMATCH },
		{ { 100, 1 }, { NAN, NAN }, VERDICT_INCONCLUSIVE },
		{ { NAN, NAN }, { 100, 1 }, VERDICT_INCONCLUSIVE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(
			verdict_names[agree_verdict(cases[i].reference, cases[i].traced)],
			verdict_names[cases[i].verdict]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(columns_are_the_differences_of_rungs),
		cmocka_unit_test(missing_rungs_cost_only_their_columns),
		cmocka_unit_test(the_ladder_owns_up_to_its_blurred_boundary),
		cmocka_unit_test(drift_widens_a_reference_and_one_spoilt_round_does_not),
		cmocka_unit_test(a_trace_is_compared_without_its_wait),
		cmocka_unit_test(the_middle_figure_gets_the_narrowest_interval),
		cmocka_unit_test(a_mismatch_is_beyond_a_fifth_and_beyond_both_intervals),
	};

	return cmocka_run_group_tests_name("agree", tests, NULL, NULL);
}
