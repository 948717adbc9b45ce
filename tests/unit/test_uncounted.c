/* Under --light, a row that no window met has no counts. They are null everywhere, and never 0. */
#include "fixtures.h"

#include "analysis/diff.h"
#include "store/load.h"

static const double means_ns[] = { 100, 0, 0, 0, 0, 0 };

/* 1,000 reads, and writes that waited for a second and took `cpu_ns`. */
static struct result estimate(uint64_t writes, double cpu_ns)
{
	struct result result = { .estimated = true, .duration_ns = 2000000000 };

	fixture_row(&result, "read", 1000, means_ns)->has_bytes = true;

	struct row *row =
		writes ? fixture_row(&result, "write", writes, means_ns) : result_add_row(&result);

	strcpy(row->syscall, "write");
	row->has_bytes = true;
	row->bytes = 7 * writes;
	row->sum_ns[COL_UNSPLIT] = cpu_ns;
	row->sum_ns[COL_WAIT] = 1e9;
	row->sum_ns[COL_TOTAL] = 1e9 + cpu_ns + 100 * (double)writes;
	return result;
}

static char *render(const char *format, bool estimated)
{
	CLEANUP(result_free) struct result result = estimate(0, 0);

	result.estimated = estimated;
	return fixture_report(&result, format, (struct report_style){ .interval = true });
}

#define UNTIMED "\"runq_ns\":null,\"waited_calls\":null,"
#define NULLS                                                                                             \
	"\"calls\":null,\"calls_ci95\":null,\"bytes\":null,\"errors\":null,\"interrupted\":null," UNTIMED \
	"\"errnos\":null"
#define ZEROS                                                                                      \
	"\"calls\":0,\"calls_ci95\":0,\"bytes\":0,\"errors\":0,\"interrupted\":0," UNTIMED         \
	"\"errnos\":{}"

static void every_format_tells_it_from_an_exact_0(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{ "json", NULLS, ZEROS },
		{ "csv", "\"write\",\"x64\",,,,,,0,,,,,", "\"write\",\"x64\",,,,,,0,0,0,0,0," },
		{ "table", "\nwrite     -    - ", "\nwrite     0    0 " },
		{ "html", "[\"write\",\"\",\"\",null,null,", "[\"write\",\"\",\"\",0,0," },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *estimated = render(cases[i][0], true);
		AUTO_FREE char *exact = render(cases[i][0], false);

		assert_contains(estimated, cases[i][1]);
		assert_contains(exact, cases[i][2]);
	}
}

static void prometheus_has_its_times_and_no_counts(void **state UNUSED)
{
	static const char *const metrics[] = { "calls", "errors", "interrupted", "bytes" };
	AUTO_FREE char *estimated = render("prometheus", true);
	AUTO_FREE char *exact = render("prometheus", false);

	assert_contains(estimated, "{syscall=\"write\",abi=\"x64\",layer=\"wait\"} 1.000000000\n");
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
		AUTO_FREE char *series = xasprintf("split_%s_total{syscall=\"write\"", metrics[i]);

		assert_contains(exact, series);
		assert_null(strstr(estimated, series));
	}
}

static int parse(const char *text, struct result *result)
{
	return store_parse(text, strlen(text), "saved", result, &(struct error){ 0 });
}

/* The caller frees it. */
static char *replaced(const char *text, const char *old, const char *new)
{
	const char *at = strstr(text, old);

	assert_non_null(at);
	return xasprintf("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

static void nulls_load_again_and_so_do_the_zeros_of_earlier_releases(void **state UNUSED)
{
	AUTO_FREE char *saved = render("json", true);
	AUTO_FREE char *released = replaced(saved, NULLS, ZEROS);
	const char *texts[] = { saved, released };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CLEANUP(result_free) struct result result = { 0 };

		assert_int_equal(parse(texts[i], &result), 0);

		AUTO_FREE char *again = fixture_saved(&result, STORE_ONE_LINE);

		assert_string_equal(again, saved);
	}
}

static void an_exact_result_must_have_its_counts(void **state UNUSED)
{
	AUTO_FREE char *saved = render("json", true);
	AUTO_FREE char *exact = replaced(saved, "\"estimated\":true", "\"estimated\":false");
	AUTO_FREE char *keyless = replaced(saved, "\"calls\":null,", "");
	struct result result;

	assert_true(parse(exact, &result) < 0);
	result_free(&result);
	assert_true(parse(keyless, &result) < 0);
	result_free(&result);
}

static void a_later_interval_brings_the_counts(void **state UNUSED)
{
	CLEANUP(result_free) struct result later = estimate(3, 0), whole = { 0 };
	AUTO_FREE char *first = render("json", true);
	AUTO_FREE char *second = fixture_saved(&later, STORE_ONE_LINE);
	AUTO_FREE char *both = xasprintf("%s%s", first, second);

	assert_int_equal(parse(both, &whole), 0);

	AUTO_FREE char *sum = fixture_saved(&whole, STORE_ONE_LINE);

	assert_contains(sum, "\"calls\":3,\"calls_ci95\":0,\"bytes\":21,");
}

/* Gives the comparison as CSV, which the caller frees. The gate is at 10%. */
static char *compare(struct result before, struct result after, enum diff_unit per, bool *fails)
{
	struct result results[] = { before, after };
	struct diff_request request = { .gated = true, .fail_above = 10, .per = per };
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	char *text;
	FILE *out = xmemstream(&text, NULL);

	*fails = diff_results(&(struct sides){ results, 2, 1 }, &request, &sheet).fails;
	report_sheet_csv(out, &sheet, &(struct report_style){ 0 });
	fclose(out);
	result_free(&results[0]);
	result_free(&results[1]);
	return text;
}

static void diff_gives_it_no_figure_and_no_verdict(void **state UNUSED)
{
	bool fails;
	AUTO_FREE char *text = compare(estimate(500, 0), estimate(0, 0), PER_RUN, &fails);

	assert_contains(text, "\"write\",\"calls\",500.00,,,,");
	assert_contains(text, "\"write\",\"cpu time\",50000.00,,,,");
}

static void its_cpu_time_is_not_put_on_the_calls_of_other_rows(void **state UNUSED)
{
	bool fails;
	AUTO_FREE char *text = compare(estimate(500, 0), estimate(0, 50000), PER_CALL, &fails);

	assert_contains(text, "\"(all)\",\"cpu time\",100.00,100.00,0.00,,");
	assert_false(fails);
}

static void the_gate_has_nothing_to_judge_without_a_count(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = estimate(0, 50000);

	result.rows.at[0].calls = 0;
	assert_string_equal(gate_lack(&result), "calls that a window of --light counted");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_format_tells_it_from_an_exact_0),
		cmocka_unit_test(prometheus_has_its_times_and_no_counts),
		cmocka_unit_test(nulls_load_again_and_so_do_the_zeros_of_earlier_releases),
		cmocka_unit_test(an_exact_result_must_have_its_counts),
		cmocka_unit_test(a_later_interval_brings_the_counts),
		cmocka_unit_test(diff_gives_it_no_figure_and_no_verdict),
		cmocka_unit_test(its_cpu_time_is_not_put_on_the_calls_of_other_rows),
		cmocka_unit_test(the_gate_has_nothing_to_judge_without_a_count),
	};

	return cmocka_run_group_tests_name("uncounted", tests, NULL, NULL);
}
