/* The programs' life: sizing their maps, loading, attaching and releasing them. */
#include "system/loader/internal.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "system/host/facts.h"

#define GROUPED_RECORDS 12288 /* rows of --by file, thread or process */
#define KIND_RECORDS 1024
#define RING_BYTES_PER_CPU (512U << 10)
#define STACK_RING_BYTES (16U << 20)
#define COPIED_STACK_RING_BYTES (128U << 20)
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

static int explain_refusal(int code, struct error *err)
{
	if (code == -EPERM)
		return fail(
			err, code,
			"the kernel does not let us load BPF programs: capabilities count only outside "
			"user namespaces, and a container's policy must allow bpf(2)");
	/* Lockdown takes this helper away. securityfs would say so, but may not be mounted. */
	if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_probe_read_kernel,
				     NULL))
		return fail(
			err, -EPERM,
			"the kernel is in lockdown=confidentiality, which forbids tracing: boot with "
			"lockdown=integrity");
	return fail_errno(err, code,
			  "the kernel refuses our BPF programs (--verbose shows its log)");
}

static size_t array_bytes(const struct bpf_map *array)
{
	return (size_t)bpf_map__max_entries(array) * bpf_map__value_size(array);
}

/* Returns NULL, with errno set, if it fails. */
static void *map_array(const struct bpf_map *array)
{
	void *values = mmap(NULL, array_bytes(array), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(array), 0);

	return values == MAP_FAILED ? NULL : values;
}

static void size_maps(struct loader *loader)
{
	struct trace_bpf *skeleton = loader->skeleton;
	uint32_t ring_bytes = RING_BYTES_PER_CPU;
	uint32_t labels = loader->by > BY_KIND ? GROUPED_RECORDS : 0;

	loader->cpu_count = (uint32_t)libbpf_num_possible_cpus();
	loader->shared_capacity = skeleton->rodata->shared_capacity =
		UNGROUPED_RECORDS + (loader->by == BY_KIND ? KIND_RECORDS : labels);
	skeleton->rodata->grouping = loader->by;
	loader->record_count = loader->shared_capacity + loader->cpu_count * PRIVATE_RECORDS;
	while (ring_bytes < MAX_RING_BYTES && ring_bytes / RING_BYTES_PER_CPU < loader->cpu_count)
		ring_bytes *= 2;
	bpf_map__set_max_entries(skeleton->maps.records, loader->record_count);
	bpf_map__set_max_entries(skeleton->maps.record_index, loader->record_count);
	bpf_map__set_max_entries(skeleton->maps.row_lanes,
				 skeleton->rodata->has_windows ? loader->shared_capacity : 1);
	bpf_map__set_max_entries(skeleton->maps.labels, labels ?: 1);
	bpf_map__set_max_entries(skeleton->maps.file_groups,
				 loader->by == BY_FILE ? 2 * labels : 1);
	bpf_map__set_max_entries(skeleton->maps.samples, ring_bytes);
}

static void ask_for_stacks(struct trace_bpf *skeleton, const struct trace_request *request)
{
	uint32_t ring_bytes = request->dwarf ? COPIED_STACK_RING_BYTES : STACK_RING_BYTES;

	skeleton->rodata->sends_stacks = request->stacks;
	skeleton->rodata->sends_wait_stacks = request->wait_stacks;
	skeleton->rodata->copies_stacks = request->dwarf;
	bpf_map__set_max_entries(skeleton->maps.stacks,
				 request->stacks ? ring_bytes : (uint32_t)getpagesize());
}

static int map_state(struct loader *loader, struct error *err)
{
	struct trace_bpf *skeleton = loader->skeleton;

	loader->records = map_array(skeleton->maps.records);
	loader->row_lanes = map_array(skeleton->maps.row_lanes);
	if (!loader->records || !loader->row_lanes)
		return fail_errno(err, -errno, "cannot map the kernel's sums");
	loader->seen = xcalloc(loader->record_count, sizeof(*loader->seen));
	loader->seen_cpu_calls = xcalloc(loader->cpu_count, sizeof(*loader->seen_cpu_calls));
	loader->control = &skeleton->bss->control;
	loader->control->window = WINDOW_OPEN;
	loader->status = &skeleton->bss->status;
	loader->status->shared_records = RECORD_FIRST;
	loader->records[RECORD_OVERFLOW].home = RECORD_OVERFLOW;
	loader->records[RECORD_OVERFLOW].key = (struct row_key){ CALL_OTHER, GROUP_NONE, ANY_CPU };
	loader->samples =
		ring_buffer__new(bpf_map__fd(skeleton->maps.samples), deliver_sample, loader, NULL);
	loader->stacks =
		ring_buffer__new(bpf_map__fd(skeleton->maps.stacks), deliver_stack, loader, NULL);
	return loader->samples && loader->stacks
		       ? 0
		       : fail_errno(err, -errno, "cannot map the kernel's samples");
}

static int attach(struct bpf_program *program, struct bpf_link **link, struct error *err)
{
	if (!bpf_program__autoload(program))
		return 0;
	*link = bpf_program__attach(program);
	if (!*link)
		return fail_errno(err, -errno, "cannot attach to %s",
				  bpf_program__section_name(program));
	return 0;
}

#define ATTACH(skeleton, name, err) attach((skeleton)->progs.name, &(skeleton)->links.name, err)

static int load(struct loader *loader, const struct trace_request *request, struct error *err)
{
	bool by_task = request->by == BY_THREAD || request->by == BY_PROCESS;

	if (!host_has_btf())
		return fail(err, -ENOENT,
			    "this kernel has no BTF (" HOST_BTF_PATH
			    "): boot one that was built with "
			    "CONFIG_DEBUG_INFO_BTF");

	struct trace_bpf *skeleton = loader->skeleton = trace_bpf__open();

	if (!skeleton)
		return fail_errno(err, -errno, "cannot open the BPF programs");
	skeleton->rodata->has_windows = request->light;
	size_maps(loader);
	ask_for_stacks(skeleton, request);
	describe_calls(skeleton, request);
	bpf_program__set_autoload(skeleton->progs.on_rename, by_task);
	bpf_program__set_autoload(skeleton->progs.on_exec, by_task || request->light);
	bpf_program__set_autoload(skeleton->progs.on_cgroup_move,
				  request->target.kind == TARGET_CGROUP);
	choose_probe_programs(skeleton, request);

	int code = trace_bpf__load(skeleton);

	if (code)
		return explain_refusal(code, err);
	code = map_state(loader, err);
	code = code ?: ATTACH(skeleton, mark_existing, err);
	code = code ?: ATTACH(skeleton, collect_waits, err);
	code = code ?: ATTACH(skeleton, on_fork, err);
	code = code ?: ATTACH(skeleton, on_exec, err);
	code = code ?: ATTACH(skeleton, on_rename, err);
	code = code ?: ATTACH(skeleton, on_cgroup_move, err);
	return code ?: ATTACH(skeleton, on_switch, err);
}

int loader_open(struct loader **result, const struct trace_request *request, struct error *err)
{
	struct loader *loader = xcalloc(1, sizeof(*loader));

	loader->by = request->by;
	libbpf_set_print(request->verbose ? print_log : NULL);

	int code = load(loader, request, err);

	if (code)
		loader_close(loader);
	else
		*result = loader;
	return code;
}

void loader_close(struct loader *loader)
{
	if (!loader)
		return;
	ring_buffer__free(loader->samples);
	ring_buffer__free(loader->stacks);
	if (loader->records)
		munmap(loader->records, array_bytes(loader->skeleton->maps.records));
	if (loader->row_lanes)
		munmap(loader->row_lanes, array_bytes(loader->skeleton->maps.row_lanes));
	trace_bpf__destroy(loader->skeleton);
	free(loader->seen);
	free(loader->seen_cpu_calls);
	free(loader);
}

int loader_attach_calls(struct loader *loader, struct error *err)
{
	return ATTACH(loader->skeleton, on_enter, err) ?: ATTACH(loader->skeleton, on_exit, err);
}

void loader_detach_calls(struct loader *loader)
{
	struct trace_bpf *skeleton = loader->skeleton;

	bpf_link__destroy(skeleton->links.on_enter);
	bpf_link__destroy(skeleton->links.on_exit);
	skeleton->links.on_enter = skeleton->links.on_exit = NULL;
}

void loader_set_costs(struct loader *loader, double stopwatch_ns, double sample_ns)
{
	loader->control->stopwatch_cost_ns = llround(stopwatch_ns);
	loader->control->sample_cost_ns = (uint64_t)llround(sample_ns);
}
