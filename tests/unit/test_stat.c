#include "fixtures.h"

#include <math.h>

#include "check/stat_summary.h"
#include "model/counters.h"

/* Three runs of a second, on which both sides agree. */
static struct stat_means agreeing(void)
{
	return (struct stat_means){
		.repeats = 3,
		.command = true,
		.task_clock_ns = { 1e9, 1e7 },
		.user_ns = 4e8,
		.system_ns = 6e8,
		.ticks = 250,
		.cpu_ns = { 1e9, 1e7 },
		.calls_ns = 5e8,
		.kernel_ns = 6e8,
		.ends_ns = 1e6,
	};
}

static void assert_says(struct stat_means means, size_t sentence, const char *words)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };

	stat_summarise(&sheet, &means);
	assert_true(sentence < sheet.summary.len);
	assert_contains(sheet.summary.at[sentence], words);
}

static void the_parts_add_up_to_a_share_of_the_task_clock(void **state UNUSED)
{
	assert_says(agreeing(), 0,
		    "100% of perf's task clock, which is exact: 50% in system calls, and 50%");
	assert_says(agreeing(), 1, "60% by our samples, and 60% +/- 4% by perf's 750 timer ticks");
}

static void a_split_that_rests_on_little_is_not_compared(void **state UNUSED)
{
	struct stat_means means = agreeing();

	means.kernel_ns = NAN;
	assert_says(means, 1, "cannot be compared: we have too few samples");
	means.ticks = 2.5;
	assert_says(means, 1, "cannot be compared: perf's rest on about 2.5 timer ticks a run");
	means.repeats = 100;
	assert_says(means, 1, "cannot be compared: perf's");
	means.task_clock_ns.value = NAN;
	assert_says(means, 0, "perf counted no CPU time");
}

static void a_gap_gets_its_cause(void **state UNUSED)
{
	struct stat_means means = agreeing();

	means.cpu_ns.value = 1.2e9;
	assert_says(means, 1, "beyond the spread");
	means.cpu_ns.error = 1e8;
	assert_says(means, 1, "within the spread");
	means.repeats = 1;
	assert_says(means, 1, "-r shows");
	means.ends_ns = 3e8;
	assert_says(means, 1, "execve");
}

/*
 * A second's work: 0.75 s at 4 GHz on a large core, and 0.25 s at 2 GHz on a small one. perf shows
 * what each would have counted in the whole second.
 */
static void the_cores_of_a_hybrid_cpu_are_weighted_by_their_time(void **state UNUSED)
{
	static const struct {
		const char *text;
		double cycles;
	} cases[] = {
		{ "4000000000;;cpu_core/cycles/;750000000;75.00;4.000;GHz\n"
		  "2000000000;;cpu_atom/cycles/;250000000;25.00;2.000;GHz\n",
		  3.5e9 },
		{ "2000000000;;armv8_cortex_a53/cycles:u/;250000000;25,00;;\n"
		  "4000000000;;armv8_cortex_a72/cycles:u/;750000000;75,00;;\n",
		  3.5e9 },
		/* Another user of the counters had them for half of the time. */
		{ "4000000000;;cpu_core/cycles/;375000000;37.50;;\n"
		  "2000000000;;cpu_atom/cycles/;125000000;12.50;;\n",
		  3.5e9 },
		/* It never ran on a small core. */
		{ "<not counted>;;cpu_atom/cycles/;0;0.00;;\n"
		  "4000000000;;cpu_core/cycles/;1000000000;100.00;;\n",
		  4e9 },
		{ "4000000000;;cycles;500000000;50.00;;\n", 4e9 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *text = xstrdup(cases[i].text);
		double counters[COUNTER_COUNT];

		assert_true(counters_parse(text, counters));
		assert_int_equal(llround(counters[COUNTER_CYCLES]), llround(cases[i].cycles));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_parts_add_up_to_a_share_of_the_task_clock),
		cmocka_unit_test(a_split_that_rests_on_little_is_not_compared),
		cmocka_unit_test(a_gap_gets_its_cause),
		cmocka_unit_test(the_cores_of_a_hybrid_cpu_are_weighted_by_their_time),
	};

	return cmocka_run_group_tests_name("stat", tests, NULL, NULL);
}
