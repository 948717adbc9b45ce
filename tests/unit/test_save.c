#include "fixtures.h"

#include <json-c/json.h>
#include <math.h>

#include "store/save.h"

static void every_key_is_written(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();
	AUTO_FREE char *text = fixture_saved(&result, STORE_ONE_LINE);

	assert_string_equal(
		text,
		"{\"schema\":1,\"kind\":\"trace\",\"answer\":["
		"\"In 5.0s, the target used 2.0s of CPU time: 54% in system calls, led by read at 38% (mostly overhead), and 45% in its own code.\","
		"\"The largest cost is the program's own code, at 45% of the CPU time. We know no cause for it. To look deeper: perf record -g.\"],"
		"\"engine\":\"sample\",\"probe_type\":null,\"by\":\"call\","
		"\"duration_ns\":5000000000,"
		"\"estimated\":false,\"lost\":0,\"tracer_ns_per_call\":44.0,\"notes\":[],\"note_kinds\":[],"
		"\"machine\":{\"kernel\":\"6.12.0\",\"cpu\":\"Some CPU\",\"clocksource\":\"tsc\","
		"\"mitigations\":{\"meltdown\":\"Not affected\"}},"
		"\"cpu_ns\":{\"user\":900000000,\"syscalls\":1088000000,\"faults\":2000000,"
		"\"irq\":10000000,\"other\":0,\"io_workers\":0,\"unsplit\":0,\"tracer\":540000000},"
		"\"rows\":[{\"syscall\":\"read\",\"abi\":\"x64\",\"calls\":12400000,\"calls_ci95\":0,"
		"\"bytes\":12399997,\"errors\":3,\"interrupted\":0,\"runq_ns\":0,"
		"\"waited_calls\":null,\"errnos\":{\"EAGAIN\":3},"
		"\"mean_ns\":{\"entry\":37.0,\"dispatch\":5.0,\"vfs\":8.0,\"op\":12.0,"
		"\"unsplit\":0.0,\"wait\":0.0,\"total\":62.0},"
		"\"ci95_ns\":{\"entry\":1.85,\"dispatch\":0.25,\"vfs\":0.4,\"op\":0.6,"
		"\"unsplit\":0.0,\"wait\":0.0,\"total\":3.1},"
		"\"sum_ns\":{\"entry\":458800000,\"dispatch\":62000000,\"vfs\":99200000,"
		"\"op\":148800000,\"unsplit\":0,\"wait\":0,\"total\":768800000},"
		"\"wait_parts\":null,\"wakers\":null,"
		"\"latency_ns\":{\"p50\":60.0,\"p99\":95.0,\"p999\":400.0,\"max\":41000.0,"
		"\"histogram\":[[56.0,64.0,150211]]},"
		"\"op_top\":[{\"function\":\"read_zero\",\"share\":0.97}],\"op_parts\":null,"
		"\"patterns\":null,\"guards_ns\":null}],\"advice\":[]}\n");
}

static void what_was_not_measured_is_null(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { .tracer_ns_per_call = NAN };

	result_add_row(&result);

	AUTO_FREE char *text = fixture_saved(&result, STORE_ONE_LINE);

	assert_contains(text, "\"tracer_ns_per_call\":null");
	assert_contains(text, "\"kernel\":null");
	assert_contains(text, "\"bytes\":null");
	assert_contains(text, "\"mean_ns\":{\"entry\":null,");
	assert_contains(text,
			"{\"p50\":null,\"p99\":null,\"p999\":null,\"max\":null,\"histogram\":[]}");
}

static void figures_are_rounded_and_counts_are_not(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };

	fixture_row(&result, "read", 2, (double[]){ 1.0 / 3, -0.0, 99.999, 0, 0, 0 });
	result.lost = UINT64_MAX;

	AUTO_FREE char *text = fixture_saved(&result, STORE_ONE_LINE);

	assert_contains(text, "\"mean_ns\":{\"entry\":0.33,\"dispatch\":0.0,\"vfs\":100.0,");
	assert_contains(text, "\"sum_ns\":{\"entry\":1,\"dispatch\":0,\"vfs\":200,");
	assert_contains(text, "\"lost\":18446744073709551615,");
}

static void names_stay_text(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };

	fixture_note(&result, "a \"b\"/\n\xff");

	AUTO_FREE char *text = fixture_saved(&result, STORE_ONE_LINE);

	assert_contains(text, "\"notes\":[\"a \\\"b\\\"/\\\\x0a\\\\xff\"]");
}

static void both_layouts_hold_the_same(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = fixture_result();
	AUTO_FREE char *line = fixture_saved(&result, STORE_ONE_LINE);
	AUTO_FREE char *pretty = fixture_saved(&result, STORE_PRETTY);
	json_object *from_line = json_tokener_parse(line);
	json_object *from_pretty = json_tokener_parse(pretty);

	assert_contains(pretty, "{\n  \"schema\": 1,\n");
	assert_non_null(from_line);
	assert_true(json_object_equal(from_line, from_pretty));
	json_object_put(from_line);
	json_object_put(from_pretty);
}

static void a_row_has_the_keys_of_its_grouping(void **state UNUSED)
{
	const struct {
		enum group_key by;
		struct group group;
		const char *keys;
	} cases[] = {
		{ BY_KIND, { .file_kind = "pipe" }, "\"file_kind\":\"pipe\"" },
		{ BY_FILE,
		  { .file_kind = "disk", .path = "/a\n" },
		  "\"file_kind\":\"disk\",\"path\":\"/a\\\\x0a\"" },
		{ BY_FILE, { .other = true }, "\"file_kind\":null,\"path\":null,\"other\":true" },
		{ BY_THREAD,
		  { .pid = 7, .tid = 8, .comm = "sh" },
		  "\"pid\":7,\"tid\":8,\"comm\":\"sh\"" },
		{ BY_PROCESS,
		  { .pid = 7, .comm = "sh" },
		  "\"pid\":7,\"tid\":null,\"comm\":\"sh\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(result_free) struct result result = fixture_result();

		result.by.first = cases[i].by;
		group_copy(&result.rows.at[0].group, &cases[i].group);

		AUTO_FREE char *text = fixture_saved(&result, STORE_ONE_LINE);
		AUTO_FREE char *expected = xasprintf("\"x64\",%s,\"calls\"", cases[i].keys);

		assert_contains(text, expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_key_is_written),
		cmocka_unit_test(what_was_not_measured_is_null),
		cmocka_unit_test(figures_are_rounded_and_counts_are_not),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(both_layouts_hold_the_same),
		cmocka_unit_test(a_row_has_the_keys_of_its_grouping),
	};

	return cmocka_run_group_tests_name("save", tests, NULL, NULL);
}
