#include "analysis/waits.h"

#include <math.h>
#include <string.h>

#include "analysis/stats.h"

/* Sums and samples are taken a moment apart, so this share of a row's sleep may have no sample. */
#define SLACK 0.01

static const struct sleep_pool *find_pool(const struct sleep_index *index, const char *syscall)
{
	vec_each(pool, &index->pools)
		if (!strcmp(pool->syscall, syscall))
			return pool;
	return NULL;
}

struct sleep_index sleep_index_make(const struct evidence *evidence)
{
	struct sleep_index index = { &evidence->sleeps, evidence->windows.present };

	vec_each(sum, &evidence->sleeps.sums) {
		const struct tally *tally = evidence_tally(evidence, sum->row);

		if (!tally || !sum->drawn_ns)
			continue;

		struct sleep_pool *pool = (struct sleep_pool *)find_pool(&index, tally->syscall)
						  ?: vec_push(&index.pools);

		pool->syscall = tally->syscall;
		pool->drawn_ns[sum->reason] += sum->drawn_ns;
	}
	return index;
}

void sleep_index_free(struct sleep_index *index)
{
	vec_free(&index->pools);
}

/* One row's sums, and their totals. */
struct row_sleeps {
	const struct sleep_sum *at;
	size_t len;
	double certain_ns;
	double drawn_ns;
	double drawn_variance;
};

static struct row_sleeps sleeps_of(const struct sleep_evidence *sleeps, uint32_t row)
{
	struct row_sleeps found = { 0 };
	size_t first = 0;

	for (size_t end = sleeps->sums.len; first < end;) {
		size_t middle = (first + end) / 2;

		if (sleeps->sums.at[middle].row < row)
			first = middle + 1;
		else
			end = middle;
	}
	for (size_t i = first; i < sleeps->sums.len && sleeps->sums.at[i].row == row; i++) {
		found.at = &sleeps->sums.at[first];
		found.len++;
		found.certain_ns += sleeps->sums.at[i].certain_ns;
		found.drawn_ns += sleeps->sums.at[i].drawn_ns;
		found.drawn_variance += sleeps->sums.at[i].drawn_variance;
	}
	return found;
}

/* The sleeps of a reason that were drawn, for each whose waker was seen. */
static double wakers_leverage(const struct row_sleeps *sleeps, enum reason reason)
{
	double all_ns = 0, seen_ns = 0;

	vec_each(sum, sleeps) {
		all_ns += sum->reason == reason ? sum->drawn_ns : 0;
		seen_ns += sum->reason == reason && sum->has_waker ? sum->drawn_ns : 0;
	}
	return all_ns / fmax(1, seen_ns);
}

static void credit(struct waits *waits, const struct sleep_sum *sum, double ns, double leverage)
{
	struct wait_part *part = waits_entry(waits, sum->reason);
	struct waker waker = sum->waker;

	part->sum_ns += ns;
	if (!sum->has_waker)
		return;
	waker.sum_ns = ns * leverage;
	*vec_push(&waits->wakers) = waker;
	waker.pid = 0;
	*vec_push(&part->wakers) = waker;
}

/* The drawn sleeps share out `rest_ns`. Their weights differ, so they count as fewer equal ones. */
static void set_intervals(const struct row_sleeps *sleeps, double rest_ns, struct waits *waits)
{
	double count = pow(sleeps->drawn_ns, 2) / fmax(1, sleeps->drawn_variance);
	double drawn_ns[REASON_COUNT] = { 0 }, variance[REASON_COUNT] = { 0 };

	vec_each(sum, sleeps) {
		drawn_ns[sum->reason] += sum->drawn_ns;
		variance[sum->reason] += sum->drawn_variance;
	}
	vec_each(part, &waits->parts) {
		double share = drawn_ns[part->reason] / sleeps->drawn_ns;
		double own = variance[part->reason];
		/* A likely stall is drawn more often than the rest, and has the smaller error. */
		double error = sqrt(pow(1 - share, 2) * own +
				    pow(share, 2) * fmax(0, sleeps->drawn_variance - own)) /
			       sleeps->drawn_ns;

		if (share == 0 || share == 1)
			error = sampled_share(share * count, count).error;
		part->ci95_ns = rest_ns * fmin(1, Z95 * error);
	}
}

/*
 * Of sleeps that no sample shows. Under --by they are taken to be like those of the call's other
 * rows, with an interval that says how little that proves.
 */
static void borrow(const struct sleep_pool *pool, double rest_ns, struct waits *waits)
{
	static const struct sleep_pool unknown = { .drawn_ns[REASON_OTHER] = 1 };
	double pooled_ns = 0;

	pool = pool ?: &unknown;
	for_each_reason(reason)
		pooled_ns += pool->drawn_ns[reason];
	for_each_reason(reason) {
		if (!pool->drawn_ns[reason])
			continue;

		struct wait_part *part = waits_entry(waits, reason);

		part->sum_ns += rest_ns * pool->drawn_ns[reason] / pooled_ns;
		part->ci95_ns = rest_ns;
	}
}

/* The sleeps that were sure to be sampled count as they are, and the others share what is left. */
static void split_sleep(const struct sleep_index *index, const struct tally *tally, double sleep_ns,
			struct waits *waits)
{
	struct row_sleeps sleeps = sleeps_of(index->sleeps, tally->row);
	double rest_ns = fmax(0, sleep_ns - sleeps.certain_ns);

	if (!sleeps.drawn_ns && rest_ns < SLACK * sleep_ns)
		rest_ns = 0;
	vec_each(sum, &sleeps)
		credit(waits, sum,
		       (sleep_ns - rest_ns) * sum->certain_ns / fmax(1, sleeps.certain_ns) +
			       rest_ns * sum->drawn_ns / fmax(1, sleeps.drawn_ns),
		       index->estimated && sum->has_waker ? wakers_leverage(&sleeps, sum->reason)
							  : 1);
	if (sleeps.drawn_ns)
		set_intervals(&sleeps, rest_ns, waits);
	else if (rest_ns)
		borrow(find_pool(index, tally->syscall), rest_ns, waits);
}

void split_wait(const struct sleep_index *index, const struct tally *tally, struct row *row)
{
	row->runq_ns = fmin(tally->runq_ns, tally->wait_ns);
	row->waits.calls = index->estimated ? NAN
					    : fmin((double)tally->calls,
						   fmax(0, tally->waits - tally->extra_waits));
	split_reasons(index, tally, &row->waits);
}

void split_reasons(const struct sleep_index *index, const struct tally *tally, struct waits *waits)
{
	double runq_ns = fmin(tally->runq_ns, tally->wait_ns);
	double throttled_ns = fmin(tally->throttled_ns, runq_ns);

	waits->has_parts = index->sleeps->present;
	if (!waits->has_parts)
		return;
	split_sleep(index, tally, tally->wait_ns - runq_ns, waits);
	waits_entry(waits, REASON_CPU)->sum_ns += runq_ns - throttled_ns;
	waits_entry(waits, REASON_THROTTLED)->sum_ns += throttled_ns;
	/* It is not known which parts an error of a sum is in, so each may have all of it. */
	vec_each(part, &waits->parts) {
		bool runnable = part->reason == REASON_CPU || part->reason == REASON_THROTTLED;
		double error_ns = runnable ? tally->runq_error_ns : tally->sleep_error_ns;

		part->ci95_ns = hypot(part->ci95_ns, fmin(part->sum_ns, Z95 * error_ns));
	}
	waits_rank(waits);
}
