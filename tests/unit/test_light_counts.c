#include "fixtures.h"

#include <math.h>

#include "analysis/light/counts.h"
#include "analysis/stats.h"
#include "capture/light/pace.h"

#define WINDOWS 20
#define OPEN_NS 5e6
#define CYCLE_NS 200e6

/* Without samples, each call in a window costs what the calibration says. */
static const struct calibration calibration = { .entry_ns.value = 100,
						.added_ns = 300,
						.clock_error = 0.2 };

/* What one thread, with a stratum and a row of its own, does in one cycle. */
struct cycle {
	double window_calls;
	double window_cpu_ns;
	double between_cpu_ns;
	double queued_ns;
	double between_reads; /* if it is not 0, all its calls are reads that the kernel counts */
	double edge_reads; /* those that the kernel counts in the window, and the window misses */
};

typedef struct cycle (*thread_model)(int cycle);

/* Gives the first thread's row. `other` may be NULL. */
static struct tally estimate_with(thread_model first, thread_model other,
				  struct estimate entry_share)
{
	struct window_sums sums = { 0 };
	struct stratum_tally whole[STRATA] = { 0 };
	struct window_calls row = { 0 };
	struct tally tally = { .syscall = "read" };

	for (int i = 0; i < WINDOWS; i++) {
		struct cycle cycles[] = { first(i), other ? other(i) : (struct cycle){ 0 } };
		struct window window = { .open_ns = OPEN_NS };

		for (size_t stratum = 0; stratum < ARRAY_SIZE(cycles); stratum++) {
			const struct cycle *cycle = &cycles[stratum];

			window.strata[stratum].calls = cycle->window_calls;
			window.strata[stratum].on_cpu_ns = cycle->window_cpu_ns;
			whole[stratum].on_cpu_ns += cycle->window_cpu_ns + cycle->between_cpu_ns;
			whole[stratum].queued_ns += cycle->queued_ns;
			/* A line of log in each window, and floods of them that none meets. */
			window.strata[stratum].file_calls[1] = 1;
			whole[stratum].file_calls[1] += 1e6;
			if (cycle->between_reads == 0)
				continue;
			window.strata[stratum].file_calls[0] =
				cycle->window_calls + cycle->edge_reads;
			whole[stratum].file_calls[0] += cycle->window_calls + cycle->between_reads;
		}
		row.strata[0] += cycles[0].window_calls;
		tally.calls += (uint64_t)cycles[0].window_calls;
		window_sums_add(&sums, &window);
		window_calls_add(&row, &sums, &window, cycles[0].window_calls);
	}

	struct extrapolation scale = { &sums, whole, &calibration, WINDOWS * CYCLE_NS,
				       .entry_share = entry_share };

	scale.call_cost_ns = window_call_cost_ns(&scale);
	return extrapolate(&scale, &row, &tally);
}

static struct tally estimate(thread_model first, thread_model other)
{
	return estimate_with(first, other, (struct estimate){ 0, 0 });
}

static void assert_calls(struct tally tally, double per_cycle, double share)
{
	double truth = WINDOWS * per_cycle;

	assert_in_range(tally.calls, llround(truth * (1 - share)), llround(truth * (1 + share)));
	assert_true(fabs((double)tally.calls - truth) <= 2 * tally.calls_error * truth);
}

/* 500 ns a call, and 800 in a window. */
#define FLAT_OUT_CALLS (OPEN_NS / 800 + (CYCLE_NS - OPEN_NS) / 500)

static struct cycle flat_out(int cycle)
{
	(void)cycle;
	return (struct cycle){ OPEN_NS / 800, OPEN_NS, CYCLE_NS - OPEN_NS, 0, 0 };
}

/* Since the calibration all has slowed by 30%: a call takes 195 ns, and 585 in a window. */
static struct cycle slowed(int cycle UNUSED)
{
	return (struct cycle){ OPEN_NS / 585, OPEN_NS, CYCLE_NS - OPEN_NS, 0, 0 };
}

static struct cycle without_calls(int cycle UNUSED)
{
	return (struct cycle){ 0, OPEN_NS, CYCLE_NS - OPEN_NS, 0, 0 };
}

static void the_share_of_entry_undoes_a_drift_in_speed(void **state UNUSED)
{
	double calls = OPEN_NS / 585 + (CYCLE_NS - OPEN_NS) / 195;

	assert_true(estimate(slowed, NULL).calls < 0.75 * WINDOWS * calls);
	assert_calls(estimate_with(slowed, NULL, (struct estimate){ 2. / 3, 0.02 }), calls, 0.04);
	assert_calls(estimate_with(slowed, without_calls, (struct estimate){ 1. / 3, 0.01 }), calls,
		     0.04);
}

/* It runs flat out for five cycles, of whose windows it meets only two. */
static struct cycle seldom_met(int cycle)
{
	if (cycle < 2)
		return flat_out(cycle);
	return (struct cycle){ .between_cpu_ns = cycle < 5 ? CYCLE_NS : 0 };
}

static void a_burst_that_few_windows_met_goes_by_its_cpu_time(void **state UNUSED)
{
	assert_calls(estimate(seldom_met, NULL), 5 * FLAT_OUT_CALLS / WINDOWS, 0.02);
}

/* A call of 500 ns every microsecond. */
static struct cycle by_clock(int cycle)
{
	(void)cycle;
	return (struct cycle){ OPEN_NS / 1000, 0.8 * OPEN_NS, 0.5 * (CYCLE_NS - OPEN_NS), 0, 0 };
}

static struct cycle computing(int cycle)
{
	(void)cycle;
	return (struct cycle){ 0, OPEN_NS, CYCLE_NS - OPEN_NS, 0, 0 };
}

static void what_tracing_held_back_is_made_up(void **state)
{
	(void)state;
	assert_calls(estimate(flat_out, NULL), FLAT_OUT_CALLS, 0.03);
}

static void a_paced_thread_is_not_scaled_up(void **state)
{
	(void)state;
	assert_calls(estimate(by_clock, NULL), CYCLE_NS / 1000, 0.05);
}

static void another_thread_changes_neither(void **state)
{
	(void)state;
	assert_calls(estimate(flat_out, computing), FLAT_OUT_CALLS, 0.03);
	assert_calls(estimate(by_clock, computing), CYCLE_NS / 1000, 0.05);
}

/* It has half of a CPU, and yet the whole of every window. */
static struct cycle favoured(int cycle)
{
	(void)cycle;
	return (struct cycle){ OPEN_NS / 800, OPEN_NS, (CYCLE_NS - OPEN_NS) / 2, CYCLE_NS / 2, 0 };
}

static void a_competing_thread_goes_by_its_cpu_time(void **state)
{
	(void)state;
	assert_calls(estimate(favoured, NULL), OPEN_NS / 800 + (CYCLE_NS - OPEN_NS) / 1000, 0.03);
}

/* Ten cheap calls in each window, and long computations that no window happens to meet. */
static struct cycle burning_unseen(int cycle)
{
	return (struct cycle){ 10, 2e4, cycle % 2 ? 1e8 : 8e5, 0, 0 };
}

static void cpu_time_between_calls_is_not_taken_for_calls(void **state)
{
	(void)state;
	assert_calls(estimate(burning_unseen, NULL), 10 * CYCLE_NS / OPEN_NS, 0.02);
}

/* Tracing costs it twice what the calibration found. */
static struct cycle reading(int cycle)
{
	(void)cycle;
	return (struct cycle){ OPEN_NS / 1000, OPEN_NS, CYCLE_NS - OPEN_NS, 0,
			       (CYCLE_NS - OPEN_NS) / 400 };
}

static void the_kernels_count_of_reads_overrules_the_rest(void **state)
{
	(void)state;
	assert_calls(estimate(reading, computing), OPEN_NS / 1000 + (CYCLE_NS - OPEN_NS) / 400,
		     0.01);
}

/* Three windows and a bit meet its reads, which is only just enough to give their ratio an error.
 */
static struct cycle reading_briefly(int cycle)
{
	double calls = cycle < 3 ? 100 : cycle == 3;

	return (struct cycle){ calls, 3e4 * fmax(calls, 30), 9e5 * fmax(calls, 30),
			       0,     1 + 39 * calls,	     cycle == 0 ? 3 : 0 };
}

static void reads_go_by_the_kernels_count_however_few_windows_met_them(void **state UNUSED)
{
	assert_calls(estimate(reading_briefly, NULL), (40. * 301 + WINDOWS) / WINDOWS, 0.02);
}

static struct cycle one_burst(int cycle)
{
	return cycle == 3 ? by_clock(cycle) : (struct cycle){ 0, 0, 1e6 * cycle, 0, 0 };
}

static void a_burst_in_one_window_has_a_wide_interval(void **state)
{
	(void)state;
	assert_true(estimate(one_burst, NULL).calls_error > 0.3);
}

/* A thread that calls flat out for about 30 ms, and then sleeps for about 70. */
struct bursts {
	unsigned short *seed;
	bool busy;
	double left_ns;
};

/* Lets this much time pass, and returns how much of it the thread was busy. */
static double busy_during(struct bursts *bursts, double ns)
{
	double busy_ns = 0;

	while (ns > 0) {
		if (bursts->left_ns == 0) {
			bursts->busy = !bursts->busy;
			bursts->left_ns = 2 * erand48(bursts->seed) * (bursts->busy ? 30e6 : 70e6);
		}

		double step_ns = fmin(ns, bursts->left_ns);

		ns -= step_ns;
		bursts->left_ns -= step_ns;
		busy_ns += bursts->busy * step_ns;
	}
	return busy_ns;
}

/* Windows grow while they meet nothing, so the few long ones tend to be the empty ones. */
static double intervals_off_for_bursts(struct bursts *bursts, double duration_ns)
{
	struct pace pace = { 0.0015, 0.15, 2e6, 40e6 };
	struct window_sums sums = { 0 };
	struct stratum_tally whole[STRATA] = { 0 };
	struct window_calls row = { 0 };
	struct tally seen = { .syscall = "getsid" };
	double made = 0, now_ns = 0;

	for (double gap_ns = 60e6; now_ns < duration_ns;) {
		struct window window = { .open_ns = (double)pace_length_ns(&pace) };
		double between_ns = busy_during(bursts, gap_ns);
		double busy_ns = busy_during(bursts, window.open_ns), calls = floor(busy_ns / 800);

		window.strata[0] = (struct stratum_tally){ calls, busy_ns };
		whole[0].on_cpu_ns += between_ns + busy_ns;
		made += calls + between_ns / 500;
		now_ns += gap_ns + window.open_ns;
		row.strata[0] += calls;
		seen.calls += (uint64_t)calls;
		window_sums_add(&sums, &window);
		window_calls_add(&row, &sums, &window, calls);
		pace_gap_ns(&pace, (struct window_usage){ window.open_ns, 300 * calls, 1 });
		gap_ns = (0.5 + erand48(bursts->seed)) * pace.cycle_ns;
	}

	struct extrapolation scale = { &sums, whole, &calibration, now_ns };

	scale.call_cost_ns = window_call_cost_ns(&scale);

	struct tally tally = extrapolate(&scale, &row, &seen);
	double calls = (double)tally.calls;

	return calls ? fabs(calls - made) / (Z95 * tally.calls_error * calls) : 0;
}

static void bursts_are_never_far_outside_their_interval(void **state UNUSED)
{
	struct bursts bursts = { (unsigned short[3]){ 1, 2, 3 } };
	int far = 0;

	for (int run = 0; run < 10000; run++)
		far += intervals_off_for_bursts(&bursts, 1e9 * (2 + run % 8)) > 1.5;
	assert_int_equal(far, 0);
}

static void outcomes_never_outnumber_calls(void **state)
{
	struct window_sums sums = { .count = 1, .open_ns = OPEN_NS };
	struct stratum_tally whole[STRATA] = { 0 };
	CLEANUP(tally_free) struct tally seen = { .calls = 2, .errors = 2, .interrupted = 1 };

	(void)state;
	*vec_push(&seen.errnos) = (struct errno_count){ "EAGAIN", 2 };

	CLEANUP(tally_free)
	struct tally tally =
		extrapolate(&(struct extrapolation){ &sums, whole, &calibration, CYCLE_NS },
			    &(struct window_calls){ 0 }, &seen);

	assert_int_equal(tally.calls, 80);
	assert_int_equal(tally.errors, tally.errnos.at[0].count);
	assert_in_range(tally.errors + tally.interrupted, 78, 80);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_burst_that_few_windows_met_goes_by_its_cpu_time),
		cmocka_unit_test(the_share_of_entry_undoes_a_drift_in_speed),
		cmocka_unit_test(what_tracing_held_back_is_made_up),
		cmocka_unit_test(a_paced_thread_is_not_scaled_up),
		cmocka_unit_test(another_thread_changes_neither),
		cmocka_unit_test(a_competing_thread_goes_by_its_cpu_time),
		cmocka_unit_test(cpu_time_between_calls_is_not_taken_for_calls),
		cmocka_unit_test(the_kernels_count_of_reads_overrules_the_rest),
		cmocka_unit_test(reads_go_by_the_kernels_count_however_few_windows_met_them),
		cmocka_unit_test(a_burst_in_one_window_has_a_wide_interval),
		cmocka_unit_test(bursts_are_never_far_outside_their_interval),
		cmocka_unit_test(outcomes_never_outnumber_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
