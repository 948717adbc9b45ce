/* Every format marks the counts of --light as estimates, and no others. */
#include "fixtures.h"

#include "analysis/diff.h"
#include "analysis/merge.h"
#include "store/load.h"

static struct result marked_result(bool estimated)
{
	struct result result = fixture_result();

	result.estimated = estimated;
	result.rows.at[0].interrupted = 2;
	result.rows.at[0].calls_ci95 = estimated ? 250000 : 0;
	return result;
}

static const struct {
	const char *format;
	const char *mark;
} marks[] = {
	{ "table", "\nread ~12.4M   ~3 " },
	{ "table", "read: ~12.4M calls +/- 250k, ~12.4M bytes" },
	{ "table", "EAGAIN ~3, ~2 interrupted" },
	{ "table", "~         on a count, an estimate\n" },
	{ "json", "\"estimated\": true" },
	{ "csv", ",sample,1,0," },
	{ "html", "\"estimated\":1" },
	{ "html", "~150k calls" },
	{ "html", "~ marks an estimate" },
	{ "prometheus", "\nsyscall_split_estimated 1\n" },
};

static void every_format_marks_estimates_alone(void **state UNUSED)
{
	CLEANUP(result_free) struct result exact = marked_result(false);
	CLEANUP(result_free) struct result estimated = marked_result(true);

	for (const struct format *format = formats; format->name; format++) {
		AUTO_FREE char *plain =
			fixture_report(&exact, format->name, (struct report_style){ 0 });
		AUTO_FREE char *marked =
			fixture_report(&estimated, format->name, (struct report_style){ 0 });
		int checked = 0;

		for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
			if (strcmp(marks[i].format, format->name))
				continue;
			assert_contains(marked, marks[i].mark);
			assert_null(strstr(plain, marks[i].mark));
			checked++;
		}
		/* --light takes no stacks and no single calls. */
		assert_true(checked || format->needs_stacks || format->needs_slow);
	}
}

static void the_mark_survives_saving_and_adding_up(void **state UNUSED)
{
	CLEANUP(result_free) struct result estimated = marked_result(true);
	CLEANUP(result_free) struct result whole = marked_result(false);
	AUTO_FREE char *saved = fixture_report(&estimated, "json", (struct report_style){ 0 });
	struct result loaded = { 0 };
	struct error err;

	assert_int_equal(store_parse(saved, strlen(saved), "saved", &loaded, &err), 0);
	result_merge(&whole, &loaded);

	AUTO_FREE char *text =
		fixture_report(&whole, "table", (struct report_style){ .interval = true });

	assert_contains(text, "\nread ~24.8M ");
}

static bool suggests_light(const char *format, bool estimated, double share)
{
	CLEANUP(result_free) struct result result = marked_result(estimated);

	result.cpu_ns[CPU_TRACER] = share * result_untraced_cpu_ns(&result);

	AUTO_FREE char *text = fixture_report(&result, format, (struct report_style){ 0 });

	return strstr(text, "--light");
}

static void light_is_suggested_after_a_costly_exact_run(void **state UNUSED)
{
	static const char *const with_footer[] = { "table", "html" };

	for (size_t i = 0; i < ARRAY_SIZE(with_footer); i++) {
		assert_true(suggests_light(with_footer[i], false, 0.11));
		assert_false(suggests_light(with_footer[i], false, 0.09));
		assert_false(suggests_light(with_footer[i], false, NAN));
		assert_false(suggests_light(with_footer[i], true, 0.11));
	}
}

/* An exact run of 1,000 reads against another, with a gate of 1%. The caller frees the text. */
static char *compared(uint64_t calls, bool estimated, const char *format)
{
	static const double means_ns[] = { 100, 10, 20, 70, 0, 0 };
	CLEANUP(result_free) struct result before = { .duration_ns = 1 };
	CLEANUP(result_free) struct result after = { .duration_ns = 1, .estimated = estimated };
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	char *text;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	fixture_row(&before, "read", 1000, means_ns);

	struct row *row = fixture_row(&after, "read", calls, means_ns);

	if (estimated) {
		row->calls_ci95 = 110;
		row->ci95_ns[COL_TOTAL] = 22;
		fixture_note(&after, "Counts are estimated.");
	}
	diff_results(&(struct sides){ (struct result[]){ before, after }, 2, 1 },
		     &(struct diff_request){ true, 1, PER_RUN }, &sheet);
	report_pass_on_notes(&sheet, "In the new run: ", &after);
	format_by_name(format)->write_sheet(out, &sheet, &(struct report_style){ 0 });
	fclose(out);
	return text;
}

static void diff_marks_estimates_and_allows_for_their_error(void **state UNUSED)
{
	AUTO_FREE char *exact = compared(1100, false, "table");
	AUTO_FREE char *near = compared(1100, true, "table");
	AUTO_FREE char *far = compared(1300, true, "table");
	AUTO_FREE char *json = compared(1100, true, "json");
	AUTO_FREE char *csv = compared(1100, true, "csv");

	assert_contains(exact, " 1100   +10% up         0%\n");
	assert_contains(exact, "FAILED");
	assert_contains(near, " 1000 ~1100   +10%           11%\n");
	assert_contains(near, "passed");
	assert_contains(far, "~1300   +30% up        11%\n");
	assert_contains(far, "FAILED");
	assert_contains(json, "\"estimated\": \"new\"");
	assert_contains(csv, "In the new run: Counts are estimated.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_format_marks_estimates_alone),
		cmocka_unit_test(the_mark_survives_saving_and_adding_up),
		cmocka_unit_test(light_is_suggested_after_a_costly_exact_run),
		cmocka_unit_test(diff_marks_estimates_and_allows_for_their_error),
	};

	return cmocka_run_group_tests_name("estimates", tests, NULL, NULL);
}
