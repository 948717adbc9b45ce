#include "capture/examples/processes.h"

#include "base/clock.h"
#include "base/memory.h"
#include "model/programs.h"

/* Reading the mappings takes the process's lock on them, so it gets a small share of the time. */
#define SHARE_DIVISOR 2000
#define FREE_NS (10 * NS_PER_S) /* of a share that has rested */

/* A process can load a library or run another program, most likely while it is young. */
#define FIRST_FRESH_NS (50 * NS_PER_MS)
#define MOST_FRESH_NS (10 * NS_PER_S)

static int add_mapping(void *found, void *data, size_t size UNUSED)
{
	const struct telling_mapping *mapping = data;
	enum program program = mapping->is_go_heap ? PROGRAM_GO : program_of_file(mapping->file);

	*(uint32_t *)found |= 1U << PROGRAM_NONE | 1U << program;
	return 0;
}

/* Before Linux 6.1 an iterator cannot be kept to one process, and the kernel refuses this. */
static uint32_t read_programs(const struct loader *loader, pid_t pid)
{
	union bpf_iter_link_info only = { .task.pid = (uint32_t)pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &only,
		    .link_info_len = sizeof(only));
	struct bpf_link *link =
		bpf_program__attach_iter(loader->skeleton->progs.collect_mappings, &options);
	uint32_t found = 0;

	if (link)
		loader_read_tasks(link, sizeof(struct telling_mapping), add_mapping, &found);
	bpf_link__destroy(link);
	return found;
}

uint32_t process_programs(const struct loader *loader, struct process_cache *cache, pid_t pid)
{
	struct known_process *known = &cache->known[pid % KNOWN_PROCESSES];
	uint64_t now_ns = monotonic_ns();
	bool is_due = known->pid != pid || now_ns - known->read_ns > known->fresh_ns;

	if (pid && is_due && cache->paid_ns < now_ns + FREE_NS) {
		uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		uint64_t fresh_ns = known->pid == pid ? 2 * known->fresh_ns : FIRST_FRESH_NS;

		*known = (struct known_process){ pid, read_programs(loader, pid), now_ns,
						 fresh_ns < MOST_FRESH_NS ? fresh_ns
									  : MOST_FRESH_NS };
		used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
		cache->paid_ns = (cache->paid_ns > now_ns ? cache->paid_ns : now_ns) +
				 SHARE_DIVISOR * used_ns;
	}
	return known->pid == pid ? known->programs : 0;
}
