#include "fixtures.h"

#include "analysis/counters.h"
#include "analysis/fold.h"
#include "analysis/heaviest.h"
#include "analysis/merge.h"

#define SECOND_NS 1000000000

static struct result interval(void)
{
	return (struct result){ .by = { BY_FILE }, .duration_ns = SECOND_NS };
}

/* Each call takes a microsecond, and moves 10 bytes. */
static struct row *add_file(struct result *result, const char *call, int file, uint64_t calls)
{
	struct row *row = fixture_row(result, call, calls, (double[]){ 1000, 0, 0, 0, 0, 0 });

	row->group.path = file ? xasprintf("/%d", file) : NULL;
	row->has_bytes = true;
	row->bytes = 10 * calls;
	return row;
}

/* A file's calls, or -1 if it has no row. File 0 is no file, and -1 is `(other)`. */
static int64_t calls_of(const struct result *result, const char *call, int file)
{
	AUTO_FREE char *path = file > 0 ? xasprintf("/%d", file) : NULL;
	struct group group = { .other = file < 0, .path = path };

	vec_each(row, &result->rows)
		if (!strcmp(row->syscall, call) && !group_compare(&row->group, &group))
			return (int64_t)row->calls;
	return -1;
}

static void the_rest_go_to_their_calls_other_row(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = interval();

	for (int file = 1; file <= 4; file++)
		add_file(&result, "read", file, 10 * file);
	add_file(&result, "write", 1, 3);
	add_file(&result, "getuid", 0, 1);
	add_file(&result, "read", 0, 5)->group.other = true;
	result_keep_largest(&result, 5, SORT_CPU);
	assert_int_equal(result.notes.len, 0);
	result_keep_largest(&result, 2, SORT_CPU);

	assert_int_equal(result.rows.len, 5);
	assert_int_equal(calls_of(&result, "read", 4), 40);
	assert_int_equal(calls_of(&result, "read", 3), 30);
	assert_int_equal(calls_of(&result, "read", -1), 35);
	assert_int_equal(calls_of(&result, "write", -1), 3);
	assert_int_equal(calls_of(&result, "getuid", 0), 1);
	assert_int_equal(result.notes.at[0].kind, NOTE_TABLE_FULL);
}

static void rows_that_read_alike_are_joined(void **state UNUSED)
{
	static const char *const names[] = { "cc", "ld", "cc" };
	CLEANUP(result_free) struct result result = { .by = { BY_PROCESS } };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		add_file(&result, "read", 0, 1 << i)->group =
			(struct group){ .pid = 7, .comm = xstrdup(names[i]) };
	result_join_namesakes(&result);

	assert_int_equal(result.rows.len, 2);
	assert_int_equal(result.rows.at[0].calls, 1 + 4);
	assert_int_equal(result.rows.at[1].calls, 2);
}

static double share_after_merging(bool as_counters)
{
	CLEANUP(result_free) struct result whole = { .duration_ns = 3000 };
	struct result later = { .duration_ns = 1000 };

	note_add(&whole.notes, NOTE_TOOL_CPU, NULL, 0.5);
	note_add(&later.notes, NOTE_TOOL_CPU, NULL, 0.1);
	if (as_counters)
		result_merge_counters(&whole, &later, 1);
	else
		result_merge(&whole, &later);
	return whole.notes.at->share;
}

static void a_notes_figure_is_the_mean_but_beside_counters_the_latest(void **state UNUSED)
{
	assert_within(share_after_merging(false), 0.4, 0);
	assert_within(share_after_merging(true), 0.1, 0);
}

static void kinds_are_never_folded(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { .by = { BY_KIND } };

	add_file(&result, "read", 0, 1)->group.file_kind = xstrdup("pipe");
	add_file(&result, "read", 0, 2)->group.file_kind = xstrdup("tcp");
	result_keep_largest(&result, 1, SORT_CPU);
	vec_each(row, &result.rows)
		assert_false(row->group.other);
}

static void a_long_run_keeps_its_largest_rows_and_exact_totals(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = { 0 };

	for (int round = 0; round < 100; round++) {
		struct result part = interval();

		add_file(&part, "read", 1, 5);
		for (int file = 0; file < 7; file++)
			add_file(&part, "read", 1000 - 7 * round - file, 1);
		if (round >= 90)
			add_file(&part, "read", 2, 9);
		result_merge_heaviest(&whole, &part, 20);
		assert_in_range(whole.rows.len, 8, 21);
	}
	assert_int_equal(calls_of(&whole, "read", 1), 500);
	assert_int_equal(calls_of(&whole, "read", 2), 90);
	assert_int_equal(result_as_run(&whole).calls, 1290);
	assert_true(result_as_run(&whole).cpu_ns == 1290e3);
}

static void a_process_keeps_its_total_and_a_row_that_returns_says_so(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = { 0 };
	uint64_t totals[3] = { 0 };

	for (int round = 0; round < 2; round++) {
		struct result part = interval();

		part.by = (struct grouping){ BY_PROCESS, BY_FILE };
		for (int file = 1; file <= (round ? 1 : 40); file++) {
			struct row *row = add_file(&part, "read", file, round ? 900 : file);

			row->group.pid = 1 + file % 2;
			row->group.tag = (uint32_t)file;
			row->errors = file == 3;
		}
		result_merge_heaviest(&whole, &part, 8);
	}
	vec_each(row, &whole.rows) {
		totals[row->group.pid] += row->calls;
		assert_int_equal(row->group.partial, row->calls == 900);
		assert_false(row->group.other && row->errors);
	}
	assert_memory_equal(totals, ((uint64_t[]){ 0, 420, 400 + 900 }), sizeof(totals));
}

static void half_of_the_counters_are_kept_for_costly_rows(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = { 0 };
	struct result part = interval();

	for (int file = 1; file <= 5; file++)
		add_file(&part, "read", file, file);
	result_merge_counters(&whole, &part, 4);
	assert_int_equal(calls_of(&whole, "read", -1), 1 + 2 + 3);

	part = interval();
	add_file(&part, "read", 4, 1);
	add_file(&part, "read", 6, 9999);
	for (int file = 7; file <= 9; file++)
		add_file(&part, "read", file, 10000 + file);
	result_merge_counters(&whole, &part, 4);

	assert_int_equal(whole.rows.len, 5);
	assert_int_equal(calls_of(&whole, "read", 4), 5);
	assert_int_equal(calls_of(&whole, "read", 5), 5);
	assert_int_equal(calls_of(&whole, "read", 8), 10008);
	assert_int_equal(calls_of(&whole, "read", 9), 10009);
	assert_int_equal(calls_of(&whole, "read", -1), 6 + 9999 + 10007);
}

/* Asserts that each counter of the earlier text is in the later one, and is no lower there. */
static void assert_no_counter_fell(char *earlier, const char *later)
{
	for (char *line; (line = strsep(&earlier, "\n"));) {
		char *value = strrchr(line, ' ');

		if (*line == '#' || !strstr(line, "_total"))
			continue;

		AUTO_FREE char *series = xasprintf("\n%.*s ", (int)(value - line), line);

		assert_contains(later, series);
		assert_true(strtod(strstr(later, series) + strlen(series), NULL) >=
			    strtod(value, NULL));
	}
}

static void no_counter_falls_or_vanishes_as_files_come_and_go(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = { 0 };
	AUTO_FREE char *text = xstrdup("");
	uint64_t random = 1, calls = 0;

	for (int round = 0; round < 60; round++) {
		struct result part = interval();
		AUTO_FREE char *earlier = text;

		for (int i = 0; i < 8; i++) {
			uint64_t count = 1 + fixture_random(&random) % 11000;
			int file = 1 + round + (int)(fixture_random(&random) % 10);

			add_file(&part, i % 2 ? "read" : "write", file, count);
			calls += count;
		}
		result_merge_counters(&whole, &part, 16);
		text = fixture_report(&whole, "prometheus", (struct report_style){ 0 });
		assert_no_counter_fell(earlier, text);
		assert_int_equal(result_as_run(&whole).calls, calls);
	}
	assert_int_equal(whole.rows.len, 16 + 2);
	assert_contains(text, "bytes_total{syscall=\"read\",abi=\"x64\",other=\"true\"}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rest_go_to_their_calls_other_row),
		cmocka_unit_test(rows_that_read_alike_are_joined),
		cmocka_unit_test(a_notes_figure_is_the_mean_but_beside_counters_the_latest),
		cmocka_unit_test(kinds_are_never_folded),
		cmocka_unit_test(a_long_run_keeps_its_largest_rows_and_exact_totals),
		cmocka_unit_test(a_process_keeps_its_total_and_a_row_that_returns_says_so),
		cmocka_unit_test(half_of_the_counters_are_kept_for_costly_rows),
		cmocka_unit_test(no_counter_falls_or_vanishes_as_files_come_and_go),
	};

	return cmocka_run_group_tests_name("fold", tests, NULL, NULL);
}
