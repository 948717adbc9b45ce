/* From the scan and the sched_windows of --light to waits, and the pace of windows and
 * sched_windows. */
#include "fixtures.h"

#include <math.h>

#include "analysis/light/waits.h"
#include "analysis/stats.h"
#include "base/clock.h"
#include "capture/light/pace.h"

#define EVIDENCE CLEANUP(evidence_free) struct evidence
#define TRIALS 400

enum {
	IDLE = 1,
	STALLED
};

static void estimate(struct evidence *evidence)
{
	for (uint32_t row = IDLE; row <= STALLED; row++)
		*vec_push(&evidence->tallies) = (struct tally){ row, .wait_ns = 123 };
	estimate_waits(&evidence->scan, &evidence->tallies);
}

static void each_stratum_shares_out_its_own_time(void **state UNUSED)
{
	EVIDENCE evidence = { .scan.totals = { { { 900 }, { 40 } }, { { 50 } } } };
	struct scan_evidence *scan = &evidence.scan;

	scan_add_sampled(scan, (struct off_cpu_sum){ STALLED, 1, OFF_CPU_ASLEEP }, 500);
	scan_add_sampled(scan, (struct off_cpu_sum){ IDLE, 0, OFF_CPU_ASLEEP }, 10);
	scan_add_sampled(scan, (struct off_cpu_sum){ IDLE, 0, OFF_CPU_THROTTLED }, 10);
	scan_add_sampled(scan, (struct off_cpu_sum){ NO_ROW, 0, OFF_CPU_QUEUED }, 30);
	scan_add_certain(scan, (struct off_cpu_sum){ STALLED, 7, OFF_CPU_ASLEEP }, 1000);
	estimate(&evidence);
	assert_float_equal(evidence.tallies.at[0].wait_ns, 910, 0.01);
	assert_float_equal(evidence.tallies.at[0].runq_ns, 10, 0.01);
	assert_float_equal(evidence.tallies.at[0].throttled_ns, 10, 0.01);
	assert_float_equal(evidence.tallies.at[1].wait_ns, 1050, 0.01);
	assert_float_equal(evidence.tallies.at[1].runq_ns, 0, 0.01);
}

static void a_stratum_that_nothing_met_borrows_with_a_wide_error(void **state UNUSED)
{
	EVIDENCE evidence = { .scan.totals = { { { 100 } }, { { 300 } } } };

	scan_add_sampled(&evidence.scan, (struct off_cpu_sum){ IDLE, 0, OFF_CPU_ASLEEP }, 10);
	estimate(&evidence);
	assert_float_equal(evidence.tallies.at[0].wait_ns, 400, 0.01);
	assert_true(Z95 * evidence.tallies.at[0].sleep_error_ns >= 300);
}

/*
 * A tenth of the time is stalled: a tenth of each sched_window, or all of one sched_window in ten.
 */
static int intervals_that_hold(bool in_bursts, double *mean_error_ns)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int held = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		EVIDENCE evidence = { .scan.totals = { { { 1e4 } } } };
		struct off_cpu_sum keys[] = { { IDLE }, { STALLED } };

		for (int sched_window = 0; sched_window < 30; sched_window++) {
			double share =
				in_bursts ? erand48(seed) < 0.1 : 0.08 + 0.04 * erand48(seed);
			struct windowed_time parts[] = { { keys[0], 1 - share },
							 { keys[1], share } };

			scan_add_sched_window(&evidence.scan, parts, ARRAY_SIZE(parts));
			for (int scan = 0; scan < 10; scan++)
				scan_add_sampled(&evidence.scan, keys[erand48(seed) < 0.1], 30);
		}
		estimate(&evidence);

		const struct tally *stalled = &evidence.tallies.at[1];

		held += fabs(stalled->wait_ns - 1e3) <= Z95 * stalled->sleep_error_ns;
		*mean_error_ns += stalled->sleep_error_ns / TRIALS;
	}
	return held;
}

static void sched_windows_narrow_an_interval_only_where_they_agree(void **state UNUSED)
{
	double even_ns = 0, bursty_ns = 0;

	assert_in_range(intervals_that_hold(false, &even_ns), 0.93 * TRIALS, TRIALS);
	assert_in_range(intervals_that_hold(true, &bursty_ns), 0.93 * TRIALS, TRIALS);
	assert_true(Z95 * even_ns < 100 && bursty_ns > 3 * even_ns);
}

/* The share of the time that 1,000 windows cost, if tracing takes half of a CPU at that chance. */
static double cost_of_windows(double busy_chance)
{
	struct pace pace = { 0.002, 0.15, NS_PER_MS, 40 * NS_PER_MS };
	unsigned short seed[3] = { 4, 5, 6 };
	double cost_ns = 0, elapsed_ns = 0;

	for (int window = 0; window < 1000; window++) {
		struct window_usage window_usage = { (double)pace_length_ns(&pace), 0,
						     300 * NS_PER_US };

		window_usage.cost_ns = erand48(seed) < busy_chance ? window_usage.open_ns / 2 : 0;
		cost_ns += window_usage.cost_ns;
		elapsed_ns += window_usage.open_ns + (double)pace_gap_ns(&pace, window_usage);
	}
	return cost_ns / elapsed_ns;
}

static void windows_keep_to_their_budget_on_any_load(void **state UNUSED)
{
	assert_float_equal(cost_of_windows(1), 0.002, 0.0002);
	for (int one_in = 2; one_in <= 128; one_in *= 2)
		assert_true(cost_of_windows(1.0 / one_in) <= 0.002);
}

static void no_gap_outlasts_an_interval(void **state UNUSED)
{
	struct pace pace = { 0.002, 0.15, NS_PER_MS, 40 * NS_PER_MS, .interval_ns = NS_PER_S };

	for (int window = 0; window < 1000; window++) {
		struct window_usage window_usage = { (double)pace_length_ns(&pace), 0,
						     50 * NS_PER_MS };

		assert_true(window_usage.open_ns + (double)pace_gap_ns(&pace, window_usage) <
			    NS_PER_S);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_stratum_shares_out_its_own_time),
		cmocka_unit_test(a_stratum_that_nothing_met_borrows_with_a_wide_error),
		cmocka_unit_test(sched_windows_narrow_an_interval_only_where_they_agree),
		cmocka_unit_test(windows_keep_to_their_budget_on_any_load),
		cmocka_unit_test(no_gap_outlasts_an_interval),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
