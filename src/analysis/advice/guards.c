/* A firewall, a seccomp filter, audit or a security module that takes a large share. */
#include "analysis/advice/rules.h"

static const struct {
	const char *kind;
	const char *subject;
	const char *cure;
} guards[GUARD_COUNT] = {
	[GUARD_SECCOMP] = { "seccomp", "A seccomp filter",
			    "Allow the commonest calls first, and by their number alone, so that the kernel can skip the filter for them" },
	[GUARD_AUDIT] = { "audit", "Audit",
			  "If policy allows, exempt this program with a never,task rule and restart it" },
	[GUARD_MODULE] = { "security-module", "A security module's policy",
			   "If it is safe, run this program without that policy" },
};

static void advise_on_firewall(struct ledger *ledger)
{
	double ns = 0;

	vec_each(row, &ledger->result->rows) {
		struct part_time part = parts_find(&row->op_parts, PART_NETFILTER);

		/* A part that rests on a handful of samples may be large by chance. */
		if (part.ci95_ns < part.mean_ns / 2) {
			ns += part.sum_ns;
			claim(ledger, row, part.sum_ns);
		}
	}
	propose_for_guard(
		ledger, "firewall",
		xasprintf(
			"Firewall rules and connection tracking (netfilter) are %.0f%% of the time in calls. Accept this traffic in the first rule, untracked, and put long lists in sets.",
			100 * fmin(1, ns / ledger->result->cpu_ns[CPU_SYSCALLS])));
}

void advise_on_guards(struct ledger *ledger)
{
	if (result_as_run(ledger->result).calls < MIN_CALLS)
		return;
	advise_on_firewall(ledger);
	for (int guard = 0; guard < GUARD_COUNT; guard++) {
		double ns = 0;

		vec_each(row, &ledger->result->rows) {
			ns += or_zero(row->guard_ns[guard]);
			claim(ledger, row, row->guard_ns[guard]);
		}
		propose_for_guard(
			ledger, guards[guard].kind,
			xasprintf("%s is %.0f%% of the time in calls. %s.", guards[guard].subject,
				  100 * fmin(1, ns / ledger->result->cpu_ns[CPU_SYSCALLS]),
				  guards[guard].cure));
	}
}
