#include "check/stat_summary.h"

#include "analysis/spread.h"
#include "analysis/stats.h"
#include "model/numbers.h"

#define NOTABLE_GAP 0.05
#define TAIL_OF_95 0.025

/* With fewer, the share is uncertain by over 10 points. */
#define LEAST_TICKS 100

/* cputime_adjust() gives a run that met no tick wholly to user, and repeats do not mend that. */
#define LEAST_TICKS_A_RUN 10

static const char *cause_of_gap(const struct stat_means *means)
{
	struct estimate gap = estimate_difference(means->cpu_ns, means->task_clock_ns);

	/* begin_new_exec() starts the clock once the old memory is gone, and do_exit() stops it. */
	if (means->command && gap.value > 0 && gap.value < means->ends_ns)
		return "The task clock leaves out part of the command's execve and exit, which we count.";
	if (means->repeats < 2)
		return "The two sides are different runs; -r shows how much runs differ.";
	if (fabs(gap.value) <= student_t(TAIL_OF_95, means->repeats - 1) * gap.error)
		return "The gap is within the spread between runs.";
	return means->command
		       ? "The gap is beyond the spread between runs: the command does other work when traced, or our correction is off by that much."
		       : "The gap is beyond the spread between periods: the target does other work when traced, or our correction is off by that much.";
}

static void compare_totals(struct sheet *sheet, const struct stat_means *means)
{
	double clock_ns = means->task_clock_ns.value, cpu_ns = means->cpu_ns.value;
	double share = clock_ns > 0 ? cpu_ns / clock_ns : NAN;
	double calls = round(100 * means->calls_ns / clock_ns);

	sheet_add_figure(sheet, "task_clock_accounted", share);
	if (isnan(share)) {
		sheet_summarise(sheet, "The totals cannot be compared: %s.",
				clock_ns > 0 ? "not all of our CPU time was measured"
					     : "perf counted no CPU time");
		return;
	}
	sheet_summarise(
		sheet,
		"Our figures add up to %.0f%% of perf's task clock, which is exact: %.0f%% in system calls, and %.0f%% outside them.",
		round(100 * share), calls, round(100 * share) - calls);
	if (fabs(share - 1) > NOTABLE_GAP)
		sheet_summarise(sheet, "%s", cause_of_gap(means));
}

/* Returns whether the two splits into user and system time could be compared. */
static bool compare_splits(struct sheet *sheet, const struct stat_means *means)
{
	double ticks = means->ticks * means->repeats;
	double theirs = means->system_ns / (means->user_ns + means->system_ns);
	double ours = means->kernel_ns / means->cpu_ns.value;

	if (!(ticks >= LEAST_TICKS && means->ticks >= LEAST_TICKS_A_RUN)) {
		sheet_summarise(
			sheet,
			"User and system cannot be compared: perf's rest on about %.*f timer ticks a %s.",
			means->ticks < LEAST_TICKS_A_RUN, or_zero(means->ticks),
			means->command ? "run" : "period");
		return false;
	}
	if (isnan(ours)) {
		sheet_summarise(
			sheet,
			"User and system cannot be compared: we have too few samples outside calls.");
		return false;
	}

	double margin = Z95 * sampled_share(theirs * ticks, ticks).error;

	sheet_summarise(
		sheet,
		"The kernel's share is %s by our samples, and %s +/- %s by perf's %.0f timer ticks.",
		number_whole_percent(ours).text, number_whole_percent(theirs).text,
		number_whole_percent(margin).text, ticks);
	if (ours > theirs + margin)
		sheet_summarise(
			sheet,
			"A tick cannot fire on the way out of a call or a fault, so perf counts that time as user.");
	return true;
}

void stat_summarise(struct sheet *sheet, const struct stat_means *means)
{
	sheet_add_figure(sheet, "accounted",
			 means->system_ns > 0 ? means->calls_ns / means->system_ns : NAN);
	compare_totals(sheet, means);
	sheet_add_flag(sheet, "system_comparable", compare_splits(sheet, means));
}
