#include "capture/probes/links.h"

#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

#include "system/host/facts.h"

/* A kprobe has a link, and an fentry probe a descriptor. */
struct attached_probe {
	struct bpf_link *link;
	int fd;
	uint32_t slot; /* of its function */
	bool on_return;
};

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

/* Loads a program with an invalid target. A kernel that allows fentry objects only to that. */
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

int probe_type_refusal(enum probe_type type)
{
	if (type == PROBE_FENTRY)
		return fentry_refusal();
	/* Without this source libbpf would fall back on tracefs, whose probes outlive a SIGKILL. */
	return host_has_kprobes() ? 0 : -EOPNOTSUPP;
}

/* The offset of a member of the kernel's struct file_operations, or NO_METHOD. */
static uint64_t method_offset(const struct btf *btf, const char *name)
{
	const struct btf_member *member = name ? kernel_types_method(btf, name, 0) : NULL;

	return member ? member->offset / 8 : NO_METHOD;
}

const char *probe_links_slot_at(const struct probe_links *links, uint32_t offset)
{
	const struct btf_member *member = kernel_types_method(links->kernel_btf, NULL, offset);

	return member ? btf__name_by_offset(links->kernel_btf, member->name_off) : NULL;
}

static uint64_t cookie_for(const struct probe_links *links, const struct probe_point *point)
{
	union probe_cookie cookie = { .slot = links->functions };

	for (size_t i = 0; point->family && i < ARRAY_SIZE(cookie.method_offsets); i++)
		cookie.method_offsets[i] =
			method_offset(links->kernel_btf, point->family->methods[i]);
	return cookie.word;
}

static void keep(struct probe_links *links, struct bpf_link *link, int fd, bool on_return)
{
	*vec_push(&links->probes) =
		(struct attached_probe){ link, fd, links->functions, on_return };
}

static int attach_kprobe(struct probe_links *links, const struct probe_point *point,
			 struct bpf_program *program, bool on_return)
{
	LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = cookie_for(links, point),
		    .retprobe = on_return);
	struct bpf_link *link = bpf_program__attach_kprobe_opts(program, point->function, &options);

	if (!link)
		return -errno;
	keep(links, link, -1, on_return);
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
static int find_function(struct probe_links *links, const struct probe_point *point, int *btf_fd)
{
	if (!point->module)
		return kernel_types_find_probed(links->kernel_btf, point->function, point->slot);

	*btf_fd = open_module_btf(point->module);
	if (*btf_fd < 0)
		return *btf_fd;

	struct btf *btf = btf__load_module_btf(point->module, links->kernel_btf);
	int id = btf ? kernel_types_find_probed(btf, point->function, point->slot) : -errno;

	btf__free(btf);
	return id;
}

/* An fentry program is bound to its function when it is loaded, so each function gets a copy. */
static int attach_fentry(struct probe_links *links, const struct probe_point *point,
			 struct bpf_program *program, bool on_return)
{
	enum bpf_attach_type type = on_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY;
	AUTO_CLOSE int btf_fd = -1;
	int id = find_function(links, point, &btf_fd);

	if (id < 0)
		return id;

	LIBBPF_OPTS(bpf_prog_load_opts, load, .expected_attach_type = type,
		    .attach_btf_id = (uint32_t)id, .attach_btf_obj_fd = btf_fd < 0 ? 0 : btf_fd);
	LIBBPF_OPTS(bpf_link_create_opts, link, .tracing.cookie = cookie_for(links, point));
	AUTO_CLOSE int copy =
		bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(program), "Dual MIT/GPL",
			      bpf_program__insns(program), bpf_program__insn_cnt(program), &load);
	int fd = copy < 0 ? copy : bpf_link_create(copy, 0, type, &link);

	if (fd < 0)
		return fd;
	keep(links, NULL, fd, on_return);
	*vec_push(&links->fentry_programs) = take_fd(&copy);
	return 0;
}

static void detach_last(struct probe_links *links)
{
	struct attached_probe *probe = &links->probes.at[--links->probes.len];

	bpf_link__destroy(probe->link);
	release_fd(&probe->fd);
}

int probe_links_add(struct probe_links *links, enum probe_type type,
		    const struct probe_point *point)
{
	__typeof__(attach_kprobe) *attach = type == PROBE_FENTRY ? attach_fentry : attach_kprobe;
	struct site_programs programs = programs_for(links->loader, point->site, type);
	size_t before = links->probes.len;

	if (links->functions == PROBE_SLOTS)
		return -ENOSPC;
	links->kernel_btf = links->kernel_btf ?: btf__load_vmlinux_btf();
	if (!links->kernel_btf)
		return -errno;

	probe_control_of(links->loader)->attached = true;

	/* The way out first: a call that meets only the way in would look like a missed return. */
	int code = programs.exit ? attach(links, point, programs.exit, true) : 0;

	code = code ?: attach(links, point, programs.entry, false);
	if (!code && point->site == PROBE_METHOD)
		code = loader_map_update(links->loader,
					 links->loader->skeleton->maps.probed_methods,
					 &point->address, &(uint8_t){ 1 });
	while (code && links->probes.len > before)
		detach_last(links);
	links->functions += !code;
	probe_control_of(links->loader)->has_kretprobes = type == PROBE_KPROBE;
	probe_control_of(links->loader)->probing |= !code;
	return code;
}

static struct passes read_passes(const struct probe_links *links)
{
	AUTO_FREE struct passes *cpus = xcalloc(links->loader->cpu_count, sizeof(*cpus));
	struct passes sum = { 0 };

	loader_map_lookup(links->loader, links->loader->skeleton->maps.passes, &(uint32_t){ 0 },
			  cpus);
	for (uint32_t cpu = 0; cpu < links->loader->cpu_count; cpu++)
		for (uint32_t slot = 0; slot < links->functions; slot++)
			sum.of_slot[slot] += cpus[cpu].of_slot[slot];
	return sum;
}

uint64_t probe_links_skips(const struct probe_links *links)
{
	uint64_t skips = 0;

	vec_each(program, &links->fentry_programs)
		skips += loader_program_skips(*program);
	return skips;
}

uint64_t probe_links_hits(const struct probe_links *links)
{
	struct passes passes = read_passes(links);
	uint64_t hits = probe_links_skips(links);

	vec_each(probe, &links->probes)
		hits += passes.of_slot[probe->slot];
	return hits;
}

static uint64_t urgency(const struct attached_probe *probe, const struct passes *passes)
{
	return passes->of_slot[probe->slot] * (probe->on_return ? RETURN_URGENCY : 1);
}

/* The kernel takes probes off one at a time, whoever asks, and waits for RCU after each. */
bool probe_links_drop_busiest(struct probe_links *links)
{
	probe_control_of(links->loader)->probing = false;
	if (!links->probes.len)
		return false;

	struct passes passes = read_passes(links);
	struct attached_probe *last = &links->probes.at[links->probes.len - 1], *busiest = last;

	vec_each(probe, &links->probes)
		if (urgency(probe, &passes) > urgency(busiest, &passes))
			busiest = probe;

	struct attached_probe chosen = *busiest;

	*busiest = *last;
	*last = chosen;
	detach_last(links);
	return links->probes.len;
}

void probe_links_drop_all(struct probe_links *links)
{
	const struct bpf_map *methods = links->loader->skeleton->maps.probed_methods;
	uint64_t address;

	probe_control_of(links->loader)->probing = false;
	while (!bpf_map_get_next_key(bpf_map__fd(methods), NULL, &address))
		loader_map_delete(links->loader, methods, &address);
	while (probe_links_drop_busiest(links))
		continue;
	vec_free(&links->probes);
	probe_control_of(links->loader)->attached = false;
	links->functions = 0;
	btf__free(links->kernel_btf);
	links->kernel_btf = NULL;
}

void probe_links_free(struct probe_links *links)
{
	vec_each(program, &links->fentry_programs)
		release_fd(program);
	vec_free(&links->fentry_programs);
}
