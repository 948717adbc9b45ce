/* Connections, open files and buffers that are made anew each time, and could be kept. */
#include "analysis/advice/rules.h"

#define MOST_RECEIVES 1.5 /* on a connection that carries one request */

/*
 * Faulting a page in costs a few times what freeing it does. Faults past this are of other memory.
 */
#define MOST_FAULTING_FOR_FREEING 10

static const char *const *const closes = NAMES("close");

/* The part of a close() that only a connection has: its last packets, and waking the peer. */
static double hanging_up_ns(const struct row *row)
{
	static const enum part parts[] = { PART_SOCKET,	   PART_TCP,	   PART_UNIX,
					   PART_IP,	   PART_NETFILTER, PART_NETDEV,
					   PART_SCHEDULER, PART_TIMERS,	   PART_POLL };
	double ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		ns += row_part_ns(row, parts[i]);
	return ns;
}

/* A descriptor is gone when its close() returns, so files and sockets are told apart by parts. */
static void claim_closes(struct ledger *ledger, double count, bool of_connections)
{
	double share = fmin(1, count / fmax(1, count_calls(ledger, closes)));

	vec_each(row, &ledger->result->rows)
		if (row_is(row, closes))
			claim_whole(ledger, row,
				    share * (row_cpu_ns(row) - hanging_up_ns(row)) +
					    (of_connections ? hanging_up_ns(row) : 0));
}

void advise_on_connections(struct ledger *ledger)
{
	const char *const *making = NAMES("accept", "accept4", "connect");
	/* Each of these is claimed at most once for a connection. */
	const char *const *chores = NAMES("socket", "bind", "shutdown", "setsockopt", "getsockopt",
					  "getsockname", "getpeername", "epoll_ctl");
	double connections = count_successes(ledger, making);
	double receives = sum_pattern(ledger, PATTERN_RECEIVED).calls / connections;

	/* Connections that carry nothing, as a health check's, have no request to share. */
	if (connections < MIN_CALLS || receives < 1 / MOST_RECEIVES || receives > MOST_RECEIVES)
		return;
	claim_calls(ledger, making, INFINITY);
	for (; *chores; chores++)
		claim_calls(ledger, NAMES(*chores), connections);
	/* A new connection is an event of its own, before that of its request. */
	claim_calls(ledger, polling_calls, connections);
	claim_closes(ledger, connections, true);
	propose(ledger, "keep-alive",
		xasprintf(
			"%.0f connections were made, and each received data %.1f times: one for each request. Keep them open (keep-alive, or a pool).",
			connections, receives));
}

void advise_on_reopening(struct ledger *ledger)
{
	const char *const *examining = NAMES("fstat", "newfstatat", "statx");
	double reopened = sum_pattern(ledger, PATTERN_REOPENED).calls;
	double opened = count_successes(ledger, NAMES("open", "openat", "openat2"));

	if (reopened < MIN_CALLS)
		return;
	claim_pattern(ledger, PATTERN_REOPENED);
	claim_calls(ledger, examining, fmin(reopened, count_successes(ledger, examining)));
	claim_closes(ledger, reopened, false);
	propose(ledger, "reopen",
		xasprintf(
			"%.0f%% of %.0f opens are of a file that the same process has opened again and again. Keep such files open, with their sizes and times (nginx: open_file_cache).",
			100 * fmin(1, reopened / opened), opened));
}

void advise_on_remapping(struct ledger *ledger)
{
	const char *const *unmaps = NAMES("munmap");
	double remapped =
		fmin(sum_pattern(ledger, PATTERN_REMAPPED).calls, count_calls(ledger, unmaps));
	double share = fmin(1, remapped / count_calls(ledger, NAMES("mmap")));
	double freeing_ns = 0;

	if (remapped < MIN_CALLS)
		return;
	claim_calls(ledger, NAMES("mmap"), remapped);
	claim_calls(ledger, unmaps, remapped);
	vec_each(row, &ledger->result->rows)
		freeing_ns += row_is(row, unmaps) ? or_zero(row->sum_ns[COL_OP]) : 0;
	claim(ledger, NULL,
	      share * fmin(or_zero(ledger->result->cpu_ns[CPU_FAULTS]),
			   MOST_FAULTING_FOR_FREEING * freeing_ns));
	propose(ledger, "remap",
		xasprintf(
			"A buffer is mapped at the same address and unmapped again %.0f times, and its pages fault in each time. Keep it (glibc: raise M_MMAP_THRESHOLD and M_TRIM_THRESHOLD).",
			remapped));
}
