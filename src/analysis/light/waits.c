/*
 * Dividing the off-CPU time of each stratum among the rows. src/analysis/light/README.md has the
 * formulas, and the reason for each constant.
 */
#include "analysis/light/waits.h"

#include <math.h>

#include "analysis/stats.h"

#define SCHED_WINDOW_ERROR 0.02

#define SCHED_WINDOWS_TO_TELL_SPREAD 5

static const struct estimate unseen = { NAN, NAN };

/* Kish's effective sample size: how many samples of equal weight would tell as much. */
static double equal_count(double sum, double squares)
{
	return sum * sum / squares;
}

static struct estimate share_by_scan(const struct off_cpu_sum *off_cpu_sum,
				     const struct off_cpu_total *total)
{
	if (total->sampled_ns == 0)
		return unseen;

	double count = equal_count(total->sampled_ns, total->sampled_squares);

	return sampled_share(count * off_cpu_sum->sampled_ns / total->sampled_ns, count);
}

/*
 * The waits within one slice of a window go together, so the error comes from how the slices
 * differed.
 */
static struct estimate share_by_sched_windows(const struct off_cpu_sum *off_cpu_sum,
					      const struct off_cpu_total *total)
{
	const struct measure *own = &off_cpu_sum->windowed, *all = &total->windowed;

	if (all->sum == 0)
		return unseen;

	double count = equal_count(all->sum, all->squares), share = own->sum / all->sum;

	/*
	 * Waits that few slices met may come in bursts, so their spread is no guide. The binomial
	 * error stands in.
	 */
	if (own->sum == 0 ||
	    fmin(count, equal_count(own->sum, own->squares)) < SCHED_WINDOWS_TO_TELL_SPREAD)
		return sampled_share(share * count, count);

	double squares = own->squares - 2 * share * own->products + share * share * all->squares;
	double error = sqrt(fmax(0, squares) * count / (count - 3)) / all->sum;

	return (struct estimate){ share, hypot(error, SCHED_WINDOW_ERROR * share * (1 - share)) };
}

static struct estimate share_of_total(const struct off_cpu_sum *off_cpu_sum,
				      const struct off_cpu_total *total)
{
	return estimate_unless_contradicted(share_by_sched_windows(off_cpu_sum, total),
					    share_by_scan(off_cpu_sum, total));
}

/* Each row's share of its stratum's total. */
struct division {
	struct estimate *shares; /* one beside each of `off_cpu_sums` */
	double sums[STRATA][OFF_CPU_TOTALS];
	double seen_ns[OFF_CPU_TOTALS];
	double unseen_ns[OFF_CPU_TOTALS]; /* of strata that were never found waiting */
};

static void divide(const struct scan_evidence *scan, struct division *division)
{
	vec_each(off_cpu_sum, &scan->off_cpu_sums) {
		int total = total_of(off_cpu_sum->state);
		struct estimate share =
			share_of_total(off_cpu_sum, &scan->totals[off_cpu_sum->stratum][total]);

		if (isnan(share.value))
			continue;
		division->shares[off_cpu_sum - scan->off_cpu_sums.at] = share;
		division->sums[off_cpu_sum->stratum][total] += share.value;
	}
	for (int stratum = 0; stratum < STRATA; stratum++)
		for (int total = 0; total < OFF_CPU_TOTALS; total++)
			(division->sums[stratum][total] > 0 ? division->seen_ns
							    : division->unseen_ns)[total] +=
				fmax(0, scan->totals[stratum][total].ns);
}

static void add_off_cpu_sum(const struct scan_evidence *scan, const struct division *division,
			    const struct off_cpu_sum *off_cpu_sum, struct tally *tally)
{
	int total = total_of(off_cpu_sum->state);
	double sum = division->sums[off_cpu_sum->stratum][total];
	struct estimate active = estimate_scaled(
		division->shares[off_cpu_sum - scan->off_cpu_sums.at],
		sum > 0 ? fmax(0, scan->totals[off_cpu_sum->stratum][total].ns) / sum : 0);
	/* Unseen strata are taken to be like the others, with an error that says how little that
	 * proves. */
	double borrowed_ns =
		active.value * division->unseen_ns[total] / fmax(1, division->seen_ns[total]);
	double ns = off_cpu_sum->certain_ns + active.value + borrowed_ns;
	bool is_asleep = off_cpu_sum->state == OFF_CPU_ASLEEP;
	double *error_ns = is_asleep ? &tally->sleep_error_ns : &tally->runq_error_ns;

	tally->wait_ns += ns;
	*error_ns = hypot(*error_ns, active.error) + borrowed_ns / Z95;
	tally->runq_ns += is_asleep ? 0 : ns;
	tally->throttled_ns += is_asleep || off_cpu_sum->state == OFF_CPU_QUEUED ? 0 : ns;
}

void estimate_waits(const struct scan_evidence *scan, tally_list *tallies)
{
	AUTO_FREE struct estimate *shares = xcalloc(scan->off_cpu_sums.len, sizeof(*shares));
	struct division division = { shares };
	size_t next = 0;

	divide(scan, &division);
	vec_each(tally, tallies) {
		tally->wait_ns = tally->runq_ns = tally->throttled_ns = 0;
		for (;
		     next < scan->off_cpu_sums.len && scan->off_cpu_sums.at[next].row <= tally->row;
		     next++)
			if (scan->off_cpu_sums.at[next].row == tally->row)
				add_off_cpu_sum(scan, &division, &scan->off_cpu_sums.at[next],
						tally);
	}
}

struct outside_time estimate_outside(const struct scan_evidence *scan)
{
	struct tally ends[] = { { .row = NO_ROW }, { .row = ROW_OUTSIDE } };
	AUTO_FREE struct estimate *shares = xcalloc(scan->off_cpu_sums.len, sizeof(*shares));
	struct division division = { shares };

	estimate_waits(scan, &(tally_list){ ends, ARRAY_SIZE(ends) });
	/* Where no thread at all was found in such a wait, no call is known to have had it. */
	divide(scan, &division);
	for (int total = 0; total < OFF_CPU_TOTALS; total++) {
		double ns = division.seen_ns[total] ? 0 : division.unseen_ns[total];

		ends[1].wait_ns += ns;
		ends[1].runq_ns += total == total_of(OFF_CPU_QUEUED) ? ns : 0;
	}

	/* A sleep in no row is that of a command before its launch, and any other wait our doing.
	 */
	struct outside_time time = { ends[1], ends[0].runq_ns - ends[0].wait_ns, ends[0].runq_ns };

	for (int stratum = 0; stratum < STRATA; stratum++) {
		time.lifetime_ns += scan->whole[stratum].on_cpu_ns;
		for (int total = 0; total < OFF_CPU_TOTALS; total++)
			time.lifetime_ns += scan->totals[stratum][total].ns;
	}
	vec_each(off_cpu_sum, &scan->off_cpu_sums)
		time.lifetime_ns += off_cpu_sum->certain_ns;
	time.lifetime_ns = fmax(0, time.lifetime_ns);
	return time;
}
