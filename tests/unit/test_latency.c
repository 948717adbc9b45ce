#include "fixtures.h"

#include "analysis/latency.h"

#define ENTRY_NS 100
#define MOST_CALLS 300

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* What the kernel would keep of these calls, which this sorts. The caller frees its buckets. */
static struct tally tally_of(uint64_t *times_ns, size_t count)
{
	struct tally tally = { .calls = count, .timed = (double)count };

	qsort(times_ns, count, sizeof(*times_ns), compare_times);
	for (size_t i = 0; i < count; i++) {
		uint64_t bucket = latency_bucket(times_ns[i]);

		if (!i || bucket != latency_bucket(times_ns[i - 1]))
			*vec_push(&tally.latencies) = (struct latency_bucket){
				(double)latency_bucket_start_ns(bucket),
				(double)latency_bucket_start_ns(bucket + 1)
			};
		tally.latencies.at[tally.latencies.len - 1].calls++;
		tally.timed_ns += (double)times_ns[i];
		tally.max_ns = (double)times_ns[i];
	}
	return tally;
}

/* `other_wait_ns` is that of a call which has not ended. */
static struct row row_of(uint64_t *times_ns, size_t count, double other_wait_ns)
{
	struct tally tally = tally_of(times_ns, count);
	struct row row = { .calls = count };

	tally.wait_ns = other_wait_ns;
	row.sum_ns[COL_TOTAL] = tally.timed_ns + tally.wait_ns + ENTRY_NS * (double)count;
	row.mean_ns[COL_TOTAL] = row.sum_ns[COL_TOTAL] / (double)count;
	estimate_latency(&tally, (struct latency_correction){ ENTRY_NS, tally.timed_ns },
			 row.mean_ns[COL_TOTAL], &row.latency);
	vec_free(&tally.latencies);
	return row;
}

static void every_percentile_of_one_call_is_its_time(void **state UNUSED)
{
	for (uint64_t ns = 1; ns < 1000000000; ns += ns / 7 + 1) {
		CLEANUP(row_free) struct row row = row_of(&ns, 1, ns % 2 ? 0 : 5e9);
		const struct latency *latency = &row.latency;

		assert_true(latency->max_ns == (double)(ENTRY_NS + ns));
		assert_true(latency->p50_ns == latency->max_ns &&
			    latency->p99_ns == latency->max_ns);
		assert_int_equal(latency->histogram.len, 1);
		assert_in_range(ENTRY_NS + ns, (uint64_t)latency->histogram.at->from_ns,
				(uint64_t)latency->histogram.at->to_ns - 1);
	}
}

static void two_calls_are_both_known(void **state UNUSED)
{
	for (uint64_t longer_ns = 270000; longer_ns < 1000000; longer_ns += 10000) {
		CLEANUP(row_free) struct row row = row_of((uint64_t[]){ 270000, longer_ns }, 2, 0);

		assert_int_equal(llround(row.latency.p50_ns), ENTRY_NS + 270000);
		assert_int_equal(llround(row.latency.p99_ns), ENTRY_NS + longer_ns);
	}
}

/* Their bucket begins at 8.4 ms. Half of them cannot be that short, with this mean and maximum. */
static void like_sleeps_have_their_own_length(void **state UNUSED)
{
	uint64_t times_ns[100];

	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++)
		times_ns[i] = 10050000 + 100 * i;

	CLEANUP(row_free) struct row row = row_of(times_ns, ARRAY_SIZE(times_ns), 0);

	assert_in_range(llround(row.latency.p50_ns), 10050000, 10060000);
}

static void a_sum_that_holds_another_wait_is_not_used(void **state UNUSED)
{
	CLEANUP(row_free) struct row row = row_of((uint64_t[]){ 1088, 1152, 1216, 1279 }, 4, 1e9);

	assert_in_range(llround(row.latency.p50_ns), ENTRY_NS + 1151, ENTRY_NS + 1152);
}

/* A tenth of the CPU time that was timed is the tracer's disturbance. */
static void the_correction_of_cpu_time_is_in_the_percentiles(void **state UNUSED)
{
	for (uint64_t wait_ns = 0; wait_ns <= 1000000; wait_ns += 1000000) {
		struct tally tally = tally_of((uint64_t[]){ 2000, 2000 + wait_ns }, 2);
		CLEANUP(row_free) struct row row = { 0 };

		tally.timed_ns = 4000;
		tally.wait_ns = (double)wait_ns;
		estimate_latency(&tally, (struct latency_correction){ ENTRY_NS, 3600 },
				 row.mean_ns[COL_TOTAL], &row.latency);
		vec_free(&tally.latencies);
		assert_int_equal(llround(row.latency.p50_ns), ENTRY_NS + 1800);
		assert_int_equal(llround(row.latency.max_ns), ENTRY_NS + 1800 + wait_ns);
	}
}

static void assert_possible(double ns, const uint64_t *times_ns, size_t count, size_t percent)
{
	size_t rank = (count * percent + 99) / 100;
	uint64_t bucket = latency_bucket(times_ns[rank - 1]);
	double max_ns = (double)times_ns[count - 1], sum_ns = 0;

	ns -= ENTRY_NS;
	for (size_t i = 0; i < count; i++)
		sum_ns += (double)times_ns[i];
	assert_in_range(llround(ns), latency_bucket_start_ns(bucket),
			latency_bucket_start_ns(bucket + 1));
	assert_true(ns <= max_ns && (rank < count || ns == max_ns));
	assert_true(ns * (double)rank + max_ns * (double)(count - rank) >= sum_ns - 1);
	assert_true(ns * (double)(count - rank) + max_ns <= sum_ns + 1);
}

static size_t draw_times(uint64_t *seed, uint64_t times_ns[MOST_CALLS])
{
	size_t count = 1 + fixture_random(seed) % (fixture_random(seed) % 2 ? 4 : MOST_CALLS);
	uint64_t least_ns = fixture_random(seed) % 1000000,
		 range_ns = 1ULL << fixture_random(seed) % 24;

	for (size_t i = 0; i < count; i++)
		times_ns[i] = least_ns + fixture_random(seed) % range_ns;
	return count;
}

static void assert_between(double ns, double one_ns, double other_ns)
{
	assert_true(ns >= fmin(one_ns, other_ns) && ns <= fmax(one_ns, other_ns));
}

static void a_percentile_never_contradicts_the_row_or_its_parts(void **state UNUSED)
{
	uint64_t seed = 14, times_ns[MOST_CALLS];

	for (int run = 0; run < 3000; run++) {
		size_t count = draw_times(&seed, times_ns);
		CLEANUP(row_free) struct row whole = row_of(times_ns, count, 0);
		struct latency before = whole.latency, *after = &whole.latency;

		assert_possible(before.p50_ns, times_ns, count, 50);
		assert_possible(before.p99_ns, times_ns, count, 99);
		assert_true(before.p50_ns <= before.p99_ns);

		CLEANUP(row_free)
		struct row part = row_of(times_ns, draw_times(&seed, times_ns), 0);

		merge_latency(after, &part.latency,
			      whole.sum_ns[COL_TOTAL] + part.sum_ns[COL_TOTAL]);
		assert_between(after->p50_ns, before.p50_ns, part.latency.p50_ns);
		assert_between(after->p99_ns, before.p99_ns, part.latency.p99_ns);
		assert_true(after->p50_ns <= after->p99_ns && after->p99_ns <= after->max_ns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_percentile_of_one_call_is_its_time),
		cmocka_unit_test(two_calls_are_both_known),
		cmocka_unit_test(like_sleeps_have_their_own_length),
		cmocka_unit_test(a_sum_that_holds_another_wait_is_not_used),
		cmocka_unit_test(the_correction_of_cpu_time_is_in_the_percentiles),
		cmocka_unit_test(a_percentile_never_contradicts_the_row_or_its_parts),
	};

	return cmocka_run_group_tests_name("latency", tests, NULL, NULL);
}
