#include "analysis/census.h"

#include <math.h>

#include "analysis/stats.h"

/* Our programs slow a thread a little in a glimpse, so its shares are never exact there. */
#define GLIMPSE_ERROR 0.02

#define GLIMPSES_TO_TELL_SPREAD 5

static const struct estimate unseen = { NAN, NAN };

/* Sightings differ in weight. This is how many of equal weight would tell as much. */
static double equal_count(double sum, double squares)
{
	return sum * sum / squares;
}

static struct estimate share_by_census(const struct sighting *sighting, const struct pool *pool)
{
	if (pool->met_ns == 0)
		return unseen;

	double count = equal_count(pool->met_ns, pool->met_squares);

	return sampled_share(count * sighting->met_ns / pool->met_ns, count);
}

/* Waits in one glimpse go together, so the error comes from how the glimpses differed. */
static struct estimate share_by_glimpses(const struct sighting *sighting, const struct pool *pool)
{
	const struct measure *own = &sighting->glimpsed, *all = &pool->glimpsed;

	if (all->sum == 0)
		return unseen;

	double count = equal_count(all->sum, all->squares), share = own->sum / all->sum;

	/* What few glimpses met may come in bursts, whose rate they cannot tell. */
	if (own->sum == 0 ||
	    fmin(count, equal_count(own->sum, own->squares)) < GLIMPSES_TO_TELL_SPREAD)
		return sampled_share(share * count, count);

	double squares = own->squares - 2 * share * own->products + share * share * all->squares;
	double error = sqrt(fmax(0, squares) * count / (count - 3)) / all->sum;

	return (struct estimate){ share, hypot(error, GLIMPSE_ERROR * share * (1 - share)) };
}

static struct estimate share_of_pool(const struct sighting *sighting, const struct pool *pool)
{
	return estimate_unless_contradicted(share_by_glimpses(sighting, pool),
					    share_by_census(sighting, pool));
}

/* How the sightings share out the pools. */
struct division {
	struct estimate *shares; /* one beside each sighting */
	double sums[LANE_COUNT][POOL_COUNT];
	double seen_ns[POOL_COUNT];
	double unseen_ns[POOL_COUNT]; /* of lanes that were never met absent, as of brief threads */
};

static void divide(const struct census_evidence *census, struct division *division)
{
	vec_each(sighting, &census->sightings) {
		int pool = pool_of(sighting->absence);
		struct estimate share =
			share_of_pool(sighting, &census->pools[sighting->lane][pool]);

		if (isnan(share.value))
			continue;
		division->shares[sighting - census->sightings.at] = share;
		division->sums[sighting->lane][pool] += share.value;
	}
	for (int lane = 0; lane < LANE_COUNT; lane++)
		for (int pool = 0; pool < POOL_COUNT; pool++)
			(division->sums[lane][pool] > 0 ? division->seen_ns
							: division->unseen_ns)[pool] +=
				fmax(0, census->pools[lane][pool].ns);
}

static void add_sighting(const struct census_evidence *census, const struct division *division,
			 const struct sighting *sighting, struct tally *tally)
{
	int pool = pool_of(sighting->absence);
	double sum = division->sums[sighting->lane][pool];
	struct estimate restless = estimate_scaled(
		division->shares[sighting - census->sightings.at],
		sum > 0 ? fmax(0, census->pools[sighting->lane][pool].ns) / sum : 0);
	/* Unseen lanes are taken to be like the others, with an error that says how little that
	 * proves. */
	double borrowed_ns =
		restless.value * division->unseen_ns[pool] / fmax(1, division->seen_ns[pool]);
	double ns = sighting->certain_ns + restless.value + borrowed_ns;
	double *error_ns = pool ? &tally->runq_error_ns : &tally->sleep_error_ns;

	tally->wait_ns += ns;
	*error_ns = hypot(*error_ns, restless.error) + borrowed_ns / Z95;
	tally->runq_ns += sighting->absence == ABSENT_ASLEEP ? 0 : ns;
	tally->throttled_ns += sighting->absence == ABSENT_THROTTLED ? ns : 0;
}

void estimate_waits(const struct census_evidence *census, tally_list *tallies)
{
	AUTO_FREE struct estimate *shares = xcalloc(census->sightings.len, sizeof(*shares));
	struct division division = { shares };
	size_t next = 0;

	divide(census, &division);
	vec_each(tally, tallies) {
		tally->wait_ns = tally->runq_ns = tally->throttled_ns = 0;
		for (; next < census->sightings.len && census->sightings.at[next].row <= tally->row;
		     next++)
			if (census->sightings.at[next].row == tally->row)
				add_sighting(census, &division, &census->sightings.at[next], tally);
	}
}
