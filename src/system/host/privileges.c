#include "system/host/privileges.h"

#include <errno.h>
#include <sys/capability.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/host/facts.h"

static void release_capabilities(cap_t *set)
{
	cap_free(*set);
}

#define AUTO_CAPS CLEANUP(release_capabilities)

static bool permitted(cap_value_t capability)
{
	AUTO_CAPS cap_t held = cap_get_proc();
	cap_flag_value_t flag = CAP_CLEAR;

	cap_get_flag(held, capability, CAP_PERMITTED, &flag);
	return flag == CAP_SET;
}

int privileges_check(struct error *err)
{
	AUTO_CAPS cap_t held = cap_get_proc();
	bool bpf = permitted(CAP_BPF);
	bool perfmon = permitted(CAP_PERFMON);

	cap_fill(held, CAP_EFFECTIVE, CAP_PERMITTED);
	cap_set_proc(held);
	if (permitted(CAP_SYS_ADMIN) || (bpf && perfmon))
		return 0;
	return fail(err, -EPERM, "tracing needs %s%s%s: run it with sudo", bpf ? "" : "CAP_BPF",
		    bpf || perfmon ? "" : " and ", perfmon ? "" : "CAP_PERFMON");
}

/* Debian and Ubuntu add levels above 2, at which CAP_PERFMON is not enough. */
static bool perf_events_need_admin(void)
{
	return host_read_number("/proc/sys/kernel/perf_event_paranoid", 2) > 2;
}

bool privileges_forbid_perf_events(void)
{
	return !permitted(CAP_SYS_ADMIN) && (perf_events_need_admin() || !permitted(CAP_PERFMON));
}

const char *privileges_cure_for_symbols(void)
{
	bool restricted = host_read_number("/proc/sys/kernel/kptr_restrict", 0) >= 2;

	if (permitted(CAP_SYSLOG))
		return restricted ? "sysctl kernel.kptr_restrict=1" : "a readable /proc/kallsyms";
	return restricted ? "CAP_SYSLOG and sysctl kernel.kptr_restrict=1" : "CAP_SYSLOG";
}

const char *privileges_cure_for_perf_events(void)
{
	if (!privileges_forbid_perf_events())
		return "a kernel, and a seccomp policy, that allow perf_event_open";
	return perf_events_need_admin() ? "CAP_SYS_ADMIN or sysctl kernel.perf_event_paranoid=2"
					: "CAP_PERFMON";
}

void privileges_shed(struct needs needs)
{
	bool opens_events = needs.perf_events || needs.probes;
	/* fentry needs CAP_SYS_ADMIN for a module's function. It also stands in for CAP_PERFMON. */
	bool admin = needs.probes ||
		     (opens_events && (perf_events_need_admin() || !permitted(CAP_PERFMON)));
	const struct {
		cap_value_t capability;
		bool needed;
	} wanted[] = {
		{ CAP_BPF, needs.probes },
		{ CAP_SYS_NICE, needs.probes },
		{ CAP_PERFMON, opens_events },
		{ CAP_SYS_ADMIN, admin },
		{ CAP_KILL, needs.signals || needs.stacks } /* the reader is another user's */,
		{ CAP_DAC_OVERRIDE, needs.files },
		{ CAP_CHOWN, needs.files },
		{ CAP_FOWNER, needs.files },
		{ CAP_SYS_PTRACE, needs.stacks },
		{ CAP_DAC_READ_SEARCH, needs.stacks || needs.names },
		{ CAP_CHECKPOINT_RESTORE, needs.stacks },
	};
	AUTO_CAPS cap_t kept = cap_init();

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (wanted[i].needed && permitted(wanted[i].capability))
			cap_set_flag(kept, CAP_PERMITTED, 1, &wanted[i].capability, CAP_SET);
	cap_fill(kept, CAP_EFFECTIVE, CAP_PERMITTED);
	cap_set_proc(kept);
}

/*
 * An empty inheritable set empties the ambient one too. Root regains its own capabilities in
 * execve, as it would without us.
 */
int privileges_withhold(void)
{
	AUTO_CAPS cap_t none = cap_init();
	AUTO_CAPS cap_t held = cap_get_proc();
	uid_t user = getuid();
	gid_t group = getgid();

	cap_clear_flag(held, CAP_INHERITABLE);
	if (setresgid(group, group, group) || setresuid(user, user, user) ||
	    cap_set_proc(user ? none : held))
		return -errno;
	return 0;
}
