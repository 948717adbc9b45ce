#include "report/wait_summary.h"

#include <string.h>

#include "model/numbers.h"

#define LEAST_SHARE 0.02
#define LONGEST_COMM 15	    /* a name may have been cut to this, and so lost its number */
#define SEVERAL_THREADS 1.1 /* on average */

double wait_part_in_class_ns(const struct wait_part *part, enum wait_class class)
{
	if (reason_is_stall(part->reason) || class == WAITS_STALLED)
		return reason_is_stall(part->reason) && class == WAITS_STALLED ? part->sum_ns : 0;
	if (part->reason == REASON_STOPPED || class == WAITS_STOPPED)
		return part->reason == REASON_STOPPED && class == WAITS_STOPPED ? part->sum_ns : 0;

	double within_ns = wait_part_ended_within_ns(part);

	return class == WAITS_WITHIN ? within_ns : part->sum_ns - within_ns;
}

static double row_ns_in_class(const struct row *row, enum wait_class class)
{
	double ns = 0;

	vec_each(part, &row->waits.parts)
		ns += wait_part_in_class_ns(part, class);
	return ns;
}

static int compare_rows(const void *left, const void *right)
{
	const struct waiting_row *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: row_compare_keys(a->row, b->row);
}

static void add_rows(struct wait_summary *summary, const row_list *rows, enum wait_class class)
{
	vec_each(row, rows) {
		double ns = row_ns_in_class(row, class);

		summary->ns += ns;
		if (ns >= 1)
			*vec_push(&summary->rows) = (struct waiting_row){ row, ns };
	}
}

struct wait_summary wait_summary_of(const struct result *result, enum wait_class class)
{
	struct wait_summary summary = { .outside = result_outside_rows(result) };

	add_rows(&summary, &result->rows, class);
	add_rows(&summary, &summary.outside, class);
	vec_sort(&summary.rows, compare_rows);
	summary.all_rows = summary.rows.len;
	while (summary.rows.len > 1 &&
	       summary.rows.at[summary.rows.len - 1].ns < LEAST_SHARE * summary.rows.at->ns)
		summary.rows.len--;
	return summary;
}

char *wait_summary_rest(const struct wait_summary *summary, size_t shown, double *ns)
{
	size_t more = summary->all_rows;

	*ns = summary->ns;
	for (size_t i = 0; i < shown && i < summary->rows.len; i++, more--)
		*ns = fmax(0, *ns - summary->rows.at[i].ns);
	return more ? xasprintf("%zu more row%s", more, more == 1 ? "" : "s") : NULL;
}

void wait_summary_free(struct wait_summary *summary)
{
	vec_free(&summary->rows);
	rows_free(&summary->outside);
}

bool waits_are_unfollowed(const struct result *result)
{
	return result->threads.measured && !result->bottlenecks.followed &&
	       result->threads.ns[THREAD_TOTAL] > SEVERAL_THREADS * (double)result->duration_ns;
}

char *wait_class_heading(const struct result *result, enum wait_class class, double ns)
{
	static const char *const openings[WAIT_CLASS_COUNT] = {
		[WAITS_STALLED] = "Stalls held work up for",
		[WAITS_STOPPED] = "Stopped or frozen for",
		[WAITS_WITHIN] = "Threads waited for each other for",
		[WAITS_IDLE] = "Idle for",
	};

	return xasprintf("%s %s",
			 class == WAITS_IDLE && waits_are_unfollowed(result)
				 ? "Waited for events for"
				 : openings[class],
			 number_duration(ns).text);
}

char *waker_phrase(const struct waker *waker)
{
	if (waker->by != WOKEN_BY_TASK)
		return xstrdup(waker->by == WOKEN_BY_TIMER ? "a timer" : "an interrupt");
	if (waker->threads > 1 && strlen(waker->comm) >= LONGEST_COMM)
		return xasprintf("%d threads named %s%s%s", waker->threads, waker->comm,
				 *waker->syscall ? " in " : "", waker->syscall);
	return xasprintf("%s%s%s", waker->comm, *waker->syscall ? " in " : "", waker->syscall);
}

static const struct waker *leading_waker(const struct wait_part *part, enum wait_class class)
{
	vec_each(waker, &part->wakers)
		if (waker->by != WOKEN_BY_OTHER &&
		    (class < WAITS_WITHIN || waker->in_target == (class == WAITS_WITHIN)))
			return waker;
	return NULL;
}

static char *part_phrase(const struct wait_part *part, enum wait_class class)
{
	const struct waker *waker = leading_waker(part, class);
	double ns = wait_part_in_class_ns(part, class);
	bool rough = is_rough(part->sum_ns, part->ci95_ns);
	AUTO_FREE char *amount = xasprintf("%s %s%s", reason_names[part->reason], rough ? "~" : "",
					   number_duration(ns).text);

	if (!waker)
		return xstrdup(amount);

	AUTO_FREE char *who = waker_phrase(waker);

	if (waker->sum_ns >= (1 - 5 * LEAST_SHARE) * ns)
		return xasprintf("%s (ended by %s)", amount, who);
	return xasprintf("%s (%s ended by %s)", amount,
			 number_whole_percent(waker->sum_ns / ns).text, who);
}

text_list wait_phrases(const struct row *row, enum wait_class class)
{
	double least_ns = fmax(1, LEAST_SHARE * row_ns_in_class(row, class));
	text_list phrases = { 0 };

	vec_each(part, &row->waits.parts)
		if (wait_part_in_class_ns(part, class) >= least_ns)
			*vec_push(&phrases) = part_phrase(part, class);
	if (class == WAITS_STALLED && row->waits.calls >= 1)
		*vec_push(&phrases) =
			xasprintf("%s call%s waited",
				  number_count((uint64_t)fmin(row->waits.calls, 0x1p63)).text,
				  row->waits.calls < 2 ? "" : "s");
	return phrases;
}
