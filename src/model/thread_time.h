/* Where all the time of the target's threads went, and who kept them from a CPU. */
#pragma once

#include "model/group.h"
#include "model/waits.h"

enum thread_part {
	THREAD_TOTAL, /* their lifetimes, to which the others add up */
	THREAD_CPU,   /* with what tracing took */
	THREAD_IN_CALLS,
	THREAD_OUTSIDE,
	THREAD_PART_COUNT
};

extern const char *const thread_part_names[THREAD_PART_COUNT];

/* What stands in place of a call's name for a wait that is in no call and in no fault. */
#define NO_CALL "(no call)"

/* The name of the rival that steal time stands for. */
#define HYPERVISOR "(hypervisor)"

#define LISTED_RIVALS 100 /* the rest are folded into OTHER_LABEL */

/* A process that had a CPU while one of the target's threads waited for it. */
struct rival {
	char comm[COMM_SIZE];
	int pid;	    /* 0 if it is not known, and for several */
	struct group place; /* its cgroup and that one's owners, as far as they are known */
	bool in_target;
	double sum_ns;
};

typedef VEC(struct rival) rival_list; /* it owns their places */

struct thread_time {
	bool measured; /* release 0.1.0 did not */
	double ns[THREAD_PART_COUNT];
	struct waits outside;
	rival_list rivals; /* the largest first */
};

/* For qsort(): by all but the sum. */
int rival_compare_keys(const void *left, const void *right);

/* Appends a copy. */
void rivals_add(rival_list *rivals, const struct rival *rival);

/* Takes away all that tells it from others. */
void rival_forget_name(struct rival *rival);

/* Adds up equal rivals, orders them, and keeps the names of the `most` largest. */
void rivals_rank(rival_list *rivals, size_t most);

/* The time of those inside the target, or of those outside it. */
double rivals_ns(const rival_list *rivals, bool in_target);

/* The largest outside the target, or NULL. */
const struct rival *leading_neighbour(const rival_list *rivals);

/* `backup[77]`. The caller frees it. */
char *rival_label(const struct rival *rival);

void rivals_free(rival_list *rivals);
void thread_time_free(struct thread_time *time);
