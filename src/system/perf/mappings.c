#include "system/perf/mappings.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <search.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "system/target/live_thread.h"

#define RING_BYTES (512 << 10)
#define MAPPED_BYTES (RING_BYTES + (size_t)getpagesize()) /* a page of header comes first */
#define KEEP_NS (5 * NS_PER_S) /* an ended process is kept until its last stacks have come */
#define MAX_FORKS 64
#define MAX_LISTINGS 4

struct process {
	pid_t pid;
	pid_t parent;
	uint64_t fork_ns;
	uint64_t exit_ns; /* of its first thread */
	bool listed;	  /* /proc has been asked */
	VEC(uint64_t) execs_ns;
	VEC(struct mapping) mappings;
};

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
};

struct ending {
	pid_t pid;
	uint64_t time_ns;
	bool outlived; /* other threads were running at `time_ns` */
};

struct mappings {
	VEC(struct ring) rings;
	void *processes; /* a tree of tsearch() */
	VEC(struct ending) endings;
	uint64_t drained_ns;
	bool was_refused;
};

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(((const struct process *)a)->pid, ((const struct process *)b)->pid);
}

static struct process *process_numbered(struct mappings *self, pid_t pid)
{
	struct process **found =
		tfind(&(struct process){ .pid = pid }, &self->processes, compare_pids);

	if (found)
		return *found;

	struct process *process = xcalloc(1, sizeof(*process));

	process->pid = pid;
	tsearch(process, &self->processes, compare_pids);
	return process;
}

static void process_free(void *item)
{
	struct process *process = item;

	vec_each(mapping, &process->mappings)
		free(mapping->path);
	vec_free(&process->mappings);
	vec_free(&process->execs_ns);
	free(process);
}

static int open_ring(struct mappings *self, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ENODEV ? 0 : -errno;

	void *page = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	int code = page == MAP_FAILED ? -errno : 0;

	if (code)
		close(fd);
	else
		*vec_push(&self->rings) = (struct ring){ fd, page };
	return code;
}

int mappings_open(struct mappings **result)
{
	struct mappings *self = xcalloc(1, sizeof(*self));
	int code = 0;

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF) && !code; cpu++)
		code = open_ring(self, cpu);
	if (code)
		mappings_close(self);
	else
		*result = self;
	return code;
}

void mappings_close(struct mappings *mappings)
{
	if (!mappings)
		return;
	vec_each(ring, &mappings->rings) {
		munmap(ring->page, MAPPED_BYTES);
		close(ring->fd);
	}
	tdestroy(mappings->processes, process_free);
	vec_free(&mappings->rings);
	vec_free(&mappings->endings);
	free(mappings);
}

static void take_record(struct mappings *self, const struct record *record)
{
	if (record->kind == RECORD_OTHER)
		return;

	struct process *process = process_numbered(self, record->pid);

	if (record->kind == RECORD_MAPPING) {
		*vec_push(&process->mappings) = record->mapping;
	} else if (record->kind == RECORD_EXEC) {
		*vec_push(&process->execs_ns) = record->time_ns;
	} else if (record->kind == RECORD_FORK) {
		process->parent = record->parent;
		process->fork_ns = record->time_ns;
		process->listed = false;
	} else {
		process->exit_ns = record->time_ns;
		*vec_push(&self->endings) = (struct ending){ record->pid, record->time_ns };
	}
}

static void drain(struct mappings *self, struct perf_event_mmap_page *page)
{
	struct record_ring ring = {
		.data = (const char *)page + page->data_offset,
		.size = RING_BYTES,
		.tail = page->data_tail,
		.head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE),
	};

	for (struct record record; record_next(&ring, &record);)
		take_record(self, &record);
	__atomic_store_n(&page->data_tail, ring.head, __ATOMIC_RELEASE);
}

/* We hear of every process on the machine, so those that have ended must go. */
static void forget_ended(struct mappings *self)
{
	uint64_t now_ns = monotonic_ns();
	size_t kept = 0;

	vec_each(ending, &self->endings) {
		if (ending->time_ns + KEEP_NS > now_ns) {
			self->endings.at[kept++] = *ending;
			continue;
		}

		struct process *process = process_numbered(self, ending->pid);

		if (process->fork_ns > ending->time_ns)
			continue; /* a newer process has taken its pid */

		bool runs = live_thread_of(ending->pid);

		if (runs || ending->outlived) {
			self->endings.at[kept++] = (struct ending){ ending->pid, now_ns, runs };
			continue;
		}
		tdelete(process, &self->processes, compare_pids);
		process_free(process);
	}
	self->endings.len = kept;
}

static void drain_all(struct mappings *self)
{
	self->drained_ns = monotonic_ns();
	vec_each(ring, &self->rings)
		drain(self, ring->page);
}

void mappings_update(struct mappings *mappings)
{
	drain_all(mappings);
	forget_ended(mappings);
}

/* When the process began to run the program that it had at `time_ns`. */
static uint64_t program_start_ns(const struct process *process, uint64_t time_ns)
{
	uint64_t start_ns = process->fork_ns;

	vec_each(exec_ns, &process->execs_ns)
		if (*exec_ns <= time_ns && *exec_ns > start_ns)
			start_ns = *exec_ns;
	return start_ns;
}

uint64_t mappings_program_start_ns(struct mappings *mappings, pid_t pid, uint64_t time_ns)
{
	return program_start_ns(process_numbered(mappings, pid), time_ns);
}

uint64_t mappings_program_end_ns(struct mappings *mappings, pid_t pid, uint64_t time_ns)
{
	const struct process *process = process_numbered(mappings, pid);
	uint64_t end_ns = UINT64_MAX;
	bool runs = live_thread_of(pid);

	drain_all(mappings);
	if (process->fork_ns > time_ns)
		return time_ns; /* a newer process has taken its pid */
	if (!runs)
		end_ns = process->exit_ns > time_ns ? process->exit_ns : time_ns;
	vec_each(exec_ns, &process->execs_ns)
		if (*exec_ns > time_ns && *exec_ns < end_ns)
			end_ns = *exec_ns;
	return end_ns;
}

static void list_through(struct mappings *self, struct process *process, pid_t thread)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/maps", thread);
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	uint64_t since_ns = program_start_ns(process, UINT64_MAX);
	AUTO_FCLOSE FILE *maps = fopen(name, "re");

	/* Of a program that began while we listened, we know all without it. */
	self->was_refused |= !maps && errno == EACCES && !since_ns;
	while (maps && getline(&line, &capacity, maps) > 0) {
		struct mapping mapping = { .time_ns = since_ns };

		if (mapping_parse(line, &mapping))
			*vec_push(&process->mappings) = mapping;
	}
}

/* The kernel has not told us of mappings that were made before we began to listen. */
static void list_from_proc(struct mappings *self, struct process *process)
{
	pid_t thread = live_thread_of(process->pid);

	process->listed = true;
	/* If the thread ends meanwhile, its list stops short, and another thread is asked. */
	for (int i = 0; thread && i < MAX_LISTINGS; i++) {
		pid_t asked = thread;

		list_through(self, process, asked);
		thread = live_thread_of(process->pid);
		if (thread == asked)
			break;
	}
}

static const struct mapping *own_mapping(const struct process *process, uint64_t address,
					 uint64_t since_ns, uint64_t time_ns)
{
	const struct mapping *latest = NULL;

	vec_each(mapping, &process->mappings)
		if (address >= mapping->start && address < mapping->end &&
		    mapping->time_ns >= since_ns && mapping->time_ns <= time_ns &&
		    (!latest || mapping->time_ns > latest->time_ns))
			latest = mapping;
	return latest;
}

const struct mapping *mapping_at(struct mappings *mappings, pid_t pid, uint64_t address,
				 uint64_t time_ns)
{
	if (time_ns >= mappings->drained_ns)
		drain_all(mappings);
	/* Until its first execve, a child has what its parent had when it forked. */
	for (int forks = 0; pid && forks < MAX_FORKS; forks++) {
		struct process *process = process_numbered(mappings, pid);
		uint64_t since_ns = program_start_ns(process, time_ns);
		const struct mapping *mapping = own_mapping(process, address, since_ns, time_ns);

		if (!mapping && !process->listed) {
			list_from_proc(mappings, process);
			mapping = own_mapping(process, address, since_ns, time_ns);
		}
		if (mapping || since_ns != process->fork_ns)
			return mapping;
		pid = process->parent;
		time_ns = process->fork_ns;
	}
	return NULL;
}

const struct mapping *mapping_named(struct mappings *mappings, pid_t pid,
				    const char *const *patterns, uint64_t time_ns)
{
	struct process *process = process_numbered(mappings, pid);
	uint64_t since_ns = program_start_ns(process, time_ns);

	if (!process->listed && since_ns == process->fork_ns)
		list_from_proc(mappings, process);
	vec_each(mapping, &process->mappings)
		if (mapping->inode && mapping->time_ns >= since_ns && mapping->time_ns <= time_ns &&
		    names_match(patterns, basename(mapping->path)))
			return mapping;
	return NULL;
}

pid_t mappings_parent(struct mappings *mappings, pid_t pid)
{
	return process_numbered(mappings, pid)->parent;
}

bool mappings_were_refused(const struct mappings *mappings)
{
	return mappings->was_refused;
}
