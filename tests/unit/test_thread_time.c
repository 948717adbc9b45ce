/* A thread's whole time and its page faults: the sentences, the advice, sums, and the samples. */
#include "fixtures.h"

#include "analysis/advice/advice.h"
#include "analysis/merge.h"
#include "capture/faults/slot.h"
#include "report/answer.h"
#include "store/load.h"

#define RESULT CLEANUP(result_free) struct result
#define FILE_SITE (SITE_KNOWN | 0x1200)

/* A second in which one thread computes, and makes a few calls. */
static struct result computing(void)
{
	struct result result = {
		.duration_ns = 1000000000,
		.cpu_ns = { [CPU_USER] = 1e9 },
		.threads = { true, { 1e9, 1e9 }, { .has_parts = true, .calls = NAN } },
		.faults.counted = true,
		.bottlenecks.followed = true
	};

	fixture_row(&result, "futex", 10, (double[]){ 90, 10, NAN, 900, 0, 0 })->waits.has_parts =
		true;
	return result;
}

static struct result waiting_outside(enum reason reason, double ns)
{
	struct result result = computing();

	waits_entry(&result.threads.outside, reason)->sum_ns = ns;
	result.threads.ns[THREAD_OUTSIDE] = ns;
	result.threads.ns[THREAD_TOTAL] += ns;
	return result;
}

static struct result behind(const char *comm, bool in_target)
{
	struct result result = waiting_outside(REASON_CPU, 2e9);
	struct rival rival = {
		.pid = 77, .place.cgroup = "/a.slice", .in_target = in_target, .sum_ns = 2e9
	};

	snprintf(rival.comm, sizeof(rival.comm), "%s", comm);
	rivals_add(&result.threads.rivals, &rival);
	return result;
}

static struct result reading_mapped(void)
{
	struct result result = waiting_outside(REASON_DISK, 6e8);
	struct fault_row *row = vec_push(&result.faults.rows);

	*row = (struct fault_row){ FAULT_FILE,
				   true,
				   { .path = xstrdup("/data/<db>") },
				   .count = 5000,
				   .cpu_ns = 1e8,
				   .wait_ns = 6e8,
				   .waits = { .has_parts = true, .calls = NAN } };
	waits_entry(&row->waits, REASON_DISK)->sum_ns = 6e8;
	return result;
}

/* It frees the result. `kind` is that of its only advice, or NULL. */
static void assert_says(struct result result, const char *sentence, const char *kind)
{
	advise(&result);

	CLEANUP(text_list_free) text_list answer = report_answer(&result);

	assert_string_equal(answer.at[1], sentence);
	assert_int_equal(result.advice.len, kind != NULL);
	if (kind)
		assert_string_equal(result.advice.at->kind, kind);
	result_free(&result);
}

static void nothing_held_it_up_only_if_the_whole_account_says_so(void **state UNUSED)
{
	struct result of_calls_alone = computing();

	of_calls_alone.threads.measured = false;
	assert_says(computing(), "Nothing held it up for long.", NULL);
	assert_says(of_calls_alone, "Nothing held its calls up for long.", NULL);
}

static void a_wait_outside_calls_is_named_with_its_cure(void **state UNUSED)
{
	assert_says(
		reading_mapped(),
		"Its threads stalled for 600ms, 100% of that on the disk, most in page faults on /data/<db>.",
		"major-faults");
	assert_says(
		behind("backup", false),
		"Its threads stalled for 2.0s, 100% of that waiting for a CPU, most in its own code, behind backup.",
		"neighbour");
	assert_says(
		behind("worker", true),
		"Its threads stalled for 2.0s, 100% of that waiting for a CPU, most in its own code, behind one another.",
		"run-queue");
	assert_says(
		waiting_outside(REASON_THROTTLED, 9e9),
		"Its threads stalled for 9.0s, 100% of that on the CPU quota, most in its own code.",
		"quota");
	assert_says(waiting_outside(REASON_STOPPED, 5e8),
		    "Its threads were stopped or frozen for 500ms.", NULL);
}

static void sleeps_without_a_reason_are_counted_in_threads(void **state UNUSED)
{
	struct result result = computing();

	waits_entry(&result.rows.at->waits, REASON_FUTEX)->sum_ns = 3e9;
	assert_says(result, "On average 3 of its threads slept on a futex, and we cannot tell why.",
		    NULL);
	assert_says(waiting_outside(REASON_OTHER, 4e8),
		    "For 40% of the time a thread slept, and we cannot tell why.", NULL);
}

static void intervals_add_up_and_are_saved_whole(void **state UNUSED)
{
	struct result parts[] = { reading_mapped(), behind("backup", false), reading_mapped(),
				  behind("backup", false) };
	RESULT whole = { 0 };
	RESULT loaded = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		result_merge(&whole, &parts[i]);

	AUTO_FREE char *json = fixture_saved(&whole, STORE_ONE_LINE);

	assert_int_equal(store_parse(json, strlen(json), "saved", &loaded, &(struct error){ 0 }),
			 0);
	assert_int_equal(loaded.threads.ns[THREAD_OUTSIDE], 5.2e9);
	assert_int_equal(waits_find(&loaded.threads.outside, REASON_DISK).sum_ns, 1.2e9);
	assert_int_equal(loaded.threads.rivals.len, 1);
	assert_int_equal(loaded.threads.rivals.at->sum_ns, 4e9);
	assert_string_equal(loaded.threads.rivals.at->place.cgroup, "/a.slice");
	assert_int_equal(loaded.faults.rows.len, 1);
	assert_int_equal(loaded.faults.rows.at->count, 10000);
	assert_int_equal(waits_find(&loaded.faults.rows.at->waits, REASON_DISK).sum_ns, 1.2e9);
}

static void names_stay_text(void **state UNUSED)
{
	RESULT result = reading_mapped();
	struct result rival = behind("=<b>\"", false);

	result_merge(&result, &rival);

	AUTO_FREE char *page = fixture_report(&result, "html", (struct report_style){ 0 });
	AUTO_FREE char *csv = fixture_report(&result, "csv", (struct report_style){ 0 });
	AUTO_FREE char *metrics = fixture_report(&result, "prometheus", (struct report_style){ 0 });

	assert_null(strstr(page, "<db>"));
	assert_null(strstr(page, "=<b>"));
	assert_contains(csv, "\"'=<b>\"\"\"");
	assert_contains(metrics, "comm=\"=<b>\\\"\"");
}

static void sample(struct fault_slot *slot, uint64_t site, int count, bool is_by_timer)
{
	*vec_push(&slot->events) = (struct fault_event){ site, count, .is_by_timer = is_by_timer };
}

/* Empties the slot, which has sampled anonymous faults and those of a file, in that order. */
static void assert_weighed(struct fault_slot *slot, int anonymous, int of_file)
{
	CLEANUP(evidence_free) struct evidence evidence = { 0 };
	struct fault_files files = { 0 };

	fault_slot_empty(slot, &files);
	fault_files_take(&files, &evidence.faults);
	assert_int_equal(evidence.faults.files.at[0].kinds[FAULT_ANONYMOUS].count[0], anonymous);
	assert_int_equal(evidence.faults.files.at[1].kinds[FAULT_FILE].count[0], of_file);
}

static void the_timer_divides_phases_and_the_window_what_alternates(void **state UNUSED)
{
	struct fault_slot slot = { .has_gaps = true, .window_scale = 30 };

	sample(&slot, SITE_KNOWN, 1000, true);
	sample(&slot, FILE_SITE, 3000, true);
	sample(&slot, FILE_SITE, 100, false);
	assert_weighed(&slot, 1000, 3000);

	sample(&slot, SITE_KNOWN, 1000, true);
	sample(&slot, FILE_SITE, 3000, true);
	sample(&slot, SITE_KNOWN, 50, false);
	sample(&slot, FILE_SITE, 50, false);
	assert_weighed(&slot, 2000, 2000);

	sample(&slot, SITE_KNOWN, 10, false);
	sample(&slot, FILE_SITE, 20, false);
	assert_weighed(&slot, 300, 600);

	slot.has_gaps = false;
	sample(&slot, SITE_KNOWN, 1000, true);
	sample(&slot, SITE_KNOWN, 10, false);
	sample(&slot, FILE_SITE, 20, false);
	assert_weighed(&slot, 10, 20);
}

static void stores_are_told_from_loads(void **state UNUSED)
{
	static const struct {
		unsigned char bytes[INSTRUCTION_BYTES];
		bool stores;
	} cases[] = {
#ifdef __x86_64__
		{ "\x48\x89\x07", true },	       /* mov %rax,(%rdi) */
		{ "\x48\x8b\x07", false },	       /* mov (%rdi),%rax */
		{ "\xf0\x0f\xb1\x0f", true },	       /* lock cmpxchg */
		{ "\x83\x07\x01", true },	       /* addl $1,(%rdi) */
		{ "\x83\x3f\x01", false },	       /* cmpl $1,(%rdi) */
		{ "\xc5\xfe\x7f\x07", true },	       /* vmovdqu %ymm0,(%rdi) */
		{ "\x62\xe1\xfe\x28\x6f\x06", false }, /* vmovdqu64 (%rsi),%ymm16 */
		{ "\xf3\xa4", false },		       /* rep movsb, at its source */
#else
		{ "\x20\x00\x00\xf9", true },  /* str x0, [x1] */
		{ "\x20\x00\x40\xf9", false }, /* ldr x0, [x1] */
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(instruction_stores(cases[i].bytes, false), cases[i].stores);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_held_it_up_only_if_the_whole_account_says_so),
		cmocka_unit_test(a_wait_outside_calls_is_named_with_its_cure),
		cmocka_unit_test(sleeps_without_a_reason_are_counted_in_threads),
		cmocka_unit_test(intervals_add_up_and_are_saved_whole),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(the_timer_divides_phases_and_the_window_what_alternates),
		cmocka_unit_test(stores_are_told_from_loads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
