/*
 * A slot with gaps has two kinds of sample. Those of its window are fair to cheap and dear faults
 * alike, but know nothing of the rest of the slot. Those of the timer cover all of it, but favour
 * dear faults where kinds alternate. So the timer's count, unless the window shows that they do.
 */
#include "capture/faults/slot.h"

#include <math.h>

#define PURE_SHARE 0.9

static bool is_of_window(const struct fault_event *event)
{
	return !event->is_by_timer && event->minor > 0;
}

static bool are_alike(uint64_t site, uint64_t other)
{
	return (site & SITE_FILE) == (other & SITE_FILE) &&
	       fault_kind_of(site, false) == fault_kind_of(other, false);
}

/* A site that has nearly all of the window's faults wins the vote of Boyer and Moore. */
static bool window_is_pure(const struct fault_slot *slot)
{
	double lead = 0, alike = 0, all = 0;
	uint64_t leader = 0;

	vec_each(event, &slot->events) {
		if (!is_of_window(event))
			continue;
		lead += are_alike(event->site, leader) ? event->minor : -event->minor;
		leader = lead < 0 ? event->site : leader;
		lead = fabs(lead);
	}
	vec_each(event, &slot->events) {
		all += is_of_window(event) ? event->minor : 0;
		alike += is_of_window(event) && are_alike(event->site, leader) ? event->minor : 0;
	}
	return alike >= PURE_SHARE * all;
}

void fault_slot_empty(struct fault_slot *slot, struct fault_files *files)
{
	double by_timer = 0, in_window = 0, scale = 1;

	vec_each(event, &slot->events)
		*(event->is_by_timer ? &by_timer : &in_window) += event->minor;

	bool trusts_timer = slot->has_gaps && by_timer && (in_window <= 0 || window_is_pure(slot));

	if (slot->has_gaps && !trusts_timer)
		scale = by_timer ? by_timer / in_window : slot->window_scale;
	vec_each(event, &slot->events)
		fault_files_add(files, event, event->is_by_timer == trusts_timer ? scale : 0,
				scale > 1 ? scale * in_window : 0);
	vec_free(&slot->events);
}
