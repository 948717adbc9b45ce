#include "analysis/latency.h"

#include <math.h>

static double percentile_ns(const bucket_list *buckets, double max_ns, double share)
{
	double rank = 0;

	vec_each(bucket, buckets)
		rank += (double)bucket->calls;
	rank *= share;
	vec_each(bucket, buckets) {
		double to_ns = fmin(bucket->to_ns, max_ns), calls = (double)bucket->calls;

		if (rank <= calls)
			return fmin(to_ns,
				    bucket->from_ns + (to_ns - bucket->from_ns) * rank / calls);
		rank -= calls;
	}
	return max_ns;
}

static struct latency_bucket bucket_around(double ns)
{
	uint64_t bucket = latency_bucket((uint64_t)ns);

	return (struct latency_bucket){ .from_ns = (double)latency_bucket_start_ns(bucket),
					.to_ns = (double)latency_bucket_start_ns(bucket + 1) };
}

void estimate_latency(const struct tally *tally, double entry_ns, struct latency *latency)
{
	if (!tally->latencies.len)
		return;
	latency->p50_ns = entry_ns + percentile_ns(&tally->latencies, tally->max_ns, 0.50);
	latency->p99_ns = entry_ns + percentile_ns(&tally->latencies, tally->max_ns, 0.99);
	latency->max_ns = entry_ns + tally->max_ns;

	vec_each(inner, &tally->latencies) {
		double middle_ns = fmin((inner->from_ns + inner->to_ns) / 2, tally->max_ns);
		struct latency_bucket whole = bucket_around(entry_ns + middle_ns);
		size_t count = latency->histogram.len;

		if (!count || latency->histogram.at[count - 1].from_ns != whole.from_ns)
			*vec_push(&latency->histogram) = whole;
		latency->histogram.at[latency->histogram.len - 1].calls += inner->calls;
	}
}

static int compare_buckets(const void *a, const void *b)
{
	return COMPARE(((const struct latency_bucket *)a)->from_ns,
		       ((const struct latency_bucket *)b)->from_ns);
}

void merge_latency(struct latency *whole, const struct latency *part)
{
	bool had_calls = whole->histogram.len;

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
	whole->p50_ns =
		had_calls ? percentile_ns(&whole->histogram, whole->max_ns, 0.50) : part->p50_ns;
	whole->p99_ns =
		had_calls ? percentile_ns(&whole->histogram, whole->max_ns, 0.99) : part->p99_ns;
}
