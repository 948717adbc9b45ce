/* The loader's state, for the files of this folder alone. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/shared.h"
#include "system/loader/loader.h"
#include "trace.skel.h"

/* What the loader has seen of the sums that it may not clear. */
struct seen {
	uint64_t calls;
	uint64_t bytes;
	uint64_t calls_at_tick;
	uint64_t calls_at_window;
};

/* A kprobe has a link, and an fentry probe a descriptor. */
struct attached_probe {
	struct bpf_link *link;
	int fd;
	uint32_t slot; /* of its function */
	bool on_return;
};

struct loader {
	struct trace_bpf *skeleton;
	struct control *control;
	struct status *status;
	enum grouping by;
	uint32_t cpu_count;
	uint32_t shared_capacity;
	uint32_t record_count;
	struct record *records;	     /* the kernel's own, mapped */
	struct seen *seen;	     /* beside each of them */
	struct row_lanes *row_lanes; /* mapped too, under --light */
	uint64_t *seen_cpu_calls;
	bool counts_self;

	VEC(struct attached_probe) probes;
	uint32_t probed_functions;
	struct btf *kernel_btf; /* once fentry has needed it */

	struct ring_buffer *samples;
	struct ring_buffer *stacks;
	sample_visitor visit_sample;
	stack_visitor visit_stack;
	void *visit_context;
	uint64_t visit_until_ns;

	uint64_t on_cpu_taken_ns;
	uint64_t on_cpu_final_ns; /* when counting ended */
	uint64_t lost_taken;
};

/* Gives a sum that the programs add to atomically, and leaves 0. */
// NOLINTNEXTLINE(readability-non-const-parameter): the check does not see the atomic write
static inline uint64_t take(__u64 *sum)
{
	return *sum ? __atomic_exchange_n(sum, 0, __ATOMIC_RELAXED) : 0;
}

/* Gives how far any other sum has grown. */
static inline uint64_t take_unseen(const __u64 *sum, uint64_t *seen)
{
	uint64_t before = *seen;

	*seen = __atomic_load_n(sum, __ATOMIC_RELAXED);
	return *seen - before;
}

/* The record in use after `index`, or 0. Touching the others would make their pages resident. */
uint32_t next_in_use(const struct loader *loader, uint32_t index);

/* A copy of each CPU's state, which the caller frees. */
struct cpu_state *read_cpus(const struct loader *loader);

/* Makes each CPU look at its running thread again. */
static inline void next_generation(struct loader *loader)
{
	__atomic_add_fetch(&loader->control->generation, 1, __ATOMIC_SEQ_CST);
}

/* Fills the programs' table of what they need to know about each call. */
void describe_calls(struct trace_bpf *skeleton, const struct trace_request *request);

/* Before loading: leaves out the probe programs, or their counting, where they are of no use. */
void choose_probe_programs(struct trace_bpf *skeleton, const struct trace_request *request);

/* Fills `group`, which the caller frees, for the row with this key. */
void describe_group(const struct loader *loader, const struct row_key *key, struct group *group);

/* Writes the name of a call as the programs know it, and returns its ABI. */
int name_call(uint64_t call, char name[SYSCALL_NAME_SIZE]);

/* Runs an iterator program over every task. Returns 0 or a negative errno. */
int iterate_tasks(struct bpf_link *link);

/* The time that targets have spent on CPUs since the programs were loaded. */
uint64_t total_on_cpu_ns(const struct loader *loader);

/* For the ring buffers; `context` is the struct loader. */
int deliver_sample(void *context, void *data, size_t size);
int deliver_stack(void *context, void *data, size_t size);
