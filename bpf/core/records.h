/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finding a row's records, and making them on first use. */
#pragma once

#include "bpf/core/maps.h"

/* A row gets private records only after this many calls, or cold rows would use them all up. */
#define HOT_CALLS 256

struct row_table row_table;

/* The shared records that the loader has taken back; see src/capture/rows/reclaim.c. */
struct {
	__uint(type, BPF_MAP_TYPE_STACK);
	__type(value, __u32);
} free_records SEC(".maps");
ACCESSOR(free_records)

static __always_inline __u32 indexed(const struct row_key *key)
{
	__u32 *index = bpf_map_lookup_elem(&record_index, key);

	return index ? *index : 0;
}

/* Returns `shared_capacity` or more when the table is full. */
static __always_inline __u32 claim_shared_record(void)
{
	__u32 index = 0;

	if (!LEAN && !bpf_map_pop_elem(&free_records, &index))
		return index;
	if (status.shared_records >= shared_capacity)
		return shared_capacity;
	return __sync_fetch_and_add(&status.shared_records, 1);
}

/* Returns 0 when the table is full. */
static __noinline __u32 add_shared_record(const struct row_key *key)
{
	if (!key)
		return 0;

	__u32 index = claim_shared_record();
	struct record *record = record_at(index);

	if (index >= shared_capacity || !record)
		return 0;
	atomic_add(row_table.room, -1);
	record->key = *key;
	barrier();
	/* If another CPU adds the row first, the loader folds this record into that one. */
	record->row_id = index;
	if (bpf_map_update_elem(&record_index, key, &index, BPF_NOEXIST))
		record->row_id = indexed(key) ?: index;
	return record->row_id;
}

static __always_inline __u32 shared_record(__u64 call, __u64 group)
{
	struct row_key key = { .call = call, .group = group, .cpu = ANY_CPU };

	return indexed(&key) ?: add_shared_record(&key) ?: RECORD_OVERFLOW;
}

static __always_inline __u32 row_id_of(__u32 index)
{
	struct record *record = record_at(index);

	return record ? record->row_id : 0;
}

static __always_inline __u64 call_of(__u32 index)
{
	struct record *record = record_at(index);

	return record ? record->key.call : CALL_OTHER;
}

/* An error adds to one sum only, or an interval could end between two. */
static __always_inline void add_errno(struct record *record, __u64 error)
{
	for (int i = 0; i < ERRNO_SLOTS; i++) {
		__u64 slot = record->errnos[i];

		if (!slot)
			slot = __sync_val_compare_and_swap(&record->errnos[i], 0,
							   error << ERRNO_SHIFT);
		if (!slot || slot >> ERRNO_SHIFT == error) {
			atomic_add(record->errnos[i], 1);
			return;
		}
	}
	atomic_add(record->unnamed_errors, 1);
}

static __always_inline bool is_private(__u32 index)
{
	return index >= shared_capacity;
}

static __always_inline struct cached_row *cached_row(struct cpu_state *cpu, __u64 call, __u64 group)
{
	return &cpu->rows[(call + 37 * group) % CACHED_ROWS];
}

/*
 * Returns the record that this CPU should write for a row: a private one, or else the shared one.
 */
static __noinline __u32 local_record(struct cpu_state *cpu, __u32 row_id, bool may_add)
{
	struct record *shared = record_at(row_id);

	if (!shared || shared->calls - shared->inherited_calls < HOT_CALLS)
		return row_id;

	struct row_key key = shared->key;

	key.cpu = bpf_get_smp_processor_id();

	__u32 index = indexed(&key);

	if (index || !may_add)
		return index ?: row_id;
	/* Once all have been used, each attempt looks at one more for having been freed. */
	index = shared_capacity + key.cpu * PRIVATE_RECORDS +
		cpu->private_records % PRIVATE_RECORDS;

	struct record *record = record_at(index);

	if (record && record->row_id) {
		cpu->private_records++;
		return row_id;
	}
	if (!record || bpf_map_update_elem(&record_index, &key, &index, BPF_NOEXIST))
		return row_id;
	cpu->private_records++;
	record->key = key;
	record->gap = record->stride = 1;
	barrier();
	record->row_id = row_id;
	return index;
}

/* The last records are kept for calls without a group, and for each call's `(other)`. */
static __always_inline bool has_room_for_groups(__u32 user)
{
	__s32 reserve = user & IS_HEAVY	 ? row_table.reserve
			: user & IS_REST ? row_table.reserve - (row_table.reserve >> 2)
					 : 0;

	return row_table.room + reserve > 0;
}

/* Like hook_row_record(), but makes nothing, and returns 0 if the row does not exist yet. */
static __always_inline __u32 existing_record(__u64 call, __u64 group)
{
	struct row_key key = { call, traits_of(call) & TRAIT_HIDDEN ? GROUP_NONE : group, ANY_CPU };
	__u32 index = indexed(&key);

	if (index || has_room_for_groups(0))
		return index;
	key.group = GROUP_OTHER;
	return indexed(&key);
}

static __always_inline void forget_cached_rows(struct cached_row *rows, int count)
{
#pragma nounroll
	for (int i = 0; i < count; i++)
		rows[i].call = 0;
}
