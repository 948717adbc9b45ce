/*
 * The BPF programs: loading them, and choosing whom they count. Functions that can fail return 0,
 * or a negative errno with `err` filled.
 */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/shared.h"
#include "model/calibration.h"
#include "capture/core/kernel_types.h"
#include "capture/core/preemption.h"
#include "system/target/target.h"
#include "trace.skel.h"

struct loader {
	struct trace_bpf *skeleton;
	struct control *control; /* this and the next are set once the programs are loaded */
	struct status *status;
	uint32_t cpu_count;
	struct kernel_types types; /* until the programs are loaded */
	enum preemption preemption;
	bool is_classic; /* they are classic ones where need be, and the next two are set */
	int events_fd;	 /* tracefs's folder of events */
	struct map_buffer *map_buffer;
};

/*
 * Opens the programs, with the optional ones off, and with every map that has no size of its own at
 * the least. With `is_lean` they are those of bpf/lean.bpf.c. The caller changes what it needs
 * before loader_load(), and calls loader_close() in any case.
 */
int loader_open(struct loader *loader, const struct trace_request *request, bool is_lean,
		struct error *err);

/*
 * Attaches the programs that follow threads, but not those that the calibration times. From then on
 * monotonic_ns() agrees with their clock.
 */
int loader_load(struct loader *loader, struct error *err);
void loader_close(struct loader *loader);

/* Switches an optional program on by its name, before loading. */
#define LOAD(loader, name) bpf_program__set_autoload((loader)->skeleton->progs.name, true)

/* Attaches a program by its name, if it was loaded. */
#define ATTACH(loader, name, err)                                                                  \
	loader_attach(loader, (loader)->skeleton->progs.name, &(loader)->skeleton->links.name, err)
int loader_attach(const struct loader *loader, struct bpf_program *program, struct bpf_link **link,
		  struct error *err);

/* Detaches a program by its name, if it is attached. */
#define DETACH(loader, name) loader_detach(&(loader)->skeleton->links.name)
void loader_detach(struct bpf_link **link);

/* While they are attached, every call on the machine is slower. */
int loader_attach_calls(struct loader *loader, struct error *err);
void loader_detach_calls(struct loader *loader);

/* Tells the programs what to take out of each timed call. */
void loader_set_costs(struct loader *loader, const struct calibration *calibration);

/* Returns the values of an array, or NULL with errno set. Unmapping accepts NULL. */
void *loader_map_array(const struct bpf_map *array);
void loader_unmap_array(const struct bpf_map *array, void *values);

/* Before loading. `bytes_per_cpu` is a power of two, and a large machine gets less than that. */
void loader_size_ring(const struct loader *loader, struct bpf_map *ring, uint32_t bytes_per_cpu);

/* The caller releases `*ring` with ring_buffer__free(). */
int loader_open_ring(struct ring_buffer **ring, const struct bpf_map *map,
		     ring_buffer_sample_fn deliver, void *context, struct error *err);

/* A copy of each CPU's state, which the caller frees. */
struct cpu_state *loader_read_cpus(const struct loader *loader);

/* How long the target that a CPU is running has run, which the CPU's sums do not hold yet. */
static inline uint64_t running_ns(const struct cpu_state *cpu, uint64_t now_ns)
{
	return cpu->traced && now_ns > cpu->running_since_ns ? now_ns - cpu->running_since_ns : 0;
}

/* Sums over all CPUs, since the programs were loaded. */
struct switch_sums {
	__u64 on_cpu_ns;
	__u64 stolen_ns;
	__u64 switches;
	struct outside_sums outside;
};

struct switch_sums loader_switch_sums(const struct loader *loader);

/* How often the kernel has skipped a program, because a run of it was unfinished on that CPU. */
uint64_t loader_program_skips(int program_fd);

/* Has the programs count the skips of this one, on a kernel that preempts programs. */
int loader_count_skips(struct loader *loader, enum skip_kind kind,
		       const struct bpf_program *program, struct error *err);

/* How many programs and other probes, ours too, are on the two syscall tracepoints. */
unsigned int loader_count_tracers(const struct loader *loader);

/* Writes the name of a call as the programs know it, and returns its ABI. */
int loader_name_call(uint64_t call, char name[SYSCALL_NAME_SIZE]);

/* Before loading: has a thread's group and its state renewed at execve, even if no call is seen. */
void loader_follow_execs(struct loader *loader);

/* Before loading: the calls that have this flag get no file. */
void loader_ignore_files_of(struct loader *loader, unsigned int flag);

/* ---- Using a map while the programs count, in map_access.c ---- */

#define ACCESSOR_PREFIX "access_"

/* As libbpf's bpf_map_*_elem(). They return 0 or a negative errno. */
int loader_map_lookup(const struct loader *loader, const struct bpf_map *map, const void *key,
		      void *value);
int loader_map_update(const struct loader *loader, const struct bpf_map *map, const void *key,
		      const void *value);
int loader_map_delete(const struct loader *loader, const struct bpf_map *map, const void *key);

/* ---- Whom to count, in scope.c ---- */

/* Counts this thread alone, for calibration, or stops doing so. */
int loader_count_self(struct loader *loader, bool count, struct error *err);

/* Marks the target's threads, and begins counting. */
int loader_start(struct loader *loader, const struct target_spec *spec, const struct target *target,
		 struct error *err);

/* Also makes each CPU look at its running thread, and at `control`, again. */
void loader_set_counting(struct loader *loader, bool counting);

/*
 * Runs an iterator program over every task, and delivers each record of `size` bytes that it
 * writes. `deliver` may be NULL if it writes none. Returns 0 or a negative errno.
 */
int loader_read_tasks(struct bpf_link *link, size_t size, ring_buffer_sample_fn deliver,
		      void *context);

/* Before loading: what bpf_rdonly_cast() takes for this struct, or 0 if the kernel cannot cast. */
uint32_t loader_cast_type(const struct loader *loader, const char *name);
