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

static uint64_t cookie_for(const struct probe_point *point)
{
	const struct family *family = point->family;

	return family ? family->writes * FAMILY_WRITES | family->vectored * FAMILY_VECTORED : 0;
}

static int attach_kprobe(struct loader *loader, const struct probe_point *point,
			 struct bpf_program *program, bool on_return)
{
	LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = cookie_for(point),
		    .retprobe = on_return);

	/* Without this source libbpf would fall back on tracefs, whose probes outlive a SIGKILL. */
	if (!host_has_kprobes())
		return -EOPNOTSUPP;

	struct bpf_link *link = bpf_program__attach_kprobe_opts(program, point->function, &options);

	if (!link)
		return -errno;
	*vec_push(&loader->probes) = (struct attached_probe){ .link = link, .fd = -1 };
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
	LIBBPF_OPTS(bpf_link_create_opts, link, .tracing.cookie = cookie_for(point));
	AUTO_CLOSE int copy =
		bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(program), "Dual MIT/GPL",
			      bpf_program__insns(program), bpf_program__insn_cnt(program), &load);
	int fd = copy < 0 ? copy : bpf_link_create(copy, 0, type, &link);

	if (fd < 0)
		return fd;
	*vec_push(&loader->probes) = (struct attached_probe){ .fd = fd };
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

	/* The way out first: a call that meets only the way in would look like a missed return. */
	int code = programs.exit ? attach(loader, point, programs.exit, true) : 0;

	code = code ?: attach(loader, point, programs.entry, false);
	if (!code && point->site == PROBE_METHOD)
		code = bpf_map_update_elem(bpf_map__fd(loader->skeleton->maps.probed_methods),
					   &point->address, &(uint8_t){ 1 }, BPF_ANY);
	while (code && loader->probes.len > before)
		detach_last(loader);
	loader->control->probing |= !code;
	return code;
}

void loader_unprobe(struct loader *loader)
{
	int methods = bpf_map__fd(loader->skeleton->maps.probed_methods);
	uint64_t address;

	loader->control->probing = false;
	while (!bpf_map_get_next_key(methods, NULL, &address))
		bpf_map_delete_elem(methods, &address);
	while (loader->probes.len)
		detach_last(loader);
	vec_free(&loader->probes);
	btf__free(loader->kernel_btf);
	loader->kernel_btf = NULL;
}

void loader_set_probe_costs(struct loader *loader, const struct probe_costs *costs)
{
	loader->control->dispatched_cost_ns = llround(costs->window_ns);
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
