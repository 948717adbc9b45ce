/* Counts, where the kernel has skipped our programs. */
#include "fixtures.h"

#include "analysis/analyse.h"

static struct result with_skips(struct skips skips)
{
	CLEANUP(evidence_free)
	struct evidence evidence = { .duration_ns = 1000, .skips.calls = skips };
	struct result result;

	*vec_push(&evidence.tallies) = (struct tally){ 2, "read", .calls = 900, .bytes = 2400 };
	*vec_push(&evidence.tallies) = (struct tally){ 3, "chdir", .calls = 100, .errors = 80 };
	errnos_add(&evidence.tallies.at[1].errnos, "ENOENT", 80);
	analyse(&evidence, &result);
	return result;
}

static void skipped_calls_are_shared_out_and_any_row_may_have_all(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = with_skips((struct skips){ 500, 700 });
	const struct row *reads = &result.rows.at[0], *failures = &result.rows.at[1];

	assert_true(result.estimated);
	assert_int_equal(result.lost, 700);
	assert_int_equal(reads->calls, 1350);
	assert_int_equal(reads->bytes, 4500);
	assert_within(reads->calls_ci95, 450, 0.01);
	assert_int_equal(failures->calls, 150);
	assert_int_equal(failures->errors, 150);
	assert_within(failures->calls_ci95, 450, 0.01);
}

static void skips_that_may_be_a_bystanders_only_widen_the_intervals(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = with_skips((struct skips){ .doubtful = 30 });

	assert_true(result.estimated);
	assert_int_equal(result.rows.at[0].calls, 900);
	assert_within(result.rows.at[0].calls_ci95, 30, 0.01);
}

static void without_skips_counts_are_exact(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = with_skips((struct skips){ 0 });

	assert_false(result.estimated || result.lost || result.rows.at[0].calls_ci95 > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(skipped_calls_are_shared_out_and_any_row_may_have_all),
		cmocka_unit_test(skips_that_may_be_a_bystanders_only_widen_the_intervals),
		cmocka_unit_test(without_skips_counts_are_exact),
	};

	return cmocka_run_group_tests_name("skips", tests, NULL, NULL);
}
