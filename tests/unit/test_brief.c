/* The answer, the table on one screen, the lines of `top`, and what a comparison draws. */
#include "fixtures.h"

#include "analysis/diff.h"
#include "model/changes.h"
#include "report/answer.h"
#include "report/table_grid.h"
#include "report/top_view.h"

static size_t count_lines(const char *text)
{
	size_t lines = 0;

	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}

static struct result server(double write_op_ns, double read_wait_ns)
{
	struct result result = { .duration_ns = 10000000000,
				 .target = xstrdup("db\033[1]"),
				 .tracer_ns_per_call = NAN };

	fixture_row(&result, "read", 1000000, (double[]){ 100, 20, 30, 850, 0, read_wait_ns });
	fixture_row(&result, "write", 1000000, (double[]){ 100, 20, 30, write_op_ns, 0, 0 });
	result.cpu_ns[CPU_SYSCALLS] = result_as_run(&result).cpu_ns;
	result.cpu_ns[CPU_USER] = 1e9;
	return result;
}

static void the_answer_says_where_the_time_went_and_what_stalled(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = server(2850, 0);
	struct row *row = &result.rows.at[1];

	row->waits.has_parts = true;
	waits_entry(&row->waits, REASON_DISK)->sum_ns = 3e9;
	waits_entry(&row->waits, REASON_POLL)->sum_ns = 9e9;
	waits_entry(&row->waits, REASON_CPU)->sum_ns = 1e9;

	CLEANUP(text_list_free) text_list answer = report_answer(&result);

	assert_int_equal(answer.len, 3);
	assert_contains(
		answer.at[0],
		"used 5.0s of CPU time: 80% in system calls, led by write at 60%, and 20% in its own code.");
	assert_string_equal(
		answer.at[1],
		"Its threads stalled for 4.0s, 75% of that on the disk, most in write.");
	assert_contains(answer.at[2], "The largest cost is write");
}

static void it_fits_one_screen_however_much_there_is_to_say(void **state UNUSED)
{
	for (int notes = 0; notes < 40; notes += 3) {
		CLEANUP(result_free) struct result result = server(1000, 5000);

		for (int i = 0; i < 100; i++) {
			AUTO_FREE char *name = xasprintf("syscall_%d", i);

			fixture_row(&result, name, i % 2 ? 1 : 900000,
				    (double[]){ 100, 20, NAN, 500, 0, 9 });
		}
		for (int i = 0; i < notes; i++) {
			fixture_note(
				&result,
				"Remark %d is long enough to need a second line of the terminal, as many are.",
				i);
			*vec_push(&result.advice) = (struct advice){ xstrdup("a"), xstrdup("read"),
								     1e9, xstrdup("Do less.") };
		}
		AUTO_FREE char *text =
			fixture_report(&result, "table", (struct report_style){ .brief = true });

		assert_in_range(count_lines(text), 10, 38);
		assert_contains(text, "db\\x1b[1]");
		assert_contains(text, "50 made once (syscall_1");
		assert_true(!notes || strstr(text, "Remark 0") || strstr(text, "qualify"));
	}
}

static void top_keeps_to_any_size_and_to_its_choice(void **state UNUSED)
{
	CLEANUP(top_view_free) struct top_view view = { 0 };
	struct result first = server(100, 0), second = server(9000, 0);

	top_view_show(&view, &first);
	top_view_move(&view, 1);
	top_view_show(&view, &second);
	for (int size = 1; size < 120; size++) {
		top_view_open(&view, size % 2);

		CLEANUP(top_lines_free) top_lines lines = top_view_lines(&view, size, size / 2);

		assert_int_equal(lines.len, size / 2);
		vec_each(line, &lines) {
			assert_null(strchr(line->text, '\033'));
			if (line->tone == TOP_CHOSEN)
				assert_memory_equal(line->text, "write ", 6);
		}
	}
}

static void a_comparison_draws_the_largest_change_and_no_noise(void **state UNUSED)
{
	struct result results[] = { server(850, 0.1), server(1850, 3.2) };
	CLEANUP(sheet_free) struct sheet sheet = { 0 };

	diff_results(&(struct sides){ results, 2, 1 }, &(struct diff_request){ .per = PER_RUN },
		     &sheet);
	assert_int_equal(sheet.changes->lines.len, 3);
	assert_string_equal(sheet.changes->lines.at[1].call, "write");
	assert_string_equal(sheet.changes->lines.at[2].figure, "op");
	assert_within(sheet.changes->lines.at[2].new_ns / 1e6, 1850, 0);
	assert_int_equal(sheet.changes->left_out, 1);
	result_free(&results[0]);
	result_free(&results[1]);
}

static void the_key_fits_whatever_it_explains(void **state UNUSED)
{
	for (unsigned bits = 0; bits < 16; bits++) {
		struct grid_marks marks = { .all_split = bits & 1,
					    .estimated = bits & 2,
					    .rough = bits & 4,
					    .summed = bits & 8 };
		AUTO_FREE char *text = NULL;
		size_t size, width = 0;
		FILE *out = open_memstream(&text, &size);

		grid_print_key(out, marks, true);
		fclose(out);
		for (const char *at = text; *at; at++) {
			if (*at == '\033')
				at = strchr(at, 'm');
			else
				width = *at == '\n' ? 0 : width + 1;
			assert_in_range(width, 0, REPORT_WIDTH);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_answer_says_where_the_time_went_and_what_stalled),
		cmocka_unit_test(it_fits_one_screen_however_much_there_is_to_say),
		cmocka_unit_test(the_key_fits_whatever_it_explains),
		cmocka_unit_test(top_keeps_to_any_size_and_to_its_choice),
		cmocka_unit_test(a_comparison_draws_the_largest_change_and_no_noise),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
