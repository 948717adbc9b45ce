#include "capture/core/refusal.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/memory.h"

/*
 * A kernel is asked what it can do, since one with an old version may have years of backports.
 * Nothing that the programs need is newer than the last of these.
 */
static const struct feature {
	enum bpf_func_id helper;
	const char *name;
	const char *first_kernel;
} features[] = {
	{ BPF_FUNC_ringbuf_output, "BPF ring buffers", "5.8" },
	{ BPF_FUNC_task_storage_get, "task storage for tracing programs", "5.13" },
	{ BPF_FUNC_task_pt_regs, "bpf_task_pt_regs()", "5.15" },
};

static bool lacks(enum bpf_func_id helper)
{
	return !libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, helper, NULL);
}

/* The verifier may know an instruction that this processor's compiler of BPF does not. */
static bool lacks_atomics(void)
{
	const struct bpf_insn program[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8 },
		{ BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_10, BPF_REG_0, -8, BPF_CMPXCHG },
		{ BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL",
					  program, ARRAY_SIZE(program), NULL);

	return fd == -KERNEL_ENOTSUPP;
}

int explain_refusal(int code, struct error *err)
{
	const struct feature *last = &features[ARRAY_SIZE(features) - 1];

	if (code == -EPERM)
		return fail(
			err, code,
			"the kernel does not let us load BPF programs: capabilities count only outside "
			"user namespaces, and a container's policy must allow bpf(2)");
	/* The trials below would fail for the same reason, and blame the kernel. */
	if (code == -ENOMEM)
		return fail(
			err, code,
			"there is not enough memory for the BPF programs and their maps; a cgroup's limit counts too");
	for (const struct feature *feature = features; feature <= last; feature++)
		if (lacks(feature->helper))
			return fail(err, -EOPNOTSUPP,
				    "this kernel lacks %s, which came in Linux %s: use %s or later",
				    feature->name, feature->first_kernel, last->first_kernel);
	if (lacks_atomics())
		return fail(
			err, -EOPNOTSUPP,
			"this kernel lacks BPF atomics for this processor, which came to arm64 in Linux 5.18: use that or later");
	/* Lockdown takes this helper away. securityfs would say so, but may not be mounted. */
	if (lacks(BPF_FUNC_probe_read_kernel))
		return fail(
			err, -EPERM,
			"the kernel is in lockdown=confidentiality, which forbids tracing: boot with "
			"lockdown=integrity");
	return fail_errno(err, code,
			  "the kernel refuses our BPF programs (--verbose shows its log)");
}
