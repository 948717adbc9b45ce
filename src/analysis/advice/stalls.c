/* Work that is held up. These findings name the time at stake, and promise no CPU time. */
#include "analysis/advice/rules.h"

#include <string.h>

#define LEAST_SHARE 0.01      /* of the trace's duration */
#define LEAST_STALL_NS 2e7    /* less is no habit */
#define CROWDED_SHARE 0.1     /* of the duration: a tenth of a thread is waiting, on average */
#define SLOW_TURN_NS 50000    /* on average; waking an idle CPU takes less */
#define MOST_BOUNDED_BUSY 0.8 /* above it, a bound would be mostly error */
#define MIN_SYNCS 20
#define SMALL_SYNC_BYTES 32768

/* The time of one reason, over the rows that a rule chose. */
struct stake {
	enum reason reason;
	double ns;
	double calls;		   /* of those rows, the ones that waited */
	const struct row *largest; /* NULL if the waits in no call are */
	double largest_ns;
	double queued_ns; /* behind bottlenecks that are such a stall */
};

static void add_row(struct stake *stake, const struct row *row, double share)
{
	double ns = share * waits_find(&row->waits, stake->reason).sum_ns;

	if (!(ns > 0))
		return;
	stake->ns += ns;
	stake->calls += or_zero(row->waits.calls);
	if (ns > stake->largest_ns) {
		stake->largest = row;
		stake->largest_ns = ns;
	}
}

static bool is_among(const char *syscall, const char *const *names)
{
	while (*names && strcmp(*names, syscall))
		names++;
	return *names;
}

/* Adds what was behind the bottlenecks of its reason, in these calls, or for NULL in any. */
static void add_queues(struct stake *stake, const struct ledger *ledger, const char *const *calls)
{
	const struct bottlenecks *all = &ledger->result->bottlenecks;

	for (size_t i = 0; i < bottlenecks_worth_telling(all); i++) {
		const struct bottleneck *one = &all->list.at[i];

		if (one->root.reason == stake->reason &&
		    (!calls || is_among(one->root.syscall, calls))) {
			stake->queued_ns += one->queued_ns;
		}
	}
}

/* Of the stalls of this reason, those that were themselves behind a bottleneck on the disk. */
static double behind_disk_ns(const struct ledger *ledger, enum reason reason)
{
	const struct bottlenecks *all = &ledger->result->bottlenecks;
	double ns = 0;

	for (size_t i = 0; i < bottlenecks_worth_telling(all); i++)
		vec_each(queue, &all->list.at[i].chain)
			if (all->list.at[i].root.reason == REASON_DISK &&
			    queue->activity.reason == reason)
				ns += queue->queued_ns;
	return ns;
}

static struct stake stake_of(const struct ledger *ledger, enum reason reason)
{
	struct stake stake = { reason };

	/* A thread that yields has asked to wait. */
	vec_each(row, &ledger->result->rows)
		add_row(&stake, row, !row_is(row, NAMES("sched_yield")));
	add_queues(&stake, ledger, NULL);

	double outside_ns = or_zero(waits_find(&ledger->result->threads.outside, reason).sum_ns);

	stake.ns += outside_ns;
	if (outside_ns > stake.largest_ns)
		stake.largest = NULL;
	return stake;
}

/*
 * Amdahl's bound, or 0. A cure for one bottleneck also spares switches and work in the others, so
 * only the time that had no queue and no such stall is sure to stay. Threads that back off hide
 * when they could go on, and then not even that is.
 */
static double most_speedup(const struct ledger *ledger, const struct stake *stake)
{
	const struct result *result = ledger->result;
	double busy = stake->ns / (double)result->duration_ns;

	vec_each(one, &result->bottlenecks.list)
		busy = one->root.reason == stake->reason ? fmax(busy, one->busy) : busy;
	vec_each(one, &result->bottlenecks.list)
		busy += one->root.reason == stake->reason ? 0 : one->busy;
	return stake->queued_ns && busy < MOST_BOUNDED_BUSY && !stake_of(ledger, REASON_BACKOFF).ns
		       ? 1 / (1 - busy)
		       : 0;
}

/* It takes over `text`. `unwon_ns` of the stake is not this cure's to win. */
static void propose_less(struct ledger *ledger, const char *kind, struct stake stake,
			 double unwon_ns, char *text)
{
	double least_ns = fmax(LEAST_STALL_NS, LEAST_SHARE * (double)ledger->result->duration_ns);

	if (stake.ns >= least_ns)
		*vec_push(&ledger->result->advice) = (struct advice){
			xstrdup(kind),
			stake.largest ? xstrdup(stake.largest->syscall) : NULL,
			.text = text,
			.stall_ns = stake.ns,
			.queued_ns = stake.queued_ns,
			.most_speedup = most_speedup(ledger, &stake),
			.gain_ns = fmax(0, stake.ns + stake.queued_ns - unwon_ns),
		};
	else
		free(text);
}

static void propose_stall(struct ledger *ledger, const char *kind, struct stake stake, char *text)
{
	propose_less(ledger, kind, stake, 0, text);
}

/* Keeps the part of the waits for a CPU that was behind rivals with this much time in all. */
static void narrow_to(struct stake *stake, const rival_list *rivals, double ns)
{
	double all_ns = rivals_ns(rivals, true) + rivals_ns(rivals, false);

	stake->queued_ns *= ns / fmax(1, all_ns);
	stake->ns = fmin(ns, stake->ns * ns / fmax(1, all_ns));
}

/* The kernel's threads that finish other tasks' work, the target's included. */
static bool serves_others(const char *comm)
{
	const char *const *start = NAMES("kworker/", "ksoftirqd/", "jbd2/", "rcu_", "irq/");

	while (*start && strncmp(comm, *start, strlen(*start)))
		start++;
	return *start;
}

/* A process that wakes the target's threads brings it work, as a client on this machine does. */
static bool is_client(const struct waits *whole, const struct rival *rival)
{
	vec_each(part, &whole->parts)
		vec_each(waker, &part->wakers)
			if (!reason_is_stall(part->reason) && waker->by == WOKEN_BY_TASK &&
			    !waker->in_target && !strcmp(waker->comm, rival->comm))
				return true;
	return false;
}

static void advise_on_neighbours(struct ledger *ledger)
{
	const rival_list *rivals = &ledger->result->threads.rivals;
	CLEANUP(waits_free) struct waits whole = result_waits(ledger->result);
	struct stake stake = stake_of(ledger, REASON_CPU);
	const struct rival *first = NULL;
	double ns = 0;

	vec_each(rival, rivals) {
		if (rival->in_target || is_client(&whole, rival) || serves_others(rival->comm))
			continue;
		first = first ?: rival;
		ns += rival->sum_ns;
	}
	narrow_to(&stake, rivals, ns);
	/* A debugger that holds the target would be the first. */
	if (!first || ledger->result->debugger ||
	    stake.ns < CROWDED_SHARE * (double)ledger->result->duration_ns)
		return;

	AUTO_FREE char *label = rival_label(first);
	bool has_cgroup = first->cgroup && first->cgroup[1];

	propose_stall(
		ledger, "neighbour", stake,
		!strcmp(first->comm, HYPERVISOR)
			? xstrdup("The hypervisor takes this machine's CPUs away while the target runs. Move it to CPUs that are not shared.")
			: xasprintf(
				  "Other processes have the CPU when the target needs it, most of all %s%s%s. Move them to other CPUs (taskset, cpuset.cpus), or limit them (nice, cpu.weight, cpu.max).",
				  label, has_cgroup ? " in " : "",
				  has_cgroup ? first->cgroup : ""));
}

static void advise_on_major_faults(struct ledger *ledger)
{
	const struct fault_row *largest = NULL;
	struct stake stake = { REASON_DISK };

	vec_each(row, &ledger->result->faults.rows) {
		double ns = row->major ? or_zero(waits_find(&row->waits, REASON_DISK).sum_ns) : 0;

		stake.ns += ns;
		largest = ns > stake.largest_ns ? row : largest;
		stake.largest_ns = fmax(stake.largest_ns, ns);
	}
	if (!largest)
		return;
	add_queues(&stake, ledger, NAMES(""));
	propose_stall(
		ledger, "major-faults", stake,
		largest->kind == FAULT_SWAP
			? xstrdup("Its memory is read back from swap. Give it more (memory.max), or lock what it needs with mlock.")
			: xasprintf(
				  "Page faults read mapped files from the disk%s%s. Give the page cache room for them (memory.max), read them ahead (MAP_POPULATE, MADV_WILLNEED), or lock them with mlock.",
				  largest->group.path ? ", most of all " : "",
				  largest->group.path ?: ""));
}

/*
 * Running fewer threads cures only the waits behind the target's own. The CPUs are busy with its
 * work meanwhile, so that wins no time unless others wait for the thread that has none.
 */
static void advise_on_run_queue(struct ledger *ledger)
{
	const struct thread_time *time = &ledger->result->threads;
	struct stake stake = stake_of(ledger, REASON_CPU);

	if (time->measured)
		narrow_to(&stake, &time->rivals, rivals_ns(&time->rivals, true));

	double threads = stake.ns / (double)ledger->result->duration_ns;

	if (threads < CROWDED_SHARE || stake.ns < SLOW_TURN_NS * stake.calls)
		return;
	propose_less(
		ledger, "run-queue", stake, stake.ns,
		xasprintf(
			"More threads are runnable than there are CPUs for them: at any time, about %.1f of the target's threads are waiting for one. Run fewer at once, or give it more CPUs (PostgreSQL: a pool of connections).",
			threads));
}

static void advise_on_syncs(struct ledger *ledger)
{
	const char *const *sync_calls = NAMES("fsync", "fdatasync");
	struct pattern_sum written = sum_pattern(ledger, PATTERN_SYNCED);
	/* Under O_SYNC or O_DSYNC, each write is a sync. */
	double syncs = count_calls(ledger, sync_calls) ?: written.calls;
	struct stake stake = { REASON_DISK };

	if (syncs < MIN_SYNCS || written.calls < syncs / 2 ||
	    written.bytes > SMALL_SYNC_BYTES * syncs)
		return;
	vec_each(row, &ledger->result->rows)
		add_row(&stake, row,
			row_is(row, sync_calls) ? 1
						: fmin(1, row->patterns[PATTERN_SYNCED].calls /
								  fmax(1, (double)row->calls)));
	add_queues(&stake, ledger, count_calls(ledger, sync_calls) ? sync_calls : NULL);
	propose_stall(
		ledger, "sync", stake,
		xasprintf(
			"%.0f syncs each wait for the disk to store about %.0f bytes. Let one sync serve many writes, or sync later if a crash may lose the last ones (PostgreSQL: commit_delay, or synchronous_commit off).",
			syncs, written.bytes / syncs));
}

static void advise_on_readers(struct ledger *ledger)
{
	struct stake stake = stake_of(ledger, REASON_FULL);

	if (!stake.largest)
		return;

	struct wait_part part = waits_find(&stake.largest->waits, REASON_FULL);
	bool named = part.wakers.len && part.wakers.at->by == WOKEN_BY_TASK &&
		     part.wakers.at->syscall[0];

	propose_stall(
		ledger, "slow-reader", stake,
		xasprintf(
			"%s finds no room, because the reader at the other end%s%s%s takes the data more slowly than it comes. Speed that up, or do other work meanwhile. A larger buffer only evens out bursts.",
			stake.largest->syscall, named ? " (" : "",
			named ? part.wakers.at->comm : "", named ? ")" : ""));
}

/* Waking them sooner wins nothing while the lock's holder syncs or runs. */
static void advise_on_backoff(struct ledger *ledger)
{
	struct stake stake = stake_of(ledger, REASON_BACKOFF);
	double running = or_zero(ledger->cpu_ns) / (double)ledger->result->duration_ns;

	propose_less(
		ledger, "backoff", stake,
		behind_disk_ns(ledger, REASON_BACKOFF) + running * stake.ns,
		xstrdup("Threads find a file locked, and sleep before they try again. Hold the lock for less time, or let one thread do all the writing."));
}

void advise_on_stalls(struct ledger *ledger)
{
	advise_on_run_queue(ledger);
	advise_on_neighbours(ledger);
	advise_on_major_faults(ledger);
	propose_stall(
		ledger, "quota", stake_of(ledger, REASON_THROTTLED),
		xstrdup("The cgroup uses up its CPU quota, and its threads then stand still until the next period. Raise cpu.max (Kubernetes: the CPU limit), or run fewer threads."));
	advise_on_syncs(ledger);
	advise_on_backoff(ledger);
	propose_less(
		ledger, "mutex", stake_of(ledger, REASON_MUTEX),
		behind_disk_ns(ledger, REASON_MUTEX),
		xstrdup("Threads sleep on a mutex that another holds. Hold it for less time, or split it; flame --stalls shows where they wait."));
	advise_on_readers(ledger);
}
