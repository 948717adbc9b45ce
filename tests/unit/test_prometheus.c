#include "fixtures.h"

#define READ "syscall=\"read\",abi=\"x64\""

static const double means_ns[] = { 10, NAN, NAN, NAN, 5, 0 };

static char *render(const struct result *result)
{
	return fixture_report(result, "prometheus", (struct report_style){ .top = 1 });
}

static void figures_are_sums_in_base_units(void **state UNUSED)
{
	static const char *const lines[] = {
		"# TYPE syscall_split_calls_total counter\n",
		"_calls_total{" READ "} 12400000\n",
		"_bytes_total{" READ "} 12399997\n",
		"_errors_total{" READ "} 3\n",
		"_errnos_total{" READ ",errno=\"EAGAIN\"} 3\n",
		"_layer_seconds_total{" READ ",layer=\"entry\"} 0.458800000\n",
		"_cpu_seconds_total{part=\"user\"} 0.900000000\n",
		"_tracer_seconds_total 0.540000000\n",
		"_elapsed_seconds_total 5.000000000\n",
		"_lost_events_total 7\n",
		"_running 0\n",
		"_info{engine=\"sample\",by=\"call\"} 1\n",
		"_note_info{note=\"Mind \\\"this\\\".\"} 1\n",
	};
	CLEANUP(result_free) struct result result = fixture_result();

	result.lost = 7;
	fixture_note(&result, "Mind \"this\".");

	AUTO_FREE char *text = render(&result);

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_contains(text, lines[i]);
	/* Either would be counted twice in a sum. */
	assert_null(strstr(text, "\"total\""));
	assert_null(strstr(text, "\"tracer\""));
}

static void what_was_not_measured_has_no_series(void **state UNUSED)
{
	static const char *const absent[] = { "nan",   "\"vfs\"",  "\"user\"",
					      "bytes", "runqueue", "latency" };
	CLEANUP(result_free) struct result result = { .cpu_ns[CPU_USER] = NAN };

	fixture_row(&result, "getuid", 1, means_ns);

	AUTO_FREE char *text = render(&result);

	assert_contains(text, "layer=\"wait\"} 0.000000000\n");
	for (size_t i = 0; i < ARRAY_SIZE(absent); i++)
		assert_null(strstr(text, absent[i]));
}

static void rows_that_read_alike_are_one_series_and_none_is_trimmed(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };

	fixture_row(&result, "read", 1, means_ns)->group.path = xstrdup("/\xff\n");
	fixture_row(&result, "read", 2, means_ns)->group.other = true;
	fixture_row(&result, "read", 4, means_ns)->group.path = xstrdup("/\\xff\\x0a");
	fixture_row(&result, "read", 8, means_ns)->group.comm = xstrdup("");
	fixture_row(&result, "read", 16, means_ns);

	AUTO_FREE char *text = render(&result);

	assert_contains(text, "counter\n"
			      "syscall_split_calls_total{" READ "} 24\n"
			      "syscall_split_calls_total{" READ ",other=\"true\"} 2\n"
			      "syscall_split_calls_total{" READ ",path=\"/\\\\xff\\\\x0a\"} 5\n#");
}

static void the_order_of_rows_changes_no_digit(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 50; i++)
		fixture_row(&result, "read", fixture_random(&seed) >> 8, means_ns);

	AUTO_FREE char *before = render(&result);

	result_sort(&result, SORT_CALLS);

	AUTO_FREE char *after = render(&result);

	assert_string_equal(before, after);
}

static void a_call_has_one_histogram_with_fixed_bounds(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	const struct latency_bucket buckets[] = { { 224, 256, 1 },
						  { 256, 320, 2 },
						  { 6e9, 7e9, 4 } };

	for (size_t i = 0; i < ARRAY_SIZE(buckets); i++) {
		struct row *row = fixture_row(&result, "read", buckets[i].calls, means_ns);

		row->group.pid = 1 + (int)i;
		*vec_push(&row->latency.histogram) = buckets[i];
	}

	AUTO_FREE char *text = render(&result);

	assert_contains(text,
			"histogram\n"
			"syscall_split_latency_seconds_bucket{" READ ",le=\"2.56e-07\"} 1\n"
			"syscall_split_latency_seconds_bucket{" READ ",le=\"1.024e-06\"} 3\n");
	assert_contains(text, ",le=\"4.294967296\"} 3\n"
			      "syscall_split_latency_seconds_bucket{" READ ",le=\"+Inf\"} 7\n"
			      "syscall_split_latency_seconds_sum{" READ "} 0.000000105\n"
			      "syscall_split_latency_seconds_count{" READ "} 7\n#");
}

static void the_files_name_labels_every_series(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "/a.d/redis.prom", "_running{trace=\"redis\"} 1\n" },
		{ "a.d/\"web\"", "_calls_total{trace=\"\\\"web\\\"\"," READ "}" },
		{ "-", "_running 1\n" },
	};
	CLEANUP(result_free) struct result result = fixture_result();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct report_style style = { .interval = true, .path = cases[i][0] };
		AUTO_FREE char *text = fixture_report(&result, "prometheus", style);

		assert_contains(text, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(figures_are_sums_in_base_units),
		cmocka_unit_test(what_was_not_measured_has_no_series),
		cmocka_unit_test(rows_that_read_alike_are_one_series_and_none_is_trimmed),
		cmocka_unit_test(the_order_of_rows_changes_no_digit),
		cmocka_unit_test(a_call_has_one_histogram_with_fixed_bounds),
		cmocka_unit_test(the_files_name_labels_every_series),
	};

	return cmocka_run_group_tests_name("prometheus", tests, NULL, NULL);
}
