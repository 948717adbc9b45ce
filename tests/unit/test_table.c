#include "fixtures.h"

#include <math.h>

#include "report/format.h"

static char *render(const struct result *result, struct report_style style)
{
	char *text;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	report_table(out, result, &style);
	fclose(out);
	return text;
}

static void a_report_reads_exactly_so(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();
	AUTO_FREE char *text = render(&result, (struct report_style){ 0 });

	assert_string_equal(
		text,
		"In 5.0s, the target used 2.0s of CPU time: 54% in system calls, led by read at\n"
		"38% (mostly overhead), and 45% in its own code.\n"
		"The largest cost is the program's own code, at 45% of the CPU time. We know no\n"
		"cause for it. To look deeper: perf record -g.\n"
		"\n"
		"In 5.0s the target used 2.0s of CPU time, tracing aside\n"
		"  user 45%, system calls 54%, page faults 0.1%, interrupts 0.5%, other 0%\n"
		"\n"
		"                --------- mean time per call ---------\n"
		"call calls errs entry dispatch   vfs   op unsplit wait CPU ovhd\n"
		"read 12.4M    3  37ns    5.0ns 8.0ns 12ns       0    0 38%  81%\n"
		"\n"
		"read: 12400000 calls, 12.4M bytes, 769ms of CPU time\n"
		"  time    mean 62ns +/- 3.1ns, p50 60ns, p99 95ns, p99.9 400ns, max 41us\n"
		"  errors  EAGAIN 3\n"
		"  in op   read_zero 97%\n"
		"\n"
		"entry     into the kernel and back     dispatch  finding the call and its file\n"
		"vfs       generic file-layer checks    op        the work that was asked for\n"
		"unsplit   CPU time not placed          wait      asleep or waiting for a CPU\n"
		"CPU       share of the target's CPU    ovhd      how much of that is overhead:\n"
		"          time spent in this call                entry + dispatch + vfs\n"
		"\n"
		"Engine: sample. Our tracing cost the target 44ns per call, 27% more CPU time.\n"
		"That cost is taken out of the figures above.\n"
		"In production, use --light: it costs less, and estimates the counts.\n");
}

static void doubtful_figures_are_marked_and_explained(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();
	struct row *row = fixture_row(&result, "mmap", 2, (double[]){ 40, NAN, NAN, NAN, 960, 0 });

	row->ci95_ns[COL_UNSPLIT] = 241;
	row->ci95_ns[COL_ENTRY] = 10;

	AUTO_FREE char *text = render(&result, (struct report_style){ 0 });

	assert_contains(text, "mmap     2    0  40ns        -     -    -  ~960ns    0 0.0%  >4%\n");
	assert_contains(text, "\n~         rough");
	assert_contains(text, "\n>         at least");
	assert_contains(text, "\n-         not measured");
}

static void an_idle_server_shows_its_wait(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { .duration_ns = 5000000000 };
	struct row *row = result_add_row(&result);

	snprintf(row->syscall, sizeof(row->syscall), "epoll_wait");
	row->sum_ns[COL_WAIT] = row->sum_ns[COL_TOTAL] = 4.9e9;

	AUTO_FREE char *text = render(&result, (struct report_style){ 0 });

	assert_contains(text,
			"epoll_wait     0    0     -        -   -  -       - *4.9s   -    -\n");
	assert_contains(text, "\nMost wait, summed: epoll_wait 4.9s\n");
	assert_contains(text, "\n*         a sum, not a mean");
}

static void top_says_how_many_rows_are_left_out(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();

	fixture_row(&result, "brk", 1, (double[]){ 1, 1, 1, 1, 1, 1 });
	fixture_row(&result, "dup", 1, (double[]){ 1, 1, 1, 1, 1, 1 });

	AUTO_FREE char *trimmed = render(&result, (struct report_style){ .top = 1 });
	AUTO_FREE char *whole = render(&result, (struct report_style){ .top = 3 });

	assert_contains(trimmed, "\n(2 more rows left out by -T)\n");
	assert_null(strstr(trimmed, "\nbrk"));
	assert_contains(trimmed, "\nMost wait, summed: brk 1.0ns, dup 1.0ns\n");
	assert_null(strstr(whole, "left out"));
}

static void an_empty_result_still_shows_what_qualifies_it(void **state UNUSED)
{
	CLEANUP(result_free)
	struct result result = {
		.duration_ns = 1000000000,
		.lost = 7,
		.tracer_ns_per_call = NAN,
		.cpu_ns = { NAN, 2e6, NAN, NAN, NAN, NAN, NAN, NAN },
	};

	fixture_note(&result, "no \033[2Jsamples");

	AUTO_FREE char *text = render(&result, (struct report_style){ 0 });

	assert_string_equal(text,
			    "In 1.0s, the target spent 2.0ms of CPU time in system calls.\n"
			    "\n"
			    "Traced for 1.0s; not all of the CPU time was measured\n"
			    "  user -, system calls 2.0ms, page faults -, interrupts -, other -\n"
			    "\n"
			    "No system calls were seen.\n"
			    "\n"
			    "Note: no \\x1b[2Jsamples\n"
			    "Lost: 7 events could not be recorded.\n"
			    "Engine: sample. The cost of tracing was not measured.\n");
}

static void colour_changes_nothing_else(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();
	AUTO_FREE char *plain = render(&result, (struct report_style){ 0 });
	AUTO_FREE char *coloured = render(&result, (struct report_style){ .colour = true });
	char *end = coloured;

	assert_contains(coloured, "\033[31m   3\033[0m");
	for (const char *at = coloured; *at; at++) {
		if (*at == '\033')
			at = strchrnul(at, 'm');
		else
			*end++ = *at;
	}
	*end = '\0';
	assert_string_equal(coloured, plain);
}

static uint64_t any_count(uint64_t *seed)
{
	uint64_t shift = fixture_random(seed) % 64;

	return fixture_random(seed) >> shift;
}

static double any_figure(uint64_t *seed)
{
	return fixture_random(seed) % 8 ? (double)any_count(seed) : NAN;
}

static void add_any_row(struct result *result, uint64_t *seed)
{
	struct row *row = result_add_row(result);

	memset(row->syscall, 'x', 1 + fixture_random(seed) % (SYSCALL_NAME_SIZE - 1));
	row->abi = fixture_random(seed) % ABI_COUNT;
	row->has_bytes = true;
	row->calls = any_count(seed);
	row->bytes = any_count(seed);
	row->errors = any_count(seed);
	row->interrupted = any_count(seed);
	for (int column = 0; column < COL_COUNT; column++) {
		row->mean_ns[column] = any_figure(seed);
		row->ci95_ns[column] = any_figure(seed);
		row->sum_ns[column] = any_figure(seed);
	}
	for (int i = 0; i < 5; i++) {
		int length = (int)(fixture_random(seed) % 120);

		*vec_push(&row->op_top) =
			(struct function_share){ xasprintf("f%0*d", length, i), 1 };
		*vec_push(&row->errnos) =
			(struct errno_count){ "EPROTONOSUPPORT", any_count(seed) };
	}
}

static void any_result_fits_80_columns(void **state UNUSED)
{
	uint64_t seed = 3;

	for (int round = 0; round < 300; round++) {
		CLEANUP(result_free) struct result result = { .lost = any_count(&seed) };

		result.estimated = round % 3 == 0;
		result.tracer_ns_per_call = any_figure(&seed);
		for (int part = 0; part < CPU_PART_COUNT; part++)
			result.cpu_ns[part] = any_figure(&seed);
		fixture_note(&result, "a long word, %0*d, in a note", round, 0);
		for (int i = 0; i < round % 20; i++)
			add_any_row(&result, &seed);

		AUTO_FREE char *text = render(&result, (struct report_style){ 0 });

		assert_null(strstr(text, "nan"));
		for (char *rest = text; rest;)
			assert_in_range(strlen(strsep(&rest, "\n")), 0, 80);
	}
}

static void a_row_is_named_after_its_group(void **state UNUSED)
{
	const struct {
		struct group group;
		const char *start;
	} cases[] = {
		{ { .file_kind = "pipe" }, "\nread pipe 12.4M " },
		{ { .file_kind = "disk", .path = "/a\033" }, "\nread /a\\x1b 12.4M " },
		{ { .pid = 7, .comm = "sh" }, "\nread sh[7] 12.4M " },
		{ { .pid = 7, .tid = 8, .comm = "sh" }, "\nread sh[8] 12.4M " },
		{ { .other = true }, "\nread (other) 12.4M " },
		{ { .path = "/var/lib/a/path/that/is/too/long/for/any/line/of/the/table" },
		  "\nread ...hat/is/too/long/for/any/line/of/the/table\n     12.4M " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(result_free) struct result result = fixture_result();

		group_copy(&result.rows.at[0].group, &cases[i].group);

		AUTO_FREE char *text = render(&result, (struct report_style){ 0 });

		assert_contains(text, cases[i].start);
	}
}

static void an_interval_is_brief_and_ends_with_an_empty_line(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();
	AUTO_FREE char *plain = render(&result, (struct report_style){ .interval = true });

	fixture_note(&result, "Mind this.");

	AUTO_FREE char *noted = render(&result, (struct report_style){ .interval = true });

	assert_string_equal(strstr(plain, "81%"), "81%\n\n");
	assert_string_equal(strstr(noted, "81%"), "81%\n\nNote: Mind this.\n\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_report_reads_exactly_so),
		cmocka_unit_test(doubtful_figures_are_marked_and_explained),
		cmocka_unit_test(an_idle_server_shows_its_wait),
		cmocka_unit_test(top_says_how_many_rows_are_left_out),
		cmocka_unit_test(an_empty_result_still_shows_what_qualifies_it),
		cmocka_unit_test(colour_changes_nothing_else),
		cmocka_unit_test(any_result_fits_80_columns),
		cmocka_unit_test(a_row_is_named_after_its_group),
		cmocka_unit_test(an_interval_is_brief_and_ends_with_an_empty_line),
	};

	return cmocka_run_group_tests_name("table", tests, NULL, NULL);
}
