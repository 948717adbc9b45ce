#include "analysis/latency.h"

#include <math.h>

static double percentile_ns(const struct tally *tally, double rank)
{
	vec_each(bucket, &tally->latencies) {
		double to_ns = fmin(bucket->to_ns, tally->max_ns);

		if (rank <= bucket->calls)
			return fmin(to_ns, bucket->from_ns + (to_ns - bucket->from_ns) * rank /
								     bucket->calls);
		rank -= bucket->calls;
	}
	return tally->max_ns;
}

/* Four buckets to each power of two, so that those of any two results line up. */
static struct latency_bucket bucket_around(double ns)
{
	double width = ns < 16 ? 4 : exp2(floor(log2(ns)) - 2);
	double from_ns = floor(ns / width) * width;

	return (struct latency_bucket){ .from_ns = from_ns, .to_ns = from_ns + width };
}

void estimate_latency(const struct tally *tally, double entry_ns, struct latency *latency)
{
	double calls = 0;

	vec_each(bucket, &tally->latencies)
		calls += bucket->calls;
	if (calls == 0)
		return;
	latency->p50_ns = entry_ns + percentile_ns(tally, 0.50 * calls);
	latency->p99_ns = entry_ns + percentile_ns(tally, 0.99 * calls);
	latency->max_ns = entry_ns + tally->max_ns;

	vec_each(inner, &tally->latencies) {
		double middle_ns = fmin((inner->from_ns + inner->to_ns) / 2, tally->max_ns);
		struct latency_bucket whole = bucket_around(entry_ns + middle_ns);
		size_t count = latency->histogram.len;

		if (!count || latency->histogram.at[count - 1].from_ns != whole.from_ns)
			*vec_push(&latency->histogram) = whole;
		latency->histogram.at[latency->histogram.len - 1].calls += (uint64_t)inner->calls;
	}
}
