/* Rows whose calls cost more than their work. Each is judged alone. */
#include "analysis/advice/rules.h"
#include "base/processor.h"
#include "model/calls.h"

#define LARGE_BYTES 65536.0
#define CACHE_LINE_BYTES 64.0 /* moving fewer bytes than this is no cheaper */
#define BATCH 32.0

/* A rule gives the time saved and a sentence, or no sentence if it does not apply. */
struct finding {
	double saves_ns;
	char *text;
};

static struct finding missed_vdso(const struct row *row, const char *label)
{
	if (!call_has(row->syscall, IN_VDSO))
		return (struct finding){ 0 };
	return (struct finding){
		cpu_time_ns(row->sum_ns),
		xasprintf(
			"%s enters the kernel, where the vDSO need not. Call it through the C library, with a clock that is not a CPU-time one, on a clock source such as %s.",
			label, processor.best_clock),
	};
}

static struct finding small_io(const struct row *row, const char *label)
{
	double done = (double)row->calls - (double)row->errors - (double)row->interrupted;
	double bytes = (double)row->bytes / done;
	double fixed_ns = overhead_ns(row->mean_ns);
	double work_ns = fmax(0, cpu_time_ns(row->mean_ns) - fixed_ns);

	if (!call_has(row->syscall, CAN_BUFFER) || !row->has_bytes || done < MIN_CALLS ||
	    !(bytes > 0) || !(fixed_ns > 0))
		return (struct finding){ 0 };

	/* Some of the work is fixed too, so the true break-even size is at least this. */
	double even_bytes = fixed_ns / (work_ns / fmax(bytes, CACHE_LINE_BYTES));

	if (bytes >= even_bytes || bytes >= LARGE_BYTES / 4)
		return (struct finding){ 0 };

	double saves_ns = fixed_ns * (1 - bytes / LARGE_BYTES) +
			  work_ns * fmax(0, 1 - bytes / CACHE_LINE_BYTES);

	return (struct finding){
		done * saves_ns,
		xasprintf(
			"%s moves %.0f byte%s a call, so its fixed cost exceeds its work; they break even at %.0f bytes or more. Buffer up to 64 KiB a call.",
			label, bytes, round(bytes) == 1 ? "" : "s", fmin(even_bytes, LARGE_BYTES)),
	};
}

static struct finding cheap_calls(const struct row *row, const char *label)
{
	double share = overhead_ns(row->mean_ns) / cpu_time_ns(row->mean_ns);

	/* A call that mostly waits cannot be made less often, however cheap it is. */
	if (!(share > 0.5) || row->mean_ns[COL_WAIT] > cpu_time_ns(row->mean_ns))
		return (struct finding){ 0 };
	return (struct finding){
		overhead_ns(row->sum_ns) * (1 - 1 / BATCH),
		xasprintf(
			"%.0f%% of %s is overhead. Make %.0f at a time (vectored calls, io_uring), or reuse the answer.",
			100 * share, label, BATCH),
	};
}

/* The first rule that applies to a row speaks for it, so that no time is promised twice. */
static const struct {
	const char *kind;
	struct finding (*apply)(const struct row *row, const char *label);
} rules[] = {
	{ "vdso", missed_vdso },
	{ "small-io", small_io },
	{ "batching", cheap_calls },
};

static void advise_on_row(struct ledger *ledger, const struct row *row)
{
	AUTO_FREE char *label = row_label(row, true);

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		struct finding finding = rules[i].apply(row, label);

		if (finding.text) {
			claim(ledger, row, finding.saves_ns - account_of(ledger, row)->guards_ns);
			propose(ledger, rules[i].kind, finding.text);
			return;
		}
	}
}

void advise_on_overhead(struct ledger *ledger)
{
	/* Writes that must reach the disk one by one cannot be put together. */
	vec_each(row, &ledger->result->rows)
		if (row->calls >= MIN_CALLS && !account_of(ledger, row)->spoken_for &&
		    row->patterns[PATTERN_SYNCED].calls <= (double)row->calls / 2)
			advise_on_row(ledger, row);
}
