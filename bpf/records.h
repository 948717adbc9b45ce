/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finding a row's records, and making them on first use. */
#pragma once

#include "bpf/maps.h"

/* A row gets private records only after this many calls, or cold rows would use them all up. */
#define HOT_CALLS 256

static __always_inline __u32 indexed(const struct row_key *key)
{
	__u32 *index = bpf_map_lookup_elem(&record_index, key);

	return index ? *index : 0;
}

/* Returns 0 when the table is full. */
static __noinline __u32 add_shared_record(const struct row_key *key)
{
	if (!key || status.shared_records >= shared_capacity)
		return 0;

	__u32 index = __sync_fetch_and_add(&status.shared_records, 1);
	struct record *record = record_at(index);

	if (index >= shared_capacity || !record)
		return 0;
	record->key = *key;
	/* If another CPU adds the row first, the loader folds this record into that one. */
	record->home = index;
	if (bpf_map_update_elem(&record_index, key, &index, BPF_NOEXIST))
		record->home = indexed(key) ?: index;
	return record->home;
}

static __always_inline __u32 shared_record(__u64 call, __u64 group)
{
	struct row_key key = { .call = call, .group = group, .cpu = ANY_CPU };

	return indexed(&key) ?: add_shared_record(&key) ?: RECORD_OVERFLOW;
}

static __always_inline __u32 home_of(__u32 index)
{
	struct record *record = record_at(index);

	return record ? record->home : 0;
}

static __always_inline __u64 call_of(__u32 index)
{
	struct record *record = record_at(index);

	return record ? record->key.call : CALL_OTHER;
}

static __always_inline bool is_private(__u32 index)
{
	return index >= shared_capacity;
}

static __always_inline struct cached_row *cached_row(struct cpu_state *cpu, __u64 call, __u64 group)
{
	return &cpu->rows[(call + 37 * group) % CACHED_ROWS];
}

/* Returns the record that this CPU should write for a row: a private one, or else `home`. */
static __noinline __u32 local_record(struct cpu_state *cpu, __u32 home, bool may_add)
{
	struct record *shared = record_at(home);

	if (!shared || shared->calls < HOT_CALLS)
		return home;

	struct row_key key = shared->key;

	key.cpu = bpf_get_smp_processor_id();

	__u32 index = indexed(&key);

	if (index || !may_add || cpu->private_records >= PRIVATE_RECORDS)
		return index ?: home;
	index = shared_capacity + key.cpu * PRIVATE_RECORDS + cpu->private_records;

	struct record *record = record_at(index);

	if (!record || bpf_map_update_elem(&record_index, &key, &index, BPF_NOEXIST))
		return home;
	cpu->private_records++;
	record->key = key;
	record->gap = record->stride = 1;
	record->home = home;
	return index;
}
