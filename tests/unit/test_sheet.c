#include "fixtures.h"

#include <json-c/json.h>
#include <math.h>

#include "report/format.h"
#include "report/paragraph.h"

static void add_row(struct sheet *sheet, const char *file, const char *size, double ns,
		    double change_ns)
{
	struct sheet_row *row = sheet_add_row(sheet);

	sheet_add_text(row, file, TONE_PLAIN);
	sheet_add_text(row, size, TONE_PLAIN);
	sheet_add_number(row, ns, TONE_PLAIN);
	sheet_add_number(row, change_ns, change_ns > 100 ? TONE_ALARM : TONE_PLAIN);
	sheet_add_number(row, 7, TONE_PLAIN);
}

static struct sheet example(void)
{
	struct sheet sheet = { .kind = "example", .title = xstrdup("Title") };

	sheet_add_fact(&sheet, "by.hand", "no");
	sheet_add_fact(&sheet, "by.chance", NULL);
	sheet_add_field(&sheet, "file", "file", FIELD_GROUP);
	sheet_add_field(&sheet, NULL, "size", FIELD_GROUP);
	sheet_add_field(&sheet, "time.ns", "time", FIELD_NS);
	sheet_add_field(&sheet, "time.change_ns", "diff", FIELD_CHANGE_NS);
	sheet_add_field(&sheet, "runs", NULL, FIELD_COUNT);
	sheet_add_field(&sheet, "why", "why", FIELD_PROSE);
	add_row(&sheet, "a", "1", 12.345, -0.2);
	add_row(&sheet, "a", "1", NAN, -3);
	add_row(&sheet, "b\033", "1", 4500, 200);
	sheet_summarise(&sheet, "%d rows.", 3);
	sheet_note(&sheet, "once");
	sheet_note(&sheet, "once");
	return sheet;
}

static char *written(const struct sheet *sheet, const char *format, struct report_style style)
{
	char *text;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	format_by_name(format)->write_sheet(out, sheet, &style);
	fclose(out);
	return text;
}

static void a_table_names_each_group_once(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = example();
	AUTO_FREE char *text = written(&sheet, "table", (struct report_style){ 0 });

	assert_string_equal(text, "Title\n"
				  "\n"
				  "file  size time diff why\n"
				  "a     1      12    0\n"
				  "              -   -3\n"
				  "b\\x1b 1    4500 +200\n"
				  "\n"
				  "3 rows.\n"
				  "Note: once\n");
}

static void a_table_lines_up_names_beyond_ascii(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = example();

	add_row(&sheet, "/é日", "1", 5, 0);

	AUTO_FREE char *text = written(&sheet, "table", (struct report_style){ 0 });

	assert_contains(text, "\n/é日  1       5    0\n");
}

static void a_table_takes_the_style(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = example();
	AUTO_FREE char *coloured =
		written(&sheet, "table", (struct report_style){ .colour = true });
	AUTO_FREE char *trimmed = written(&sheet, "table", (struct report_style){ .top = 1 });

	assert_contains(coloured, "\033[31m+200");
	assert_contains(trimmed, "12    0\n(2 more left out by -T)\n");
}

static void prose_wraps_to_the_width_and_loses_nothing(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = example();
	char prose[201] = "";
	size_t kept = 0;

	memset(prose, 'Z', sizeof(prose) - 1);
	sheet_add_text(&sheet.rows.at[0], prose, TONE_PLAIN);

	AUTO_FREE char *text = written(&sheet, "table", (struct report_style){ 0 });

	for (const char *at = text; *at; at++)
		kept += *at == 'Z';
	assert_int_equal(kept, strlen(prose));
	for (char *rest = text; rest;)
		assert_in_range(strlen(strsep(&rest, "\n")), 0, REPORT_WIDTH);
}

static void assert_json_at(json_object *root, const char *pointer, const char *expected)
{
	json_object *value;

	assert_int_equal(json_pointer_get(root, pointer, &value), 0);
	assert_string_equal(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN),
			    expected);
}

static void json_nests_dotted_keys_and_is_never_trimmed(void **state UNUSED)
{
	CLEANUP(sheet_free) struct sheet sheet = example();
	AUTO_FREE char *text = written(&sheet, "json", (struct report_style){ .top = 1 });
	json_object *root = json_tokener_parse(text);

	assert_json_at(root, "/schema", "1");
	assert_json_at(root, "/kind", "\"example\"");
	assert_json_at(root, "/by", "{\"hand\":\"no\",\"chance\":null}");
	assert_json_at(root, "/notes", "[\"once\"]");
	assert_json_at(
		root, "/rows/1",
		"{\"file\":\"a\",\"time\":{\"ns\":null,\"change_ns\":-3.0},\"runs\":7,\"why\":null}");
	json_object_put(root);
}

static void a_count_out_of_range_shows_as_the_nearest(void **state UNUSED)
{
	const struct field count = { .type = FIELD_COUNT };
	AUTO_FREE char *negative = report_cell_text(&count, (struct cell){ .number = -40 });
	AUTO_FREE char *huge = report_cell_text(&count, (struct cell){ .number = 1e30 });

	assert_string_equal(negative, "0");
	assert_string_equal(huge, "18.4E");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_names_each_group_once),
		cmocka_unit_test(a_table_lines_up_names_beyond_ascii),
		cmocka_unit_test(a_table_takes_the_style),
		cmocka_unit_test(prose_wraps_to_the_width_and_loses_nothing),
		cmocka_unit_test(json_nests_dotted_keys_and_is_never_trimmed),
		cmocka_unit_test(a_count_out_of_range_shows_as_the_nearest),
	};

	return cmocka_run_group_tests_name("sheet", tests, NULL, NULL);
}
