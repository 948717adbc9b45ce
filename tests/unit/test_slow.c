/* The list of slow calls: what it keeps, how intervals add up, and how it is saved and shown. */
#include "fixtures.h"

#include <errno.h>

#include "analysis/merge.h"
#include "store/load.h"

#define MS 1000000LL
#define NOON_NS 1767268800000000000LL

static struct slow_call *add_call(struct slow_calls *slow, const char *name, int tid,
				  double total_ms, double wait_ms, enum reason reason)
{
	struct slow_call *call = vec_push(&slow->calls);

	*call = (struct slow_call){ .about = { .pid = 7, .tid = tid, .comm = xstrdup("db") },
				    .total_ns = total_ms * MS,
				    .wait_ns = wait_ms * MS,
				    .stall_ns = reason_is_stall(reason) ? wait_ms * MS : 0,
				    .reason = reason,
				    .longest.sleep_ns = wait_ms * MS };
	snprintf(call->syscall, sizeof(call->syscall), "%s", name);
	return call;
}

static struct result with_fsync(void)
{
	struct result result = fixture_result();
	struct slow_call *call = add_call(&result.slow, "fsync", 8, 48, 47, REASON_DISK);

	result.started_unix_ns = NOON_NS;
	result.slow.limits = (struct slow_limits){ 2, MS };
	call->start_ns = 1200 * MS;
	call->about.path = xstrdup("/data/<wal>\n");
	call->frames = xstrdup("main\ncommit\nfsync\n");
	call->has_waker = true;
	call->waker = (struct waker){ WOKEN_BY_TASK, "log", 7, "futex", true };
	call->waker_tid = 9;
	call->result = -EIO;
	strcpy(call->error, "EIO");
	return result;
}

static void cpu_time_and_stalls_compete_and_idle_time_does_not(void **state UNUSED)
{
	CLEANUP(slow_calls_free) struct slow_calls slow = { { .most = 2 } };

	add_call(&slow, "epoll_wait", 1, 900, 800, REASON_POLL);
	add_call(&slow, "recvfrom", 2, 30, 12, REASON_INPUT);
	add_call(&slow, "read", 3, 20, 0, REASON_OTHER);
	add_call(&slow, "fsync", 4, 25, 24, REASON_DISK);
	slow_calls_trim(&slow);
	assert_int_equal(slow.calls.len, 2);
	assert_string_equal(slow.calls.at[0].syscall, "fsync");
	assert_string_equal(slow.calls.at[1].syscall, "read");
	assert_int_equal(slow.left_out, 0);
}

static void intervals_keep_the_slowest_and_count_the_rest(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = with_fsync();
	struct result part = with_fsync();
	struct slow_call *early = add_call(&whole.slow, "poll", 5, 100, 100, REASON_POLL);

	early->start_ns = 4900 * MS;
	early->end = END_IN_PROGRESS;
	part.started_unix_ns += 5000 * MS;
	part.slow.left_out = 10;
	part.slow.calls.at->total_ns = 50 * MS;
	add_call(&part.slow, "poll", 5, 300, 300, REASON_POLL)->start_ns = -100 * MS;
	result_merge(&whole, &part);
	assert_int_equal(whole.slow.calls.len, 2);
	assert_int_equal(whole.slow.calls.at[0].end, END_RETURNED);
	assert_int_equal(whole.slow.calls.at[0].start_ns, 4900 * MS);
	assert_int_equal(whole.slow.calls.at[1].start_ns, 6200 * MS);
	assert_int_equal(whole.slow.left_out, 11);
}

static void a_saved_call_comes_back_whole(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = with_fsync();
	CLEANUP(result_free) struct result loaded = { 0 };
	AUTO_FREE char *text = fixture_saved(&result, STORE_PRETTY);
	struct error err;

	assert_int_equal(store_parse(text, strlen(text), "x", &loaded, &err), 0);

	AUTO_FREE char *again = fixture_saved(&loaded, STORE_PRETTY);

	assert_contains(text, "\"result\": -5");
	assert_string_equal(again, text);
}

static void an_impossible_call_is_refused(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = with_fsync();
	CLEANUP(result_free) struct result loaded = { 0 };
	struct error err;

	result.slow.calls.at->wait_ns = 49 * MS;

	AUTO_FREE char *text = fixture_saved(&result, STORE_PRETTY);

	assert_int_equal(store_parse(text, strlen(text), "x", &loaded, &err), -EINVAL);
}

static void each_format_shows_the_call_as_text(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = with_fsync();
	AUTO_FREE char *table = fixture_report(&result, "table", (struct report_style){ 0 });
	AUTO_FREE char *page = fixture_report(&result, "html", (struct report_style){ 0 });
	AUTO_FREE char *timeline = fixture_report(&result, "timeline", (struct report_style){ 0 });

	assert_contains(table,
			"1 call took 1.0ms or longer\n"
			"began (UTC)     took  call\n"
			"12:00:01.200    48ms  fsync /data/<wal>\\x0a = -EIO\n"
			"                      db[8] waited 47ms (disk, ended by log in futex)\n"
			"                      fsync < commit < main\n");
	assert_contains(page, "/data/&#60;wal&#62;\\x0a = -EIO");
	assert_contains(timeline, "\"name\":\"fsync /data/<wal>\\\\x0a\",\"pid\":7,\"tid\":8,"
				  "\"cat\":\"call\",\"ts\":1200000.0,\"dur\":48000.0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpu_time_and_stalls_compete_and_idle_time_does_not),
		cmocka_unit_test(intervals_keep_the_slowest_and_count_the_rest),
		cmocka_unit_test(a_saved_call_comes_back_whole),
		cmocka_unit_test(an_impossible_call_is_refused),
		cmocka_unit_test(each_format_shows_the_call_as_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
