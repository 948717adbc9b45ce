#include "system/host/privileges.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/capability.h>

static bool has(cap_value_t capability)
{
	cap_t held = cap_get_proc();
	cap_flag_value_t flag = CAP_CLEAR;

	cap_get_flag(held, capability, CAP_EFFECTIVE, &flag);
	cap_free(held);
	return flag == CAP_SET;
}

int privileges_check(struct error *err)
{
	bool bpf = has(CAP_BPF);
	bool perfmon = has(CAP_PERFMON);

	if (has(CAP_SYS_ADMIN) || (bpf && perfmon))
		return 0;
	return fail(err, -EPERM, "tracing needs %s%s%s: run it with sudo", bpf ? "" : "CAP_BPF",
		    bpf || perfmon ? "" : " and ", perfmon ? "" : "CAP_PERFMON");
}
