/* bpf/core/variants.h explains the variants. */
#include "capture/core/variants.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "system/host/facts.h"
#include "system/host/privileges.h"
#include "system/perf/tracepoint.h"

static const char *const kfunc_names[KFUNC_END - KFUNC_FIRST] = {
	"bpf_preempt_disable", "bpf_preempt_enable", "bpf_rdonly_cast",
	"bpf_task_from_pid",   "bpf_task_release",
};

int variants_decide(struct loader *loader, const struct trace_request *request, struct error *err)
{
	bool insists = request->tracepoints == TRACEPOINTS_CLASSIC;

	if (insists)
		loader->preemption = PREEMPTS_ALL;
	/* --light attaches too often for perf, and estimates its counts in any case. */
	if (!loader->preemption || request->light || request->tracepoints == TRACEPOINTS_RAW)
		return 0;

	int folder = privileges_forbid_perf_events() ? -EACCES : tracepoint_folder_open();

	loader->is_classic = folder >= 0;
	loader->events_fd = folder;
	return insists && folder < 0
		       ? fail_errno(err, folder, "classic tracepoints need tracefs and perf events")
		       : 0;
}

static struct bpf_program *variant_of(const struct loader *loader,
				      const struct bpf_program *program)
{
	const struct trace_bpf *skeleton = loader->skeleton;
	AUTO_FREE char *name = xasprintf("%s_%s", bpf_program__name(program),
					 loader->is_classic ? "classic" : "guarded");

	if (loader->preemption < PREEMPTS_ALL &&
	    (program == skeleton->progs.on_enter || program == skeleton->progs.on_exit))
		return NULL;
	return bpf_object__find_program_by_name(skeleton->obj, name);
}

/* Returns its id in the kernel's BTF, or a negative errno. Only compiled programs can call one. */
static int find_kfunc(const struct loader *loader, int kfunc)
{
	if (!host_read_number("/proc/sys/net/core/bpf_jit_enable", 1))
		return -EOPNOTSUPP;
	return btf__find_by_name_kind(loader->types.whole, kfunc_names[kfunc - KFUNC_FIRST],
				      BTF_KIND_FUNC);
}

uint32_t loader_cast_type(const struct loader *loader, const char *name)
{
	int id = btf__find_by_name_kind(loader->types.whole, name, BTF_KIND_STRUCT);

	return id < 0 || find_kfunc(loader, KFUNC_RDONLY_CAST) < 0 ? 0 : (uint32_t)id;
}

/* `ids` holds each kfunc's id in the kernel's BTF, or a negative errno. */
static int rewrite_kfunc_calls(struct bpf_program *program, const int *ids, struct error *err)
{
	size_t count = bpf_program__insn_cnt(program);
	AUTO_FREE struct bpf_insn *code =
		xmemdup(bpf_program__insns(program), count * sizeof(*code));

	for (struct bpf_insn *at = code; at < code + count; at++) {
		if (at->code != (BPF_JMP | BPF_CALL) || at->imm < KFUNC_FIRST ||
		    at->imm >= KFUNC_END)
			continue;
		/* The verifier drops a cast that the loader has given no type. */
		if (at->imm == KFUNC_RDONLY_CAST && ids[at->imm - KFUNC_FIRST] < 0)
			continue;
		if (ids[at->imm - KFUNC_FIRST] < 0)
			return fail(err, -EOPNOTSUPP, "this kernel lacks %s()",
				    kfunc_names[at->imm - KFUNC_FIRST]);
		at->src_reg = BPF_PSEUDO_KFUNC_CALL;
		at->imm = ids[at->imm - KFUNC_FIRST];
	}
	return bpf_program__set_insns(program, code, count) ? fail(err, -ENOMEM, "out of memory")
							    : 0;
}

static void switch_on_helpers(const struct loader *loader)
{
	struct trace_bpf *skeleton = loader->skeleton;
	struct bpf_program *program;

	skeleton->rodata->counts_skips = true;
	skeleton->rodata->finds_hidden_samples = loader->is_classic;
	bpf_program__set_autoload(skeleton->progs.find_skip_counter, true);
	bpf_program__set_autoload(skeleton->progs.on_first_wakeup, true);
	bpf_program__set_autoload(skeleton->progs.on_timer_expired, loader->is_classic);
	bpf_object__for_each_program(program, skeleton->obj)
		if (!strncmp(bpf_program__name(program), ACCESSOR_PREFIX, strlen(ACCESSOR_PREFIX)))
			bpf_program__set_autoload(program, loader->is_classic);
}

int variants_substitute(struct loader *loader, struct error *err)
{
	const struct bpf_object_skeleton *skeleton = loader->skeleton->skeleton;
	int ids[ARRAY_SIZE(kfunc_names)], code = 0;
	struct bpf_program *program;

	if (loader->preemption)
		switch_on_helpers(loader);
	for (int i = 0; i < skeleton->prog_cnt && loader->preemption; i++) {
		struct bpf_program **place = skeleton->progs[i].prog;
		struct bpf_program *variant = variant_of(loader, *place);

		if (!variant || !bpf_program__autoload(*place))
			continue;
		bpf_program__set_autoload(*place, false);
		bpf_program__set_autoload(variant, true);
		*place = variant;
	}
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		ids[i] = loader->preemption || KFUNC_FIRST + i == KFUNC_RDONLY_CAST
				 ? find_kfunc(loader, KFUNC_FIRST + i)
				 : -ENOENT;
	bpf_object__for_each_program(program, loader->skeleton->obj)
		if (!code && bpf_program__autoload(program))
			code = rewrite_kfunc_calls(program, ids, err);
	return code;
}

int loader_count_skips(struct loader *loader, enum skip_kind kind,
		       const struct bpf_program *program, struct error *err)
{
	struct trace_bpf *skeleton = loader->skeleton;
	__u64 arguments[] = { kind, bpf_program__fd(program), bpf_map__fd(skeleton->maps.cpus) };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));
	int code = loader->preemption
			   ? bpf_prog_test_run_opts(
				     bpf_program__fd(skeleton->progs.find_skip_counter), &run)
			   : 0;

	return code ? fail_errno(err, code, "cannot find the kernel's counts of skipped programs")
		    : 0;
}

int variants_start(struct loader *loader, struct error *err)
{
	struct trace_bpf *skeleton = loader->skeleton;

	if (loader->is_classic &&
	    !(loader->map_buffer = loader_map_array(skeleton->maps.map_buffer)))
		return fail_errno(err, -errno, "cannot map the kernel's sums");

	int code = loader_count_skips(loader, SKIP_ENTER, skeleton->progs.on_enter, err)
			   ?: loader_count_skips(loader, SKIP_EXIT, skeleton->progs.on_exit, err);

	return code ?: ATTACH(loader, on_first_wakeup, err) ?: ATTACH(loader, on_timer_expired, err);
}

struct bpf_link *variants_attach_classic(const struct loader *loader,
					 const struct bpf_program *program, const char *name)
{
	int fd = tracepoint_open(loader->events_fd, name);
	struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);
	int cause = fd < 0 ? -fd : errno;

	/* libbpf has enabled the event, and perf would count every call on its CPU for nobody. */
	if (link)
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	else
		release_fd(&fd);
	errno = cause;
	return link;
}
