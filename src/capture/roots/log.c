#include "capture/roots/log.h"

#include <search.h>
#include <string.h>

#define MOST_WAITS 60000
#define MOST_COVERED 2e6 /* which the analysis takes some tens of milliseconds for */
#define MOST_INSTANTS 4096
#define NAMED_ACTIVITIES 2048

struct numbered_activity {
	struct activity activity; /* it borrows the texts of the log's list */
	uint16_t number;
};

static int compare_activities(const void *left, const void *right)
{
	const struct activity *a = left, *b = right;
	int order = COMPARE(a->reason, b->reason) ?: strcmp(a->syscall, b->syscall);

	order = order ?: COMPARE(a->is_unsampled, b->is_unsampled);
	order = order ?: strcmp(a->comm, b->comm);
	order = order ?: strcmp(a->path ?: "", b->path ?: "");
	return order ?: strcmp(a->lock ?: "", b->lock ?: "");
}

/* There are too few calls and reasons for the last step to pass 65,535. */
uint16_t wait_log_activity(struct wait_log *log, struct activity activity)
{
	struct numbered_activity **found = tfind(&activity, &log->tree, compare_activities);

	if (!found && log->activities.len >= NAMED_ACTIVITIES) {
		activity.path = activity.lock = NULL;
		activity.comm[log->activities.len < 2 * NAMED_ACTIVITIES
				      ? comm_stem_length(activity.comm)
				      : 0] = '\0';
		found = tfind(&activity, &log->tree, compare_activities);
	}
	if (found)
		return (*found)->number;

	struct numbered_activity new = { activity_copy(&activity), (uint16_t)log->activities.len };

	*vec_push(&log->activities) = new.activity;
	tsearch(xmemdup(&new, sizeof(new)), &log->tree, compare_activities);
	return new.number;
}

static uint64_t instants_in(const struct wait_log *log, uint64_t from_ns, uint64_t to_ns)
{
	return to_ns > from_ns ? (to_ns >> log->shift) - (from_ns >> log->shift) : 0;
}

static void drop_uncovering(struct wait_log *log)
{
	size_t kept = 0;

	log->covered = 0;
	vec_each(wait, &log->waits) {
		uint64_t instants = instants_in(log, wait->from_ns, wait->to_ns);

		log->covered += (double)instants;
		if (instants)
			log->waits.at[kept++] = *wait;
	}
	log->waits.len = kept;
}

void wait_log_add(struct wait_log *log, struct logged_wait wait)
{
	wait.from_ns = wait.from_ns > log->start_ns ? wait.from_ns : log->start_ns;

	uint64_t instants = instants_in(log, wait.from_ns, wait.to_ns);

	if (!instants)
		return;
	*vec_push(&log->waits) = wait;
	log->covered += (double)instants;
	while (log->waits.len > MOST_WAITS || log->covered > MOST_COVERED ||
	       instants_in(log, log->start_ns, wait.to_ns) > MOST_INSTANTS) {
		log->shift++;
		drop_uncovering(log);
	}
}

void wait_log_take(struct wait_log *log, uint64_t end_ns, uint64_t lost_from_ns,
		   uint64_t lost_to_ns, struct root_evidence *evidence)
{
	while (instants_in(log, log->start_ns, end_ns) > MOST_INSTANTS)
		log->shift++;
	*evidence = (struct root_evidence){ true, (uint32_t)instants_in(log, log->start_ns, end_ns),
					    (uint32_t)instants_in(log, log->start_ns, lost_from_ns),
					    (uint32_t)instants_in(log, log->start_ns, lost_to_ns) };
	vec_each(wait, &log->waits) {
		struct wait_span span = wait->span;
		uint64_t to_ns = wait->to_ns < end_ns ? wait->to_ns : end_ns;

		span.first = (uint32_t)instants_in(log, log->start_ns, wait->from_ns);
		span.last = (uint32_t)instants_in(log, log->start_ns, to_ns) - 1;
		if (instants_in(log, wait->from_ns, to_ns))
			*vec_push(&evidence->spans) = span;
	}
	vec_each(activity, &log->activities)
		*vec_push(&evidence->activities) = *activity;
	vec_free(&log->activities);
	vec_free(&log->waits);
	tdestroy(log->tree, free);
	*log = (struct wait_log){ log->shift, end_ns };
}
