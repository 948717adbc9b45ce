/* From made-up waits to bottlenecks, and from those to sentences and advice. */
#include "fixtures.h"

#include "analysis/advice/advice.h"
#include "analysis/merge.h"
#include "analysis/roots/roots.h"
#include "capture/roots/log.h"
#include "report/answer.h"
#include "store/load.h"

#define EVIDENCE CLEANUP(evidence_free) struct evidence
#define RESULT CLEANUP(result_free) struct result
#define INSTANTS 100

/* A second, with a hundred instants. */
static struct evidence second(void)
{
	return (struct evidence){ .duration_ns = 1000000000, .roots = { true, INSTANTS } };
}

static uint16_t doing(struct evidence *evidence, const char *comm, const char *syscall,
		      enum reason reason)
{
	struct activity *activity = vec_push(&evidence->roots.activities);

	snprintf(activity->comm, sizeof(activity->comm), "%s", comm);
	snprintf(activity->syscall, sizeof(activity->syscall), "%s", syscall);
	activity->reason = reason;
	activity->path = reason == REASON_DISK ? xstrdup("/data/<log>") : NULL;
	return (uint16_t)(evidence->roots.activities.len - 1);
}

/* In each ten instants, the thread waits for the first `length`. */
static void waits(struct evidence *evidence, struct wait_span span, uint32_t length)
{
	for (span.first = 0; span.first < INSTANTS; span.first += 10) {
		span.last = span.first + length - 1;
		*vec_push(&evidence->roots.spans) = span;
	}
}

static struct result followed(const struct evidence *evidence)
{
	struct result result = { .duration_ns = evidence->duration_ns,
				 .cpu_ns = { [CPU_USER] = 1e8 } };

	fixture_row(&result, "fsync", 1000, (double[]){ 90, 10, NAN, 900, 0, 0 })->waits.has_parts =
		true;
	add_bottlenecks(evidence, &result);
	return result;
}

/* Thread 1 syncs for `length` of ten instants, and each of 14 others waits for the one before. */
static struct result audit_log(uint32_t length)
{
	EVIDENCE evidence = second();
	uint16_t running = doing(&evidence, "worker-1", "", ON_CPU);

	waits(&evidence,
	      (struct wait_span){ .thread = 1,
				  .activity = doing(&evidence, "worker-1", "fsync", REASON_DISK) },
	      length);
	for (uint32_t thread = 2; thread <= 15; thread++)
		waits(&evidence,
		      (struct wait_span){ 0, 0, thread, thread - 1,
					  doing(&evidence, thread % 2 ? "worker-3" : "worker-2",
						"futex", REASON_FUTEX),
					  running },
		      length);
	return followed(&evidence);
}

/* How many bottlenecks there are if 100 threads wait for one, which has done this to each. */
static size_t behind_dispatcher(const char *comm, enum reason dispatcher, uint32_t length,
				struct wait_span span)
{
	EVIDENCE evidence = second();

	span.waker = 1;
	span.activity = doing(&evidence, comm, "futex", REASON_FUTEX);
	span.waker_activity = doing(&evidence, "main", "", ON_CPU);
	for (span.thread = 2; span.thread < 102; span.thread++)
		waits(&evidence, span, 10);
	if (length)
		waits(&evidence,
		      (struct wait_span){ .thread = 1,
					  .activity =
						  doing(&evidence, "main", "read", dispatcher) },
		      length);

	RESULT result = followed(&evidence);

	return bottlenecks_worth_telling(&result.bottlenecks);
}

static void a_queue_of_any_length_is_behind_its_root(void **state UNUSED)
{
	RESULT result = audit_log(9);
	CLEANUP(text_list_free) text_list answer = report_answer(&result);
	const struct bottleneck *first = result.bottlenecks.list.at;

	assert_string_equal(
		answer.at[1],
		"For 90% of the time a thread was in fsync of /data/<log>, with 14 others queued behind it.");
	assert_int_equal(first->chain.len, 1);
	assert_string_equal(first->chain.at->activity.comm, "worker-*");

	AUTO_FREE char *page = fixture_report(&result, "html", (struct report_style){ 0 });

	assert_null(strstr(page, "<log>"));
}

static void only_a_busy_dispatcher_holds_up_its_pool(void **state UNUSED)
{
	assert_int_equal(behind_dispatcher("pool", REASON_INPUT, 0, (struct wait_span){ 0 }), 1);
	assert_int_equal(behind_dispatcher("pool", REASON_INPUT, 9, (struct wait_span){ 0 }), 0);
}

static void helpers_and_parents_are_not_held_up(void **state UNUSED)
{
	assert_int_equal(behind_dispatcher("GC Thread#0", 0, 0, (struct wait_span){ 0 }), 0);
	assert_int_equal(behind_dispatcher("go", 0, 0, (struct wait_span){ .is_parked = true }), 0);
	assert_int_equal(behind_dispatcher("sh", 0, 0, (struct wait_span){ .is_join = true }), 0);
}

static void a_cycle_of_wakers_ends(void **state UNUSED)
{
	EVIDENCE evidence = second();
	uint16_t locked = doing(&evidence, "a", "futex", REASON_MUTEX);

	for (uint32_t thread = 0; thread < 10000; thread++)
		*vec_push(&evidence.roots.spans) =
			(struct wait_span){ 0, INSTANTS - 1, 1 + thread, 1 + (thread + 1) % 10000,
					    locked };

	RESULT result = followed(&evidence);

	assert_int_equal(result.bottlenecks.list.len, 0);
}

static void a_sync_with_a_queue_comes_before_a_longer_wait_for_cpus(void **state UNUSED)
{
	RESULT result = audit_log(6);
	struct row *sync = result.rows.at;

	waits_entry(&sync->waits, REASON_DISK)->sum_ns = 5e8;
	waits_entry(&sync->waits, REASON_CPU)->sum_ns = 3e9;
	sync->patterns[PATTERN_SYNCED] = (struct pattern_sum){ 1000, 1e6, 1e5 };
	sync->has_patterns = result.threads.measured = true;
	rivals_add(&result.threads.rivals, &(struct rival){ "worker", .in_target = true, 3e9 });
	advise(&result);

	AUTO_FREE char *text = advice_sentences(&result, result.advice.at);

	assert_int_equal(result.advice.len, 2);
	assert_string_equal(result.advice.at[1].kind, "run-queue");
	assert_contains(
		text,
		"500ms of stalls, and 8.4s queued behind them. Without that wait it could be up to 2.5 times");
}

static void intervals_are_weighted_by_their_length_and_saved(void **state UNUSED)
{
	struct result parts[] = { audit_log(9), audit_log(1) };
	RESULT whole = { 0 };
	RESULT loaded = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		result_merge(&whole, &parts[i]);

	AUTO_FREE char *json = fixture_saved(&whole, STORE_ONE_LINE);

	assert_contains(json, "\"busy\":0.5,\"queued_ns\":14000000000,");
	assert_int_equal(store_parse(json, strlen(json), "saved", &loaded, &(struct error){ 0 }),
			 0);

	AUTO_FREE char *again = fixture_saved(&loaded, STORE_ONE_LINE);

	assert_string_equal(again, json);
}

static void the_log_thins_its_instants_and_keeps_all_their_waits(void **state UNUSED)
{
	struct wait_log log = { 10 };
	EVIDENCE evidence = { 0 };
	uint64_t covered = 0;

	for (uint64_t ns = 0; ns < 1 << 20; ns += 1024)
		for (uint32_t thread = 1; thread <= 500; thread++)
			wait_log_add(&log,
				     (struct logged_wait){ ns, ns + 1024, { .thread = thread } });
	wait_log_take(&log, 1 << 20, 0, 0, &evidence.roots);
	vec_each(span, &evidence.roots.spans)
		covered += span->last - span->first + 1;
	assert_int_equal(evidence.roots.instants, 64);
	assert_int_equal(covered, 64 * 500);
}

static void a_tail_gets_a_sentence_unless_it_may_be_idleness(void **state UNUSED)
{
	for (int idles = 0; idles < 2; idles++) {
		EVIDENCE evidence = second();
		RESULT result = followed(&evidence);

		result.rows.at->latency = (struct latency){ .p50_ns = 1000, .max_ns = 8e7 };
		*vec_push(&result.rows.at->latency.histogram) =
			(struct latency_bucket){ 1000, 1001, 1000 };
		result.rows.at->sum_ns[COL_WAIT] = idles * 8e7;

		CLEANUP(text_list_free) text_list answer = report_answer(&result);

		assert_string_equal(
			answer.at[1],
			idles ? "Nothing held its calls up for long."
			      : "A few calls of fsync took up to 80ms, where most take 1.0us; --slowest 10 lists them.");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_queue_of_any_length_is_behind_its_root),
		cmocka_unit_test(only_a_busy_dispatcher_holds_up_its_pool),
		cmocka_unit_test(helpers_and_parents_are_not_held_up),
		cmocka_unit_test(a_cycle_of_wakers_ends),
		cmocka_unit_test(a_sync_with_a_queue_comes_before_a_longer_wait_for_cpus),
		cmocka_unit_test(intervals_are_weighted_by_their_length_and_saved),
		cmocka_unit_test(the_log_thins_its_instants_and_keeps_all_their_waits),
		cmocka_unit_test(a_tail_gets_a_sentence_unless_it_may_be_idleness),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
