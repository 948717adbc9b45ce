/*
 * Reading a process's mappings takes its lock on them. So it gets a small share of the time, and a
 * thread of its own: the target may hold that lock for as long as it likes.
 */
#include "capture/examples/processes.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/memory.h"
#include "model/programs.h"

#define SHARE_DIVISOR 2000
#define FREE_NS (10 * NS_PER_S)	    /* of a share that has rested */
#define PATIENCE_NS (2 * NS_PER_MS) /* a reading that takes longer is collected later */

/* A process can load a library or run another program, most likely while it is young. */
#define FIRST_FRESH_NS (50 * NS_PER_MS)
#define MOST_FRESH_NS (10 * NS_PER_S)

struct reading {
	pthread_t thread;
	struct bpf_link *link;
	struct known_process process;
	uint64_t used_ns;
};

static int add_mapping(void *found, void *data, size_t size UNUSED)
{
	const struct telling_mapping *mapping = data;
	enum program program = mapping->is_go_heap ? PROGRAM_GO : program_of_file(mapping->file);

	*(uint32_t *)found |= 1U << PROGRAM_NONE | 1U << program;
	return 0;
}

static void *read_mappings(void *argument)
{
	struct reading *reading = argument;

	loader_read_tasks(reading->link, sizeof(struct telling_mapping), add_mapping,
			  &reading->process.programs);
	reading->used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return NULL;
}

static void reading_free(struct reading *reading)
{
	bpf_link__destroy(reading->link);
	free(reading);
}

/* Before Linux 6.1 an iterator cannot be kept to one process, and this gives NULL. */
static struct reading *begin_reading(const struct loader *loader, struct known_process process)
{
	union bpf_iter_link_info only = { .task.pid = (uint32_t)process.pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &only,
		    .link_info_len = sizeof(only));
	struct reading *reading = xcalloc(1, sizeof(*reading));

	reading->process = process;
	reading->link =
		bpf_program__attach_iter(loader->skeleton->progs.collect_mappings, &options);
	if (reading->link && !pthread_create(&reading->thread, NULL, read_mappings, reading))
		return reading;
	reading_free(reading);
	return NULL;
}

static void collect_reading(struct process_cache *cache, uint64_t patience_ns)
{
	struct reading *reading = cache->reading;
	uint64_t now_ns = monotonic_ns(), until_ns = now_ns + patience_ns;
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };

	if (!reading ||
	    (patience_ns ? pthread_clockjoin_np(reading->thread, NULL, CLOCK_MONOTONIC, &until)
			 : pthread_tryjoin_np(reading->thread, NULL)))
		return;
	cache->known[reading->process.pid % KNOWN_PROCESSES] = reading->process;
	cache->paid_ns = (cache->paid_ns > now_ns ? cache->paid_ns : now_ns) +
			 SHARE_DIVISOR * reading->used_ns;
	cache->reading = NULL;
	reading_free(reading);
}

uint32_t process_programs(const struct loader *loader, struct process_cache *cache, pid_t pid)
{
	struct known_process *known = &cache->known[pid % KNOWN_PROCESSES];

	collect_reading(cache, 0);

	uint64_t now_ns = monotonic_ns();
	bool is_due = known->pid != pid || now_ns - known->read_ns > known->fresh_ns;

	if (pid && is_due && !cache->reading && cache->paid_ns < now_ns + FREE_NS) {
		uint64_t fresh_ns = known->pid == pid ? 2 * known->fresh_ns : FIRST_FRESH_NS;
		struct known_process process = { pid, 0, now_ns,
						 fresh_ns < MOST_FRESH_NS ? fresh_ns
									  : MOST_FRESH_NS };

		cache->reading = begin_reading(loader, process);
		if (!cache->reading)
			*known = process;
		collect_reading(cache, PATIENCE_NS);
	}
	return known->pid == pid ? known->programs : 0;
}

void process_cache_close(struct process_cache *cache)
{
	collect_reading(cache, PATIENCE_NS);
	if (cache->reading)
		pthread_detach(cache->reading->thread);
}
