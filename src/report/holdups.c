#include "report/holdups.h"

#include <string.h>

#include "report/bottlenecks.h"
#include "model/numbers.h"
#include "report/wait_summary.h"

#define NOTABLE_WAIT 0.01 /* of the duration */

/* A tail: of so many calls, the longest took this long, and so many times the median. */
#define TAIL_CALLS 100
#define TAIL_NS 2e7
#define TAIL_RATIO 50

static const char *const stall_causes[REASON_COUNT] = {
	[REASON_CPU] = "waiting for a CPU",
	[REASON_THROTTLED] = "on the CPU quota",
	[REASON_DISK] = "on the disk",
	[REASON_MEMORY] = "waiting for memory",
	[REASON_LOCK] = "on a kernel lock",
	[REASON_MUTEX] = "on a mutex",
	[REASON_FULL] = "on a full buffer",
	[REASON_KERNEL] = "waiting for the kernel",
	[REASON_NETWORK] = "on TCP's timers",
	[REASON_BACKOFF] = "between tries at a lock",
	[REASON_SCANNER] = "waiting for a file scanner",
};

static bool is_notable(const struct result *result, double ns)
{
	return ns >= NOTABLE_WAIT * (double)result->duration_ns;
}

struct sentences {
	FILE *out;
	int count;
};

static FILE *next_sentence(struct sentences *said)
{
	fputs(said->count++ ? " " : "", said->out);
	return said->out;
}

static bool is_yield(const struct row *row)
{
	return !strcmp(row->syscall, "sched_yield");
}

/* The call or the faults with most of this reason, or its own code. The caller frees it. */
static char *place_of(const struct result *result, const row_list *calls, enum reason reason)
{
	const struct fault_row *fault = NULL;
	const char *name = NULL;
	double largest_ns = 0, in_faults_ns = 0;

	vec_each(row, &result->faults.rows) {
		double ns = or_zero(waits_find(&row->waits, reason).sum_ns);

		in_faults_ns += ns;
		fault = ns > largest_ns ? row : fault;
		largest_ns = fmax(largest_ns, ns);
	}

	double rest_ns =
		or_zero(waits_find(&result->threads.outside, reason).sum_ns) - in_faults_ns;
	const char *path = fault && 2 * largest_ns > in_faults_ns ? fault->group.path : NULL;

	largest_ns = fmax(in_faults_ns, rest_ns);
	vec_each(row, calls) {
		double ns = is_yield(row) ? 0 : or_zero(waits_find(&row->waits, reason).sum_ns);

		name = ns > largest_ns ? row->syscall : name;
		largest_ns = fmax(largest_ns, ns);
	}
	if (name)
		return xasprintf("in %s", name);
	if (in_faults_ns > rest_ns)
		return xasprintf("in page faults%s%s", path ? " on " : "", path ?: "");
	return xstrdup(reason <= REASON_THROTTLED ? "in its own code" : "outside calls");
}

/* A rival is named only if it had the CPU for most of the wait. */
static void print_rival(FILE *out, const rival_list *rivals, double wait_ns)
{
	const struct rival *neighbour = leading_neighbour(rivals);
	AUTO_FREE char *container = neighbour ? group_container_label(&neighbour->place) : NULL;

	if (2 * rivals_ns(rivals, true) > wait_ns)
		fputs(", behind one another", out);
	else if (neighbour && 2 * neighbour->sum_ns > wait_ns)
		fprintf(out, ", behind %s%s%s", neighbour->comm, container ? " in " : "",
			container ?: "");
	else if (2 * rivals_ns(rivals, false) > wait_ns)
		fputs(", behind other processes", out);
}

static void print_stalls(struct sentences *said, const struct result *result, const row_list *calls,
			 const struct waits *whole)
{
	double stall_ns = waits_stall_ns(whole);
	const struct wait_part *cause = whole->parts.at;

	if (!is_notable(result, stall_ns))
		return;
	while (!reason_is_stall(cause->reason))
		cause++;

	AUTO_FREE char *place = place_of(result, calls, cause->reason);

	fprintf(next_sentence(said), "Its threads stalled for %s, %s of that %s, most %s",
		number_duration(stall_ns).text, number_whole_percent(cause->sum_ns / stall_ns).text,
		stall_causes[cause->reason], place);
	if (cause->reason == REASON_CPU)
		print_rival(said->out, &result->threads.rivals, cause->sum_ns);
	fputc('.', said->out);
}

/* A futex may be a lock or idleness, unless it timed out, or was followed to its waker's work. */
static double unexplained_futex_ns(const struct result *result, const struct waits *whole)
{
	struct wait_part futex = waits_find(whole, REASON_FUTEX);

	vec_each(waker, &futex.wakers)
		if (waker->by == WOKEN_BY_TIMER || !strcmp(waker->syscall, "exit") ||
		    (result->bottlenecks.followed &&
		     (waker->in_target || waker->by == WOKEN_BY_OTHER)))
			futex.sum_ns -= waker->sum_ns;
	return fmax(0, futex.sum_ns);
}

static void print_unexplained(struct sentences *said, const struct result *result, double ns,
			      const char *did)
{
	double threads = ns / (double)result->duration_ns;

	if (threads < 0.95)
		fprintf(next_sentence(said), "For %s of the time a thread",
			number_whole_percent(threads).text);
	else
		fprintf(next_sentence(said), "On average %.0f of its threads", threads);
	fprintf(said->out, " %s, and we cannot tell why.", did);
}

static void print_reasons(struct sentences *said, const struct result *result,
			  const row_list *calls, const struct waits *whole)
{
	AUTO_FREE char *bottleneck = bottleneck_sentence(result);
	double stopped_ns = waits_find(whole, REASON_STOPPED).sum_ns;
	double futex_ns = unexplained_futex_ns(result, whole);
	double unexplained_ns = futex_ns + waits_find(whole, REASON_OTHER).sum_ns;

	if (is_notable(result, stopped_ns))
		fprintf(next_sentence(said), "Its threads were stopped or frozen for %s.",
			number_duration(stopped_ns).text);
	if (bottleneck)
		fputs(bottleneck, next_sentence(said));
	else
		print_stalls(said, result, calls, whole);
	if (!bottleneck && is_notable(result, unexplained_ns) &&
	    unexplained_ns > waits_stall_ns(whole))
		print_unexplained(said, result, unexplained_ns,
				  futex_ns > 0.9 * unexplained_ns ? "slept on a futex" : "slept");
	if (!said->count && is_notable(result, result_hidden_wait_ns(result)))
		fprintf(next_sentence(said),
			"Its threads waited for %s in the calls that -e left out.",
			number_duration(result_hidden_wait_ns(result)).text);
}

/* Only where the row's waits for events are too short to be that tail. */
static bool has_tail(const struct row *row)
{
	double max_ns = row->latency.max_ns;

	return row->calls >= TAIL_CALLS && !is_yield(row) &&
	       max_ns >= fmax(TAIL_NS, TAIL_RATIO * row->latency.p50_ns) &&
	       row->latency.p50_ns > 0 &&
	       row->sum_ns[COL_WAIT] - waits_stall_ns(&row->waits) < max_ns / 2;
}

static void print_tail(struct sentences *said, const struct result *result, const row_list *calls)
{
	const struct row *worst = NULL;

	vec_each(row, calls)
		if (has_tail(row) && (!worst || row->latency.max_ns > worst->latency.max_ns))
			worst = row;
	if (worst)
		fprintf(next_sentence(said),
			"A few calls of %s took up to %s, where most take %s%s.", worst->syscall,
			number_duration(worst->latency.max_ns).text,
			number_duration(worst->latency.p50_ns).text,
			result->slow.limits.most ? "" : "; --slowest 10 lists them");
}

/* A thread that yields has asked to wait for a CPU. */
static struct waits unasked_waits(const struct result *result)
{
	struct waits whole = result_waits(result);

	vec_each(row, &result->rows)
		if (whole.has_parts && is_yield(row))
			waits_entry(&whole, REASON_CPU)->sum_ns -=
				or_zero(waits_find(&row->waits, REASON_CPU).sum_ns);
	waits_rank(&whole);
	return whole;
}

char *report_holdups(const struct result *result, const row_list *calls)
{
	CLEANUP(waits_free) struct waits whole = unasked_waits(result);
	const struct thread_time *time = &result->threads;
	double wait_ns = time->ns[THREAD_IN_CALLS] + time->ns[THREAD_OUTSIDE];
	char *text;

	if (!whole.has_parts && !time->measured)
		return NULL;

	struct sentences said = { xmemstream(&text, NULL) };

	if (whole.has_parts)
		print_reasons(&said, result, calls, &whole);
	else if (is_notable(result, wait_ns))
		print_unexplained(&said, result, wait_ns, "waited");
	print_tail(&said, result, calls);
	if (waits_are_unfollowed(result) && is_notable(result, wait_ns))
		fprintf(next_sentence(&said),
			"Whether its threads wait for one another is not known%s.",
			result->estimated ? ": --light cannot follow that" : "");
	if (!said.count)
		fputs(time->measured ? "Nothing held it up for long."
				     : "Nothing held its calls up for long.",
		      said.out);
	fclose(said.out);
	return text;
}
