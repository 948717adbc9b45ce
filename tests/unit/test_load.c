#include "fixtures.h"

#include "store/load.h"
#include "store/save.h"

static char *fixture_text(enum store_layout layout)
{
	CLEANUP(result_free) struct result result = fixture_result();

	fixture_note(&result, "a note");
	result.ending = ENDING_COMMAND;
	*vec_push(&result.runs) = result_as_run(&result);
	result.has_stacks = true;
	*vec_push(&result.stacks) = (struct flame_stack){ xstrdup("a\nread\n[op]\n"), 5 };
	*vec_push(&result.advice) =
		(struct advice){ xstrdup("vdso"), xstrdup("time"), 7, xstrdup("Do.") };
	return fixture_saved(&result, layout);
}

static void assert_reads_as_the_fixture(const char *text)
{
	CLEANUP(result_free) struct result result = { 0 };
	AUTO_FREE char *expected = fixture_text(STORE_ONE_LINE);
	struct error err;

	assert_int_equal(store_parse(text, strlen(text), "f", &result, &err), 0);

	AUTO_FREE char *again = fixture_saved(&result, STORE_ONE_LINE);

	assert_string_equal(again, expected);
}

static void a_result_survives_any_reformatting(void **state UNUSED)
{
	AUTO_FREE char *pretty = fixture_text(STORE_PRETTY);
	AUTO_FREE char *extra =
		xasprintf("\xef\xbb\xbf\r\n{\"new\":[1,{}],\r\n%s\r\n\r\n", pretty + 1);

	assert_reads_as_the_fixture(pretty);
	assert_reads_as_the_fixture(extra);
}

static void assert_refused(const char *text, size_t size, const char *cause)
{
	CLEANUP(result_free) struct result result = { 0 };
	struct error err;

	assert_true(store_parse(text, size, "f", &result, &err) < 0);
	assert_contains(err.text, cause);
}

static void what_is_no_result_is_refused_with_its_cause(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "", "f is empty" },
		{ " \r\n", "f is empty" },
		{ "In 5.0s", "f is not JSON" },
		{ "{\n\"a\":1\n\"b\":2}", "f is not JSON in UTF-8 (line 3: " },
		{ "{\"rows\":[{} {}]}", "f is not JSON" },
		{ "{\"rows\":[,]}", "f is not JSON" },
		{ "{1:2}", "f is not JSON" },
		{ "{\"a\":['\"',{}]}", "f is not JSON" },
		{ "{\"a\":[/*\"*/{}]}", "f is not JSON" },
		{ "[1]", "not a result" },
		{ "{\"schema\":2,\"kind\":\"trace\"}", "f has schema 2" },
		{ "{\"schema\":1,\"kind\":\"diff\"}", "the output of diff" },
		{ "{\"schema\":1,\"kind\":\"trace\",\"duration_ns\":-1}", "\"duration_ns\"" },
		{ "{\"schema\":1,\"kind\":\"trace\",\"rows\":{}}", "\"rows\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

static void a_result_that_is_cut_anywhere_says_so(void **state UNUSED)
{
	AUTO_FREE char *text = fixture_text(STORE_ONE_LINE);

	for (size_t size = 1; size < strlen(text) - 1; size++)
		assert_refused(text, size, "f is cut short");
}

static void damage_gives_a_result_or_one_line(void **state UNUSED)
{
	static const char noise[] = "0-9\"[]{},:en \\";
	uint64_t seed = 7;

	for (int run = 0; run < 3000; run++) {
		CLEANUP(result_free) struct result result = { 0 };
		AUTO_FREE char *text = fixture_text(STORE_ONE_LINE);
		struct error err = { "" };

		text[fixture_random(&seed) % strlen(text)] =
			noise[fixture_random(&seed) % strlen(noise)];
		if (store_parse(text, strlen(text), "f", &result, &err))
			assert_true(*err.text == 'f' && !strchr(err.text, '\n'));
		else
			assert_true(result.duration_ns > 0);
	}
}

/* One interval with one row. A later key replaces an earlier one. */
static char *interval_with(const char *keys, const char *row_keys)
{
	return xasprintf(
		"{\"schema\":1,\"kind\":\"trace\",\"duration_ns\":1,\"cpu_ns\":{},\"rows\":[{"
		"\"syscall\":\"read\",\"calls\":1,\"mean_ns\":{},\"ci95_ns\":{},\"sum_ns\":{},%s}],%s}\n",
		row_keys ?: "\"x\":0", keys ?: "\"x\":0");
}

static void an_impossible_value_is_refused_by_its_key(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "\"pid\":2147483648", "\"pid\"" },
		{ "\"syscall\":\"\"", "\"syscall\"" },
		{ "\"calls\":1.5", "\"calls\"" },
		{ "\"calls\":1e19", "\"calls\"" },
		{ "\"runq_ns\":1e22", "\"runq_ns\"" },
		{ "\"runq_ns\":NaN", "\"runq_ns\"" },
		{ "\"runq_ns\":20000000000000000000", "\"runq_ns\"" },
		{ "\"path\":\"a\\u0000b\"", "\"path\"" },
		{ "\"syscall\":\"a_name_of_forty_bytes_is_one_too_long___\"", "\"syscall\"" },
		{ "\"errnos\":{\"\\n\\n\\n\\n\\n\\n\":1}", "\"errnos\"" },
		{ "\"latency_ns\":{\"histogram\":[[0,0.001,1]]}", "\"histogram\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *text = interval_with(NULL, cases[i][0]);

		assert_refused(text, strlen(text), cases[i][1]);
	}
}

static void impossible_runs_are_refused(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "\"runs\":3", "\"runs\"" },
		{ "\"runs\":[7]", "\"runs\"" },
		{ "\"runs\":[{\"duration_ns\":1}]", "\"runs\"" },
		{ "\"runs\":[{\"duration_ns\":1,\"calls\":1,\"cpu_ns\":-1}]", "\"cpu_ns\"" },
		{ "\"ran_to_end\":1", "\"ran_to_end\"" },
	};
	AUTO_FREE char *plain = interval_with(NULL, NULL);
	AUTO_FREE char *one = interval_with("\"runs\":[{\"duration_ns\":1,\"calls\":1}]", NULL);
	AUTO_FREE char *mixed = xasprintf("%s%s", plain, one);
	AUTO_FREE char *many = NULL;
	FILE *out = xmemstream(&many, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *text = interval_with(cases[i][0], NULL);

		assert_refused(text, strlen(text), cases[i][1]);
	}
	for (int run = 0; run <= MAX_RUNS; run++)
		fputs(one, out);
	fclose(out);
	assert_refused(many, strlen(many), "\"runs\"");
	assert_refused(mixed, strlen(mixed), "with and without -r");
}

static void intervals_that_add_up_to_too_much_are_refused(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{ "\"duration_ns\":5e18", NULL, "\"duration_ns\"" },
		{ "\"cpu_ns\":{\"user\":9e20}", NULL, "\"cpu_ns\"" },
		{ "\"stacks\":[{\"frames\":[\"a\"],\"ns\":9e20}]", NULL, "\"stacks\"" },
		{ NULL, "\"calls\":5e18", "\"calls\"" },
		{ NULL, "\"calls_ci95\":9e20", "\"calls_ci95\"" },
		{ NULL, "\"patterns\":{\"logged\":{\"cpu_ns\":9e20}}", "\"patterns\"" },
		{ NULL, "\"guards_ns\":{\"audit\":9e20}", "\"guards_ns\"" },
		{ NULL, "\"sum_ns\":{\"wait\":9e20}", "\"sum_ns\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(result_free) struct result result = { 0 };
		AUTO_FREE char *once = interval_with(cases[i][0], cases[i][1]);
		AUTO_FREE char *twice = xasprintf("%s%s", once, once);
		struct error err;

		assert_int_equal(store_parse(once, strlen(once), "f", &result, &err), 0);
		assert_refused(twice, strlen(twice), cases[i][2]);
	}
}

static void a_list_that_would_take_hours_to_compare_is_refused(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();

	for (int i = 0; i <= 4096; i++)
		vec_push(&result.notes)->subject = xasprintf("note%d", i);

	AUTO_FREE char *text = fixture_saved(&result, STORE_ONE_LINE);

	assert_refused(text, strlen(text), "\"notes\"");
}

/* A thousand threads that are blocked for seven months. */
static void a_wait_past_64_bits_is_saved_and_read(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();
	CLEANUP(result_free) struct result loaded = { 0 };
	struct error err;

	result.rows.at[0].sum_ns[COL_WAIT] = 2e19;

	AUTO_FREE char *text = fixture_saved(&result, STORE_ONE_LINE);

	assert_int_equal(store_parse(text, strlen(text), "f", &loaded, &err), 0);
	assert_true(loaded.rows.at[0].sum_ns[COL_WAIT] == 2e19);
}

static void zero_has_no_sign(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	AUTO_FREE char *text = interval_with(NULL, "\"runq_ns\":-0.0");
	struct error err;

	assert_int_equal(store_parse(text, strlen(text), "f", &result, &err), 0);
	assert_false(signbit(result.rows.at[0].runq_ns));
}

static void a_saved_note_with_a_changing_figure_is_kept_once(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = { 0 };
	AUTO_FREE char *text = NULL;
	struct error err;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	for (int i = 0; i < 200; i++) {
		CLEANUP(result_free) struct result part = fixture_result();

		fixture_note(&part, "Only %g%% came, of %d.", i / 2.0, i);
		fixture_note(&part, "ext%d_file_read_iter could not be probed.", 2 + i % 3);
		report_json(out, &part, &(struct report_style){ .interval = true });
	}
	fclose(out);
	assert_int_equal(store_parse(text, size, "f", &whole, &err), 0);
	assert_int_equal(whole.notes.len, 4);
	assert_string_equal(whole.notes.at[0].subject, "Only 0% came, of 0.");
}

static void assert_has_intervals(const char *text, size_t size, int code, uint64_t intervals)
{
	CLEANUP(result_free) struct result one = fixture_result();
	CLEANUP(result_free) struct result result = { 0 };
	struct error err;

	assert_int_equal(store_parse(text, size, "f", &result, &err), code);
	assert_int_equal(result.duration_ns, intervals * one.duration_ns);
	assert_int_equal(result_calls_of(&result, "read"), intervals * one.rows.at[0].calls);
}

static void a_last_line_that_is_cut_anywhere_leaves_the_whole_intervals(void **state UNUSED)
{
	AUTO_FREE char *line = fixture_text(STORE_ONE_LINE);
	size_t length = strlen(line);

	for (size_t kept = 1; kept < length - 1; kept++) {
		AUTO_FREE char *text = xasprintf("%s%s%.*s\n", line, line, (int)kept, line);

		assert_has_intervals(text, 2 * length + kept, STORE_CUT, 2);
		assert_has_intervals(text, 2 * length + kept + 1, STORE_CUT, 2);
		text[2 * length + kept] = '\0';
		assert_has_intervals(text, 2 * length + kept + 1, STORE_CUT, 2);
	}

	AUTO_FREE char *whole = xasprintf("%s\xef\xbb\xbf%s", line, line);

	assert_has_intervals(whole, strlen(whole) - 1, 0, 2);
}

static void a_cut_line_before_others_is_refused(void **state UNUSED)
{
	AUTO_FREE char *line = fixture_text(STORE_ONE_LINE);

	for (size_t kept = 1; kept < strlen(line) - 1; kept++) {
		AUTO_FREE char *text = xasprintf("%s%.*s\n%s", line, (int)kept, line, line);

		assert_refused(text, strlen(text), "f ");
	}
}

static void a_second_list_of_rows_is_refused(void **state UNUSED)
{
	AUTO_FREE char *text = interval_with("\"rows\":[]", NULL);

	assert_refused(text, strlen(text), "\"rows\"");
}

static void the_largest_row_and_the_most_runs_are_read(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();
	CLEANUP(result_free) struct result loaded = { 0 };
	struct row *row = result.rows.at;
	struct error err;

	row->errnos.len = row->latency.histogram.len = 0;
	for (int i = 0; i < 4096; i++) {
		snprintf(vec_push(&row->errnos)->name, ERRNO_NAME_SIZE, "E%d", i);
		*vec_push(&row->latency.histogram) = (struct latency_bucket){ i, i + 1, 1 };
		*vec_push(&result.runs) = (struct run){ 1, 1, 1 };
	}

	AUTO_FREE char *text = fixture_saved(&result, STORE_PRETTY);

	assert_int_equal(store_parse(text, strlen(text), "f", &loaded, &err), 0);
	assert_int_equal(loaded.runs.len, 4096);
	assert_int_equal(loaded.rows.at[0].latency.histogram.len, 4096);
}

static void marks_inside_a_name_are_text(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	AUTO_FREE char *text = interval_with(NULL, "\"path\":\"/a'\\\"]},:[{\\\\\"");
	struct error err;

	assert_int_equal(store_parse(text, strlen(text), "f", &result, &err), 0);
	assert_string_equal(result.rows.at[0].group.path, "/a'\"]},:[{\\");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_saved_note_with_a_changing_figure_is_kept_once),
		cmocka_unit_test(a_result_survives_any_reformatting),
		cmocka_unit_test(what_is_no_result_is_refused_with_its_cause),
		cmocka_unit_test(a_result_that_is_cut_anywhere_says_so),
		cmocka_unit_test(damage_gives_a_result_or_one_line),
		cmocka_unit_test(an_impossible_value_is_refused_by_its_key),
		cmocka_unit_test(impossible_runs_are_refused),
		cmocka_unit_test(intervals_that_add_up_to_too_much_are_refused),
		cmocka_unit_test(a_list_that_would_take_hours_to_compare_is_refused),
		cmocka_unit_test(a_wait_past_64_bits_is_saved_and_read),
		cmocka_unit_test(zero_has_no_sign),
		cmocka_unit_test(a_last_line_that_is_cut_anywhere_leaves_the_whole_intervals),
		cmocka_unit_test(a_cut_line_before_others_is_refused),
		cmocka_unit_test(a_second_list_of_rows_is_refused),
		cmocka_unit_test(the_largest_row_and_the_most_runs_are_read),
		cmocka_unit_test(marks_inside_a_name_are_text),
	};

	return cmocka_run_group_tests_name("load", tests, NULL, NULL);
}
