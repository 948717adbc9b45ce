#include "fixtures.h"

#include <math.h>

#include "analysis/calibration.h"

/*
 * The null call costs 100 ns, 90 of them crossing. Tracing adds 200 in its frames and 25 outside.
 */
static struct null_timings null_call(void)
{
	struct null_timings null = {
		.untraced = { .kept = 1000, .crossing = 900 },
		.traced = { .tracer = 2000, .kept = 1250, .crossing = 900 },
	};

	for (int round = 0; round < NULL_ROUNDS; round++) {
		null.untraced.call_ns[round] = 100;
		null.traced.call_ns[round] = 325;
		null.traced.sample_ns[round] = round ? 9000 : NAN;
		null.traced.sample_run_ns[round] = round ? 6500 : NAN;
		null.clocked_ns[round] = 425;
		null.stopwatch_ns[round] = 80;
	}
	return null;
}

static void calibration_finds_the_cost_outside_our_frames(void **state UNUSED)
{
	struct null_timings null = null_call();
	struct calibration found;

	derive_calibration(&null, &found);
	assert_within(found.entry_ns.value, 100, 0);
	assert_within(found.residue_ns.value, 25, 0);
	assert_within(found.stopwatch_ns, 80, 0);
	assert_within(found.added_ns, 225, 0);
	assert_within(found.timing_ns, 100, 0);
	assert_within(found.sample_ns, 9000, 0);
	assert_within(found.interrupt_ns, 2500, 0);
	assert_false(found.crowded);
}

static void the_cost_of_counting_an_errno_is_not_every_calls(void **state UNUSED)
{
	struct null_timings null = null_call();
	struct calibration found;

	for (int round = 0; round < NULL_ROUNDS; round++) {
		null.untraced.success_ns[round] = 10;
		null.traced.success_ns[round] = -15;
	}
	derive_calibration(&null, &found);
	assert_within(found.added_ns, 200, 0);
}

static void the_gauge_brings_both_phases_to_one_speed(void **state UNUSED)
{
	struct null_timings null = null_call();
	struct calibration found;

	for (int round = 0; round < NULL_ROUNDS; round++) {
		null.untraced.call_ns[round] *= 1.25;
		null.untraced.gauge_ns[round] = 250;
		null.traced.gauge_ns[round] = 200;
	}
	derive_calibration(&null, &found);
	assert_within(found.entry_ns.value, 100, 0);
	assert_within(found.added_ns, 225, 0);
	assert_within(found.gauge_ns, 200, 0);

	struct calibration slower = calibration_at_speed(found, 240);

	assert_within(slower.added_ns, 270, 0);
	assert_within(slower.residue_ns.value, 30, 0);
	assert_within(slower.stopwatch_drift_ns, 16, 0);
	assert_within(calibration_at_speed(found, 0).added_ns, 225, 0);
}

static void calibration_survives_a_change_of_speed(void **state UNUSED)
{
	struct null_timings null = null_call();
	struct calibration found;

	for (int round = 1; round < NULL_ROUNDS; round++)
		null.traced.call_ns[round] *= 1.6;
	derive_calibration(&null, &found);
	assert_within(found.residue_ns.value, 25, 1);
}

static void calibration_sees_through_another_tracer(void **state UNUSED)
{
	struct null_timings null = null_call();
	struct calibration found;

	null.untraced = null.traced;
	derive_calibration(&null, &found);
	assert_true(found.crowded);
	assert_within(found.entry_ns.value, 125, 0);
}

static void a_spoilt_calibration_is_implausible(void **state UNUSED)
{
	struct null_timings null = null_call();
	struct calibration found;

	for (int round = 0; round < NULL_ROUNDS; round++) {
		null.untraced.sample_ns[round] = 2450;
		null.traced.sample_ns[round] = 5450;
	}
	derive_calibration(&null, &found);
	assert_false(found.implausible);
	for (int round = 0; round < NULL_ROUNDS; round++)
		null.traced.sample_ns[round] = 139000;
	derive_calibration(&null, &found);
	assert_true(found.implausible);
}

static void calibration_finds_the_cost_of_a_switch(void **state UNUSED)
{
	struct null_timings null = null_call();
	struct calibration found;

	for (int round = 0; round < NULL_ROUNDS; round++) {
		null.untraced_switches.cpu_ns[round] = NAN;
		null.traced_switches.cpu_ns[round] = 1300;
		null.traced_switches.unclocked_ns[round] = 100;
	}
	derive_calibration(&null, &found);
	assert_within(found.switches.added_ns, 0, 0);
	null.untraced_switches.cpu_ns[0] = 1000;
	derive_calibration(&null, &found);
	assert_within(found.switches.added_ns, 300, 0);
	assert_within(found.switches.unclocked_ns, 100, 0);
}

static void a_sample_costs_what_its_batch_stands_out_by(void **state UNUSED)
{
	const double batches_ns[] = { 98, 99, 100, 100, 101, 102, 5000, 5100, 9000 };

	assert_within(sample_cost_ns(batches_ns, ARRAY_SIZE(batches_ns), 3), 5000, 0);
	assert_true(isnan(sample_cost_ns(batches_ns, ARRAY_SIZE(batches_ns), 0)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calibration_finds_the_cost_outside_our_frames),
		cmocka_unit_test(the_cost_of_counting_an_errno_is_not_every_calls),
		cmocka_unit_test(the_gauge_brings_both_phases_to_one_speed),
		cmocka_unit_test(calibration_survives_a_change_of_speed),
		cmocka_unit_test(calibration_sees_through_another_tracer),
		cmocka_unit_test(a_spoilt_calibration_is_implausible),
		cmocka_unit_test(calibration_finds_the_cost_of_a_switch),
		cmocka_unit_test(a_sample_costs_what_its_batch_stands_out_by),
	};

	return cmocka_run_group_tests_name("calibration", tests, NULL, NULL);
}
