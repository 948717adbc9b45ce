#include "model/bottlenecks.h"

#include <math.h>
#include <string.h>

#include "model/group.h"

/* Threads wait for each other's work all the time, so that must be much before it is news. */
#define LEAST_BUSY_WAIT 0.25
#define LEAST_BUSY_CPU 0.5
#define LEAST_BUSY_BESIDE 0.15 /* where another is worth telling */

#define MOST_KEPT 16
#define LEAST_QUEUE_SHARE 0.01

size_t comm_stem_length(const char *comm)
{
	size_t length = strlen(comm);

	while (length && strchr("0123456789*", comm[length - 1]))
		length--;
	return length;
}

int comm_compare_stems(const char *left, const char *right)
{
	size_t length = comm_stem_length(left);

	return COMPARE(length, comm_stem_length(right)) ?: strncmp(left, right, length);
}

struct activity activity_copy(const struct activity *activity)
{
	struct activity copy = *activity;

	copy.path = xstrdup_or_null(activity->path);
	copy.lock = xstrdup_or_null(activity->lock);
	return copy;
}

void activity_free(struct activity *activity)
{
	free(activity->path);
	free(activity->lock);
}

int activity_compare_roots(const struct activity *left, const struct activity *right)
{
	if (left->reason != right->reason)
		return COMPARE(left->reason, right->reason);
	return activity_is_runnable(left) ? comm_compare_stems(left->comm, right->comm)
					  : strcmp(left->syscall, right->syscall);
}

static void forget_number(char comm[COMM_SIZE], const char *other)
{
	size_t length = comm_stem_length(comm);

	if (strcmp(comm, other) && !comm_compare_stems(comm, other) && length + 1 < COMM_SIZE)
		memcpy(comm + length, "*", 2);
}

void bottleneck_add_queue(struct bottleneck *bottleneck, const struct queue *queue)
{
	const struct activity *new = &queue->activity;

	vec_each(known, &bottleneck->chain) {
		struct activity *old = &known->activity;

		if (known->depth == queue->depth && old->reason == new->reason &&
		    !strcmp(old->syscall, new->syscall) &&
		    !comm_compare_stems(old->comm, new->comm) &&
		    !strcmp(old->lock ?: "", new->lock ?: "")) {
			known->queued_ns += queue->queued_ns;
			forget_number(old->comm, new->comm);
			return;
		}
	}

	struct queue copy = { activity_copy(new), queue->depth, queue->queued_ns };

	free(copy.activity.path);
	copy.activity.path = NULL;
	*vec_push(&bottleneck->chain) = copy;
}

static int compare_sizes(const void *left, const void *right)
{
	const struct queue *a = left, *b = right;

	return COMPARE(rint(b->queued_ns), rint(a->queued_ns))
		       ?: activity_compare_roots(&a->activity, &b->activity);
}

static int compare_depths(const void *left, const void *right)
{
	return COMPARE(((const struct queue *)left)->depth, ((const struct queue *)right)->depth)
		       ?: compare_sizes(left, right);
}

static void rank_chain(struct bottleneck *bottleneck)
{
	__auto_type chain = &bottleneck->chain;

	vec_sort(chain, compare_sizes);
	while (chain->len > LISTED_QUEUES ||
	       (chain->len > 1 &&
		chain->at[chain->len - 1].queued_ns < LEAST_QUEUE_SHARE * bottleneck->queued_ns))
		activity_free(&chain->at[--chain->len].activity);
	vec_sort(chain, compare_depths);
}

static void bottleneck_free(struct bottleneck *bottleneck)
{
	activity_free(&bottleneck->root);
	vec_each(queue, &bottleneck->chain)
		activity_free(&queue->activity);
	vec_free(&bottleneck->chain);
}

static int compare_busy(const void *left, const void *right)
{
	const struct bottleneck *a = left, *b = right;

	return COMPARE(b->busy, a->busy) ?: activity_compare_roots(&a->root, &b->root);
}

void bottlenecks_rank(struct bottlenecks *bottlenecks)
{
	__auto_type list = &bottlenecks->list;

	vec_sort(list, compare_busy);
	while (list->len > MOST_KEPT)
		bottleneck_free(&list->at[--list->len]);
	vec_each(bottleneck, list)
		rank_chain(bottleneck);
}

size_t bottlenecks_worth_telling(const struct bottlenecks *bottlenecks)
{
	size_t count = 0;
	double on_cpus = 0, most_wait = 0;

	/* On a busy machine, one thread's work is divided between running and waiting to run. */
	vec_each(one, &bottlenecks->list) {
		if (one->busy < LEAST_BUSY_BESIDE)
			break;
		count++;
		if (activity_is_runnable(&one->root))
			on_cpus += one->busy;
		else
			most_wait = fmax(most_wait, one->busy);
	}
	return most_wait >= LEAST_BUSY_WAIT || on_cpus >= LEAST_BUSY_CPU ? count : 0;
}

/* The side with more time behind it keeps its texts. */
static void add_bottleneck(struct bottlenecks *whole, const struct bottleneck *part, double share)
{
	struct bottleneck *sum = NULL;

	vec_each(known, &whole->list)
		sum = activity_compare_roots(&known->root, &part->root) ? sum : known;
	sum = sum ?: vec_push(&whole->list);
	if (part->queued_ns >= sum->queued_ns) {
		activity_free(&sum->root);
		sum->root = activity_copy(&part->root);
	}
	sum->busy = fmin(1, sum->busy + share * part->busy);
	sum->queued_ns += part->queued_ns;
	vec_each(queue, &part->chain)
		bottleneck_add_queue(sum, queue);
}

void bottlenecks_merge(struct bottlenecks *whole, const struct bottlenecks *part, double share)
{
	whole->followed |= part->followed;
	vec_each(known, &whole->list)
		known->busy *= 1 - share;
	vec_each(one, &part->list)
		add_bottleneck(whole, one, share);
	bottlenecks_rank(whole);
}

void bottlenecks_free(struct bottlenecks *bottlenecks)
{
	vec_each(bottleneck, &bottlenecks->list)
		bottleneck_free(bottleneck);
	vec_free(&bottlenecks->list);
}
