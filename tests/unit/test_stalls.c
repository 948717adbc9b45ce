/* The reasons of waits in each output, and the advice on stalls, for a made-up database. */
#include "fixtures.h"

#include "analysis/advice/advice.h"
#include "analysis/diff.h"
#include "analysis/merge.h"
#include "store/load.h"

#define RESULT CLEANUP(result_free) struct result
#define CALLS 1000

static struct row *add(struct result *result, const char *name)
{
	struct row *row = fixture_row(result, name, CALLS, (double[]){ 90, 10, NAN, 900, 0, 0 });

	result->duration_ns = 1000000000;
	row->has_patterns = row->waits.has_parts = true;
	row->waits.calls = CALLS / 4.0;
	return row;
}

static struct row *waits(struct row *row, enum reason reason, double ns, struct waker waker)
{
	struct wait_part *part = waits_entry(&row->waits, reason);

	part->sum_ns += waker.sum_ns = ns;
	row->sum_ns[COL_WAIT] += ns;
	row->mean_ns[COL_WAIT] += ns / CALLS;
	if (waker.by != WOKEN_BY_OTHER)
		*vec_push(&row->waits.wakers) = *vec_push(&part->wakers) = waker;
	waits_rank(&row->waits);
	return row;
}

static const struct waker nobody, disk = { WOKEN_BY_INTERRUPT };
static const struct waker backend = { WOKEN_BY_TASK, "db", 0, "kill", true };
static const struct waker client = { WOKEN_BY_TASK, "<client>", 0, "sendto", false };

static struct result database(double sync_ns, double bytes_each)
{
	struct result result = { 0 };

	waits(waits(add(&result, "epoll_wait"), REASON_POLL, 6e9, client), REASON_POLL, 2e9,
	      backend);
	waits(add(&result, "fdatasync"), REASON_DISK, sync_ns, disk);
	add(&result, "pwrite64")->patterns[PATTERN_SYNCED] =
		(struct pattern_sum){ CALLS, 1000 * CALLS, bytes_each * CALLS };
	return result;
}

static char *render(const struct result *result, const char *format)
{
	return fixture_report(result, format, (struct report_style){ 0 });
}

static void a_short_stall_comes_before_long_idleness(void **state UNUSED)
{
	RESULT result = database(5e8, 8192);
	AUTO_FREE char *text = render(&result, "table");

	assert_contains(text, "\nStalls held work up for 500ms: disk 500ms\n"
			      "  fdatasync   disk 500ms (ended by an interrupt), 250 calls waited\n"
			      "Threads waited for each other for 2.0s\n"
			      "  epoll_wait  poll 2.0s (ended by db in kill)\n"
			      "Idle for 6.0s: epoll_wait 6.0s\n");
	result_sort(&result, SORT_STALL);
	assert_string_equal(result.rows.at[0].syscall, "fdatasync");
}

static void every_format_has_the_reasons(void **state UNUSED)
{
	static const char *const expected[][2] = {
		{ "json", "\"reason\": \"disk\"" },
		{ "csv", ",ci95_wait_disk_ns,sum_wait_disk_ns," },
		{ "csv", ",0,500000000," },
		{ "prometheus", "\"x64\",reason=\"disk\",stall=\"true\"} 0.500000000\n" },
		{ "prometheus", "\"x64\",reason=\"poll\",stall=\"false\"} 8.000000000\n" },
		{ "html", "<h2>Stalls held work up for 500ms</h2>" },
		{ "html", "(ended by &#60;client&#62; in sendto)" },
	};
	RESULT result = database(5e8, 8192);

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		AUTO_FREE char *text = render(&result, expected[i][0]);

		assert_contains(text, expected[i][1]);
	}
}

static void reasons_wakers_and_stakes_survive_saving(void **state UNUSED)
{
	RESULT result = database(5e8, 8192);
	RESULT loaded = { 0 };
	struct error err;

	result.rows.at[0].waits.wakers.at[0].pid = 812;
	advise(&result);

	AUTO_FREE char *text = fixture_saved(&result, STORE_ONE_LINE);

	assert_contains(text, "{\"by\":\"task\",\"comm\":\"<client>\",\"pid\":812,"
			      "\"syscall\":\"sendto\",\"in_target\":false,\"sum_ns\":6000000000}");
	assert_int_equal(store_parse(text, strlen(text), "f", &loaded, &err), 0);

	AUTO_FREE char *again = fixture_saved(&loaded, STORE_ONE_LINE);

	assert_string_equal(again, text);
}

static void merging_keeps_the_parts_adding_up(void **state UNUSED)
{
	RESULT whole = { 0 };
	struct result parts[] = { database(5e8, 1), database(3e8, 1), database(1e8, 1) };

	waits_free(&parts[2].rows.at[1].waits);
	parts[2].rows.at[1].waits.has_parts = false;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		result_merge(&whole, &parts[i]);
	result_sort(&whole, SORT_STALL);

	const struct waits *syncs = &whole.rows.at[0].waits;

	assert_int_equal(waits_find(syncs, REASON_DISK).sum_ns, 8e8);
	assert_int_equal(waits_find(syncs, REASON_OTHER).sum_ns, 1e8);
	assert_int_equal(syncs->wakers.len, 1);
}

static void threads_whose_names_were_cut_alike_are_counted(void **state UNUSED)
{
	RESULT result = { 0 };

	waits(add(&result, "futex"), REASON_FUTEX, 1e9,
	      (struct waker){ WOKEN_BY_TASK, "pool-1-thread-1", 0, "futex", true, .threads = 8 });

	AUTO_FREE char *text = render(&result, "table");

	assert_contains(text, "8 threads named pool-1-thread-1");
}

static void diff_has_a_line_for_a_reason(void **state UNUSED)
{
	struct result sides[] = { database(5e8, 1), database(5e7, 1) };
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	size_t lines = 0;

	diff_results(&(struct sides){ sides, 2, 1 }, &(struct diff_request){ 0 }, &sheet);
	vec_each(line, &sheet.rows)
		if (!strcmp(sheet_cell(line, 1).text, "wait: disk")) {
			assert_string_equal(sheet_cell(line, 0).text, "fdatasync");
			lines++;
		}
	assert_int_equal(lines, 1);
	result_free(&sides[0]);
	result_free(&sides[1]);
}

/* In ms, or 0 if there is no finding of this kind. It frees the result. */
static long stake(struct result result, const char *kind)
{
	double ns = 0;

	advise(&result);
	vec_each(advice, &result.advice)
		ns += strcmp(advice->kind, kind) ? 0 : advice->stall_ns;
	result_free(&result);
	return lround(ns / 1e6);
}

static struct result stalled(enum reason reason, double ns, double waited_calls)
{
	struct result result = { 0 };

	waits(add(&result, "write"), reason, ns, nobody)->waits.calls = waited_calls;
	return result;
}

static void advice_names_the_time_at_stake(void **state UNUSED)
{
	assert_int_equal(stake(database(5e8, 8192), "sync"), 500);
	assert_int_equal(stake(stalled(REASON_CPU, 8e8, 100), "run-queue"), 800);
	assert_int_equal(stake(stalled(REASON_THROTTLED, 3e8, 100), "quota"), 300);
	assert_int_equal(stake(stalled(REASON_MUTEX, 3e8, 100), "mutex"), 300);
	assert_int_equal(stake(stalled(REASON_FULL, 3e8, 100), "slow-reader"), 300);
}

static void what_is_small_or_normal_gets_no_advice(void **state UNUSED)
{
	assert_int_equal(stake(database(5e8, 1 << 20), "sync"), 0);
	assert_int_equal(stake(stalled(REASON_CPU, 8e8, 100000), "run-queue"), 0);
	assert_int_equal(stake(stalled(REASON_CPU, 3e8, 100), "run-queue"), 0);
	assert_int_equal(stake(stalled(REASON_MUTEX, 1e7, 100), "mutex"), 0);
	assert_int_equal(stake(stalled(REASON_FUTEX, 9e9, 100), "mutex"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_short_stall_comes_before_long_idleness),
		cmocka_unit_test(every_format_has_the_reasons),
		cmocka_unit_test(reasons_wakers_and_stakes_survive_saving),
		cmocka_unit_test(merging_keeps_the_parts_adding_up),
		cmocka_unit_test(threads_whose_names_were_cut_alike_are_counted),
		cmocka_unit_test(diff_has_a_line_for_a_reason),
		cmocka_unit_test(advice_names_the_time_at_stake),
		cmocka_unit_test(what_is_small_or_normal_gets_no_advice),
	};

	return cmocka_run_group_tests_name("stalls", tests, NULL, NULL);
}
