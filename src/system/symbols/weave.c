#include "system/symbols/weave.h"

static size_t frame_holding(const struct frames *frames, size_t from, uint64_t address)
{
	while (from < frames->depth &&
	       (address < frames->at[from].sp || address >= frames->at[from].end))
		from++;
	return from;
}

static size_t next_loop(const struct frames *frames, const bool *is_loop, size_t from)
{
	while (from < frames->depth && !is_loop[from])
		from++;
	return from;
}

/* Without anchors, the entries and the loops pair off. A part of a loop may lack its name. */
static bool pairs_off(const struct user_stack *stack, const struct frames *frames,
		      const bool *is_loop)
{
	size_t loops = 0, entries = 0;

	for (size_t i = 0; i < frames->depth; i++)
		loops += is_loop[i];
	for (size_t i = 0; i < stack->interpreted_depth; i++)
		entries += !!stack->interpreted[i].is_entry;
	return loops == entries || (frames->cut && loops < entries);
}

void weave(const struct user_stack *stack, const struct frames *frames, const bool *is_loop,
	   size_t *hosts)
{
	bool advances = pairs_off(stack, frames, is_loop);
	size_t from = 0, placed = 0;

	for (size_t i = 0; i < stack->interpreted_depth; i++) {
		const struct interpreted_frame *frame = &stack->interpreted[i];

		if (!frame->is_entry && i + 1 < stack->interpreted_depth)
			continue;

		size_t host = frame->anchor ? frame_holding(frames, from, frame->anchor)
					    : next_loop(frames, is_loop, from);

		/* A whole stack has nothing outside it, so what finds no host stays with the last.
		 */
		if (host == frames->depth && !frames->cut && placed)
			host = hosts[placed - 1];
		while (placed <= i)
			hosts[placed++] = host;
		from = host + (advances && !frame->anchor && host < frames->depth);
	}
}
