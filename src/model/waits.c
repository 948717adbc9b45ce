#include "model/waits.h"

#include <math.h>
#include <string.h>

#define LISTED_WAKERS 10

const char *const woken_by_names[WOKEN_BY_COUNT] = {
	[WOKEN_BY_OTHER] = "other",
	[WOKEN_BY_TASK] = "task",
	[WOKEN_BY_TIMER] = "timer",
	[WOKEN_BY_INTERRUPT] = "interrupt",
};

int waker_compare_keys(const void *left, const void *right)
{
	const struct waker *a = left, *b = right;
	int order = COMPARE(a->by, b->by) ?: COMPARE(a->pid, b->pid);

	order = order ?: COMPARE(a->in_target, b->in_target);
	order = order ?: strcmp(a->comm, b->comm);
	return order ?: strcmp(a->syscall, b->syscall);
}

struct wait_part *waits_entry(struct waits *waits, enum reason reason)
{
	vec_each(part, &waits->parts)
		if (part->reason == reason)
			return part;
	*vec_push(&waits->parts) = (struct wait_part){ reason };
	return &waits->parts.at[waits->parts.len - 1];
}

struct wait_part waits_find(const struct waits *waits, enum reason reason)
{
	double none_ns = waits->has_parts ? 0 : NAN;

	vec_each(part, &waits->parts)
		if (part->reason == reason)
			return *part;
	return (struct wait_part){ reason, none_ns, none_ns };
}

double waits_stall_ns(const struct waits *waits)
{
	double ns = waits->has_parts ? 0 : NAN;

	vec_each(part, &waits->parts)
		ns += reason_is_stall(part->reason) ? part->sum_ns : 0;
	return ns;
}

double wait_part_ended_within_ns(const struct wait_part *part)
{
	double ns = 0;

	vec_each(waker, &part->wakers)
		ns += waker->in_target ? waker->sum_ns : 0;
	return fmin(ns, part->sum_ns);
}

static void add_wakers(waker_list *wakers, const waker_list *more)
{
	vec_each(waker, more)
		*vec_push(wakers) = *waker;
}

void waits_add(struct waits *waits, const struct waits *more)
{
	waits->has_parts |= more->has_parts;
	add_wakers(&waits->wakers, &more->wakers);
	vec_each(part, &more->parts) {
		struct wait_part *sum = waits_entry(waits, part->reason);

		sum->sum_ns += part->sum_ns;
		sum->ci95_ns = hypot(sum->ci95_ns, part->ci95_ns);
		add_wakers(&sum->wakers, &part->wakers);
	}
}

/* By whole nanoseconds, so that a saved result comes back in the same order. */
static int compare_wakers(const void *left, const void *right)
{
	const struct waker *a = left, *b = right;

	return COMPARE(rint(b->sum_ns), rint(a->sum_ns)) ?: waker_compare_keys(a, b);
}

static void fold_wakers(waker_list *wakers)
{
	size_t kept = 0;

	vec_sort(wakers, waker_compare_keys);
	vec_each(waker, wakers) {
		struct waker *last = kept ? &wakers->at[kept - 1] : NULL;

		if (last && !waker_compare_keys(waker, last)) {
			last->sum_ns += waker->sum_ns;
			last->threads =
				last->threads > waker->threads ? last->threads : waker->threads;
		} else if (rint(waker->sum_ns) > 0) {
			wakers->at[kept++] = *waker;
		}
	}
	wakers->len = kept;
	vec_sort(wakers, compare_wakers);
}

static void rank_wakers(waker_list *wakers)
{
	size_t named = 0;

	fold_wakers(wakers);
	vec_each(waker, wakers)
		if (waker->by != WOKEN_BY_OTHER && ++named > LISTED_WAKERS)
			*waker = (struct waker){ WOKEN_BY_OTHER, .sum_ns = waker->sum_ns };
	if (named > LISTED_WAKERS)
		fold_wakers(wakers);
}

static int compare_parts(const void *left, const void *right)
{
	const struct wait_part *a = left, *b = right;

	return COMPARE(rint(b->sum_ns), rint(a->sum_ns)) ?: COMPARE(a->reason, b->reason);
}

void waits_rank(struct waits *waits)
{
	vec_sort(&waits->parts, compare_parts);
	while (waits->parts.len && !(rint(waits->parts.at[waits->parts.len - 1].sum_ns) > 0)) {
		waits->parts.len--;
		vec_free(&waits->parts.at[waits->parts.len].wakers);
	}
	vec_each(part, &waits->parts)
		rank_wakers(&part->wakers);
	rank_wakers(&waits->wakers);
}

void waits_free(struct waits *waits)
{
	vec_each(part, &waits->parts)
		vec_free(&part->wakers);
	vec_free(&waits->parts);
	vec_free(&waits->wakers);
}
