/* The keys of --by, and the order and totals of a grouped table. */
#include "fixtures.h"

#include "report/outline.h"

static void add_row(struct result *result, const char *name, uint64_t calls, struct group group)
{
	struct row *row = fixture_row(result, name, calls, (double[]){ 10, 10, NAN, 80, 0, 0 });

	group_copy(&row->group, &group);
	row->latency.max_ns = 1e6 / (double)calls;
}

/* As `title=calls: call group=calls ...`. */
static void assert_outline(const char *by, size_t shown, enum sort_key sort, const char *expected)
{
	CLEANUP(result_free) struct result result = { 0 };
	AUTO_FREE char *text = NULL;
	FILE *out = xmemstream(&text, NULL);

	assert_true(grouping_parse(by, &result.by));
	add_row(&result, "fsync", 30, (struct group){ .pid = 1, .comm = "wal", .path = "/a" });
	add_row(&result, "lseek", 20, (struct group){ .pid = 2, .comm = "db", .path = "/a" });
	add_row(&result, "lseek", 15, (struct group){ .pid = 2, .comm = "db", .path = "/b" });
	add_row(&result, "futex", 1, (struct group){ .pid = 2, .comm = "db" });
	result_sort(&result, sort);

	CLEANUP(outline_free) struct outline outline = outline_of(&result, shown, sort);

	vec_each(line, &outline.lines) {
		fprintf(out, line->is_title ? "[%s%s]" : "%s %s", line->call ?: "",
			line->group ?: "");
		fprintf(out, line->row ? "=%d " : " ", line->row ? (int)line->row->calls : 0);
	}
	fclose(out);
	assert_string_equal(text, expected);
}

static void groups_go_by_their_totals(void **state UNUSED)
{
	assert_outline("process,file", 4, SORT_CPU,
		       "[db[2]]=36 lseek /a=20 lseek /b=15 futex =1 [wal[1]] fsync /a=30 ");
	assert_outline("file,process", 4, SORT_CALLS,
		       "[/a]=50 fsync wal[1]=30 lseek db[2]=20 [/b] lseek db[2]=15 "
		       "[(no file)] futex db[2]=1 ");
}

static void a_total_covers_the_rows_that_are_left_out(void **state UNUSED)
{
	assert_outline("process,file", 2, SORT_CPU, "[db[2]]=36 lseek /a=20 [wal[1]] fsync /a=30 ");
}

static void a_call_can_be_the_title(void **state UNUSED)
{
	assert_outline("call,file", 3, SORT_MAX, "[futex] futex =1 [lseek]=35  /b=15  /a=20 ");
}

static void a_grouping_is_one_key_or_two_that_differ(void **state UNUSED)
{
	struct grouping by;

	for (const char *const *bad =
		     NAMES("", ",", "file,", "file,file", "file,peer,comm", "File");
	     *bad; bad++)
		assert_false(grouping_parse(*bad, &by));
	assert_true(grouping_parse("process,cgroup", &by));
	assert_string_equal(grouping_name(by).text, "process,cgroup");
	assert_true(grouping_parse("path,call", &by));
	assert_string_equal(grouping_name(by).text, "path");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(groups_go_by_their_totals),
		cmocka_unit_test(a_total_covers_the_rows_that_are_left_out),
		cmocka_unit_test(a_call_can_be_the_title),
		cmocka_unit_test(a_grouping_is_one_key_or_two_that_differ),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
