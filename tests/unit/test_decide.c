#include "fixtures.h"

#include <math.h>

#include "analysis/advice/advice.h"
#include "model/counters.h"
#include "report/format.h"

/* `calls` reads of 100 + 10 + 20 ns and `op_ns`. */
static struct result reads(uint64_t calls, double op_ns)
{
	struct result result = { .duration_ns = 1000000000 };
	const double means_ns[] = { 100, 10, 20, op_ns, 0, 0 };
	struct row *row = fixture_row(&result, "read", calls, means_ns);

	result.cpu_ns[CPU_SYSCALLS] = row->sum_ns[COL_TOTAL];
	return result;
}

static void small_reads_save_their_fixed_cost(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = reads(10000, 64);

	result.rows.at[0].has_bytes = true;
	result.rows.at[0].bytes = 10000 * 16;
	advise(&result);
	assert_int_equal(result.advice.len, 1);
	assert_string_equal(result.advice.at[0].kind, "small-io");
	assert_contains(result.advice.at[0].text, "16 bytes a call");
	assert_contains(result.advice.at[0].text, "break even at 130 bytes");
	assert_int_equal(llround(result.advice.at[0].saves_ns / 10000), 130 + 48);

	result.cpu_ns[CPU_USER] = 1e9;
	advise(&result);
	assert_int_equal(result.advice.len, 0);
}

static void a_call_that_does_no_work_is_small_at_any_rounding(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = reads(10000, 0);

	result.rows.at[0].has_bytes = true;
	result.rows.at[0].bytes = 10000;
	result.rows.at[0].mean_ns[COL_TOTAL] -= 0.01;
	advise(&result);
	assert_string_equal(result.advice.at[0].kind, "small-io");
}

static void costly_calls_get_no_advice_and_the_most_is_three(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = reads(10000, 5000);
	static const char *const cheap[] = { "getuid", "getgid", "lseek", "time" };

	advise(&result);
	assert_int_equal(result.advice.len, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cheap); i++)
		fixture_row(&result, cheap[i], 100000 * (i + 1),
			    (double[]){ 100, 10, NAN, 5, 0, 0 });
	advise(&result);
	assert_int_equal(result.advice.len, 3);
	assert_string_equal(result.advice.at[0].kind, "vdso");
	assert_string_equal(result.advice.at[1].kind, "batching");
	assert_string_equal(result.advice.at[2].syscall, "getgid");
}

static void perf_is_read_in_any_locale(void **state UNUSED)
{
	char text[] =
		"# started\n\n12,5;msec;task-clock;12500000;100,00;0,9;CPUs utilized\n"
		"7;;context-switches:u;1;100,00;;\n<not supported>;;cycles;0;100,00;;\n"
		"10;;cpu_core/instructions/;1;50.00;;\n12;;cpu_atom/instructions/;1;50.00;;\n";
	char nothing[] = "Error: no permission\n";
	double counters[COUNTER_COUNT];

	assert_true(counters_parse(text, counters));
	assert_true(counters[COUNTER_TASK_CLOCK] == 12.5e6 && counters[COUNTER_SWITCHES] == 7);
	assert_true(isnan(counters[COUNTER_CYCLES]) && counters[COUNTER_INSTRUCTIONS] == 11);
	assert_false(counters_parse(nothing, counters));
}

static void a_folded_line_has_one_count(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	*vec_push(&result.stacks) = (struct flame_stack){ xstrdup("a;b\nworker 12\n"), 5 };
	*vec_push(&result.stacks) = (struct flame_stack){ xstrdup("a\ndo_syscall_64\n"), 6 };
	report_folded(out, &result, &(struct report_style){ 0 });
	fclose(out);
	assert_string_equal(text, "a:b;worker 12_ 5\na;do_syscall_64 6\n");
}

static void frames_that_narrow_stacks_share_fit_the_picture(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };

	*vec_push(&result.stacks) = (struct flame_stack){ xstrdup("wide\n"), 100000 };
	for (int i = 0; i < 100; i++)
		*vec_push(&result.stacks) =
			(struct flame_stack){ xasprintf("a\nb\nc\nd\ne\nshared\n%d\n", i), 1 };
	result_fold_stacks(&result);

	AUTO_FREE char *svg = fixture_report(&result, "svg", (struct report_style){ 0 });

	assert_contains(svg, "data-name=\"shared\"");
	assert_null(strstr(svg, "y=\"-"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_reads_save_their_fixed_cost),
		cmocka_unit_test(a_call_that_does_no_work_is_small_at_any_rounding),
		cmocka_unit_test(costly_calls_get_no_advice_and_the_most_is_three),
		cmocka_unit_test(perf_is_read_in_any_locale),
		cmocka_unit_test(a_folded_line_has_one_count),
		cmocka_unit_test(frames_that_narrow_stacks_share_fit_the_picture),
	};

	return cmocka_run_group_tests_name("decide", tests, NULL, NULL);
}
