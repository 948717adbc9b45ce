#include "fixtures.h"

#include <math.h>

#include "analysis/analyse.h"
#include "analysis/cpu.h"
#include "analysis/stats.h"

static const struct calibration calibration = {
	.entry_ns = { 100, 5 },
	.residue_ns = { 20, 2 },
	.stopwatch_ns = 80,
	.clock_error = 0.5,
	.added_ns = 200,
	.timing_ns = 100,
	.sample_ns = 10000,
	.interrupt_ns = 4000,
	.switches = { .added_ns = 300, .unclocked_ns = 100 },
	.probes = { .file_added_ns = 400 },
	.usual = { .dispatcher_ns = 5, .lookup_ns = 10, .vfs_ns = 20 },
};

/* A million reads of 100 + 10 + 20 + 70 ns, beside 180 ns of tracer and 100 of user code. */
#define CALLS 1000000
#define SAMPLES 5000
static const double true_ns[] = { 100, 10, 20, 70 };
static const double traced_ns[] = { 120, 10, 20, 70, 180, 100 };

struct case_ {
	struct tally tally;
	struct row_samples samples;
	struct target_samples target;
	struct evidence evidence; /* only for what the budget reads */
	double cold_factor;
	struct context context;
	struct result result;
};

static void case_free(struct case_ *c)
{
	result_free(&c->result);
	tally_free(&c->tally);
	vec_free(&c->samples.op_functions);
}

static const struct row *split(struct case_ *c)
{
	struct row *row = result_add_row(&c->result);
	struct call_totals totals = { (double)c->tally.calls, .timed_calls = c->tally.timed };

	c->evidence.calibration = calibration;
	c->evidence.calibration.cold_factor = c->cold_factor;
	c->target.taken = target_samples_total(&c->target);
	c->context = (struct context){ &c->evidence.calibration, &c->target,
				       .budget = draw_budget(&c->evidence, &c->target, &totals),
				       .seccomp = c->evidence.seccomp };
	split_row(&c->context, &c->tally, &c->samples, row);
	return row;
}

static void add_samples(struct case_ *c, size_t part, uint64_t count)
{
	if (part < LAYER_COUNT)
		c->samples.in[part] += count;
	c->target.in[part < LAYER_COUNT	   ? CPU_SYSCALLS
		     : part == LAYER_COUNT ? CPU_TRACER
					   : CPU_USER] += count;
}

#define RUN_NS 6000.0 /* of the program that takes a sample */

static struct case_ hot_reads(void)
{
	return (struct case_){
		.tally = { .syscall = "read", .calls = CALLS },
		.target = { .on_cpu_ns =
				    500.0 * CALLS + SAMPLES * (RUN_NS + calibration.interrupt_ns),
			    .run_ns = SAMPLES * RUN_NS,
			    .period_ns = 110000 },
	};
}

static void samples_give_the_untraced_columns(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = hot_reads();

	for (size_t part = 0; part < ARRAY_SIZE(traced_ns); part++)
		add_samples(&c, part, (uint64_t)(SAMPLES * traced_ns[part] / 500));

	const struct row *row = split(&c);

	for (int column = 0; column < LAYER_COUNT; column++)
		assert_within(row->mean_ns[column], true_ns[column], 0);
	assert_within(row->mean_ns[COL_UNSPLIT], 0, 0);
	assert_within(row->sum_ns[COL_TOTAL], 200.0 * CALLS, 1);

	split_cpu_time(&c.context, 200.0 * CALLS, &c.result);
	assert_within(c.result.cpu_ns[CPU_USER] / CALLS, 100, 0);
	assert_within(c.result.cpu_ns[CPU_TRACER] / CALLS, 180 + 20 + 50, 0);
	assert_int_equal(c.result.notes.len, 0);
}

static void leaving_idle_moves_from_the_wait_to_the_scheduler(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = hot_reads();

	for (size_t part = 0; part < ARRAY_SIZE(traced_ns); part++)
		add_samples(&c, part, (uint64_t)(SAMPLES * traced_ns[part] / 500));
	c.samples.in_part[PART_COPY] = c.samples.in[COL_OP];
	c.tally.wait_ns = 5000.0 * CALLS;
	c.tally.runq_ns = 1000.0 * CALLS;
	c.tally.idle_exit_ns = 800.0 * CALLS;

	const struct row *row = split(&c);

	assert_within(row->mean_ns[COL_OP], 70 + 800, 0);
	assert_within(row->mean_ns[COL_WAIT], 5000 - 800, 0);
	assert_within(parts_find(&row->op_parts, PART_SCHEDULER).mean_ns, 800, 0);
	/* The rest of this is for waits that ended in an earlier interval. */
	c.tally.idle_exit_ns = 3000.0 * CALLS;
	assert_within(split(&c)->mean_ns[COL_WAIT], 5000 - 1000, 0);
}

static void samples_of_deep_stacks_are_taken_out_at_their_own_cost(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = hot_reads();

	c.target.run_ns += 3 * SAMPLES * RUN_NS;
	c.target.on_cpu_ns += 3 * SAMPLES * RUN_NS;
	for (size_t part = 0; part < ARRAY_SIZE(traced_ns); part++)
		add_samples(&c, part, (uint64_t)(SAMPLES * traced_ns[part] / 500));
	assert_within(split(&c)->mean_ns[COL_TOTAL], 200, 0);
}

static void a_share_of_few_samples_holds_the_truth_19_times_in_20(void **state UNUSED)
{
	for (int total = 20; total <= 100; total += 20) {
		double held = 0;

		for (int percent = 10; percent < 20; percent++) {
			double truth = percent / 100.0;
			double chance = pow(1 - truth, total);

			for (int count = 0; count <= total; count++) {
				struct estimate share = sampled_share(count, total);

				held += chance * (fabs(share.value - truth) <= Z95 * share.error);
				chance *= (total - count) * truth / ((count + 1) * (1 - truth));
			}
		}
		assert_true(held / 10 >= 0.95);
	}
}

static void intervals_hold_the_truth_19_times_in_20(void **state UNUSED)
{
	uint64_t seed = 1;
	int held[COL_COUNT] = { 0 };

	for (int run = 0; run < 200; run++) {
		CLEANUP(case_free) struct case_ c = hot_reads();

		for (int i = 0; i < SAMPLES; i++) {
			double at = (double)(fixture_random(&seed) % 500);
			size_t part = 0;

			while (at >= traced_ns[part])
				at -= traced_ns[part++];
			add_samples(&c, part, 1);
		}

		const struct row *row = split(&c);

		for (int column = 0; column < LAYER_COUNT; column++)
			held[column] += fabs(row->mean_ns[column] - true_ns[column]) <=
					row->ci95_ns[column];
		held[COL_TOTAL] += fabs(row->mean_ns[COL_TOTAL] - 200) <= row->ci95_ns[COL_TOTAL];
		assert_true(row->ci95_ns[COL_TOTAL] < 20);
	}
	for (int column = 0; column < LAYER_COUNT; column++)
		assert_in_range(held[column], 185, 200);
	assert_in_range(held[COL_TOTAL], 185, 200);
}

static void throttled_samples_keep_the_figures_and_get_a_note(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = hot_reads();

	c.target.run_ns = 500 * RUN_NS;
	c.target.on_cpu_ns = 500.0 * CALLS + 500 * (RUN_NS + calibration.interrupt_ns);
	for (size_t part = 0; part < ARRAY_SIZE(traced_ns); part++)
		add_samples(&c, part, (uint64_t)traced_ns[part]);
	assert_within(split(&c)->mean_ns[COL_TOTAL], 200, 0);
	split_cpu_time(&c.context, 200.0 * CALLS, &c.result);

	CLEANUP(text_list_free) text_list notes = report_notes(&c.result);

	assert_contains(notes.at[0], "Only 11% of the expected samples");
}

static void without_samples_a_call_is_entry_and_unsplit(void **state UNUSED)
{
	CLEANUP(case_free)
	struct case_ c = {
		.tally = { .syscall = "read",
			   .calls = 4,
			   .timed = 4,
			   .timed_ns = 8000,
			   .wait_ns = 400 },
		.target = { .on_cpu_ns = 50000, .period_ns = NAN },
	};
	const struct row *row = split(&c);

	assert_within(row->mean_ns[COL_ENTRY], 100, 0);
	assert_true(isnan(row->mean_ns[COL_DISPATCH]) && isnan(row->mean_ns[COL_VFS]) &&
		    isnan(row->mean_ns[COL_OP]));
	assert_within(row->mean_ns[COL_UNSPLIT], 2000, 0);
	assert_within(row->mean_ns[COL_TOTAL], 2200, 0);

	split_cpu_time(&c.context, 8400, &c.result);
	assert_true(isnan(c.result.cpu_ns[CPU_USER]));
	assert_within(c.result.cpu_ns[CPU_UNSPLIT], 50000 - 8400 - 4 * 300, 0);
}

static struct case_ rare_reads(double each_ns)
{
	return (struct case_){
		.tally = { .syscall = "read", .calls = 4, .timed = 4, .timed_ns = 4 * each_ns },
		.target = { .on_cpu_ns = 50000, .period_ns = 1e6 },
		.cold_factor = 9,
	};
}

static void a_rare_call_gets_the_usual_layers_as_rough_figures(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = rare_reads(2000);
	const struct row *row = split(&c);

	assert_within(row->mean_ns[COL_DISPATCH], 30, 0);
	assert_within(row->mean_ns[COL_VFS], 60, 0);
	assert_within(row->mean_ns[COL_OP], 1910, 0);
	assert_within(row->mean_ns[COL_UNSPLIT], 0, 0);
	assert_within(row->mean_ns[COL_TOTAL], 2100, 0);
	/* From the warm cost to twice the cold one. */
	assert_within(row->mean_ns[COL_VFS] + row->ci95_ns[COL_VFS], 2 * 9 * 20, 0);
	assert_true(row->mean_ns[COL_VFS] - row->ci95_ns[COL_VFS] <= 20);
}

static void usual_layers_never_exceed_the_call(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = rare_reads(15);
	const struct row *row = split(&c);

	assert_within(row->mean_ns[COL_OP], 0, 0);
	assert_within(row->mean_ns[COL_TOTAL], 115, 0);
}

/* Adds the samples of hot_reads(), with each part's time per call larger by `more_ns`. */
static void add_hot_samples(struct case_ *c, const double more_ns[ARRAY_SIZE(traced_ns)])
{
	for (size_t part = 0; part < ARRAY_SIZE(traced_ns); part++) {
		uint64_t count = (uint64_t)(SAMPLES * (traced_ns[part] + more_ns[part]) / 500);
		double added = SAMPLES * more_ns[part] / 500;

		add_samples(c, part, count);
		c->target.run_ns += added * RUN_NS;
		c->target.on_cpu_ns +=
			more_ns[part] * CALLS + added * (RUN_NS + calibration.interrupt_ns);
	}
}

static void what_cold_caches_cost_us_they_cost_the_target_too(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ cold = hot_reads(), cacheless = hot_reads();
	static const double more_ns[] = { 20, 2, 4, 14, 60, 20 };

	cold.cold_factor = 1000;
	add_hot_samples(&cold, more_ns);
	assert_within(split(&cold)->mean_ns[COL_OP], 70, 0.5);
	/* Chance could explain a sixtieth of the excess, and that stays in. */
	assert_within(cold.context.budget.own_ns / CALLS, 302, 1);
	assert_true(cold.result.rows.at[0].ci95_ns[COL_OP] > 10);

	cacheless.cold_factor = 1;
	add_hot_samples(&cacheless, more_ns);
	assert_within(split(&cacheless)->mean_ns[COL_OP], 84, 0);
}

/* The loop is the calibration's own, and a few of its samples have fallen on the wrong side. */
static void a_small_difference_either_way_leaves_the_calibration_standing(void **state UNUSED)
{
	for (int ns = -3; ns <= 3; ns += 6) {
		CLEANUP(case_free) struct case_ c = hot_reads();

		c.cold_factor = 1000;
		add_hot_samples(&c, (double[]){ 0, 0, 0, 0, ns, -ns });
		split(&c);
		assert_within(c.context.budget.own_ns / CALLS, 300, 1.5);
	}
}

static void stolen_time_is_no_call(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = hot_reads();

	add_hot_samples(&c, (double[ARRAY_SIZE(traced_ns)]){ 0 });
	c.target.on_cpu_ns += c.evidence.stolen_ns = 100.0 * CALLS;
	assert_within(split(&c)->mean_ns[COL_TOTAL], 200, 0);
	assert_within(c.context.budget.own_ns / CALLS, 300, 0);
}

/* The stamps say 500 ns, of which 400 are the trampolines of programs that never ran. */
static void stamps_do_not_count_if_the_kernel_skipped_probes(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = hot_reads();

	add_hot_samples(&c, (double[ARRAY_SIZE(traced_ns)]){ 0 });
	c.tally.probed = c.tally.timed = CALLS;
	c.tally.layer_ns[COL_DISPATCH] = c.tally.timed_ns = 500.0 * CALLS;
	c.evidence.probes = (struct probe_evidence){ PROBE_FENTRY, .skips = CALLS };
	assert_within(split(&c)->mean_ns[COL_TOTAL], 200, 5);
}

static void switches_are_taken_out_of_op(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = hot_reads();

	c.evidence.switches = c.tally.waits = CALLS;
	add_hot_samples(&c, (double[]){ 0, 0, 0, 300, 0, 0 });
	c.target.on_cpu_ns -= 100.0 * CALLS;
	assert_within(split(&c)->mean_ns[COL_OP], 70, 0);
	assert_within(c.context.budget.own_ns / CALLS, 300, 0);
}

static void switches_outside_calls_are_taken_out_of_other(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = hot_reads();
	static const double more_ns[] = { 0, 0, 0, 0, 0, 400 };

	c.evidence.switches = CALLS;
	add_hot_samples(&c, more_ns);
	c.target.in[CPU_USER] -= c.target.in[CPU_OTHER] = SAMPLES * 400.0 / 500;
	c.target.on_cpu_ns -= 100.0 * CALLS;
	split(&c);
	c.context.preemptions = CALLS;
	split_cpu_time(&c.context, 200.0 * CALLS, &c.result);
	assert_within(c.result.cpu_ns[CPU_USER] / CALLS, 100, 0);
	assert_within(c.result.cpu_ns[CPU_OTHER] / CALLS, 100, 0);
}

static size_t notes_on_switches(double switches, double added_ns)
{
	struct evidence evidence = { .on_cpu_ns = 1e9,
				     .switches = switches,
				     .calibration.switches.added_ns = added_ns };
	CLEANUP(result_free) struct result result;

	analyse(&evidence, &result);
	return result.notes.len;
}

static void untimed_switches_get_a_note_if_they_matter(void **state UNUSED)
{
	assert_int_equal(notes_on_switches(100000, 0), 1);
	assert_int_equal(notes_on_switches(100000, 300), 0);
	assert_int_equal(notes_on_switches(10000, 0), 0);
}

static void waking_is_not_entry(void **state UNUSED)
{
	for (int seccomp = 0; seccomp < 2; seccomp++) {
		CLEANUP(case_free) struct case_ c = hot_reads();

		c.evidence.seccomp = seccomp;
		c.evidence.switches = c.tally.waits = CALLS;
		add_hot_samples(&c, (double[]){ 550, 0, 0, 300, 0, 0 });
		c.target.on_cpu_ns -= 100.0 * CALLS;

		const struct row *row = split(&c);

		assert_within(row->mean_ns[COL_ENTRY], seccomp ? 650 : 100, 0);
		assert_within(row->mean_ns[COL_TOTAL], 750, 0);
	}
}

static void a_call_that_was_already_blocked_has_sums_alone(void **state UNUSED)
{
	CLEANUP(case_free) struct case_ c = { .tally = { .syscall = "poll", .wait_ns = 5e9 } };
	const struct row *row = split(&c);

	for (int column = 0; column < COL_COUNT; column++)
		assert_true(isnan(row->mean_ns[column]));
	assert_true(isnan(row->sum_ns[COL_ENTRY]));
	assert_within(row->sum_ns[COL_TOTAL], 5e9, 0);
}

static void a_correction_leaves_nothing_negative(void **state UNUSED)
{
	CLEANUP(case_free)
	struct case_ c = {
		.tally = { .syscall = "getuid", .calls = 1, .timed = 1, .timed_ns = -30 },
		.target.period_ns = NAN,
	};
	const struct row *row = split(&c);

	assert_within(row->mean_ns[COL_UNSPLIT], 0, 0);
	assert_within(row->mean_ns[COL_TOTAL], 100, 0);
}

static void percentiles_include_entry(void **state UNUSED)
{
	CLEANUP(case_free)
	struct case_ c = { .tally = { .syscall = "read", .calls = 100, .max_ns = 4500 } };

	*vec_push(&c.tally.latencies) = (struct latency_bucket){ 64, 80, 80 };
	*vec_push(&c.tally.latencies) = (struct latency_bucket){ 80, 96, 18 };
	*vec_push(&c.tally.latencies) = (struct latency_bucket){ 4096, 5120, 2 };

	const struct latency *latency = &split(&c)->latency;

	assert_within(latency->p50_ns, 174, 0);
	assert_within(latency->p99_ns, 100 + (4096 + 4500) / 2.0, 0);
	assert_within(latency->max_ns, 4600, 0);
	assert_int_equal(latency->histogram.len, 2);
	assert_within(latency->histogram.at[0].from_ns, 160, 0);
	assert_int_equal(latency->histogram.at[0].calls, 98);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_give_the_untraced_columns),
		cmocka_unit_test(leaving_idle_moves_from_the_wait_to_the_scheduler),
		cmocka_unit_test(samples_of_deep_stacks_are_taken_out_at_their_own_cost),
		cmocka_unit_test(a_share_of_few_samples_holds_the_truth_19_times_in_20),
		cmocka_unit_test(intervals_hold_the_truth_19_times_in_20),
		cmocka_unit_test(throttled_samples_keep_the_figures_and_get_a_note),
		cmocka_unit_test(without_samples_a_call_is_entry_and_unsplit),
		cmocka_unit_test(a_rare_call_gets_the_usual_layers_as_rough_figures),
		cmocka_unit_test(usual_layers_never_exceed_the_call),
		cmocka_unit_test(what_cold_caches_cost_us_they_cost_the_target_too),
		cmocka_unit_test(a_small_difference_either_way_leaves_the_calibration_standing),
		cmocka_unit_test(stolen_time_is_no_call),
		cmocka_unit_test(stamps_do_not_count_if_the_kernel_skipped_probes),
		cmocka_unit_test(switches_are_taken_out_of_op),
		cmocka_unit_test(untimed_switches_get_a_note_if_they_matter),
		cmocka_unit_test(switches_outside_calls_are_taken_out_of_other),
		cmocka_unit_test(waking_is_not_entry),
		cmocka_unit_test(a_call_that_was_already_blocked_has_sums_alone),
		cmocka_unit_test(a_correction_leaves_nothing_negative),
		cmocka_unit_test(percentiles_include_entry),
	};

	return cmocka_run_group_tests_name("split", tests, NULL, NULL);
}
