/* Work that is held up by something other than a CPU. */
#include <string.h>

#include "analysis/advice/rules.h"
#include "analysis/advice/stake.h"

#define MIN_SYNCS 20
#define SMALL_SYNC_BYTES 32768
#define SYN_TIMEOUT_NS 1e9 /* TCP's first, by RFC 6298 */
#define MIN_OVERFLOWS 3

/* Keeps the part of a stake that waits for this. */
static void narrow_to_awaited(struct stake *stake, const struct ledger *ledger)
{
	const sign_list *signs = &ledger->result->signs;
	const char *awaited = ledger->cause->awaited;
	double ns = signs_sum(signs, awaited, NULL).ns;

	stake->queued_ns *= fmin(1, ns / fmax(1, stake->ns));
	*stake = (struct stake){ stake->reason, ns, .queued_ns = stake->queued_ns };
	vec_each(row, &ledger->result->rows) {
		double own_ns = ns ? signs_sum(signs, awaited, NAMES(row->syscall)).ns : 0;

		stake->largest = own_ns > stake->largest_ns ? row : stake->largest;
		stake->largest_ns = fmax(stake->largest_ns, own_ns);
	}
	if (signs_sum(signs, awaited, NAMES("")).ns > stake->largest_ns)
		stake->largest = NULL;
}

/* Names the task that ended most of the stall. Returns whether that is outside the target. */
static bool say_task(struct ledger *ledger, const struct stake *stake)
{
	if (ledger->cause->awaited) {
		double share;
		const struct sign *leader =
			signs_leader(&ledger->result->signs, ledger->cause->awaited, NULL, &share);

		say_text(ledger, "task", leader ? leader->name : NULL);
		return leader && leader->is_outsider && share > 0.5;
	}

	struct wait_part part = stake->largest ? waits_find(&stake->largest->waits, stake->reason)
					       : (struct wait_part){ 0 };
	bool named = part.wakers.len && part.wakers.at->by == WOKEN_BY_TASK &&
		     part.wakers.at->syscall[0];

	say_text(ledger, "task", named ? part.wakers.at->comm : NULL);
	return named && !part.wakers.at->in_target;
}

static bool is_found(const struct ledger *ledger, double stall_ns)
{
	vec_each(advice, &ledger->result->advice)
		if (!strcmp(advice->kind, ledger->cause->kind) && advice->stall_ns == stall_ns)
			return true;
	return false;
}

void judge_stall(struct ledger *ledger)
{
	const struct cause *cause = ledger->cause;
	struct stake stake = stake_of(ledger, reason_named(cause->reason));

	if (cause->awaited)
		narrow_to_awaited(&stake, ledger);
	if ((!say_task(ledger, &stake) && cause->by_outsider) || is_found(ledger, stake.ns))
		return;
	if (stake.largest) {
		say_text(ledger, "call", stake.largest->syscall);
		say_file(ledger, SIGN_SLOW_NAME, NAMES(stake.largest->syscall));
	}
	propose_stall(ledger, stake, 0);
}

static double write_back_ns(const struct ledger *ledger)
{
	return signs_sum(&ledger->result->signs, awaited_names[AWAITED_WRITE_BACK], NAMES("")).ns;
}

/* A store that had to wait counts as a major fault, though it read nothing. */
static void judge_reading_faults(struct ledger *ledger, bool of_swap)
{
	const struct fault_row *largest = NULL;
	struct stake stake = { REASON_DISK };

	vec_each(row, &ledger->result->faults.rows) {
		bool reads = row->major && (row->kind != FAULT_SHARED_WRITE ||
					    write_back_ns(ledger) < row->wait_ns / 2);
		double ns = reads ? or_zero(waits_find(&row->waits, REASON_DISK).sum_ns) : 0;

		stake.ns += ns;
		stake.cpu_ns += reads ? or_zero(row->cpu_ns) : 0;
		largest = ns > stake.largest_ns ? row : largest;
		stake.largest_ns = fmax(stake.largest_ns, ns);
	}
	if (!largest || (largest->kind == FAULT_SWAP) != of_swap)
		return;
	stake_add_queues(&stake, ledger, NAMES(""));
	say_text(ledger, "file", largest->group.path);
	propose_stall(ledger, stake, 0);
}

void judge_major_faults(struct ledger *ledger)
{
	judge_reading_faults(ledger, false);
}

void judge_swap(struct ledger *ledger)
{
	judge_reading_faults(ledger, true);
}

void judge_mapped_writes(struct ledger *ledger)
{
	const struct fault_row *largest = NULL;
	struct stake stake = { REASON_DISK, write_back_ns(ledger) };

	vec_each(row, &ledger->result->faults.rows)
		if (row->kind == FAULT_SHARED_WRITE &&
		    row->wait_ns > (largest ? largest->wait_ns : 0))
			largest = row;
	stake_add_queues(&stake, ledger, NAMES(""));
	say_text(ledger, "file", largest ? largest->group.path : NULL);
	propose_stall(ledger, stake, 0);
}

void judge_syncs(struct ledger *ledger)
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
		stake_add_row(&stake, row,
			      row_is(row, sync_calls)
				      ? 1
				      : fmin(1, row->patterns[PATTERN_SYNCED].calls /
							fmax(1, (double)row->calls)));
	stake_add_queues(&stake, ledger, count_calls(ledger, sync_calls) ? sync_calls : NULL);
	say(ledger, "calls", "%.0f", syncs);
	say(ledger, "bytes", "%.0f", written.bytes / syncs);
	say_file(ledger, pattern_names[PATTERN_SYNCED], NULL);
	propose_stall(ledger, stake, 0);
}

/* Waking them sooner wins nothing while the lock's holder syncs or runs. */
void judge_backoff(struct ledger *ledger)
{
	struct stake stake = stake_of(ledger, REASON_BACKOFF);
	double running = or_zero(ledger->cpu_ns) / (double)ledger->result->duration_ns;

	say(ledger, "calls", "%.0f", stake.calls);
	propose_stall(ledger, stake, behind_disk_ns(ledger, REASON_BACKOFF) + running * stake.ns);
}

void judge_mutex(struct ledger *ledger)
{
	propose_stall(ledger, stake_of(ledger, REASON_MUTEX), behind_disk_ns(ledger, REASON_MUTEX));
}

/* Here the stalls are those of the target's clients, each of which must send its SYN again. */
void judge_overflows(struct ledger *ledger)
{
	struct sign drops = signs_sum(&ledger->result->signs, SIGN_OVERFLOW, NULL);
	struct stake stake = { REASON_NETWORK, drops.count * SYN_TIMEOUT_NS };

	if (drops.count < MIN_OVERFLOWS)
		return;
	vec_each(row, &ledger->result->rows)
		stake.largest = stake.largest ?: row_is(row, ledger->cause->calls) ? row : NULL;
	say(ledger, "drops", "%.0f", drops.count);
	say(ledger, "backlog", "%.0f", drops.amount / drops.count);
	propose_stall(ledger, stake, 0);
}

/* A server whose queue overflows also waits for those SYNs, and has been told of them. */
void judge_syns(struct ledger *ledger)
{
	if (!kind_is_found(ledger))
		judge_stall(ledger);
}

/* Of several cgroups with a quota, one is named only if it had most of the stall. */
void judge_quota(struct ledger *ledger)
{
	double share;
	const struct sign *quota = signs_leader(&ledger->result->signs, SIGN_QUOTA, NULL, &share);
	bool named = quota && quota->count && share > 0.5;
	double cpus = named ? quota->amount / quota->count / 1000 : 0;

	say_text(ledger, "cgroup", named ? quota->name : "cgroup");
	if (named)
		say(ledger, "cpus", "%.3g CPU%s", cpus, cpus == 1 ? "" : "s");
	judge_stall(ledger);
}
