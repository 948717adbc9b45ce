/*
 * The programs take no lock on a row, so it goes in two steps. After a whole idle interval it is
 * retired: nothing can find it any more, and its group gets a new row if it comes back. A thread
 * that had found it before still adds to it, and that is reported as usual. After a second idle
 * interval no thread can hold it, and its records are freed.
 *
 * That rests on a holder being seen in each interval. One that is off its CPU has its wait added
 * at each drain, and one that is on a CPU is in that CPU's state. A request in flight holds its
 * row.
 */
#include "capture/rows/reclaim.h"

#include <string.h>

enum stage {
	STAGE_NEW, /* it has not lived through a whole interval */
	STAGE_LIVE,
	STAGE_RETIRED
};

enum verdict {
	VERDICT_KEEP,
	VERDICT_RETIRE,
	VERDICT_FREE
};

/* One run of reclaim_idle_rows(). */
struct round {
	struct sums *sums;
	uint8_t *stages;
	uint8_t *verdicts; /* one for each shared record, like the stages */
	bool *stale_cpus;  /* those whose cached rows must go */
};

void reclaim_prepare(struct sums *sums)
{
	bpf_map__set_max_entries(sums->loader->skeleton->maps.free_records, sums->shared_capacity);
	bpf_map__set_max_entries(sums->loader->skeleton->maps.candidates, CANDIDATES);
	bpf_map__set_max_entries(sums->loader->skeleton->maps.folded, FOLDED_WORDS);
	LOAD(sums->loader, forget_rows);
}

void reclaimer_free(struct reclaimer *reclaimer)
{
	free(reclaimer->stages);
}

static bool has_real_group(const struct record *record)
{
	return record->key.group != GROUP_NONE && record->key.group < GROUP_UNREAD;
}

/* For each row, whether it has been used since the drain before this one. The caller frees it. */
static bool *find_busy_rows(const struct sums *sums)
{
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(sums->loader);
	bool *busy = xcalloc(sums->shared_capacity, sizeof(*busy));

	for (const struct cpu_state *cpu = cpus; cpu < cpus + sums->loader->cpu_count; cpu++)
		if (cpu->traced && cpu->call.state >= STATE_COUNTED)
			busy[sums->records[cpu->call.record].row_id] = true;
	for_each_record(index, sums) {
		uint32_t row = sums->records[index].row_id;

		busy[row] =
			busy[row] || sums->uses[row] != ROW_IDLE || sums_have_grown(sums, index);
	}
	return busy;
}

static void judge_rows(struct round *self)
{
	const struct sums *sums = self->sums;
	AUTO_FREE bool *busy = find_busy_rows(sums);

	for_each_record(row, sums) {
		const struct record *record = &sums->records[row];

		if (record->row_id != row || !has_real_group(record))
			continue;
		if (self->stages[row] == STAGE_NEW) {
			self->stages[row] = STAGE_LIVE;
		} else if (self->stages[row] == STAGE_RETIRED && !busy[row]) {
			self->verdicts[row] = VERDICT_FREE;
		} else if (!busy[row] || record->key.group & GROUP_RETIRED) {
			/* One that was used after all may have gained a private record. */
			self->verdicts[row] = VERDICT_RETIRE;
			self->stages[row] = STAGE_RETIRED;
		}
	}
}

/* The key may stand for another record, which won the race to be added or came later. */
static void retire_record(struct sums *sums, uint32_t index)
{
	const struct bpf_map *map = sums->loader->skeleton->maps.record_index;
	struct row_key *key = &sums->records[index].key;
	uint32_t indexed = 0;

	if (!loader_map_lookup(sums->loader, map, key, &indexed) && indexed == index)
		loader_map_delete(sums->loader, map, key);
	key->group |= GROUP_RETIRED;
}

/* A CPU takes a private record as soon as it has no row, so that is written last. */
static void clear_record(struct record *record)
{
	memset(&record->unnamed_errors, 0,
	       offsetof(struct record, key) - offsetof(struct record, unnamed_errors));
	record->countdown = 0;
	record->last_timed_ns = 0;
	record->last_cpu_ns = record->waiter_cpu_ns = 0;
	record->inherited_calls = record->calls;
	record->key = (struct row_key){ CALL_OTHER, GROUP_NONE, ANY_CPU };
	__atomic_store_n(&record->row_id, 0, __ATOMIC_RELEASE);
}

static void carry_out_verdicts(struct round *self)
{
	struct sums *sums = self->sums;
	VEC(uint32_t) freed = { 0 };

	for_each_record(index, sums) {
		struct record *record = &sums->records[index];
		enum verdict verdict = self->verdicts[record->row_id];
		/* A CPU also caches that a group which found no room belongs to `(other)`. */
		bool is_stale =
			verdict == VERDICT_RETIRE ||
			(record->key.group & GROUP_REST && sums->uses[record->row_id] > ROW_HELD);

		if (is_stale && index >= sums->shared_capacity)
			self->stale_cpus[record->key.cpu] = true;
		if (verdict == VERDICT_RETIRE)
			retire_record(sums, index);
		if (verdict == VERDICT_FREE)
			clear_record(record);
		if (verdict == VERDICT_FREE && index < sums->shared_capacity)
			*vec_push(&freed) = index;
	}
	/* Any sooner, and a new row's private record could meet the old row's verdict. */
	while (freed.len) {
		uint32_t index = freed.at[--freed.len];

		self->stages[index] = STAGE_NEW;
		loader_map_update(sums->loader, sums->loader->skeleton->maps.free_records, NULL,
				  &index);
	}
	vec_free(&freed);
}

/* An offline CPU keeps its cache, so its rows are retired again and again until it is back. */
static void clear_caches(struct round *self)
{
	const struct sums *sums = self->sums;
	int program = bpf_program__fd(sums->loader->skeleton->progs.forget_rows);

	for (uint32_t cpu = 0; cpu < sums->loader->cpu_count; cpu++) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
		const struct record *own =
			&sums->records[sums->shared_capacity + cpu * PRIVATE_RECORDS];

		if (!self->stale_cpus[cpu] || !bpf_prog_test_run_opts(program, &run))
			continue;
		for (const struct record *record = own; record < own + PRIVATE_RECORDS; record++)
			if (self->stages[record->row_id] == STAGE_RETIRED)
				self->stages[record->row_id] = STAGE_LIVE;
	}
}

/* The epoch changes last, so that what a program learns in the new one holds. */
static void make_room(struct sums *sums, struct labels *labels)
{
	int32_t free_rows = (int32_t)sums->shared_capacity - UNGROUPED_RECORDS - RECORD_FIRST;
	key_list groups = { 0 };

	for_each_record(index, sums) {
		if (index >= sums->shared_capacity)
			break;
		free_rows--;
		if (has_real_group(&sums->records[index]))
			*vec_push(&groups) = sums->records[index].key.group & (GROUP_REST - 1);
	}

	bool lost_labels = labels_sweep(labels, &groups);
	bool was_full = sums->table->room <= 0;

	int32_t room = (int32_t)ceil(fmax(0, free_rows - RESERVED_RECORDS) * ROOM_SHARE);

	sums->table->room = room;
	sums->table->reserve = free_rows - room;
	sums->table->admitted = 0;
	if (lost_labels || was_full)
		__atomic_add_fetch(&sums->table->epoch, 1, __ATOMIC_SEQ_CST);
	vec_free(&groups);
}

void reclaim_idle_rows(struct reclaimer *reclaimer, struct sums *sums, struct labels *labels)
{
	AUTO_FREE uint8_t *verdicts = xcalloc(sums->shared_capacity, sizeof(*verdicts));
	AUTO_FREE bool *stale_cpus = xcalloc(sums->loader->cpu_count, sizeof(*stale_cpus));

	reclaimer->stages = reclaimer->stages ?: xcalloc(sums->shared_capacity, sizeof(uint8_t));

	struct round round = { sums, reclaimer->stages, verdicts, stale_cpus };

	judge_rows(&round);
	carry_out_verdicts(&round);
	make_room(sums, labels);
	clear_caches(&round);
}
