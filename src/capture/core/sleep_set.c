#include "capture/core/sleep_set.h"

#include <search.h>
#include <string.h>

#include "model/frames.h"
#include "capture/core/loader.h"

/* What a function says of a sleep that has it on the stack of the sleeper, or of the waker. */
struct meaning {
	struct sleep_signs signs;
	bool known;
	uint8_t woken_by;
	uint8_t waking; /* an enum waking_frame */
	bool handles_faults;
};

static struct meaning meaning_of(struct sleep_set *set, size_t symbol)
{
	const struct kernel_symbols *symbols = set->symbols;
	const char *name = kernel_symbol_name(symbols, symbol);

	if (!name)
		return (struct meaning){ NO_SLEEP_SIGNS, true, WOKEN_BY_TASK };
	set->meanings =
		set->meanings ?: xcalloc(kernel_symbols_count(symbols), sizeof(struct meaning));
	if (!set->meanings[symbol].known)
		set->meanings[symbol] =
			(struct meaning){ sleep_signs_of(name), true,
					  runs_timers(name)		       ? WOKEN_BY_TIMER
					  : frame_role(name) == ROLE_INTERRUPT ? WOKEN_BY_INTERRUPT
									       : WOKEN_BY_TASK,
					  waking_frame_of(name), frame_role(name) == ROLE_FAULT };
	return set->meanings[symbol];
}

/* A return address follows its call, which may be the last instruction of a function. */
static size_t symbol_of_frame(const struct sleep_set *set, const struct sleep_event *event, int i)
{
	return kernel_symbol_at(set->symbols, event->frames[i] - 1);
}

struct sleep_signs sleep_set_signs(struct sleep_set *set, const struct sleep_event *event)
{
	struct sleep_signs signs =
		meaning_of(set, kernel_symbol_at(set->symbols, event->callee)).signs;

	for (int i = 0; i < event->depth; i++)
		sleep_signs_add(&signs, meaning_of(set, symbol_of_frame(set, event, i)).signs);
	return signs;
}

static bool waker_passes(struct sleep_set *set, const struct sleep_event *event,
			 enum waking_frame frame)
{
	for (int i = 0; i < event->waker_depth; i++)
		if (meaning_of(set, symbol_of_frame(set, event, event->depth + i)).waking == frame)
			return true;
	return false;
}

/* A packet from another machine that comes just after a timer has expired does so by chance. */
static enum reason reason_by_signs(struct sleep_set *set, const struct sleep_event *event,
				   struct sleep_signs signs)
{
	uint32_t flags = event->flags;

	if (flags & STACK_AFTER_TCP_TIMER && !waker_passes(set, event, WAKING_LOOPBACK))
		flags &= ~STACK_AFTER_TCP_TIMER;
	return sleep_reason(signs, flags);
}

enum reason sleep_set_reason(struct sleep_set *set, const struct sleep_event *event)
{
	return reason_by_signs(set, event, sleep_set_signs(set, event));
}

/* Of the softirqs that a task runs, only the receiving of its own send is its doing. */
struct waker sleep_set_waker(struct sleep_set *set, const struct sleep_event *event)
{
	struct waker waker = { WOKEN_BY_TASK };

	for (int i = 0; i < event->waker_depth && waker.by == WOKEN_BY_TASK; i++)
		waker.by = meaning_of(set, symbol_of_frame(set, event, event->depth + i)).woken_by;
	if (waker.by == WOKEN_BY_TASK &&
	    (event->waker_is_idle ||
	     (waker_passes(set, event, WAKING_SOFTIRQ) &&
	      !(event->waker_call && waker_passes(set, event, WAKING_LOOPBACK)))))
		waker.by = WOKEN_BY_INTERRUPT;
	if (waker.by != WOKEN_BY_TASK)
		return waker;

	AUTO_FREE char *comm = text_safe(event->waker_comm);

	snprintf(waker.comm, sizeof(waker.comm), "%s", comm);
	waker.pid = (int)event->waker_pid;
	waker.in_target = event->waker_is_target;
	if (event->waker_call)
		loader_name_call(event->waker_call, waker.syscall);
	return waker;
}

static int compare_sums(const void *left, const void *right)
{
	const struct sleep_sum *a = left, *b = right;
	int order = COMPARE(a->row, b->row) ?: COMPARE(a->reason, b->reason);

	order = order ?: COMPARE(a->has_waker, b->has_waker) ?: COMPARE(a->awaited, b->awaited);
	order = order ?: COMPARE(a->fault_site, b->fault_site);
	return order ?: waker_compare_keys(&a->waker, &b->waker);
}

static struct sleep_sum *find_sum(struct sleep_set *set, struct sleep_sum key)
{
	struct sleep_sum **found = tfind(&key, &set->tree, compare_sums);

	if (found)
		return *found;
	if (set->count >= NAMED_SLEEP_SUMS) {
		key.waker.pid = 0;
		key.fault_site = key.fault_site ? SITE_UNSURE : 0;
	}
	if (set->count >= 2 * NAMED_SLEEP_SUMS && key.waker.by == WOKEN_BY_TASK &&
	    !tfind(&key, &set->tree, compare_sums))
		key.waker = (struct waker){ WOKEN_BY_OTHER };
	found = tsearch(&key, &set->tree, compare_sums);
	if (*found == &key) {
		*found = xmemdup(&key, sizeof(key));
		set->count++;
	}
	return *found;
}

/* A fault that waits for the lock on the mappings has no site yet. */
static uint64_t fault_site_of(struct sleep_set *set, const struct sleep_event *event)
{
	if (event->fault_site || event->row_id != ROW_OUTSIDE || event->flags & STACK_STOPPED)
		return event->fault_site;
	for (int i = 0; i < event->depth; i++)
		if (meaning_of(set, symbol_of_frame(set, event, i)).handles_faults)
			return SITE_UNSURE;
	return 0;
}

static int compare_threads(const void *left, const void *right)
{
	const struct waking_thread *a = left, *b = right;

	return strcmp(a->comm, b->comm) ?: COMPARE(a->tid, b->tid);
}

static void note_thread(struct sleep_set *set, const struct waker *waker, uint32_t tid)
{
	struct waking_thread thread = { .pid = waker->pid, .tid = tid };

	memcpy(thread.comm, waker->comm, sizeof(thread.comm));
	if (set->threads.len &&
	    bsearch(&thread, set->threads.at, set->threads.len, sizeof(thread), compare_threads))
		return;
	*vec_push(&set->threads) = thread;
	vec_sort(&set->threads, compare_threads);
}

static struct sleep_sum *sum_for(struct sleep_set *set, const struct sleep_event *event)
{
	struct sleep_signs signs = sleep_set_signs(set, event);
	struct sleep_sum key = { event->row_id, reason_by_signs(set, event, signs),
				 event->waker_depth };

	key.awaited = sleep_awaited(signs, event->flags, key.reason);
	key.fault_site = fault_site_of(set, event);
	if (key.has_waker)
		key.waker = sleep_set_waker(set, event);
	if (key.waker.by == WOKEN_BY_TASK && set->threads.len < MOST_WAKING_THREADS)
		note_thread(set, &key.waker, event->waker_tid);
	return find_sum(set, key);
}

void sleep_set_add_drawn(struct sleep_set *set, const struct sleep_event *event, double weight_ns)
{
	struct sleep_sum *sum = sum_for(set, event);

	sum->drawn_ns += weight_ns;
	sum->drawn_variance += weight_ns * weight_ns;
}

void sleep_set_add(struct sleep_set *set, const struct sleep_event *event)
{
	double ns = (double)event->ns, period_ns = (double)event->period_ns;
	struct sleep_sum *sum = sum_for(set, event);

	if (ns >= period_ns) {
		sum->certain_ns += ns;
	} else {
		sum->drawn_ns += period_ns;
		sum->drawn_variance += period_ns * (period_ns - ns);
	}
}

static void copy_sum(const void *node, VISIT order, void *sleeps)
{
	if (order == postorder || order == leaf)
		*vec_push(&((struct sleep_evidence *)sleeps)->sums) =
			**(struct sleep_sum *const *)node;
}

void sleep_set_take(struct sleep_set *set, struct sleep_evidence *sleeps)
{
	twalk_r(set->tree, copy_sum, sleeps);
	vec_each(sum, &sleeps->sums)
		vec_each(thread, &set->threads)
			sum->waker.threads += thread->pid == sum->waker.pid &&
					      !strcmp(thread->comm, sum->waker.comm);
	vec_free(&set->threads);
	tdestroy(set->tree, free);
	set->tree = NULL;
	set->count = 0;
}

void sleep_set_free(struct sleep_set *set)
{
	tdestroy(set->tree, free);
	free(set->meanings);
	vec_free(&set->threads);
}
