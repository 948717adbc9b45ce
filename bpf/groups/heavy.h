/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * While the table is full, this finds the rows that deserve its reserve. Each call without a row
 * votes with its time, and each slot keeps the leader of its votes, as in Boyer and Moore's
 * majority vote. A flood of names that come once then cancels out.
 */
#pragma once

#include "bpf/core/records.h"
#include "bpf/groups/shared.h"

#define CALL_WORTH_NS 2000 /* so that many cheap calls win too */
#define WAIT_WORTH_NS                                                                              \
	64000 /* a call gets its row when it leaves its CPU, before its time is known */
#define FIRST_THRESHOLD_NS 32000
#define ADMITTED_PER_DOUBLING 128
#define MOST_DOUBLINGS 14

struct candidate {
	__u32 tag;
	__s64 lead_ns;
};

MAP(candidates, ARRAY, __u32, struct candidate, 0, 0);
MAP(folded, ARRAY, __u32, __u64, 0, BPF_F_MMAPABLE);

/* It is global, like the next, so that it is verified once. */
__noinline int note_folded(__u32 tag)
{
	__u32 index = FOLDED_WORD(tag);
	__u64 *word = bpf_map_lookup_elem(&folded, &index);

	if (word && (*word & FOLDED_BITS(tag)) != FOLDED_BITS(tag))
		__sync_fetch_and_or(word, FOLDED_BITS(tag));
	if (!row_table.overflowed)
		row_table.overflowed = true;
	return 0;
}

/* CPUs may race for a slot. That only delays a row by a few calls. */
__noinline int wins_row(__u32 tag, __s64 ns)
{
	__u32 index = tag % CANDIDATES, doublings = row_table.admitted / ADMITTED_PER_DOUBLING;
	struct candidate *slot = bpf_map_lookup_elem(&candidates, &index);
	__s64 threshold_ns = (__s64)FIRST_THRESHOLD_NS
			     << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS);

	if (!slot)
		return false;
	ns += CALL_WORTH_NS;
	if (ns + (slot->tag == tag ? slot->lead_ns : 0) >= threshold_ns) {
		slot->lead_ns = slot->tag == tag ? 0 : slot->lead_ns;
		atomic_add(row_table.admitted, 1);
		return true;
	}
	slot->lead_ns += slot->tag == tag ? ns : -ns;
	if (slot->lead_ns < 0)
		*slot = (struct candidate){ tag, -slot->lead_ns };
	return false;
}
