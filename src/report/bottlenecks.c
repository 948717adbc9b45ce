#include "report/bottlenecks.h"

#include <string.h>

#include "report/markup.h"
#include "model/callers.h"
#include "model/numbers.h"
#include "report/paragraph.h"

#define LISTED_IN_BRIEF 2
#define MOST_SHARE                                                                                 \
	0.6 /* of the queued time, for a lock to be named as the one that they wait for */

/* Rounded as it is saved, so that a saved copy reads the same. */
static double busy(const struct bottleneck *bottleneck)
{
	return share_as_saved(bottleneck->busy);
}

/* `in fsync of /data/log`, as it follows "a thread was". The caller frees it. */
static char *root_phrase(const struct activity *root)
{
	const char *call = root->syscall;

	if (root->reason == ON_CPU)
		return *call ? xasprintf("running in %s", call) : xstrdup("running its own code");
	if (root->reason == REASON_CPU)
		return xstrdup("waiting for a CPU");
	if (root->reason == REASON_THROTTLED)
		return xstrdup("held back by the CPU quota");
	if (!*call)
		return xasprintf("waiting outside calls (%s)", reason_names[root->reason]);
	if (root->lock)
		return xasprintf("in %s, waiting for %s", call, root->lock);
	if (root->reason == REASON_NETWORK)
		return xasprintf("in %s, waiting for one of TCP's timers", call);
	if (root->reason == REASON_DISK)
		return xasprintf("in %s%s%s", call, root->path ? " of " : "", root->path ?: "");
	return xasprintf("in %s%s%s (%s)", call, root->path ? " of " : "", root->path ?: "",
			 reason_names[root->reason]);
}

/* `worker in futex, on log_lock`. The caller frees it. */
static char *queue_phrase(const struct activity *queue)
{
	const char *lock = queue->lock ?: queue->reason == REASON_MUTEX ? "a mutex" : NULL;

	return xasprintf("%s %s%s%s%s", queue->comm, *queue->syscall ? "in " : "outside calls",
			 queue->syscall, lock ? " on " : "", lock ?: "");
}

/* How many threads were behind it, while any was. */
static double others(const struct result *result, const struct bottleneck *bottleneck)
{
	return fmax(1,
		    round(bottleneck->queued_ns / busy(bottleneck) / (double)result->duration_ns));
}

static const char *leading_lock(const struct bottleneck *bottleneck)
{
	vec_each(queue, &bottleneck->chain)
		if (queue->queued_ns > MOST_SHARE * bottleneck->queued_ns)
			return queue->activity.lock;
	return NULL;
}

char *bottleneck_sentence(const struct result *result)
{
	if (!bottlenecks_worth_telling(&result->bottlenecks))
		return NULL;

	const struct bottleneck *first = result->bottlenecks.list.at;
	AUTO_FREE char *root = root_phrase(&first->root);
	AUTO_FREE char *who =
		first->root.reason == ON_CPU ? xasprintf(" (%s)", first->root.comm) : xstrdup("");
	const char *lock = leading_lock(first);
	double count = others(result, first);

	return xasprintf(
		"For %s of the time a thread%s was %s, with %.0f other%s queued behind it%s%s.",
		number_whole_percent(busy(first)).text, who, root, count, count > 1 ? "s" : "",
		lock ? " on " : "", lock ?: "");
}

void print_bottlenecks(FILE *out, const struct result *result, bool brief)
{
	size_t count = bottlenecks_worth_telling(&result->bottlenecks);

	if (count)
		fputs("Bottlenecks, by the share of the time in which threads waited for them\n",
		      out);
	for (size_t i = 0; i < count && (!brief || i < LISTED_IN_BRIEF); i++) {
		const struct bottleneck *one = &result->bottlenecks.list.at[i];
		AUTO_FREE char *share = xasprintf("  %4s", number_whole_percent(busy(one)).text);
		AUTO_FREE char *root = root_phrase(&one->root);
		AUTO_FREE char *lead = xasprintf("%s %s", one->root.comm, root);
		struct paragraph line = paragraph_begin(out, share, 8);
		AUTO_FREE char *caller = bottleneck_caller(result, &one->root);

		paragraph_lead(&line, lead);
		if (caller)
			paragraph_item(&line, "from %s", caller);
		paragraph_item(&line, "%s queued", number_duration(one->queued_ns).text);
		paragraph_end(&line);
		for (size_t at = 0; at < one->chain.len && !brief; at++) {
			const struct queue *queue = &one->chain.at[at];
			AUTO_FREE char *phrase = queue_phrase(&queue->activity);

			line = paragraph_begin(out, "", 6 + 2 * queue->depth);
			paragraph_item(&line, "< %s %s", phrase,
				       number_duration(queue->queued_ns).text);
			paragraph_end(&line);
		}
	}
}

static void draw_chain(FILE *out, const struct result *result, const struct bottleneck *bottleneck)
{
	AUTO_FREE char *root = root_phrase(&bottleneck->root);
	AUTO_FREE char *caller = bottleneck_caller(result, &bottleneck->root);
	int depth = 0;

	markup_text(out, "<div class=\"chain\"><div><p class=\"root\"><b>", bottleneck->root.comm,
		    "</b> ");
	markup_text(out, "", root, "");
	if (caller)
		markup_text(out, ", from ", caller, "");
	fprintf(out, "<small>for %s of the time</small></p>",
		number_whole_percent(busy(bottleneck)).text);
	vec_each(queue, &bottleneck->chain) {
		AUTO_FREE char *phrase = queue_phrase(&queue->activity);

		if (queue->depth != depth)
			fputs("</div><span aria-label=\"holds up\">&larr;</span><div>", out);
		depth = queue->depth;
		markup_text(out, "<p>", phrase, "");
		fprintf(out, "<small>%.1f waiting, for %s in all</small></p>",
			queue->queued_ns / busy(bottleneck) / (double)result->duration_ns,
			number_duration(queue->queued_ns).text);
	}
	fputs("</div></div>\n", out);
}

void page_bottlenecks(FILE *out, const struct result *result)
{
	size_t count = bottlenecks_worth_telling(&result->bottlenecks);

	if (count)
		fputs("<h2>Bottlenecks, and the threads that waited for them</h2>\n", out);
	for (size_t i = 0; i < count; i++)
		draw_chain(out, result, &result->bottlenecks.list.at[i]);
}
