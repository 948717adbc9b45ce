#include "capture/core/sums.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define RARE_CALLS_PER_TICK 16
#define ERRNO_COUNT_MASK ((1ULL << ERRNO_SHIFT) - 1)

/* What we have seen of the sums that we may not clear. */
struct seen {
	uint64_t calls;
	uint64_t bytes;
	uint64_t calls_at_tick;
};

void sums_set_size(struct sums *sums, uint32_t grouped_rows)
{
	struct trace_bpf *skeleton = sums->loader->skeleton;

	sums->shared_capacity = skeleton->rodata->shared_capacity =
		UNGROUPED_RECORDS + grouped_rows;
	sums->count = sums->shared_capacity + sums->loader->cpu_count * PRIVATE_RECORDS;
	bpf_map__set_max_entries(skeleton->maps.records, sums->count);
	bpf_map__set_max_entries(skeleton->maps.record_index, sums->count);
}

void sums_prepare(struct sums *sums, struct loader *loader)
{
	sums->loader = loader;
	sums_set_size(sums, 0);
}

int sums_open(struct sums *sums, struct error *err)
{
	sums->records = loader_map_array(sums->loader->skeleton->maps.records);
	if (!sums->records)
		return fail_errno(err, -errno, "cannot map the kernel's sums");
	sums->seen = xcalloc(sums->count, sizeof(*sums->seen));
	sums->uses = xcalloc(sums->shared_capacity, sizeof(*sums->uses));
	sums->table = &sums->loader->skeleton->bss->row_table;
	sums->loader->status->shared_records = RECORD_FIRST;
	sums->records[RECORD_OVERFLOW].row_id = RECORD_OVERFLOW;
	sums->records[RECORD_OVERFLOW].key = (struct row_key){ CALL_OTHER, GROUP_NONE, ANY_CPU };
	return 0;
}

void sums_close(struct sums *sums)
{
	if (sums->records)
		loader_unmap_array(sums->loader->skeleton->maps.records, sums->records);
	free(sums->seen);
	free(sums->uses);
}

static double take_signed(__u64 *sum)
{
	return (double)(int64_t)take(sum);
}

static void take_errors(struct record *record, struct tally *tally)
{
	for (int slot = 0; slot < ERRNO_SLOTS && record->errnos[slot]; slot++) {
		/* The slot keeps its errno: a program may be about to add to it. */
		uint64_t value = __atomic_fetch_and(&record->errnos[slot], ~ERRNO_COUNT_MASK,
						    __ATOMIC_RELAXED);
		uint64_t count = value & ERRNO_COUNT_MASK;
		char name[ERRNO_NAME_SIZE];

		errno_name((int)(value >> ERRNO_SHIFT), name);
		if (count)
			errnos_add(&tally->errnos, name, count);
		tally->errors += count;
	}
	tally->errors += take(&record->unnamed_errors);
}

static void take_record(struct sums *sums, uint32_t index, struct tally *tally,
			uint64_t latencies[LATENCY_BUCKETS])
{
	struct record *record = &sums->records[index];

	tally->calls += take_unseen(&record->calls, &sums->seen[index].calls);
	tally->bytes += take_unseen(&record->bytes, &sums->seen[index].bytes);
	take_errors(record, tally);
	tally->interrupted += take(&record->interrupted);
	tally->stopped += take(&record->stopped);
	tally->wait_ns += (double)take(&record->wait_ns);
	tally->waits += (double)take(&record->waits);
	tally->runq_ns += (double)take(&record->runq_ns);
	tally->throttled_ns += (double)take(&record->throttled_ns);
	tally->idle_exit_ns += (double)take(&record->idle_exit_ns);
	tally->extra_waits += take_signed(&record->extra_waits);
	tally->waking_ns += take_signed(&record->waking_ns);
	tally->tail_ns += (double)take(&record->tail_ns);
	tally->requests.polled += take(&record->uring.polled);
	tally->requests.offloaded += take(&record->uring.offloaded);
	tally->requests.multishot += take(&record->uring.multishot);
	tally->clocked += take(&record->clocked);
	tally->timed += (double)take(&record->timed);
	tally->timed_ns += take_signed(&record->timed_ns);
	tally->timed_variance += (double)take(&record->timed_spread) * pow(SPREAD_UNIT_NS, 2);
	tally->probed += (double)take(&record->probes.probed);
	tally->stamped += (double)take(&record->probes.stamped);
	tally->opaque += (double)take(&record->probes.opaque);
	tally->layer_ns[COL_DISPATCH] += take_signed(&record->probes.dispatch_ns);
	tally->layer_ns[COL_VFS] += take_signed(&record->probes.vfs_ns);
	tally->layer_ns[COL_OP] += take_signed(&record->probes.op_ns);
	tally->layer_ns[COL_UNSPLIT] += take_signed(&record->probes.opaque_ns);
	tally->removed_ns += take_signed(&record->probes.removed_ns);
	for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
		tally->patterns[pattern].calls += (double)take(&record->patterns[pattern].calls);
		tally->patterns[pattern].cpu_ns += take_signed(&record->patterns[pattern].cpu_ns);
		tally->patterns[pattern].bytes += (double)take(&record->patterns[pattern].bytes);
	}
	tally->max_ns = fmax(tally->max_ns, (double)take(&record->max_ns));
	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
		latencies[bucket] += take(&record->latencies[bucket]);
}

static void list_latencies(const uint64_t latencies[LATENCY_BUCKETS], struct tally *tally)
{
	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
		if (latencies[bucket] > 0)
			*vec_push(&tally->latencies) = (struct latency_bucket){
				.from_ns = (double)latency_bucket_start_ns(bucket),
				.to_ns = bucket + 1 < LATENCY_BUCKETS
						 ? (double)latency_bucket_start_ns(bucket + 1)
						 : INFINITY,
				.calls = latencies[bucket],
			};
}

static uint32_t shared_in_use(const struct sums *sums)
{
	uint32_t claimed = sums->loader->status->shared_records;

	return claimed < sums->shared_capacity ? claimed : sums->shared_capacity;
}

uint32_t sums_next(const struct sums *sums, uint32_t index)
{
	for (uint32_t shared = shared_in_use(sums); ++index < shared;)
		if (sums->records[index].row_id)
			return index;
	if (index < sums->shared_capacity)
		index = sums->shared_capacity;
	/* Each CPU fills its private records from the first, and one that was freed keeps a key. */
	while (index < sums->count && !sums->records[index].row_id)
		index += sums->records[index].key.call
				 ? 1
				 : PRIVATE_RECORDS -
					   (index - sums->shared_capacity) % PRIVATE_RECORDS;
	return index < sums->count ? index : 0;
}

/* The patterns and latencies of a record only go with these sums, and wait for them. */
bool sums_have_grown(const struct sums *sums, uint32_t index)
{
	static const struct record blank;
	const struct record *record = &sums->records[index];
	size_t size = offsetof(struct record, patterns) - offsetof(struct record, unnamed_errors);

	for (int slot = 0; slot < ERRNO_SLOTS && record->errnos[slot]; slot++)
		if (record->errnos[slot] & ERRNO_COUNT_MASK)
			return true;
	return record->calls != sums->seen[index].calls ||
	       record->bytes != sums->seen[index].bytes ||
	       memcmp(&record->unnamed_errors, &blank.unnamed_errors, size);
}

/* `own_nr` is the call to take of our own, or negative to take all of the target's. */
static void take_rows(struct sums *sums, long own_nr, tally_list *tallies)
{
	/* A list for each row, from its shared record through all that name it as their row. */
	AUTO_FREE uint32_t *next = xcalloc(sums->count, sizeof(*next));
	uint32_t rows = shared_in_use(sums);

	for_each_record(index, sums) {
		uint32_t row_id = sums->records[index].row_id;

		if (row_id && row_id != index) {
			next[index] = next[row_id];
			next[row_id] = index;
		}
	}
	for (uint32_t row = RECORD_OVERFLOW; row < rows; row++) {
		const struct record *shared = &sums->records[row];
		uint32_t grown = row;

		if (shared->row_id != row ||
		    (shared->key.group == GROUP_CALIBRATION) != (own_nr >= 0) ||
		    (own_nr >= 0 && (uint32_t)shared->key.call != own_nr))
			continue;
		while (grown && !sums_have_grown(sums, grown))
			grown = next[grown];
		if (!grown && sums->uses[row] != ROW_NAMED)
			continue;

		uint64_t latencies[LATENCY_BUCKETS] = { 0 };
		struct tally tally = { .row = row };

		for (uint32_t index = row; index; index = next[index])
			take_record(sums, index, &tally, latencies);
		list_latencies(latencies, &tally);
		*vec_push(tallies) = tally;
		if (own_nr < 0)
			sums->uses[row] = ROW_TALLIED;
	}
}

void sums_name_row(struct sums *sums, uint32_t row)
{
	if (row != NO_ROW && row < sums->shared_capacity)
		sums->uses[row] = ROW_NAMED;
}

void sums_hold_record(struct sums *sums, uint32_t index)
{
	uint8_t *use = &sums->uses[sums->records[index].row_id];

	*use = *use ?: ROW_HELD;
}

void sums_take(struct sums *sums, tally_list *tallies)
{
	take_rows(sums, -1, tallies);
}

void sums_forget_uses(struct sums *sums)
{
	memset(sums->uses, ROW_IDLE, sums->shared_capacity);
}

struct tally sums_take_own(struct sums *sums, long nr)
{
	tally_list tallies = { 0 };

	take_rows(sums, nr, &tallies);

	struct tally tally = tallies.len ? tallies.at[0] : (struct tally){ 0 };

	vec_free(&tallies);
	vec_free(&tally.errnos);
	vec_free(&tally.latencies);
	return tally;
}

/* This races with the program's own countdown. At worst, one call goes untimed. */
static void time_next_call(struct record *record)
{
	record->stride = record->gap = 1;
	record->countdown = 1;
}

#define for_each_private(index, sums)                                                              \
	for (uint32_t index = (sums)->shared_capacity - 1; ((index) = sums_next(sums, index));)

void sums_time_rare_rows(struct sums *sums)
{
	for_each_private(index, sums) {
		struct record *record = &sums->records[index];
		uint64_t calls = take_unseen(&record->calls, &sums->seen[index].calls_at_tick);

		if (calls < RARE_CALLS_PER_TICK && record->stride > 1)
			time_next_call(record);
	}
}

void sums_time_every_call(struct sums *sums, bool every)
{
	sums->loader->control->time_every_call = every;
	for_each_private(index, sums)
		time_next_call(&sums->records[index]);
}
