/* Reading the sums, which the programs go on adding to meanwhile. */
#include "system/loader/internal.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

#define RARE_CALLS_PER_TICK 16

static double take_signed(__u64 *sum)
{
	return (double)(int64_t)take(sum);
}

static void take_errnos(struct record *record, struct tally *tally)
{
	for (int slot = 0; slot < ERRNO_SLOTS && record->errnos[slot]; slot++) {
		/* The slot keeps its errno: a program may be about to add to it. */
		uint64_t counts = (1ULL << ERRNO_SHIFT) - 1;
		uint64_t value =
			__atomic_fetch_and(&record->errnos[slot], ~counts, __ATOMIC_RELAXED);
		struct errno_tally taken = { (int)(value >> ERRNO_SHIFT), value & counts };

		vec_each(known, &tally->errnos) {
			if (known->number == taken.number) {
				known->count += taken.count;
				taken.count = 0;
			}
		}
		if (taken.count)
			*vec_push(&tally->errnos) = taken;
	}
}

static void take_record(struct loader *loader, uint32_t index, struct tally *tally,
			double latencies[LATENCY_BUCKETS])
{
	struct record *record = &loader->records[index];

	tally->calls += take_unseen(&record->calls, &loader->seen[index].calls);
	tally->bytes += take_unseen(&record->bytes, &loader->seen[index].bytes);
	take_errnos(record, tally);
	tally->errors += take(&record->errors);
	tally->interrupted += take(&record->interrupted);
	tally->stopped += take(&record->stopped);
	tally->wait_ns += (double)take(&record->wait_ns);
	tally->runq_ns += (double)take(&record->runq_ns);
	tally->tail_ns += (double)take(&record->tail_ns);
	tally->clocked += take(&record->clocked);
	tally->timed += (double)take(&record->timed);
	tally->timed_ns += take_signed(&record->timed_ns);
	tally->timed_variance += (double)take(&record->timed_spread) * pow(SPREAD_UNIT_NS, 2);
	tally->probed += (double)take(&record->probed);
	tally->stamped += (double)take(&record->stamped);
	tally->opaque += (double)take(&record->opaque);
	tally->layer_ns[COL_DISPATCH] += take_signed(&record->dispatch_ns);
	tally->layer_ns[COL_VFS] += take_signed(&record->vfs_ns);
	tally->layer_ns[COL_OP] += take_signed(&record->op_ns);
	tally->layer_ns[COL_UNSPLIT] += take_signed(&record->opaque_ns);
	tally->removed_ns += take_signed(&record->removed_ns);
	tally->max_ns = fmax(tally->max_ns, (double)take(&record->max_ns));
	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
		latencies[bucket] += (double)take(&record->latencies[bucket]);
}

static void list_latencies(const double latencies[LATENCY_BUCKETS], struct tally *tally)
{
	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
		if (latencies[bucket] > 0)
			*vec_push(&tally->latencies) = (struct latency_tally){
				.from_ns = (double)latency_bucket_start_ns(bucket),
				.to_ns = bucket + 1 < LATENCY_BUCKETS
						 ? (double)latency_bucket_start_ns(bucket + 1)
						 : INFINITY,
				.calls = latencies[bucket],
			};
}

static uint32_t shared_in_use(const struct loader *loader)
{
	uint32_t claimed = loader->status->shared_records;

	return claimed < loader->shared_capacity ? claimed : loader->shared_capacity;
}

uint32_t next_in_use(const struct loader *loader, uint32_t index)
{
	if (++index < shared_in_use(loader))
		return index;
	if (index < loader->shared_capacity)
		index = loader->shared_capacity;
	/* Each CPU fills its private records from the first. */
	while (index < loader->record_count && !loader->records[index].home)
		index += PRIVATE_RECORDS - (index - loader->shared_capacity) % PRIVATE_RECORDS;
	return index < loader->record_count ? index : 0;
}

void loader_row_call(const struct loader *loader, uint32_t row, char name[SYSCALL_NAME_SIZE])
{
	name_call(loader->records[row].key.call, name);
}

void loader_take_rows(struct loader *loader, tally_visitor visit, void *context)
{
	/* A list for each row, from its shared record through all that name it as their home. */
	AUTO_FREE uint32_t *next = xcalloc(loader->record_count, sizeof(*next));
	uint32_t rows = shared_in_use(loader);

	if (loader->control->counting && !loader->counts_self)
		iterate_tasks(loader->skeleton->links.collect_waits);
	for (uint32_t index = 0; (index = next_in_use(loader, index));) {
		uint32_t home = loader->records[index].home;

		if (home && home != index) {
			next[index] = next[home];
			next[home] = index;
		}
	}
	for (uint32_t row = RECORD_OVERFLOW; row < rows; row++) {
		const struct record *home = &loader->records[row];
		double latencies[LATENCY_BUCKETS] = { 0 };
		struct tally tally = { .row = row };

		if (home->home != row ||
		    (home->key.group == GROUP_CALIBRATION) != loader->counts_self)
			continue;
		tally.abi = name_call(home->key.call, tally.syscall);
		for (uint32_t index = row; index; index = next[index])
			take_record(loader, index, &tally, latencies);
		list_latencies(latencies, &tally);
		describe_group(loader, &home->key, &tally.group);
		if (!loader->status->has_run_delay)
			tally.runq_ns = NAN;
		visit(context, row, &tally);
		tally_free(&tally);
	}
}

/* This races with the program's own countdown, and the worst that either loses is one timing. */
static void time_next_call(struct record *record)
{
	record->stride = record->gap = 1;
	record->countdown = 1;
}

#define for_each_private(index, loader)                                                            \
	for (uint32_t index = (loader)->shared_capacity - 1;                                       \
	     ((index) = next_in_use(loader, index));)

/* After a burst, a row's next timed call may be hundreds of calls away. */
void loader_tick(struct loader *loader)
{
	for_each_private(index, loader) {
		struct record *record = &loader->records[index];
		uint64_t calls = take_unseen(&record->calls, &loader->seen[index].calls_at_tick);

		if (calls < RARE_CALLS_PER_TICK && record->stride > 1)
			time_next_call(record);
	}
}

void loader_time_every_call(struct loader *loader, bool every)
{
	loader->control->time_every_call = every;
	for_each_private(index, loader)
		time_next_call(&loader->records[index]);
}

struct cpu_state *read_cpus(const struct loader *loader)
{
	struct cpu_state *cpus = xcalloc(loader->cpu_count, sizeof(*cpus));

	bpf_map_lookup_elem(bpf_map__fd(loader->skeleton->maps.cpus), &(uint32_t){ 0 }, cpus);
	return cpus;
}

uint64_t total_on_cpu_ns(const struct loader *loader)
{
	AUTO_FREE struct cpu_state *cpus = read_cpus(loader);
	uint64_t now_ns = monotonic_ns();
	uint64_t total_ns = 0;

	for (struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++) {
		total_ns += cpu->on_cpu_ns;
		if (cpu->traced && now_ns > cpu->running_since_ns)
			total_ns += now_ns - cpu->running_since_ns;
	}
	return total_ns;
}

double loader_take_on_cpu_ns(struct loader *loader)
{
	uint64_t before_ns = loader->on_cpu_taken_ns;
	uint64_t now_ns =
		loader->control->counting ? total_on_cpu_ns(loader) : loader->on_cpu_final_ns;

	/* A CPU that was switching while we read it can make the total step back a little. */
	if (now_ns > before_ns)
		loader->on_cpu_taken_ns = now_ns;
	return (double)(loader->on_cpu_taken_ns - before_ns);
}

/* The kernel skips a program that is already running on this CPU, which preemption can cause. */
static uint64_t skipped_runs(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info.recursion_misses;
}

uint64_t loader_take_lost(struct loader *loader)
{
	__u64 lost = loader->status->lost;
	struct bpf_program *program;

	bpf_object__for_each_program(program, loader->skeleton->obj)
		lost += skipped_runs(program);
	return take_unseen(&lost, &loader->lost_taken);
}
