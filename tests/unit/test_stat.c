#include "fixtures.h"

#include <math.h>

#include "check/stat_summary.h"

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_parts_add_up_to_a_share_of_the_task_clock),
		cmocka_unit_test(a_split_that_rests_on_little_is_not_compared),
		cmocka_unit_test(a_gap_gets_its_cause),
	};

	return cmocka_run_group_tests_name("stat", tests, NULL, NULL);
}
