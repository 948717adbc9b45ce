/* Rows whose calls cost more than their work. Each is judged alone, and by the first cause that
 * fits. */
#include "analysis/advice/rules.h"
#include "base/processor.h"
#include "model/calls.h"

#define LARGE_BYTES 65536.0
#define CACHE_LINE_BYTES 64.0 /* moving fewer bytes than this is no cheaper */

/* Writes that must reach the disk one by one cannot be put together. */
static bool is_open(const struct ledger *ledger, const struct row *row)
{
	return row_is(row, ledger->cause->calls) && row->calls >= MIN_CALLS &&
	       !account_of(ledger, row)->spoken_for &&
	       row->patterns[PATTERN_SYNCED].calls <= (double)row->calls / 2;
}

static void propose_row(struct ledger *ledger, const struct row *row, double saves_ns)
{
	AUTO_FREE char *label = row_label(row, true);

	say_text(ledger, "call", label);
	claim(ledger, row, saves_ns - account_of(ledger, row)->guards_ns);
	propose(ledger);
	account_of(ledger, row)->spoken_for = true;
}

void judge_vdso(struct ledger *ledger)
{
	vec_each(row, &ledger->result->rows) {
		if (!is_open(ledger, row) || !call_has(row->syscall, IN_VDSO))
			continue;
		say_text(ledger, "clock", processor.best_clock);
		propose_row(ledger, row, cpu_time_ns(row->sum_ns));
	}
}

static void judge_transfers_of(struct ledger *ledger, const struct row *row)
{
	double done = (double)row->calls - (double)row->errors - (double)row->interrupted;
	double bytes = (double)row->bytes / done;
	double fixed_ns = overhead_ns(row->mean_ns);
	double work_ns = fmax(0, cpu_time_ns(row->mean_ns) - fixed_ns);

	if (done < MIN_CALLS || !(bytes > 0) || !(fixed_ns > 0))
		return;

	/* Some of the work is fixed too, so the true break-even size is at least this. */
	double even_bytes = fixed_ns / (work_ns / fmax(bytes, CACHE_LINE_BYTES));
	double saves_ns = fixed_ns * (1 - bytes / LARGE_BYTES) +
			  work_ns * fmax(0, 1 - bytes / CACHE_LINE_BYTES);

	if (bytes >= even_bytes || bytes >= LARGE_BYTES / 4)
		return;
	say(ledger, "size", "%.0f byte%s", bytes, round(bytes) == 1 ? "" : "s");
	/* Below a cache line that size is a bound, which does not say which of the two is larger.
	 */
	if (fixed_ns > work_ns && even_bytes >= 2 * bytes)
		say(ledger, "even", "%.0f", fmin(even_bytes, LARGE_BYTES));
	propose_row(ledger, row, done * saves_ns);
}

void judge_small_io(struct ledger *ledger)
{
	vec_each(row, &ledger->result->rows)
		if (is_open(ledger, row) && call_has(row->syscall, CAN_BUFFER) && row->has_bytes)
			judge_transfers_of(ledger, row);
}

void judge_cheap_calls(struct ledger *ledger)
{
	vec_each(row, &ledger->result->rows) {
		double share = overhead_ns(row->mean_ns) / cpu_time_ns(row->mean_ns);

		/* A call that mostly waits cannot be made less often, however cheap it is. */
		if (!is_open(ledger, row) || !(share > 0.5) ||
		    row->mean_ns[COL_WAIT] > cpu_time_ns(row->mean_ns))
			continue;
		say_share(ledger, "share", share);
		say(ledger, "batch", "%.0f", BATCH);
		propose_row(ledger, row, overhead_ns(row->sum_ns) * (1 - 1 / BATCH));
	}
}
