#include "analysis/latency.h"

#include <math.h>

/* Two clocks time a slow call, and they do not agree to the nanosecond. */
#define UNTIMED_RATIO 1.25

/* What is known of some calls' latencies. */
struct known {
	const bucket_list *buckets;
	double max_ns;
	double sum_ns;
};

static double clamp(double value, double least, double most)
{
	return fmin(fmax(value, least), most);
}

/* By how much the calls' sum is above the least that the buckets allow, and below the most. */
struct slack {
	double above_ns;
	double below_ns;
};

static struct slack slack_of(const struct known *known, double calls)
{
	double least_ns = 0, most_ns = 0, top_ns = 0;

	vec_each(bucket, known->buckets) {
		top_ns = fmin(bucket->from_ns, known->max_ns);
		least_ns += top_ns * (double)bucket->calls;
		most_ns += fmin(bucket->to_ns, known->max_ns) * (double)bucket->calls;
	}
	least_ns += known->max_ns - top_ns;

	/*
	 * A sum can hold the waits of calls that began before the interval or outlast it, and then
	 * says nothing of these. Rounding moves it by up to a nanosecond a call.
	 */
	if (!(known->sum_ns >= least_ns - calls && known->sum_ns <= most_ns + calls))
		return (struct slack){ INFINITY, INFINITY };

	double sum_ns = clamp(known->sum_ns, least_ns, most_ns);

	return (struct slack){ sum_ns - least_ns, most_ns - sum_ns };
}

/*
 * The time of the call at this rank, rounded up. A bucket's calls are taken to be evenly spread, as
 * far as the sum allows: if this call is short then so are those before it, and if it is long then
 * so are those after it.
 */
static double percentile_ns(const struct known *known, double per_thousand)
{
	double all = 0;

	vec_each(bucket, known->buckets)
		all += (double)bucket->calls;

	struct slack slack = slack_of(known, all);
	double rank = ceil(all * per_thousand / 1000), longer = all - rank;

	vec_each(bucket, known->buckets) {
		double calls = (double)bucket->calls;

		if (rank > calls) {
			rank -= calls;
			continue;
		}
		if (!longer)
			break;

		double from_ns = fmin(bucket->from_ns, known->max_ns);
		double to_ns = fmin(bucket->to_ns, known->max_ns);
		/* This call and those after it in the bucket, but for the longest, whose time is
		 * known. */
		double onwards = fmin(calls - rank + 1, longer);

		return clamp(from_ns + (to_ns - from_ns) * rank / calls,
			     to_ns - slack.below_ns / rank,
			     fmin(to_ns, from_ns + slack.above_ns / onwards));
	}
	return known->max_ns;
}

static struct latency_bucket bucket_around(double ns)
{
	uint64_t bucket = latency_bucket((uint64_t)ns);

	return (struct latency_bucket){ .from_ns = (double)latency_bucket_start_ns(bucket),
					.to_ns = (double)latency_bucket_start_ns(bucket + 1) };
}

/* Calls must be added in the order of their times. */
static void add_calls(bucket_list *histogram, double ns, uint64_t calls)
{
	struct latency_bucket bucket = bucket_around(fmax(0, ns));

	if (!calls)
		return;
	if (!histogram->len || histogram->at[histogram->len - 1].from_ns != bucket.from_ns)
		*vec_push(histogram) = bucket;
	histogram->at[histogram->len - 1].calls += calls;
}

/* Whether the row's time is that of one whole call, and of nothing else. */
static bool is_one_call(const struct tally *tally)
{
	return tally->calls == 1 && tally->latencies.len == 1 && tally->latencies.at->calls == 1 &&
	       !tally->tail_ns && fmax(0, tally->timed_ns + tally->wait_ns) == tally->max_ns;
}

/*
 * A call's time with the row's corrections, which are of CPU time alone. Its own CPU time is not
 * known, and is taken to be the row's mean, or what even all of the row's waits would leave.
 */
static double corrected_ns(const struct tally *tally, struct latency_correction correction,
			   double ns)
{
	if (!(tally->timed_ns > 0))
		return correction.entry_ns + ns;

	double cpu_ns = clamp(tally->timed_ns / tally->timed, ns - tally->wait_ns, ns);

	return correction.entry_ns + ns +
	       cpu_ns * fmax(correction.timed_ns / tally->timed_ns - 1, -1);
}

void estimate_latency(const struct tally *tally, struct latency_correction correction,
		      double mean_ns, struct latency *latency)
{
	struct known known = { &tally->latencies, tally->max_ns, tally->timed_ns + tally->wait_ns };

	if (!tally->latencies.len)
		return;
	/* The row's total also has what samples found of this call. */
	if (is_one_call(tally) && !isnan(mean_ns)) {
		latency->p50_ns = latency->p99_ns = latency->p999_ns = latency->max_ns = mean_ns;
		add_calls(&latency->histogram, latency->max_ns, 1);
		return;
	}
	latency->p50_ns = corrected_ns(tally, correction, percentile_ns(&known, 500));
	latency->p99_ns = corrected_ns(tally, correction, percentile_ns(&known, 990));
	latency->p999_ns = corrected_ns(tally, correction, percentile_ns(&known, 999));
	latency->max_ns = corrected_ns(tally, correction, tally->max_ns);

	vec_each(inner, &tally->latencies) {
		double middle_ns = fmin((inner->from_ns + inner->to_ns) / 2, tally->max_ns);
		bool has_longest = inner == &tally->latencies.at[tally->latencies.len - 1];

		add_calls(&latency->histogram, corrected_ns(tally, correction, middle_ns),
			  inner->calls - has_longest);
	}
	add_calls(&latency->histogram, latency->max_ns, 1);
}

void latency_include(struct latency *latency, double ns)
{
	bucket_list *histogram = &latency->histogram;

	if (!histogram->len || ns < UNTIMED_RATIO * latency->max_ns)
		return;
	latency->max_ns = ns;
	add_calls(histogram, ns, 1);
}

static int compare_buckets(const void *a, const void *b)
{
	return COMPARE(((const struct latency_bucket *)a)->from_ns,
		       ((const struct latency_bucket *)b)->from_ns);
}

/* A percentile of two sets of calls together lies between those of each. */
static double between(double ns, double one_ns, double other_ns)
{
	return clamp(ns, fmin(one_ns, other_ns), fmax(one_ns, other_ns));
}

void merge_latency(struct latency *whole, const struct latency *part, double sum_ns)
{
	if (!part->histogram.len)
		return;
	vec_each(bucket, &part->histogram) {
		struct latency_bucket *known = NULL;

		vec_each(candidate, &whole->histogram)
			if (candidate->from_ns == bucket->from_ns)
				known = candidate;
		if (known)
			known->calls += bucket->calls;
		else
			*vec_push(&whole->histogram) = *bucket;
	}
	vec_sort(&whole->histogram, compare_buckets);
	whole->max_ns = fmax(whole->max_ns, part->max_ns);

	struct known known = { &whole->histogram, whole->max_ns, sum_ns };

	whole->p50_ns = between(percentile_ns(&known, 500), whole->p50_ns, part->p50_ns);
	whole->p99_ns = between(percentile_ns(&known, 990), whole->p99_ns, part->p99_ns);
	whole->p999_ns = fmax(whole->p99_ns,
			      between(percentile_ns(&known, 999), whole->p999_ns, part->p999_ns));
}
