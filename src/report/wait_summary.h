/* The waits of a result as people read them: the stalls first, and idle time last. */
#pragma once

#include "model/result.h"

enum wait_class {
	WAITS_STALLED,
	WAITS_STOPPED,
	WAITS_WITHIN, /* for an event that another of the target's threads brought */
	WAITS_IDLE,   /* for any other event */
	WAIT_CLASS_COUNT
};

struct waiting_row {
	const struct row *row;
	double ns;
};

struct wait_summary {
	double ns;
	VEC(struct waiting_row) rows; /* those with a notable share of it, the largest first */
	size_t all_rows;	      /* with the smaller ones */
	row_list outside;	      /* the waits in no call, which `rows` may point at */
};

/* What a part has of this class. */
double wait_part_in_class_ns(const struct wait_part *part, enum wait_class class);

/* Empty if the reasons were not measured. It points into the result, and the caller frees it. */
struct wait_summary wait_summary_of(const struct result *result, enum wait_class class);
void wait_summary_free(struct wait_summary *summary);

/* `12 more rows`, for those after the first `shown`, with their time; or NULL. The caller frees it.
 */
char *wait_summary_rest(const struct wait_summary *summary, size_t shown, double *ns);

/* `Stalls held work up for 2.1s`. The caller frees it. */
char *wait_class_heading(const struct result *result, enum wait_class class, double ns);

/*
 * A row's notable reasons in this class, as `disk 2.1s (ended by an interrupt)`, and for stalls how
 * many of its calls waited. The caller frees the list.
 */
text_list wait_phrases(const struct row *row, enum wait_class class);

/* `a timer`, or `postgres in kill`. The caller frees it. */
char *waker_phrase(const struct waker *waker);

/* Whether its threads may have waited for one another unseen, so that no wait is surely idle. */
bool waits_are_unfollowed(const struct result *result);
