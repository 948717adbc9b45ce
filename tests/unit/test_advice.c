/* The rules for servers, on made-up results. Each call takes 100 ns of overhead, and its `op`. */
#include "fixtures.h"

#include "analysis/advice/advice.h"
#include "analysis/patterns.h"
#include "report/answer.h"
#include "store/load.h"

#define RESULT CLEANUP(result_free) struct result
#define CALLS 10000

static struct row *add(struct result *result, const char *name, uint64_t calls, double op_ns)
{
	struct row *row = fixture_row(result, name, calls, (double[]){ 90, 10, NAN, op_ns, 0, 0 });

	result->duration_ns = 1000000000;
	result->cpu_ns[CPU_SYSCALLS] += row->sum_ns[COL_TOTAL];
	row->has_patterns = true;
	return row;
}

static struct row *fits(struct row *row, enum pattern pattern, double calls, double each_ns,
			double bytes)
{
	row->patterns[pattern] = (struct pattern_sum){ calls, calls * each_ns, calls * bytes };
	row->has_bytes |= bytes > 0;
	row->bytes += (uint64_t)(calls * bytes);
	return row;
}

static struct row *fails(struct row *row, const char *error, uint64_t calls, double each_ns)
{
	row->errors += calls;
	errnos_add(&row->errnos, error, calls);
	return fits(row, PATTERN_FAILED, (double)calls, each_ns, 0);
}

static struct row *spends(struct row *row, enum part part, double mean_ns)
{
	*parts_entry(&row->op_parts, part) =
		(struct part_time){ part, mean_ns * (double)row->calls, mean_ns, 1 };
	return row;
}

/* What the finding of this kind saves for each of CALLS, or 0 if there is none. */
static long saving(struct result *result, const char *kind)
{
	advise(result);
	vec_each(advice, &result->advice)
		if (!strcmp(advice->kind, kind))
			return lround(advice->saves_ns / CALLS);
	return 0;
}

static void assert_silent(struct result *result)
{
	advise(result);
	assert_string_equal(result->advice.len ? result->advice.at[0].text : "", "");
}

static struct result file_server(double reopened)
{
	struct result result = { 0 };

	fits(add(&result, "openat", CALLS, 900), PATTERN_REOPENED, reopened, 1000, 0);
	add(&result, "newfstatat", 3UL * CALLS, 200);
	spends(add(&result, "close", CALLS, 300), PART_PATH, 300);
	return result;
}

static void reopening_saves_an_open_a_stat_and_a_close(void **state UNUSED)
{
	RESULT again = file_server(CALLS);
	RESULT half = file_server(CALLS / 2.0);
	RESULT once = file_server(0);

	assert_int_equal(saving(&again, "reopen"), 1000 + 300 + 400);
	assert_string_equal(again.advice.at[0].syscall, "openat");
	assert_contains(again.advice.at[0].text, "100% of 10000 opens");
	assert_int_equal(saving(&half, "reopen"), 850);
	assert_silent(&once);
}

static struct result connecting_server(double receives)
{
	struct result result = { 0 };

	fits(add(&result, "openat", CALLS, 900), PATTERN_REOPENED, CALLS, 1000, 0);
	add(&result, "accept4", CALLS, 1900);
	add(&result, "epoll_ctl", 5UL * CALLS, 400);
	fits(add(&result, "recvfrom", (uint64_t)receives, 900), PATTERN_RECEIVED, receives, 1000,
	     500);
	spends(spends(add(&result, "close", 2UL * CALLS, 2300), PART_TCP, 2000), PART_PATH, 300);
	return result;
}

static void closes_are_divided_between_files_and_connections(void **state UNUSED)
{
	RESULT result = connecting_server(CALLS);
	RESULT kept = connecting_server(3 * CALLS);
	RESULT idle = connecting_server(1);

	assert_int_equal(saving(&result, "keep-alive"), 2000 + 500 + 4000 + 400);
	assert_int_equal(saving(&result, "reopen"), 1000 + 400);
	assert_int_equal(saving(&kept, "keep-alive"), 0);
	assert_int_equal(saving(&idle, "keep-alive"), 0);
}

static void a_connect_in_progress_is_a_connection(void **state UNUSED)
{
	RESULT result = { 0 };

	fails(add(&result, "connect", CALLS, 4900), "EINPROGRESS", CALLS, 5000);
	fits(add(&result, "read", CALLS, 900), PATTERN_RECEIVED, CALLS, 1000, 500);
	assert_int_equal(saving(&result, "keep-alive"), 5000);
	assert_int_equal(result.advice.len, 1);
}

static struct result download(double read, double forwarded)
{
	struct result result = { 0 };
	struct row *row = add(&result, "pread64", CALLS, 3900);

	fits(spends(row, PART_COPY, 3000), PATTERN_BULK_READ, read, 4000, 32768);
	row = spends(spends(add(&result, "writev", CALLS, 7900), PART_COPY, 2000), PART_TCP, 5400);
	fits(spends(row, PART_MEMORY, 500), PATTERN_FORWARDED, forwarded, 8000, 32768);
	return result;
}

static void sendfile_saves_both_copies(void **state UNUSED)
{
	RESULT sent = download(CALLS, CALLS);
	RESULT encoded = download(CALLS, 0);
	RESULT small = download(0, 0);

	assert_int_equal(saving(&sent, "sendfile"), 100 + 3000 + 100 + 2000 + 500);
	assert_contains(sent.advice.at[0].text, "32 KiB a call");
	assert_silent(&encoded);
	assert_silent(&small);
}

static void a_log_gets_a_buffer_and_a_journal_does_not(void **state UNUSED)
{
	RESULT log = { 0 };
	RESULT journal = { 0 };

	fits(add(&log, "write", 2UL * CALLS, 1900), PATTERN_LOGGED, CALLS, 1024, 128);
	assert_int_equal(saving(&log, "log"), 1024 - 32);
	add(&log, "fdatasync", CALLS, 1900);
	assert_silent(&log);

	/* Its syncs are hidden by -e, and its writes are cheap enough for `small-io`. */
	fits(add(&journal, "write", CALLS, 100), PATTERN_SYNCED, CALLS, 200, 20);
	assert_silent(&journal);
}

static struct result reader(uint64_t empty, bool polls)
{
	struct result result = { 0 };

	fails(add(&result, "recvfrom", CALLS + empty, 900), "EAGAIN", empty, 300);
	add(&result, polls ? "epoll_wait" : "sendto", CALLS, 900);
	return result;
}

static void an_empty_read_costs_what_the_failures_were_timed_at(void **state UNUSED)
{
	RESULT each = reader(CALLS, true);
	RESULT spinning = reader(5UL * CALLS, true);
	RESULT seldom = reader(CALLS / 4, true);
	RESULT never_waits = reader(CALLS, false);

	assert_int_equal(saving(&each, "empty-reads"), 300);
	assert_contains(each.advice.at[0].text, "10000 of 20000 reads (50%)");
	assert_int_equal(saving(&spinning, "failing"), 1500);
	assert_int_equal(spinning.advice.len, 1);
	assert_silent(&seldom);
	assert_silent(&never_waits);

	/* A database spends far more in its own code, which is then named too. */
	each.cpu_ns[CPU_USER] = 57000.0 * CALLS;
	assert_int_equal(saving(&each, "empty-reads"), 300);

	AUTO_FREE char *table = fixture_report(&each, "table", (struct report_style){ 0 });

	assert_contains(table, " 0.5% ");
	assert_contains(table, "The largest cost is the program's own code");

	/* The first release saved no patterns. */
	each.rows.at[0].patterns[PATTERN_FAILED] = (struct pattern_sum){ 0 };
	spinning.rows.at[0].patterns[PATTERN_FAILED] = (struct pattern_sum){ 0 };
	assert_silent(&each);
	assert_int_equal(saving(&spinning, "failing"), 5000);
}

static void misses_add_up_over_calls_and_are_promised_once(void **state UNUSED)
{
	RESULT result = { 0 };

	fails(add(&result, "openat", 3UL * CALLS, 900), "ENOENT", CALLS, 500);
	fails(add(&result, "statx", 3UL * CALLS, 900), "ENOENT", CALLS, 400);
	fails(add(&result, "access", CALLS, 600), "ENOENT", CALLS, 700);
	assert_int_equal(saving(&result, "search-path"), 900);
	assert_int_equal(saving(&result, "failing"), 700);
}

static void the_ends_of_searches_are_no_second_cause(void **state UNUSED)
{
	RESULT result = { 0 };
	struct row *row =
		fits(add(&result, "statx", 2UL * CALLS, 900), PATTERN_RESTATTED, CALLS, 1000, 0);

	assert_int_equal(saving(&result, "restat"), 1000);
	fails(row, "ENOENT", CALLS, 500);
	assert_int_equal(saving(&result, "search-path"), 500);
	assert_int_equal(result.advice.len, 1);
	/* The pattern's count is an estimate, so it must not decide between the two. */
	for (int percent = 150; percent <= 250; percent += 10) {
		row->calls = 4UL * CALLS;
		fits(row, PATTERN_RESTATTED, CALLS * percent / 100.0, 400, 0);
		assert_int_equal(saving(&result, "search-path"), 500);
		assert_int_equal(result.advice.len, 1);
	}
}

static void remapping_saves_the_faults_that_it_can_have_caused(void **state UNUSED)
{
	RESULT result = { 0 };

	fits(add(&result, "mmap", CALLS, 900), PATTERN_REMAPPED, CALLS, 1000, 0);
	assert_silent(&result);
	add(&result, "munmap", CALLS, 2900);
	result.cpu_ns[CPU_FAULTS] = 8000.0 * CALLS;
	assert_int_equal(saving(&result, "remap"), 1000 + 3000 + 8000);
	result.cpu_ns[CPU_FAULTS] = 100000.0 * CALLS;
	assert_int_equal(saving(&result, "remap"), 1000 + 3000 + 29000);
}

static void a_guard_is_named_from_a_tenth_on(void **state UNUSED)
{
	static const char *const kinds[] = { "seccomp", "audit", "security-module" };

	for (int guard = 0; guard < GUARD_COUNT; guard++) {
		RESULT result = { 0 };
		struct row *row = add(&result, "sendto", CALLS, 900);

		spends(row, PART_NETFILTER, 90)->guard_ns[guard] = 90.0 * CALLS;
		assert_silent(&result);
		spends(row, PART_NETFILTER, 300)->guard_ns[guard] = 110.0 * CALLS;
		assert_int_equal(saving(&result, kinds[guard]), 110);
		assert_int_equal(saving(&result, "firewall"), 300);
		row->op_parts.at[0].ci95_ns = 200;
		assert_int_equal(saving(&result, "firewall"), 0);
	}
}

static void frames_name_their_guard(void **state UNUSED)
{
	assert_int_equal(guard_of_function("__seccomp_filter"), GUARD_SECCOMP);
	assert_int_equal(guard_of_function("__audit_syscall_exit"), GUARD_AUDIT);
	assert_int_equal(guard_of_function("audit_filter_rules.constprop.0"), GUARD_AUDIT);
	assert_int_equal(guard_of_function("aa_path_perm"), GUARD_MODULE);
	assert_int_equal(guard_of_function("avc_has_perm_noaudit"), GUARD_MODULE);
	assert_int_equal(guard_of_function("security_file_permission"), GUARD_NONE);
	assert_int_equal(guard_of_function("cap_capable"), GUARD_NONE);
	assert_int_equal(guard_of_function("ptrace_notify"), GUARD_NONE);
	assert_int_equal(guard_of_function(NULL), GUARD_NONE);
}

static void a_guard_leaves_less_for_the_other_rules(void **state UNUSED)
{
	RESULT result = file_server(CALLS);

	result.rows.at[0].guard_ns[GUARD_MODULE] = 600.0 * CALLS;
	assert_int_equal(saving(&result, "security-module"), 600);
	assert_int_equal(saving(&result, "reopen"), 400 + 300 + 400);
}

static double random_share(uint64_t *seed)
{
	return (double)(fixture_random(seed) % 101) / 100;
}

static void no_result_is_promised_more_than_its_calls_take(void **state UNUSED)
{
	static const char *const names[] = { "openat", "close", "read",	 "write", "accept4",
					     "munmap", "mmap",	"fstat", "poll" };
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		RESULT result = { 0 };
		double promised_ns = 0;

		for (int i = 0; i < 3; i++) {
			double op_ns = 1000 * random_share(&seed);
			struct row *row =
				add(&result, names[fixture_random(&seed) % ARRAY_SIZE(names)],
				    CALLS, op_ns);

			fails(row, round % 2 ? "EAGAIN" : "ENOENT",
			      (uint64_t)(CALLS * random_share(&seed)), op_ns);
			for (int pattern = 1; pattern < PATTERN_COUNT; pattern++)
				fits(row, pattern, CALLS * random_share(&seed), op_ns, 100);
			spends(spends(row, PART_NETFILTER, op_ns / 2), PART_COPY, op_ns / 2);
			row->guard_ns[GUARD_AUDIT] = row->sum_ns[COL_TOTAL] * random_share(&seed);
		}
		advise(&result);
		vec_each(advice, &result.advice)
			promised_ns += advice->saves_ns;
		assert_true(promised_ns <= result.cpu_ns[CPU_SYSCALLS] + 1);
	}
}

static void timed_calls_stand_for_their_row(void **state UNUSED)
{
	RESULT result = { 0 };
	struct row *row = add(&result, "read", CALLS, 910);
	struct tally tally = { .timed = 100, .timed_ns = 200000 };

	row->errors = 4000;
	row->bytes = 1000000;
	tally.patterns[PATTERN_FAILED] = (struct pattern_sum){ 50, 50000, 0 };
	tally.patterns[PATTERN_RECEIVED] = (struct pattern_sum){ 25, 100000, 2500 };
	estimate_patterns(&tally, row);
	assert_int_equal(row->patterns[PATTERN_FAILED].calls, 4000);
	assert_int_equal(lround(row->patterns[PATTERN_FAILED].cpu_ns / 4000), 90 + 460);
	assert_int_equal(row->patterns[PATTERN_RECEIVED].calls, 2500);
	assert_int_equal(lround(row->patterns[PATTERN_RECEIVED].cpu_ns / 2500), 90 + 1840);
	assert_int_equal(row->patterns[PATTERN_RECEIVED].bytes, 250000);
}

static void saved_intervals_add_up_to_a_finding(void **state UNUSED)
{
	RESULT interval = file_server(600);
	RESULT loaded = { 0 };
	struct error err;

	for (int guard = 0; guard < GUARD_COUNT; guard++)
		interval.rows.at[0].guard_ns[guard] = 7;
	assert_silent(&interval);

	AUTO_FREE char *line = fixture_saved(&interval, STORE_ONE_LINE);
	AUTO_FREE char *lines = xasprintf("%s%s", line, line);

	assert_int_equal(store_parse(lines, strlen(lines), "saved", &loaded, &err), 0);
	assert_int_equal(loaded.advice.len, 1);
	assert_int_equal(llround(loaded.advice.at[0].saves_ns), 1200 * 1700);
	result_sort(&loaded, SORT_CPU);
	assert_int_equal(loaded.rows.at[0].guard_ns[GUARD_AUDIT], 14);
	assert_true(isnan(loaded.rows.at[1].guard_ns[GUARD_AUDIT]));
}

static void assert_largest_cost(const struct result *result, const char *expected)
{
	AUTO_FREE char *text = report_largest_cost(result);

	assert_string_equal(text ?: "", expected);
}

static void without_a_finding_the_largest_cost_is_named(void **state UNUSED)
{
	RESULT result = { 0 };

	add(&result, "read", CALLS, 2900);
	spends(add(&result, "sendto", CALLS, 1900), PART_TCP, 1900)->group.pid = 1;
	spends(add(&result, "sendto", CALLS, 1900), PART_IP, 1000)->group.pid = 2;
	result.cpu_ns[CPU_USER] = 1000.0 * CALLS;
	assert_largest_cost(
		&result,
		"The largest cost is sendto (48% of it tcp), at 50% of the CPU "
		"time. We know no cause for it. To look deeper: syscall-split flame -e sendto.");

	AUTO_FREE char *table = fixture_report(&result, "table", (struct report_style){ 0 });
	AUTO_FREE char *page = fixture_report(&result, "html", (struct report_style){ 0 });
	AUTO_FREE char *json = fixture_saved(&result, STORE_ONE_LINE);

	assert_contains(table, "The largest cost is sendto");
	assert_contains(page, "The largest cost is sendto");
	assert_contains(json, "\"advice\":[]");

	result.cpu_ns[CPU_USER] = 7000.0 * CALLS;
	assert_largest_cost(&result,
			    "The largest cost is the program's own code, at 50% of the CPU "
			    "time. We know no cause for it. To look deeper: perf record -g.");
	result.cpu_ns[CPU_SYSCALLS] *= 3;
	assert_largest_cost(&result, "The largest cost may be in the calls that -e left out.");
	add(&result, "time", 100UL * CALLS, 0);
	advise(&result);
	assert_largest_cost(&result, "");
}

static void the_kernel_function_is_named_and_so_is_a_cost_beyond_the_advice(void **state UNUSED)
{
	RESULT result = { 0 };
	struct row *row = spends(add(&result, "sendto", CALLS, 1900), PART_TCP, 1900);

	*vec_push(&row->op_top) = (struct function_share){ xstrdup("tcp_ack"), 0.4 };
	add(&result, "time", CALLS, 0);
	advise(&result);
	assert_string_equal(result.advice.at->kind, "vdso");
	assert_largest_cost(
		&result,
		"A larger cost is sendto (95% of it tcp; its top function is tcp_ack), at 95% of the CPU time. To look deeper: syscall-split flame -e sendto.");
}

static void an_idle_server_is_said_to_be(void **state UNUSED)
{
	RESULT result = { 0 };

	add(&result, "epoll_wait", 50, 6400);
	assert_largest_cost(&result, "It was idle, so there is nothing to cure.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reopening_saves_an_open_a_stat_and_a_close),
		cmocka_unit_test(closes_are_divided_between_files_and_connections),
		cmocka_unit_test(a_connect_in_progress_is_a_connection),
		cmocka_unit_test(sendfile_saves_both_copies),
		cmocka_unit_test(a_log_gets_a_buffer_and_a_journal_does_not),
		cmocka_unit_test(an_empty_read_costs_what_the_failures_were_timed_at),
		cmocka_unit_test(misses_add_up_over_calls_and_are_promised_once),
		cmocka_unit_test(the_ends_of_searches_are_no_second_cause),
		cmocka_unit_test(remapping_saves_the_faults_that_it_can_have_caused),
		cmocka_unit_test(a_guard_is_named_from_a_tenth_on),
		cmocka_unit_test(frames_name_their_guard),
		cmocka_unit_test(a_guard_leaves_less_for_the_other_rules),
		cmocka_unit_test(no_result_is_promised_more_than_its_calls_take),
		cmocka_unit_test(timed_calls_stand_for_their_row),
		cmocka_unit_test(saved_intervals_add_up_to_a_finding),
		cmocka_unit_test(without_a_finding_the_largest_cost_is_named),
		cmocka_unit_test(the_kernel_function_is_named_and_so_is_a_cost_beyond_the_advice),
		cmocka_unit_test(an_idle_server_is_said_to_be),
	};

	return cmocka_run_group_tests_name("advice", tests, NULL, NULL);
}
