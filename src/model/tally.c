#include "model/tally.h"

struct tally tally_copy(const struct tally *tally)
{
	struct tally copy = *tally;

	group_copy(&copy.group, &tally->group);
	copy.errnos = (errno_list){ 0 };
	copy.latencies = (bucket_list){ 0 };
	vec_each(error, &tally->errnos)
		*vec_push(&copy.errnos) = *error;
	vec_each(bucket, &tally->latencies)
		*vec_push(&copy.latencies) = *bucket;
	return copy;
}

void tally_scale_outcomes(struct tally *tally, double factor)
{
	uint64_t unnamed = tally->errors;

	tally->bytes = (uint64_t)llround((double)tally->bytes * factor);
	factor = fmin(factor,
		      (double)tally->calls / fmax(1, (double)(tally->errors + tally->interrupted)));
	tally->errors = 0;
	vec_each(error, &tally->errnos) {
		unnamed -= unnamed < error->count ? unnamed : error->count;
		error->count = (uint64_t)((double)error->count * factor);
		tally->errors += error->count;
	}
	tally->errors += (uint64_t)((double)unnamed * factor);
	tally->interrupted = (uint64_t)((double)tally->interrupted * factor);
}

void tally_free(struct tally *tally)
{
	group_free(&tally->group);
	vec_free(&tally->errnos);
	vec_free(&tally->latencies);
	*tally = (struct tally){ 0 };
}

errno_list tally_errnos(const struct tally *tally)
{
	uint64_t unnamed = tally->errors;
	errno_list errnos = { 0 };

	vec_each(error, &tally->errnos) {
		*vec_push(&errnos) = *error;
		unnamed -= unnamed < error->count ? unnamed : error->count;
	}
	if (unnamed)
		*vec_push(&errnos) = (struct errno_count){ "other", unnamed };
	return errnos;
}

double tally_idle_exit_ns(const struct tally *tally)
{
	return fmax(0, fmin(tally->idle_exit_ns,
			    fmin(tally->runq_ns, tally->wait_ns) - tally->throttled_ns));
}

struct tally tally_without_idle_exit(const struct tally *tally)
{
	struct tally rest = *tally;

	rest.wait_ns -= tally_idle_exit_ns(tally);
	rest.runq_ns -= tally_idle_exit_ns(tally);
	rest.idle_exit_ns = 0;
	return rest;
}
