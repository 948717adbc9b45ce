/* Connections and open files that are made anew each time, and could be kept. */
#include "analysis/advice/rules.h"

#define MOST_RECEIVES 1.5 /* on a connection that carries one request */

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

void judge_connections(struct ledger *ledger)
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
	say(ledger, "connections", "%.0f", connections);
	say(ledger, "receives", "%.1f", receives);
	propose(ledger);
}

void judge_reopening(struct ledger *ledger)
{
	const char *const *examining = NAMES("fstat", "newfstatat", "statx");
	double reopened = sum_pattern(ledger, PATTERN_REOPENED).calls;
	double opened = count_successes(ledger, NAMES("open", "openat", "openat2"));

	if (reopened < MIN_CALLS)
		return;
	claim_pattern(ledger, PATTERN_REOPENED);
	claim_calls(ledger, examining, fmin(reopened, count_successes(ledger, examining)));
	claim_closes(ledger, reopened, false);
	say_share(ledger, "share", reopened / opened);
	say(ledger, "calls", "%.0f", opened);
	say_file(ledger, pattern_names[PATTERN_REOPENED], NULL);
	propose(ledger);
}
