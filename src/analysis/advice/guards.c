/* A firewall, a seccomp filter, audit or a security module that takes a large share. */
#include <string.h>

#include "analysis/advice/rules.h"

static void propose_guard(struct ledger *ledger, double ns)
{
	if (result_as_run(ledger->result).calls < MIN_CALLS)
		return;
	say_share(ledger, "share", ns / ledger->result->cpu_ns[CPU_SYSCALLS]);
	propose_for_guard(ledger);
}

void judge_firewall(struct ledger *ledger)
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
	propose_guard(ledger, ns);
}

void judge_guard(struct ledger *ledger)
{
	const char *kind = ledger->cause->kind;
	enum guard guard = !strcmp(kind, "seccomp") ? GUARD_SECCOMP
			   : !strcmp(kind, "audit") ? GUARD_AUDIT
						    : GUARD_MODULE;
	double ns = 0;

	vec_each(row, &ledger->result->rows) {
		ns += or_zero(row->guard_ns[guard]);
		claim(ledger, row, row->guard_ns[guard]);
	}
	propose_guard(ledger, ns);
}
