#include "model/thread_time.h"

#include <string.h>

const char *const thread_part_names[THREAD_PART_COUNT] = {
	[THREAD_TOTAL] = "total",
	[THREAD_CPU] = "cpu",
	[THREAD_IN_CALLS] = "wait_in_calls",
	[THREAD_OUTSIDE] = "wait_outside",
};

int rival_compare_keys(const void *left, const void *right)
{
	const struct rival *a = left, *b = right;
	int order = COMPARE(a->pid, b->pid) ?: COMPARE(a->in_target, b->in_target);

	order = order ?: strcmp(a->comm, b->comm);
	return order ?: group_compare(&a->place, &b->place);
}

void rivals_add(rival_list *rivals, const struct rival *rival)
{
	struct rival *copy = vec_push(rivals);

	*copy = *rival;
	group_copy(&copy->place, &rival->place);
}

void rival_forget_name(struct rival *rival)
{
	group_free(&rival->place);
	*rival = (struct rival){ OTHER_LABEL, 0, { 0 }, rival->in_target, rival->sum_ns };
}

/* By whole nanoseconds, so that a saved result comes back in the same order. */
static int compare_sums(const void *left, const void *right)
{
	const struct rival *a = left, *b = right;

	return COMPARE(rint(b->sum_ns), rint(a->sum_ns)) ?: rival_compare_keys(a, b);
}

static void join_equals(rival_list *rivals)
{
	size_t kept = 0;

	vec_sort(rivals, rival_compare_keys);
	vec_each(rival, rivals) {
		if (kept && !rival_compare_keys(rival, &rivals->at[kept - 1])) {
			rivals->at[kept - 1].sum_ns += rival->sum_ns;
			group_free(&rival->place);
		} else {
			rivals->at[kept++] = *rival;
		}
	}
	rivals->len = kept;
	vec_sort(rivals, compare_sums);
}

/* Calls `lose` for each named rival past the `most` largest. */
static void thin_out(rival_list *rivals, size_t most, void (*lose)(struct rival *))
{
	size_t named = 0;

	vec_each(rival, rivals)
		if (strcmp(rival->comm, OTHER_LABEL) && ++named > most)
			lose(rival);
	join_equals(rivals);
}

static void forget_pid(struct rival *rival)
{
	rival->pid = 0;
}

/* Small ones first lose only their pids, so that a build's many compilers add up to one rival. */
void rivals_rank(rival_list *rivals, size_t most)
{
	join_equals(rivals);
	if (rivals->len > most)
		thin_out(rivals, most / 4, forget_pid);
	thin_out(rivals, most, rival_forget_name);
}

double rivals_ns(const rival_list *rivals, bool in_target)
{
	double ns = 0;

	vec_each(rival, rivals)
		ns += rival->in_target == in_target ? rival->sum_ns : 0;
	return ns;
}

const struct rival *leading_neighbour(const rival_list *rivals)
{
	vec_each(rival, rivals)
		if (!rival->in_target && strcmp(rival->comm, OTHER_LABEL))
			return rival;
	return NULL;
}

char *rival_label(const struct rival *rival)
{
	return rival->pid ? xasprintf("%s[%d]", rival->comm, rival->pid) : xstrdup(rival->comm);
}

void rivals_free(rival_list *rivals)
{
	vec_each(rival, rivals)
		group_free(&rival->place);
	vec_free(rivals);
}

void thread_time_free(struct thread_time *time)
{
	waits_free(&time->outside);
	rivals_free(&time->rivals);
	*time = (struct thread_time){ 0 };
}
