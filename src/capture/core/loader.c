#include "capture/core/loader.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "lean.skel.h"
#include "model/calls.h"
#include "model/faults.h"
#include "system/host/facts.h"
#include "capture/core/refusal.h"
#include "capture/core/variants.h"

#define MAX_RING_BYTES (8U << 20)

/* The verifier's log holds kernel addresses, which no output of ours may. */
static int print_log(enum libbpf_print_level level, const char *format, va_list args)
{
	if (level == LIBBPF_DEBUG)
		return 0;

	AUTO_FREE char *text = xvasprintf(format, args);

	for (char *at = text; (at = strstr(at, "0xff"));) {
		size_t digits = strspn(at += 2, "0123456789abcdef");

		if (digits == 2 * sizeof(void *))
			memset(at, 'x', digits);
	}
	return fputs(text, stderr);
}

static size_t array_bytes(const struct bpf_map *array)
{
	return (size_t)bpf_map__max_entries(array) * bpf_map__value_size(array);
}

void *loader_map_array(const struct bpf_map *array)
{
	void *values = mmap(NULL, array_bytes(array), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(array), 0);

	return values == MAP_FAILED ? NULL : values;
}

void loader_unmap_array(const struct bpf_map *array, void *values)
{
	if (values)
		munmap(values, array_bytes(array));
}

void loader_size_ring(const struct loader *loader, struct bpf_map *ring, uint32_t bytes_per_cpu)
{
	uint32_t bytes = bytes_per_cpu;

	while (bytes < MAX_RING_BYTES && bytes / bytes_per_cpu < loader->cpu_count)
		bytes *= 2;
	bpf_map__set_max_entries(ring, bytes);
}

int loader_open_ring(struct ring_buffer **ring, const struct bpf_map *map,
		     ring_buffer_sample_fn deliver, void *context, struct error *err)
{
	*ring = ring_buffer__new(bpf_map__fd(map), deliver, context, NULL);
	return *ring ? 0 : fail_errno(err, -errno, "cannot map the kernel's samples");
}

struct cpu_state *loader_read_cpus(const struct loader *loader)
{
	struct cpu_state *cpus = xcalloc(loader->cpu_count, sizeof(*cpus));

	loader_map_lookup(loader, loader->skeleton->maps.cpus, &(uint32_t){ 0 }, cpus);
	return cpus;
}

struct switch_sums loader_switch_sums(const struct loader *loader)
{
	AUTO_FREE struct cpu_state *cpus = loader_read_cpus(loader);
	uint64_t now_ns = monotonic_ns();
	struct switch_sums sums = { 0 };

	for (struct cpu_state *cpu = cpus; cpu < cpus + loader->cpu_count; cpu++) {
		sums.on_cpu_ns += cpu->on_cpu_ns + running_ns(cpu, now_ns);
		sums.stolen_ns += cpu->stolen_ns;
		sums.switches += cpu->switches;
		sums.outside.lifetime_ns += cpu->outside.lifetime_ns;
		sums.outside.wait_ns += cpu->outside.wait_ns;
		sums.outside.runq_ns += cpu->outside.runq_ns;
		sums.outside.throttled_ns += cpu->outside.throttled_ns;
		sums.outside.waking_ns += cpu->outside.waking_ns;
		sums.outside.displaced_ns += cpu->outside.displaced_ns;
	}
	return sums;
}

uint64_t loader_program_skips(int program_fd)
{
	struct bpf_prog_info info = { 0 };

	bpf_obj_get_info_by_fd(program_fd, &info, &(uint32_t){ sizeof(info) });
	return info.recursion_misses;
}

unsigned int loader_count_tracers(const struct loader *loader)
{
	const struct trace_bpf *skeleton = loader->skeleton;
	const struct bpf_link *links[] = { skeleton->links.on_enter, skeleton->links.on_exit };
	unsigned int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(links) && links[i]; i++) {
		__u64 arguments[] = { bpf_link__fd(links[i]),
				      bpf_program__type(skeleton->progs.on_enter) ==
					      BPF_PROG_TYPE_TRACEPOINT };
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments,
			    .ctx_size_in = sizeof(arguments));

		if (!bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.count_tracers), &run))
			count += run.retval;
	}
	return count;
}

int loader_attach(const struct loader *loader, struct bpf_program *program, struct bpf_link **link,
		  struct error *err)
{
	if (!bpf_program__autoload(program))
		return 0;
	*link = bpf_program__type(program) == BPF_PROG_TYPE_TRACEPOINT
			? variants_attach_classic(loader, program,
						  bpf_program__section_name(program) +
							  strlen("tp/"))
			: bpf_program__attach(program);
	if (!*link)
		return fail_errno(err, -errno, "cannot attach to %s",
				  bpf_program__section_name(program));
	return 0;
}

void loader_detach(struct bpf_link **link)
{
	bpf_link__destroy(*link);
	*link = NULL;
}

/* A program can make a call of that number itself, which then fails under this name. */
static bool is_multiplexed(uint64_t call)
{
	uint32_t index = (uint32_t)call - FIRST_MULTIPLEXED;

	return call & CALL_COMPAT && index < MULTIPLEXED_CALLS && multiplexed_names[index];
}

/* A multiplexed call shares its row with the direct one of its name, if the ABI has that. */
static void number_multiplexed_call(struct loader *loader, const char *name, int nr)
{
	uint16_t *numbers = loader->skeleton->rodata->multiplexed_calls;

	for (int index = 0; index < MULTIPLEXED_CALLS; index++)
		if (!numbers[index] && multiplexed_names[index] &&
		    !strcmp(multiplexed_names[index], name))
			numbers[index] = (uint16_t)nr;
}

int loader_name_call(uint64_t call, char name[SYSCALL_NAME_SIZE])
{
	int nr = (int)(uint32_t)call;
	int abi = abi_named(arch_abi_name(call & CALL_COMPAT, nr));

	if (call == CALL_OTHER)
		snprintf(name, SYSCALL_NAME_SIZE, OTHER_LABEL);
	else if (call == CALL_FAULT)
		snprintf(name, SYSCALL_NAME_SIZE, FAULT_CALL);
	else if (is_multiplexed(call))
		snprintf(name, SYSCALL_NAME_SIZE, "%s", multiplexed_names[nr - FIRST_MULTIPLEXED]);
	else
		syscall_name(abi, nr - abis[abi].first_number, name);
	return abi;
}

static uint64_t call_at(int table, int nr)
{
	return (table == TABLE_COMPAT ? CALL_COMPAT
		: table == TABLE_HIGH ? FIRST_HIGH_CALL
				      : 0) +
	       nr;
}

static void describe_calls(struct loader *loader, const text_list *only_calls)
{
	for (int table = 0; table < TABLE_COUNT; table++) {
		for (int nr = 0; nr < TRAIT_CALLS; nr++) {
			char name[SYSCALL_NAME_SIZE];

			loader_name_call(call_at(table, nr), name);

			unsigned int flags = call_facts(name)->flags;

			if (table == TABLE_NATIVE)
				loader->skeleton->rodata->call_uses[nr] = call_use(name);
			if (table == TABLE_NATIVE && !strcmp(name, "restart_syscall"))
				loader->skeleton->rodata->restart_call = CALL_VALID | (uint64_t)nr;
			if (table == TABLE_COMPAT)
				number_multiplexed_call(loader, name, nr);
			loader->skeleton->rodata->traits[table][nr] =
				(flags >> BYTE_SOURCE_SHIFT & 7) << TRAIT_BYTES_SHIFT |
				(flags >> PEER_SOURCE_SHIFT) << TRAIT_PEER_SHIFT |
				(flags & EXECUTES ? TRAIT_EXEC : 0) |
				(flags >> NAME_SHIFT & 3) << TRAIT_NAME_SHIFT |
				(flags & (CLOSES_FD | ENDS_THREAD) ? TRAIT_VANISHES : 0) |
				(flags & IDLES ? TRAIT_IDLES : 0) |
				(flags & TRIES_LOCK ? TRAIT_LOCKS : 0) |
				(flags & IS_FUTEX ? TRAIT_FUTEX : 0) |
				(flags & NO_RESULT ? TRAIT_NO_RESULT : 0) |
				(flags & TAKES_FD ? TRAIT_DESCRIPTOR : 0) |
				(call_is_shown(only_calls, name) ? 0 : TRAIT_HIDDEN);
		}
	}
}

void loader_follow_execs(struct loader *loader)
{
	LOAD(loader, on_exec);
}

void loader_ignore_files_of(struct loader *loader, unsigned int flag)
{
	for (int table = 0; table < TABLE_COUNT; table++) {
		for (int nr = 0; nr < TRAIT_CALLS; nr++) {
			__u16 *traits = &loader->skeleton->rodata->traits[table][nr];
			char name[SYSCALL_NAME_SIZE];

			if (!(*traits & TRAIT_DESCRIPTOR))
				continue;
			loader_name_call(call_at(table, nr), name);
			*traits &= call_has(name, flag) ? ~TRAIT_DESCRIPTOR : ~0;
		}
	}
}

/* As trace_bpf__open_opts(), but with the object of bpf/lean.bpf.c. */
static struct trace_bpf *open_lean(const struct bpf_object_open_opts *options)
{
	struct trace_bpf *programs = xcalloc(1, sizeof(*programs));
	int code = trace_bpf__create_skeleton(programs);

	if (!code) {
		programs->skeleton->data =
			(void *)lean_bpf__elf_bytes(&programs->skeleton->data_sz);
		code = bpf_object__open_skeleton(programs->skeleton, options);
	}
	if (!code)
		return programs;
	trace_bpf__destroy(programs);
	errno = -code;
	return NULL;
}

int loader_open(struct loader *loader, const struct trace_request *request, bool is_lean,
		struct error *err)
{
	struct bpf_map *map;

	libbpf_set_print(request->verbose ? print_log : NULL);
	if (!host_has_btf())
		return fail(err, -ENOENT,
			    "this kernel has no BTF (" HOST_BTF_PATH
			    "): boot one that was built with CONFIG_DEBUG_INFO_BTF");

	int code = kernel_types_open(&loader->types);

	if (code)
		return fail_errno(err, code, "cannot read the kernel's types");

	LIBBPF_OPTS(bpf_object_open_opts, options,
		    .btf_custom_path = *loader->types.path ? loader->types.path : NULL);
	struct trace_bpf *skeleton = loader->skeleton =
		is_lean ? open_lean(&options) : trace_bpf__open_opts(&options);

	if (!skeleton)
		return fail_errno(err, -errno, "cannot open the BPF programs");
	code = kernel_types_write(&loader->types, bpf_object__btf(skeleton->obj));
	if (code)
		return fail_errno(err, code, "cannot copy the kernel's types");
	loader->preemption = preemption_try(&options);
	loader->cpu_count = (uint32_t)libbpf_num_possible_cpus();
	describe_calls(loader, &request->only_calls);
	/* libbpf rounds the size of a ring buffer up to a page. */
	bpf_object__for_each_map(map, skeleton->obj)
		if (!bpf_map__max_entries(map) && bpf_map__type(map) != BPF_MAP_TYPE_TASK_STORAGE)
			bpf_map__set_max_entries(map, 1);
	LOAD(loader, on_enter);
	LOAD(loader, on_exit);
	skeleton->rodata->targets_cgroup = request->target.kind == TARGET_CGROUP;
	if (request->target.kind == TARGET_CGROUP)
		LOAD(loader, on_cgroup_move);
	return variants_decide(loader, request, err);
}

static int adopt_kernel_clock(struct loader *loader, struct error *err)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	int code = bpf_prog_test_run_opts(
		bpf_program__fd(loader->skeleton->progs.read_clock_offset), &run);

	if (code)
		return fail_errno(err, code, "cannot compare our clock with the kernel's");
	monotonic_set_offset(loader->status->clock_offset_ns);
	return 0;
}

int loader_load(struct loader *loader, struct error *err)
{
	int code = variants_substitute(loader, err);

	if (code)
		return code;
	kernel_types_drop_whole(&loader->types);
	code = trace_bpf__load(loader->skeleton);
	kernel_types_close(&loader->types);
	if (code)
		return explain_refusal(code, err);
	loader->control = &loader->skeleton->bss->control;
	loader->status = &loader->skeleton->bss->status;
	code = adopt_kernel_clock(loader, err) ?: variants_start(loader, err);
	code = code ?: ATTACH(loader, mark_existing, err);
	code = code ?: ATTACH(loader, on_fork, err);
	code = code ?: ATTACH(loader, on_exec, err);
	return code ?: ATTACH(loader, on_cgroup_move, err);
}

void loader_close(struct loader *loader)
{
	kernel_types_close(&loader->types);
	if (loader->is_classic) {
		loader_unmap_array(loader->skeleton->maps.map_buffer, loader->map_buffer);
		release_fd(&loader->events_fd);
	}
	trace_bpf__destroy(loader->skeleton);
}

int loader_attach_calls(struct loader *loader, struct error *err)
{
	return ATTACH(loader, on_enter, err) ?: ATTACH(loader, on_exit, err);
}

void loader_detach_calls(struct loader *loader)
{
	DETACH(loader, on_enter);
	DETACH(loader, on_exit);
}

void loader_set_costs(struct loader *loader, const struct calibration *calibration)
{
	struct control *control = loader->control;

	control->stopwatch_cost_ns = llround(calibration->stopwatch_ns);
	control->unclocked_ns = (uint64_t)llround(calibration->switches.unclocked_ns);
	control->interrupt_cost_ns = (uint64_t)llround(calibration->interrupt_ns);
}
