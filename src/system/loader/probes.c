/* Attaching the probe programs to kernel functions, as kprobes or through fentry. */
#include "system/loader/internal.h"

#include <bpf/btf.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "system/host/facts.h"

struct site_programs {
	struct bpf_program *entry;
	struct bpf_program *exit; /* NULL for the dispatcher: sys_exit is its way out */
};

static struct site_programs programs_for(const struct loader *loader, enum probe_site site,
					 enum probe_type type)
{
	const __typeof__(loader->skeleton->progs) *progs = &loader->skeleton->progs;

	switch (site) {
	case PROBE_VFS:
		return (struct site_programs){ type == PROBE_FENTRY ? progs->on_vfs_fentry
								    : progs->on_vfs_kprobe,
					       progs->on_vfs_return };
	case PROBE_METHOD:
		return (struct site_programs){ progs->on_method, progs->on_method_return };
	default:
		return (struct site_programs){ progs->on_dispatch, NULL };
	}
}

/* No type has a lower id, and a kernel's first is never a function. */
#define NOT_A_FUNCTION 1

/* A return probe costs more than one on the way in, and the kernel lets go of it sooner. */
#define RETURN_URGENCY 3

/* A kernel that allows fentry gets as far as finding fault with the program's target. */
static int fentry_refusal(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, load, .expected_attach_type = BPF_TRACE_FENTRY,
		    .attach_btf_id = NOT_A_FUNCTION);
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "Dual MIT/GPL", nothing,
					  ARRAY_SIZE(nothing), &load);

	return fd == -EPERM ? fd : 0;
}

int loader_probe_refusal(enum probe_type type)
{
	if (type == PROBE_FENTRY)
		return fentry_refusal();
	/* Without this source libbpf would fall back on tracefs, whose probes outlive a SIGKILL. */
	return host_has_kprobes() ? 0 : -EOPNOTSUPP;
}

void choose_probe_programs(struct trace_bpf *skeleton, const struct trace_request *request)
{
	bool usable = request->engine != CHOOSE_SAMPLE &&
		      (!loader_probe_refusal(PROBE_KPROBE) || !loader_probe_refusal(PROBE_FENTRY));
	struct bpf_program *program;

	skeleton->rodata->counts_passes = request_leaves_engine_open(request);
	bpf_object__for_each_program(program, skeleton->obj)
		if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
			bpf_program__set_autoload(program, usable);
}

static uint64_t cookie_for(const struct loader *loader, const struct probe_point *point)
{
	const struct call_facts *family = point->family;
	uint64_t flags = family ? !!(family->flags & COUNTS_AS_WRITE) * FAMILY_WRITES |
					  !!strchr(family->methods[0], '_') * FAMILY_VECTORED
				: 0;

	return (uint64_t)loader->probed_functions << SLOT_SHIFT | flags;
}

static void keep(struct loader *loader, struct bpf_link *link, int fd, bool on_return)
{
	*vec_push(&loader->probes) =
		(struct attached_probe){ link, fd, loader->probed_functions, on_return };
}

static int attach_kprobe(struct loader *loader, const struct probe_point *point,
			 struct bpf_program *program, bool on_return)
{
	LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = cookie_for(loader, point),
		    .retprobe = on_return);
	struct bpf_link *link = bpf_program__attach_kprobe_opts(program, point->function, &options);

	if (!link)
		return -errno;
	keep(loader, link, -1, on_return);
	return 0;
}

static int open_module_btf(const char *module)
{
	for (uint32_t id = 0; !bpf_btf_get_next_id(id, &id);) {
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		int fd = bpf_btf_get_fd_by_id(id);

		if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) &&
		    info.kernel_btf && !strcmp(name, module))
			return fd;
		release_fd(&fd);
	}
	return -errno;
}

/* Returns the function's type id, and in `btf_fd` the module that it counts in, if any. */
static int find_function(struct loader *loader, const struct probe_point *point, int *btf_fd)
{
	loader->kernel_btf = loader->kernel_btf ?: btf__load_vmlinux_btf();
	if (!loader->kernel_btf)
		return -errno;
	if (!point->module)
		return btf__find_by_name_kind(loader->kernel_btf, point->function, BTF_KIND_FUNC);

	*btf_fd = open_module_btf(point->module);
	if (*btf_fd < 0)
		return *btf_fd;

	struct btf *btf = btf__load_module_btf(point->module, loader->kernel_btf);
	int id = btf ? btf__find_by_name_kind(btf, point->function, BTF_KIND_FUNC) : -errno;

	btf__free(btf);
	return id;
}

/* An fentry program is bound to its function when it is loaded, so each function gets a copy. */
static int attach_fentry(struct loader *loader, const struct probe_point *point,
			 struct bpf_program *program, bool on_return)
{
	enum bpf_attach_type type = on_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY;
	AUTO_CLOSE int btf_fd = -1;
	int id = find_function(loader, point, &btf_fd);

	if (id < 0)
		return id;

	LIBBPF_OPTS(bpf_prog_load_opts, load, .expected_attach_type = type,
		    .attach_btf_id = (uint32_t)id, .attach_btf_obj_fd = btf_fd < 0 ? 0 : btf_fd);
	LIBBPF_OPTS(bpf_link_create_opts, link, .tracing.cookie = cookie_for(loader, point));
	AUTO_CLOSE int copy =
		bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(program), "Dual MIT/GPL",
			      bpf_program__insns(program), bpf_program__insn_cnt(program), &load);
	int fd = copy < 0 ? copy : bpf_link_create(copy, 0, type, &link);

	if (fd < 0)
		return fd;
	keep(loader, NULL, fd, on_return);
	return 0;
}

static void detach_last(struct loader *loader)
{
	struct attached_probe *probe = &loader->probes.at[--loader->probes.len];

	bpf_link__destroy(probe->link);
	release_fd(&probe->fd);
}

int loader_probe(struct loader *loader, enum probe_type type, const struct probe_point *point)
{
	__typeof__(attach_kprobe) *attach = type == PROBE_FENTRY ? attach_fentry : attach_kprobe;
	struct site_programs programs = programs_for(loader, point->site, type);
	size_t before = loader->probes.len;

	if (loader->probed_functions == PROBE_SLOTS)
		return -ENOSPC;

	/* The way out first: a call that meets only the way in would look like a missed return. */
	int code = programs.exit ? attach(loader, point, programs.exit, true) : 0;

	code = code ?: attach(loader, point, programs.entry, false);
	if (!code && point->site == PROBE_METHOD)
		code = bpf_map_update_elem(bpf_map__fd(loader->skeleton->maps.probed_methods),
					   &point->address, &(uint8_t){ 1 }, BPF_ANY);
	while (code && loader->probes.len > before)
		detach_last(loader);
	loader->probed_functions += !code;
	loader->control->probing |= !code;
	return code;
}

static struct passes read_passes(const struct loader *loader)
{
	AUTO_FREE struct passes *cpus = xcalloc(loader->cpu_count, sizeof(*cpus));
	struct passes sum = { 0 };

	bpf_map_lookup_elem(bpf_map__fd(loader->skeleton->maps.passes), &(uint32_t){ 0 }, cpus);
	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++)
		for (uint32_t slot = 0; slot < loader->probed_functions; slot++)
			sum.of_slot[slot] += cpus[cpu].of_slot[slot];
	return sum;
}

uint64_t loader_probe_hits(const struct loader *loader)
{
	struct passes passes = read_passes(loader);
	uint64_t hits = 0;

	vec_each(probe, &loader->probes)
		hits += passes.of_slot[probe->slot];
	return hits;
}

static uint64_t urgency(const struct attached_probe *probe, const struct passes *passes)
{
	return passes->of_slot[probe->slot] * (probe->on_return ? RETURN_URGENCY : 1);
}

/* The kernel takes probes off one at a time, whoever asks, and waits for RCU after each. */
bool loader_unprobe_busiest(struct loader *loader)
{
	loader->control->probing = false;
	if (!loader->probes.len)
		return false;

	struct passes passes = read_passes(loader);
	struct attached_probe *last = &loader->probes.at[loader->probes.len - 1], *busiest = last;

	vec_each(probe, &loader->probes)
		if (urgency(probe, &passes) > urgency(busiest, &passes))
			busiest = probe;

	struct attached_probe chosen = *busiest;

	*busiest = *last;
	*last = chosen;
	detach_last(loader);
	return loader->probes.len;
}

void loader_unprobe(struct loader *loader)
{
	int methods = bpf_map__fd(loader->skeleton->maps.probed_methods);
	uint64_t address;

	loader->control->probing = false;
	while (!bpf_map_get_next_key(methods, NULL, &address))
		bpf_map_delete_elem(methods, &address);
	while (loader_unprobe_busiest(loader))
		continue;
	vec_free(&loader->probes);
	loader->probed_functions = 0;
	btf__free(loader->kernel_btf);
	loader->kernel_btf = NULL;
}

void loader_set_probe_costs(struct loader *loader, const struct probe_costs *costs)
{
	loader->control->dispatched_cost_ns = llround(costs->stopwatch_ns);
	loader->control->probe_inside_ns = llround(costs->inside_ns);
	loader->control->vfs_outside_ns = llround(costs->vfs_outside_ns);
	loader->control->method_outside_ns = llround(costs->method_outside_ns);
}

uint64_t loader_take_wanted_method(struct loader *loader)
{
	for (size_t i = 0; i < WANTED_METHODS; i++)
		if (loader->status->wanted_methods[i])
			return __atomic_exchange_n(&loader->status->wanted_methods[i], 0,
						   __ATOMIC_RELAXED);
	return 0;
}
